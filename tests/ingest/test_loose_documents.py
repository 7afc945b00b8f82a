"""`medgate import --patient`, and what the gate then makes of documents."""

import base64
import json

import pytest

from medgate.errors import NotFoundError
from medgate.ingest.documents import import_documents, import_reference_material
from tests.mocks.vendors import Say
from tests.papers import (
    cda,
    docx,
    needs_tesseract,
    paragraph,
    pdf,
    pdf_pages,
    picture,
    saved,
    section,
    zipped,
)
from tests.records import note, patient
from tests.stores import sqlite_only
from tests.ward import lookup


@pytest.fixture
def desk(open_gateway, claude):
    return open_gateway(claude.environ).load(patient(mrn="7771234"))


def write(gateway, files):
    folder = gateway.home.parent / "papers"
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def add(gateway, files, **options):
    folder = write(gateway, files)
    return import_documents(gateway.site.database, "default", "p1", [folder], **options)


def texts(gateway):
    chart = gateway.site.stored_charts.chart("default", "p1")
    return sorted("\f".join(one.pages) for found in chart.documents.values() for one in found)


def cited(gateway, question):
    """The answer, the first citation's page, and its PDF."""
    final = gateway.ask(question, patient_id="p1").final
    citation = final["citations"][0]
    return final["content"], citation["page"], gateway.get(f"/api/pdf/{citation['pdf']}").content


def test_the_command_imports_a_folder_and_leaves_an_audit_row(desk):
    files = {
        "a.TXT": "Give 5 µg.".encode("utf-16"),
        "b/b.docx": docx(paragraph("Knee is better.")),
        "b/~$b.docx": b"lock",
        "c.zip": zipped({"c.html": "<p>Wound is dry."}),
        "cut.pdf": pdf("Lost")[:200],
        "manifest.csv": b"name,file",
    }
    result = desk.run("import", "--patient", "p1", write(desk, files), "--json", "--no-embed")
    report = json.loads(result.stdout)
    assert texts(desk) == ["Give 5 µg.", "Knee is better.", "Wound is dry."]
    assert [name[-12:] for name in report["skipped"]] == ["manifest.csv"]
    assert "cut.pdf: the PDF is damaged" in result.stderr and result.returncode == 1
    [row] = [event for event in desk.audit() if event.action == "store.import"]
    assert row.patients == []


def test_a_changed_file_replaces_itself_and_a_copy_adds_nothing(desk):
    assert add(desk, {"x/scan.txt": b"Warfarin 10 mg", "y/scan.txt": b"Gout"}).added == 2
    report = add(desk, {"a copy.txt": b"Gout"})
    assert (report.added, report.updated) == (0, 0)
    assert add(desk, {"x/scan.txt": b"Warfarin 1 mg", "y/scan.txt": b"Asthma"}).updated == 2
    assert texts(desk) == ["Asthma", "Gout", "Warfarin 1 mg"]


@sqlite_only
def test_no_file_name_is_stored_even_by_an_import_that_is_cut_off(desk):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        add(desk, {"ZEBEDEE hiv.txt": b"Seen."}, progress=interrupt)
    assert desk.site.stored_charts.chart("default", "p1").incomplete
    assert not any(b"ZEBEDEE" in path.read_bytes() for path in desk.home.glob("medgate.db*"))
    add(desk, {})
    assert not desk.site.stored_charts.chart("default", "p1").incomplete
    assert not any(b"ZEBEDEE" in path.read_bytes() for path in desk.home.glob("medgate.db*"))


def test_text_in_another_charset_needs_it_declared(desk):
    [problem] = add(desk, {"a.txt": "5 µg".encode("cp1252")}).problems
    assert "--charset" in problem
    add(desk, {}, charset="windows-1252")
    assert texts(desk) == ["5 µg"]


def test_a_document_needs_a_stored_patient(desk):
    with pytest.raises(NotFoundError):
        import_documents(desk.site.database, "default", "p2", [write(desk, {"a.txt": b"Gout"})])


def test_reference_material_is_named_by_its_first_line(desk):
    files = {"a.md": b"\n# Gout\nAllopurinol helps.", "b.txt": b"Imre Halloran has gout."}
    report = import_reference_material(desk.site.database, "default", "files", [write(desk, files)])
    [library] = desk.site.stored_charts.library("default")
    assert [found["description"] for found in library.resources.values()] == ["Gout"]
    assert report.held_back == 1


@pytest.mark.parametrize(
    ("who", "is_refused"),
    [
        ({"given": "IMRE"}, False),
        ({"family": "Okafor"}, False),
        ({"born": "1961"}, False),
        ({"given": "Ada"}, True),
        ({"born": "19880409"}, True),
        ({"given": "Ada", "family": "Nkemelu", "born": ""}, True),
    ],
    ids=["capitals", "new surname", "year only", "twin", "namesake", "stranger"],
)
def test_another_persons_cda_is_refused(desk, who, is_refused):
    report = add(desk, {"a.xml": cda(section("Plan", "Rest."), **who)})
    assert (report.added, len(report.problems)) == (not is_refused, is_refused)


