"""The bytes behind a source's name."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from medgate.documents.render import paginate, render
from medgate.documents.scans import as_pdf
from medgate.fhir.chart import Chart
from medgate.fhir.derived import per_chart
from medgate.fhir.facts import Fact, facts_of
from medgate.fhir.wording import joined
from medgate.graph.sources import Paper, month_of, title_of

# The first word found in a paper's title gives its download name's prefix.
_PREFIXES = {
    "discharge": "discharge_summary",
    "referral": "referral_letter",
    "consult": "consult_note",
    "intake": "intake_form",
    "advisory|cdc": "cdc_advisory",
    r"imaging|radiolog|x-?ray|ultraso|\b(?:ct|mri?|xr)\b": "imaging_report",
    r"\blab(?:orator|s?\b)|panel|patholog": "lab_report",
}
_MAX_NEIGHBOURS = 60


class Pdf(NamedTuple):
    body: bytes
    download_name: str


def pdf_of(chart: Chart, name: str, read_original: Callable[[str], bytes]) -> Pdf | None:
    """None if the name stands for nothing in this chart, as it was released."""
    paper = paper_named(chart, name)
    if paper is None:
        return None
    facts = facts_of(chart)
    fact = facts[paper.key]
    patient = next((found for found in facts.values() if found.kind == "patient"), None)
    download_name = _download_name(chart, paper, patient)
    if paper.attachment is None:
        pages: tuple[str, ...] = (_record(chart, fact),)
    else:
        document = chart.documents[paper.key][paper.attachment]
        if document.original is not None and document.has_source_pdf and not paper.reflowed:
            body = read_original(document.original)
            is_pdf = document.content_type == "application/pdf"
            return Pdf(body if is_pdf else as_pdf(body), download_name)
        pages = document.pages
    who = (
        joined([patient.name, patient["mrn"] and f"MRN {patient['mrn']}"], "   ") if patient else ""
    )
    header = [line for line in (who, fact.date, "Rendered from the record") if line]
    return Pdf(render(title_of(fact), header, pages), download_name)


def paper_named(chart: Chart, name: str) -> Paper | None:
    return _papers_by_name(chart).get(name)


def page_text(chart: Chart, paper: Paper, page: int) -> str:
    """The text of one page of a document's PDF, counted from 1. Empty if it is not known."""
    if paper.attachment is None:
        return ""
    document = chart.documents[paper.key][paper.attachment]
    pages = list(document.pages)
    if paper.reflowed or not document.has_source_pdf:
        pages = [text[start:end] for text in pages for start, end in paginate(text)]
    return "".join(pages[page - 1 : page])


@per_chart
def _papers_by_name(chart: Chart) -> Mapping[str, Paper]:
    return {paper.name(chart): paper for paper in _papers(chart)}


def _papers(chart: Chart) -> Iterator[Paper]:
    for key in facts_of(chart):
        for index, document in enumerate(chart.documents.get(key, ())):
            if document.pages or document.has_source_pdf:
                yield from (Paper(key, index), Paper(key, index, reflowed=True))
        yield Paper(key)


def _record(chart: Chart, fact: Fact) -> str:
    """The fact in full, then the rest of its kind from that day."""
    details = {"date": fact.date, "status": fact.status, **fact.details}
    hidden = ("value", "unit", "family_name")
    lines = [headline(fact), ""] + [
        f"{name.replace('_', ' ').capitalize()}: {text}"
        for name, text in details.items()
        if text and name not in hidden
    ]
    unread = (document.unread for document in chart.documents.get(fact.key, ()))
    lines += [f"An attachment was not read: {reason}." for reason in unread if reason]
    neighbours = [
        headline(other)
        for other in facts_of(chart).values()
        if fact.date and (other.kind, other.date) == (fact.kind, fact.date) and other is not fact
    ]
    if 0 < len(neighbours) <= _MAX_NEIGHBOURS:
        lines += ["", "ALSO RECORDED THAT DAY", *neighbours]
    return "\n".join(lines)


def headline(fact: Fact) -> str:
    found = joined([fact["value"], fact["unit"], fact["flag"] and f"({fact['flag']})"], " ")
    return joined([fact.name, found or fact["condition"] or fact.status], ": ")


def _download_name(chart: Chart, paper: Paper, patient: Fact | None) -> str:
    """`{type}_{lastname}_{yyyy}_{mon}.pdf`, and `_2` onwards for a month's later documents."""
    facts = facts_of(chart)
    fact = facts[paper.key]
    prefix = _prefix(chart, fact)
    same_month = [
        (other.key, index)
        for other in reversed(list(facts.values()))
        if other.key in chart.documents
        and other.date[:7] == fact.date[:7]
        and _prefix(chart, other) == prefix
        for index in range(len(chart.documents[other.key]))
    ]
    place = 0 if paper.attachment is None else same_month.index((paper.key, paper.attachment))
    surname = unicodedata.normalize("NFKD", patient["family_name"] if patient else "")
    parts = [prefix, re.sub("[^a-z0-9]", "", surname.lower())[:40]]
    parts += [*reversed(month_of(fact.date).lower().split()), str(place + 1) if place else ""]
    return "_".join(filter(None, parts)) + ".pdf"


def _prefix(chart: Chart, fact: Fact) -> str:
    title = " ".join([title_of(fact), fact["category"], fact["description"]]).lower()
    usual = "lab_report" if fact.kind in ("result", "report") else "progress_note"
    found = (prefix for pattern, prefix in _PREFIXES.items() if re.search(pattern, title))
    return next(found, "reference" if chart.patient_id is None else usual)
