"""Every citation opens a PDF at a page that holds its fact."""

import base64
import re
from dataclasses import replace

import pytest

from medgate.documents.render import render
from medgate.fhir.extensions import source_page
from medgate.graph import build_graph, pdf_of
from tests.charts import chart_of
from tests.chat.gatekeeper.sample import RECORDS, ask, ref
from tests.papers import pdf_pages
from tests.records import about, note, patient, result

ORIGINAL = render("Laboratory", [], ["Requested: Sodium, Ferritin", "Sodium 139 mmol/L"])
PDF = {"contentType": "application/pdf", "data": base64.b64encode(ORIGINAL).decode()}
REPORT = note("pdf", "", "2025-10-15T10:00:00Z", **PDF) | {"type": {"text": "Lab Report"}}
SODIUM = result("na", "Sodium [Moles/volume] in Serum", 139, "mmol/L", "2025-10-15")


def opened(chart, source):
    return pdf_of(chart, source.pdf, lambda _: ORIGINAL)


def page_text(chart, source):
    return pdf_pages(opened(chart, source).body)[source.page - 1]


def source_of(chart, key):
    return build_graph(chart).nodes[f"files/{key}"].sources[0]


@pytest.mark.parametrize(
    "records",
    [
        [REPORT, SODIUM | {"extension": [source_page("DocumentReference/pdf", 2)]}],
        [REPORT, SODIUM | {"derivedFrom": [ref("DocumentReference/pdf")]}],
        [REPORT | {"context": {"related": [ref("Observation/na")]}}, SODIUM],
        [
            about(
                "DiagnosticReport",
                "r",
                code={"text": "Lab Report"},
                issued="2025-10-15T10:00:00Z",
                result=[ref("Observation/na")],
                presentedForm=[PDF],
            ),
            SODIUM,
        ],
    ],
)
def test_a_fact_cites_the_page_of_its_source_pdf(records):
    chart = chart_of(patient(), *records)
    source = source_of(chart, "Observation/na")
    assert (source.page, source.title) == (2, "Lab Report — Oct 2025, p.2")
    assert opened(chart, source) == (ORIGINAL, "lab_report_halloran_2025_oct.pdf")


@pytest.mark.parametrize(
    "link",
    [
        {"derivedFrom": [ref("DocumentReference/pdf")]},
        {"extension": [source_page("DocumentReference/pdf", 9)]},
        {"extension": [source_page("DocumentReference/withheld", 1)]},
    ],
)
def test_a_fact_that_its_pdf_does_not_hold_is_rendered(link):
    chart = chart_of(patient(), REPORT, result("f", "Ferritin", 13, "ug/L", "2025-10-15", **link))
    assert "Ferritin: 13 ug/L" in page_text(chart, source_of(chart, "Observation/f"))


@pytest.mark.parametrize(("first_page", "cited"), [("Blank", 2), ("Line\n" * 70, 3)])
def test_a_pdf_with_text_withheld_is_rendered_and_its_original_never_read(first_page, cited):
    chart = chart_of(
        patient(), REPORT, SODIUM | {"extension": [source_page("DocumentReference/pdf", 2)]}
    )
    [document] = chart.documents["DocumentReference/pdf"]
    shaped = replace(document, original=None, pages=(first_page, "Sodium 139 mmol/L"))
    released = replace(chart, documents={"DocumentReference/pdf": (shaped,)})
    source = source_of(released, "Observation/na")
    pages = pdf_pages(pdf_of(released, source.pdf, pytest.fail).body)
    assert source.page == cited and "Sodium 139" in pages[cited - 1]
    assert "Ferritin" not in "".join(pages)


@pytest.mark.parametrize(
    ("query", "held", "is_original"),
    [("PCP", "Kowalczyk", False), ("ferritin", "Ferritin: 13", False), ("sodium", "139", True)],
)
def test_a_stated_page_is_cited_only_for_what_it_holds(query, held, is_original):
    intake = render("Intake", [], ["Imre Halloran. Sodium 139. Ferritin to follow."])
    stated = {"extension": [source_page("DocumentReference/pdf", 1)]}
    chart = chart_of(
        patient(generalPractitioner=[{"display": "Dr. Anna Kowalczyk"}], **stated),
        note("pdf", "", **PDF | {"data": base64.b64encode(intake).decode()}),
        result("f", "Ferritin", 13, "ug/L", "2025-10-15", **stated),
        SODIUM | stated,
    )
    source = next(one.source for line in ask(chart, query).lines for one in line if one.source)
    body = pdf_of(chart, source.pdf, lambda _: intake).body
    assert held in pdf_pages(body)[source.page - 1] and (body == intake) == is_original


def test_a_passage_deep_in_a_long_note_cites_its_own_page():
    chart = chart_of(patient(), note("n", "Nothing to add.\n" * 120 + "Melena since Friday."))
    [source] = [
        piece.source for line in ask(chart, "melena").lines for piece in line if piece.source
    ]
    assert source.page == 3 and "Melena" in page_text(chart, source)


def test_names_are_opaque_and_open_only_what_the_chart_holds():
    chart = chart_of(*RECORDS)
    source = source_of(chart, "Observation/ana")
    assert re.fullmatch(chart.handle[:16] + r"[0-9a-f]{24}\.pdf", source.pdf)
    assert "ANA: 1:320" in page_text(chart, source)
    fewer = {key: found for key, found in chart.resources.items() if key != "Observation/ana"}
    assert opened(replace(chart, resources=fewer), source) is None
    assert opened(replace(chart, handle=chart.handle[:16] + "0" * 16), source) is None


def test_a_months_second_document_is_numbered():
    notes = [note(f"n{day}", f"Day {day} cough.", f"2025-10-{day}T10:00:00Z") for day in (11, 12)]
    chart = chart_of(patient(family="O'Néill"), *notes)
    sources = [piece.source for line in ask(chart, "cough").lines for piece in line if piece.source]
    assert [opened(chart, source).download_name for source in sources] == [
        "progress_note_oneill_2025_oct_2.pdf",
        "progress_note_oneill_2025_oct.pdf",
    ]
