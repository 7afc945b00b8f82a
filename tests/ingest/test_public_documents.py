"""Every PDF and C-CDA of the public data sets can be found, and its citation opened."""

import base64
import gzip
import re
from functools import cache

import pytest

from medgate.documents.cda_header import patients_of
from medgate.documents.markup import xml_root
from medgate.ingest.documents import import_documents
from tests.mocks.vendors import Say
from tests.papers import pdf_pages
from tests.records import note, patient
from tests.shared_data import DATA, needs_data
from tests.ward import lookup

pytestmark = needs_data

# "%PDF" and "<?xm", in base64.
EMBEDDED = re.compile(r'"data": ?"((?:JVBER|PD94b)[^"]+)"')


@cache
def attached():
    """Whatever resource they are in, and whether or not the set has their patient."""
    files = (file for file in sorted(DATA.glob("fhir/*/*.gz")) if "synthea" not in file.parent.name)
    texts = (gzip.decompress(file.read_bytes()).decode() for file in files)
    found = (data.replace("\\n", "") for text in texts for data in EMBEDDED.findall(text))
    return list(dict.fromkeys(map(base64.b64decode, found)))


def pdfs():
    return [body for body in attached() if body.startswith(b"%PDF")]


def cdas():
    files = [gzip.decompress(file.read_bytes()) for file in sorted(DATA.glob("ccda/*.xml.gz"))]
    return files + [body for body in attached() if b"<ClinicalDocument" in body]


def person_in(body, patient_id):
    return patients_of(xml_root(body, None))[0] | {"id": patient_id}


def import_one(gateway, patient_id, name, body):
    path = gateway.home / name
    path.write_bytes(body)
    return import_documents(gateway.site.database, "default", patient_id, [path])


def assert_found_and_cited(gateway, patient_id, word):
    final = gateway.ask(f"Where do the notes mention {word}?", patient_id=patient_id).final
    results = gateway.post("/api/search", query=word, patient_id=patient_id).json()["results"]
    assert word in final["content"].lower()
    passage = results[0]["passage"]
    assert word in passage["text"].lower()
    citations = [(one["pdf"], one["page"]) for one in final["citations"]]
    for cited in (citations, [(passage["pdf"], passage["page"])]):
        pages = (pdf_pages(gateway.get(f"/api/pdf/{pdf}").content)[page - 1] for pdf, page in cited)
        assert any(word in page.lower() for page in pages), word


def longest_word(text):
    # In a question, "characteristics" is only a manner of asking.
    return max(re.findall(r"(?<!\S)(?!characteristic)[a-z]+(?!\S)", text.lower()), key=len)


def test_every_pdf_is_found_on_its_last_page_or_counted_as_damaged(gateway):
    readable = 0
    for number, body in enumerate(pdfs()):
        attachment = {"contentType": "application/pdf", "data": base64.b64encode(body).decode()}
        gateway.load(
            patient(f"p{number}"),
            note(f"n{number}", "", subject=f"Patient/p{number}", **attachment),
        )
        [[document]] = gateway.site.stored_charts.chart("default", f"p{number}").documents.values()
        if b"%%EOF" not in body:
            assert "damaged" in document.unread
            continue
        assert document.unread is None
        assert_found_and_cited(gateway, f"p{number}", longest_word(document.pages[-1]))
        readable += 1
    assert readable >= 6


def test_every_cda_is_found_and_is_refused_for_a_stranger(gateway):
    gateway.load(patient())
    for number, body in enumerate(cdas()):
        assert "another person" in import_one(gateway, "p1", "a.xml", body).problems[0]
        gateway.load(person_in(body, f"c{number}"))
        report = import_one(gateway, f"c{number}", "a.xml", body)
        assert (report.added, report.problems, report.unread) == (1, [], {})
        narrative = xml_root(body, None).xpath("//*[local-name()='section']/*[local-name()='text']")
        word = longest_word(" ".join(words for one in narrative for words in one.itertext()))
        assert_found_and_cited(gateway, f"c{number}", word)
    assert number + 1 >= 12


def test_no_cdas_header_reaches_a_cloud_model(open_gateway, claude):
    gateway = open_gateway(claude.environ)
    for number, body in enumerate(cdas()):
        gateway.load({"resourceType": "Patient", "id": f"c{number}"})
        import_one(gateway, f"c{number}", "a.xml", body)
        claude.script(lookup("all notes"), Say("Read."))
        assert gateway.ask("What happened?", "claude", patient_id=f"c{number}").final
        sent = claude.requests[-1].text
        target = xml_root(body, None).find("{*}recordTarget")
        parts = target.iter("{*}given", "{*}family", "{*}streetAddressLine", "{*}city")
        secrets = {part.text.strip() for part in parts if part.text}
        secrets |= {
            *target.xpath(".//@extension"),
            *target.xpath(".//*[local-name()='birthTime']/@value"),
        }
        assert len(sent) > len(claude.requests[-2].text) + 500
        assert [
            one for one in secrets if len(one) > 2 and re.search(rf"\b{re.escape(one)}\b", sent)
        ] == []


@pytest.mark.parametrize(
    ("name", "category", "withheld", "kept"),
    [
        ("Consultation_Note", "mental-health", "AGGRESSIVE", "PENICILLIN"),
        ("Transfer_Summary", "substance-use", "DRINKS", "SMOK"),
    ],
)
def test_what_a_section_says_of_a_restricted_category_is_withheld(
    gateway, name, category, withheld, kept
):
    body = gzip.decompress((DATA / "ccda" / f"{name}.xml.gz").read_bytes())
    gateway.load(person_in(body, "p1"))
    import_one(gateway, "p1", "a.xml", body)

    def shown():
        citation = gateway.ask("Show all notes", patient_id="p1").final["citations"][0]
        return "".join(pdf_pages(gateway.get(f"/api/pdf/{citation['pdf']}").content)).upper()

    assert withheld in shown()
    gateway.consent("p1", deny=[category])
    assert withheld not in shown() and kept in shown()
