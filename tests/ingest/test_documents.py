import base64

import pytest

from medgate.fhir.resource import encode
from tests.records import note, patient

CDA = """<?xml version="1.0" encoding="ISO-8859-1"?><ClinicalDocument xmlns="urn:hl7-org:v3">
<name><given>Imre</given></name><section><title>Plan</title><text><list><item>38°C,
<content>no</content> rash</item></list></text><entry><code code="1"/></entry></section>
</ClinicalDocument>"""
XHTML = """<?xml version="1.0" encoding="UTF-8"?><html><head><title/></head>
<body>Plan<br/>38°C, no rash</body></html>"""
PAGE = """<html><head><style>p {}</style></head><body><h1>Plan</h1><!-- draft -->
<p>38&deg;C,\n <b>n</b>o <del>new </del>rash<script>x()</script></body></html>"""


def encoded(body):
    return base64.b64encode(body).decode()


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("text/html", PAGE.encode()),
        ("text/html", "Plan<br>38°C, no rash".encode()),
        ("text/html; charset=windows-1252", "Plan<br>38°C, no rash".encode("cp1252")),
        ("text/html", '<meta charset="windows-1252">Plan<br>38°C, no rash'.encode("cp1252")),
        (
            "application/xhtml+xml",
            XHTML.encode(),
        ),
        ("application/xml", CDA.encode("latin-1")),
        ("text/rtf", rb"{\rtf1\ansi{\fonttbl{\f0 Arial;}}\f0 Plan\par 38\'b0C, {\b no} rash\par}"),
    ],
)
def test_markup_is_read_as_text(store, content_type, body):
    store.load({"a.json": [patient(), note("n", "", contentType=content_type, data=encoded(body))]})
    [document] = store.chart().documents["DocumentReference/n"]
    [page] = document.pages
    assert [line.lstrip("#- ") for line in page.split("\n")] == ["Plan", "38°C, no rash"]
    assert document.original is None


def test_cells_and_powers_do_not_run_together(store):
    table = "<table><tr><td>WBC</td><td>4</td><td>10<sup>9</sup>/L</td></tr><tr><td>Hb</td></tr>"
    store.load({"a.json": [patient(), note("n", table, contentType="text/html")]})
    assert store.chart().documents["DocumentReference/n"][0].pages == ("- WBC | 4 | 10^9/L\n- Hb",)


@pytest.mark.parametrize(
    ("content_type", "text"),
    [
        ("text/xml", "<text>cut"),
        ("text/xml", "<a b='1'/>"),
        ("text/html", " "),
        ("text/rtf", r"{\rtf1{\fonttbl" + r"\f1\fcharset1 " * 300 + "}x}"),
        ("text/rtf", r"{\uc }"),
    ],
)
def test_markup_with_no_text_is_counted_as_unread(store, content_type, text):
    report = store.load({"a.json": [patient(), note("n", text, contentType=content_type)]})
    assert (report.problems, report.unread.total()) == ([], 1)


def test_html_in_an_undeclared_charset_is_not_misread(store):
    page = note("n", "", contentType="text/html", data=encoded("5 µg".encode("cp1252")))
    [cause] = store.load({"a.json": [patient(), page]}).unread
    assert "charset" in cause


def test_an_xml_entity_reads_no_file(store, tmp_path):
    (tmp_path / "own.txt").write_text("private")
    text = f'<!DOCTYPE text [<!ENTITY x SYSTEM "{tmp_path}/own.txt">]><text>Seen &x;</text>'
    store.load({"a.json": [patient(), note("n", text, contentType="text/xml")]})
    assert "private" not in str(store.chart().documents)


def test_a_contained_binary_is_read_and_cut_out(store):
    data = encoded(b"Lungs clear.")
    binary = {"resourceType": "Binary", "id": "b", "contentType": "text/plain", "data": data}
    report = store.load({"a.json": [patient(), note("n", "", url="#b") | {"contained": [binary]}]})
    [document] = store.chart().documents["DocumentReference/n"]
    assert (document.pages, report.unread) == (("Lungs clear.",), {})
    assert data.encode() not in encode(store.chart().resources)


def test_a_binary_that_never_arrives_is_counted(store):
    report = store.load({"a.json": [patient(), note("n", "", url="Binary/b1")]})
    assert report.unread == {"it has no body": 1}


def loose(text, **more):
    return {name: value for name, value in note("n", text).items() if name != "subject"} | more


def loinc(code, display=""):
    return {"coding": [{"system": "http://loinc.org", "code": code, "display": display}]}


BOB = patient("p2", "Bob", "Marsh", mrn="7771234")


@pytest.mark.parametrize(
    ("document", "held"),
    [
        (loose("HIV positive.", category=[{"coding": [{"code": "clinical-note"}]}]), True),
        (loose("HIV positive.", type=loinc("18842-5")), True),
        (loose("HIV positive.", type=loinc("34758-3", "Dermatology Consult note")), True),
        (loose("Seen today. MRN: A-88213"), True),
        (loose("Medical record number 4410"), True),
        (loose("D.O.B. 3/4/1950"), True),
        (loose("Date of birth: March 4, 1950"), True),
        (loose("Discharge Summary For Bob Marsh. HIV positive."), True),
        (loose("HIV positive.", description="MARSH, BOB J"), True),
        (loose("Specimen of 7771234 was positive."), True),
        (loose("The MRN complex binds DNA. MRN (Mre11) rose in 1250 cells."), False),
        (loose("We took date of birth from medical records of 2004 to 2009."), False),
        (loose("Marsh grade 3 lesions, as Bob found. PMID: 7771234"), False),
        (loose("Gout is treated with allopurinol.", type={"text": "Disease summary"}), False),
    ],
)
def test_a_document_about_someone_is_no_reference_material(store, document, held):
    report = store.load({"a.json": document, "b.json": BOB})
    assert (report.held_back, report.reference_material) == (held, not held)
    assert bool(store.charts.library("default")) != held


def test_a_patient_who_comes_later_to_any_source_takes_their_note_out(store):
    store.load({"a.json": loose("Bob Marsh is HIV positive.")}, source="papers")
    assert store.charts.library("default")
    store.load({"a.json": BOB})
    assert not store.charts.library("default")


def test_a_note_that_loses_its_subject_is_no_reference_material(store):
    store.load({"a.json": [patient(), note("n", "HIV positive.")]})
    assert store.load({"a.json": loose("HIV positive.")}).held_back == 1
    assert not store.charts.library("default")