def test_a_linked_folder_is_not_passed_over_in_silence(desk):
    folder = write(desk, {"a.txt": b"Here.", ".kept/b.txt": b"There."})
    (folder / "scans").symlink_to(folder / ".kept")
    (problem,) = add(desk, {}).problems
    assert "scans: it is a link to a folder" in problem
    assert not import_documents(desk.site.database, "default", "p1", [folder / "scans"]).problems
    assert texts(desk) == ["Here.", "There."]


DRUGS = """<table><thead><tr><th>Drug</th><th>Directions</th></tr></thead><tbody>
<tr><td>Sertraline 50 mg</td><td>At breakfast. Never halve, crush, or chew.</td></tr>
<tr><td>Allopurinol</td><td>With water</td></tr></tbody></table>"""
SECTIONS = (
    section("Medications", DRUGS),
    section("Substance Use", "<paragraph>Six a day.</paragraph><paragraph># Relapsed.</paragraph>"),
    section("Plan", "Swimming. Ask vantreese at the old mill cottage, quoting kestrel-lane."),
)


def as_file(desk, body):
    add(desk, {"a.xml": body})


def as_binary(desk, body):
    data = base64.b64encode(body).decode()
    binary = {"resourceType": "Binary", "id": "b", "contentType": "text/xml", "data": data}
    desk.load(note("n", "", url="Binary/b"), binary)


@pytest.mark.parametrize(
    ("title", "code"), [("MENTAL STATUS", ""), ("Findings", '<code code="10190-7"/>')]
)
def test_a_mental_status_section_is_mental_health(desk, title, code):
    neurology = section("Exam", "Altered mental status from low sodium.")
    as_file(desk, cda(section(title, "Hears the radio speak of him.", code), neurology))
    desk.consent("p1", deny=["mental-health"])
    site = desk.site
    shown = repr(site.gate.read(site.physician, "test", "p1", lambda chart: chart).value.documents)
    assert "low sodium" in shown and "radio" not in shown and title not in shown


def test_a_restricted_section_or_row_is_withheld_and_the_rest_is_not(desk):
    as_file(desk, cda(*SECTIONS))
    secrets = ("Substance", "Six a day", "Relapsed", "Sertraline", "breakfast", "crush")
    answer, _, body = cited(desk, "Show all notes")
    assert all(word in answer and word in pdf_pages(body)[0] for word in secrets)
    desk.consent("p1", deny=["substance-use", "mental-health"])
    answer, _, body = cited(desk, "Show all notes")
    for shown in (answer, pdf_pages(body)[0]):
        assert not any(word in shown for word in secrets)
        assert "Allopurinol" in shown and "Swimming" in shown


@pytest.mark.parametrize("arrive", [as_file, as_binary])
@pytest.mark.parametrize(("secrecy", "is_shown"), [("N", True), ("R", False)])
def test_a_cdas_confidentiality_code_is_a_label(desk, arrive, secrecy, is_shown):
    arrive(desk, cda(*SECTIONS, secrecy=secrecy))
    label = {"system": "http://terminology.hl7.org/CodeSystem/v3-Confidentiality", "code": "R"}
    consent = {"resourceType": "Consent", "id": "c", "status": "active"}
    provision = {"type": "deny", "securityLabel": [label]}
    desk.load(consent | {"patient": {"reference": "Patient/p1"}, "provision": provision})
    assert ("Swimming" in desk.ask("Show all notes", patient_id="p1").final["content"]) == is_shown


@pytest.mark.parametrize("arrive", [as_file, as_binary])
def test_what_only_a_cdas_header_shows_to_identify_reaches_no_model(desk, claude, arrive):
    arrive(desk, cda(*SECTIONS))
    claude.script(lookup("all notes"), Say("Swimming."))
    assert desk.ask("What is the plan?", "claude", patient_id="p1").final
    sent = claude.requests[-1].text.lower()
    assert "swimming" in sent
    assert not any(word in sent for word in ("vantreese", "quillon", "mill cottage", "kestrel"))


def test_a_pdf_is_cited_by_page_and_its_original_stays_from_a_restricted_caller(desk):
    def with_a_small_picture(canvas):
        canvas.drawString(20, 170, "The wrist is swollen.")
        canvas.drawInlineImage(picture("HIV positive"), 20, 20, 80, 40)

    original = pdf("Seen today.", with_a_small_picture)
    add(desk, {"a.pdf": original})
    assert cited(desk, "What do the notes say of the wrist?")[1:] == (2, original)
    desk.consent("p1", deny=["hiv"])
    _, page, body = cited(desk, "What do the notes say of the wrist?")
    assert body != original and "wrist is swollen" in pdf_pages(body)[page - 1]


@needs_tesseract
def test_a_scan_is_read_once_tesseract_is_there_and_is_cited_as_a_picture(desk, monkeypatch):
    with monkeypatch.context() as without:
        without.setenv("PATH", "")
        report = add(desk, {"a.png": saved(picture("The wrist is swollen."), "PNG")})
    assert (report.added, report.unread.total(), len(report.unread_files)) == (1, 1, 1)
    assert "could not be read" in desk.ask("Show all notes", patient_id="p1").final["content"]
    assert add(desk, {}).updated == 1
    answer, _, body = cited(desk, "What do the notes say of the wrist?")
    assert "wrist is swollen" in answer and b"/Image" in body
