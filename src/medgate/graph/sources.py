"""Which page of which PDF holds each fact."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from hashlib import blake2b
from typing import NamedTuple

from medgate.documents.render import paginate
from medgate.fhir.chart import HANDLE_PUBLIC_LENGTH, Chart, Document
from medgate.fhir.derived import per_chart
from medgate.fhir.extensions import SOURCE_PAGE
from medgate.fhir.facts import UNTITLED_NOTE, Fact, facts_of, targets
from medgate.fhir.wording import said, select
from medgate.graph.model import Source
from medgate.graph.terms import STOP_WORDS, terms

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_TITLES = {
    "patient": "Intake Form",
    "result": "Lab Report",
    "visit": "Visit Record",
    "condition": "Problem List",
    "family_history": "Family History",
    "care_plan": "Care Plan",
    "care_team": "Care Team",
    "provider": "Care Team",
}
_RESULT_TITLES = {
    "vital-signs": "Vital Signs",
    "social-history": "Social History",
    "survey": "Assessment",
    "exam": "Examination",
    "imaging": "Imaging Report",
}
_MAX_TITLE = 60


class Paper(NamedTuple):
    """What a PDF stands for: one of a resource's documents, or else the resource itself.

    A rendered record always opens with its own fact, so its page holds whatever else is withheld.
    """

    key: str
    attachment: int | None = None
    reflowed: bool = False
    """A PDF's text set anew on more pages than it had, so that page numbers differ from its own."""

    def name(self, chart: Chart) -> str:
        digest = blake2b(repr(tuple(self)).encode(), key=chart.handle.encode(), digest_size=12)
        return f"{chart.handle[:HANDLE_PUBLIC_LENGTH]}{digest.hexdigest()}.pdf"


def sources_of(chart: Chart, key: str) -> tuple[Source, ...]:
    """Where the fact with this key is written. There is always at least one place."""
    return _all_sources(chart)[key]


@per_chart
def _all_sources(chart: Chart) -> Mapping[str, tuple[Source, ...]]:
    linked = _linked_pdfs(chart)
    return {
        key: tuple(dict.fromkeys(found))
        if (found := _sources(chart, fact, linked.get(key, ())))
        else (record_source(chart, fact),)
        for key, fact in facts_of(chart).items()
    }


def source_holding(chart: Chart, fact: Fact, source: Source, told: Sequence[str] = ()) -> Source:
    """The source if its page has the fact and what else is `told` of it, or else the record.

    A page may word a name in its own way, and a scanned page is taken on trust.
    """
    page = _pages_cited(chart).get(source[:2], "")
    if not page.strip() or fact.key in chart.documents:
        return source
    held = set(terms(page))
    name = " ".join([fact.name, *fact.synonyms, fact["chief_complaint"], fact["conclusion"]])
    is_named = fact.kind == "visit" or held & set(terms(name)) - STOP_WORDS
    has_value = not fact["value"][:1].isdigit() or _phrases([fact["value"]]).search(page)
    has_the_rest = all(2 * len(held & words) >= len(words) for words in map(set, map(terms, told)))
    return source if is_named and has_value and has_the_rest else record_source(chart, fact)


def cites_a_document(chart: Chart, source: Source) -> bool:
    """Otherwise it is a record, rendered from its resource."""
    return source[:2] in _pages_cited(chart)


@per_chart
def _pages_cited(_: Chart) -> dict[tuple[object, ...], str]:
    """Filled as documents are cited: by a PDF's name and page, the text that it comes from."""
    return {}


def record_source(chart: Chart, fact: Fact) -> Source:
    """The fact as it is rendered from its resource."""
    return _source(chart, fact, Paper(fact.key), 1)


def document_source(
    chart: Chart, fact: Fact, attachment: int, page: int, offset: int = 0
) -> Source:
    """The place of an offset into one of a document's pages. All three count from 0."""
    source = _source(chart, fact, *_place(chart, fact, attachment, page, offset))
    pages = chart.documents[fact.key][attachment].pages
    _pages_cited(chart)[source[:2]] = "".join(pages[page : page + 1])
    return source


def _place(chart: Chart, fact: Fact, attachment: int, page: int, offset: int) -> tuple[Paper, int]:
    document = chart.documents[fact.key][attachment]
    is_pdf = document.content_type == "application/pdf"
    if document.has_source_pdf or not (is_pdf or page or offset):
        return Paper(fact.key, attachment), page + 1
    counted = _sheet_starts(chart)
    if (fact.key, attachment) not in counted:
        sheets = map(paginate, document.pages)
        counted[fact.key, attachment] = [[start for start, _ in spans] for spans in sheets]
    starts = counted[fact.key, attachment]
    reflowed = is_pdf and any(len(sheets) > 1 for sheets in starts)
    number = sum(map(len, starts[:page])) + bisect_right(starts[page], offset)
    return Paper(fact.key, attachment, reflowed), number


@per_chart
def _sheet_starts(_: Chart) -> dict[tuple[str, int], list[list[int]]]:
    """Filled as documents are cited: for each of its pages, where each rendered sheet starts."""
    return {}


def title_of(fact: Fact) -> str:
    """What the paper that holds a fact is called."""
    if fact.kind in ("note", "report"):
        is_reference = fact.name == UNTITLED_NOTE or not fact.date
        title = (fact["description"] if is_reference else "") or fact.name.split("; ")[0]
        return title if len(title) <= _MAX_TITLE else title[:_MAX_TITLE].rsplit(" ", 1)[0] + "…"
    if fact.kind == "result" and (category := fact["category"].split("; ")[0]) in _RESULT_TITLES:
        return _RESULT_TITLES[category]
    return _TITLES.get(fact.kind, f"{fact.kind.title()} Record")


def month_of(date: str) -> str:
    """The day 2025-10-15 as "Oct 2025", and a bare year as itself."""
    return f"{_MONTHS[int(date[5:7]) - 1]} {date[:4]}" if len(date) >= 7 else date


def _source(chart: Chart, fact: Fact, paper: Paper, page: int) -> Source:
    month = fact.date and f" — {month_of(fact.date)}"
    return Source(paper.name(chart), page, f"{title_of(fact)}{month}, p.{page}")


def _readable(chart: Chart, key: str) -> Iterator[tuple[int, Document]]:
    """A current resource's documents that can be shown, source PDFs first."""
    documents = chart.documents.get(key, ()) if key in facts_of(chart) else ()
    for index, document in sorted(
        enumerate(documents), key=lambda pair: not pair[1].has_source_pdf
    ):
        if document.pages or document.has_source_pdf:
            yield index, document


def _sources(chart: Chart, fact: Fact, linked: Sequence[str]) -> list[Source]:
    if not (linked or fact.key in chart.documents or "extension" in chart.resources[fact.key]):
        return []
    if stated := list(_stated_sources(chart, fact)):
        return stated
    if fact.kind == "note" or (fact.kind == "report" and not fact["conclusion"]):
        return [document_source(chart, fact, index, 0) for index, _ in _readable(chart, fact.key)]
    return [
        document_source(chart, facts_of(chart)[key], index, *place)
        for key in (fact.key, *linked)
        for index, document in _readable(chart, key)
        if document.content_type == "application/pdf" and (place := _find(fact, document.pages))
    ]


def _stated_sources(chart: Chart, fact: Fact) -> Iterator[Source]:
    for extension in select(chart.resources[fact.key], "extension"):
        if said(extension, "url") != SOURCE_PAGE:
            continue
        key = "".join(targets(extension, "extension.valueReference")[:1])
        page = next(iter(select(extension, "extension.valuePositiveInt")), 1)
        for index, document in _readable(chart, key):
            # A scanned PDF has no text, so its pages are uncounted.
            if type(page) is int and 0 < page <= (len(document.pages) or page):
                holder = facts_of(chart)[key]
                found = None if document.has_source_pdf else _find(fact, [document.pages[page - 1]])
                yield document_source(chart, holder, index, page - 1, found[1] if found else 0)
                break


def _linked_pdfs(chart: Chart) -> dict[str, list[str]]:
    """By the key of a fact, the keys of the PDFs that may hold it."""
    holders = dict.fromkeys(
        key
        for key, documents in chart.documents.items()
        if any(document.content_type == "application/pdf" for document in documents)
    )
    linked = defaultdict(list)
    for holder in holders:
        resource = chart.resources.get(holder, {})
        for key in targets(resource, "result") + targets(resource, "context.related"):
            for held in (key, *targets(chart.resources.get(key, {}), "result")):
                linked[held].append(holder)
    for key, resource in chart.resources.items() if holders else ():
        linked[key] += [found for found in targets(resource, "derivedFrom") if found in holders]
    return linked


def _find(fact: Fact, pages: Sequence[str]) -> tuple[int, int] | None:
    """The first page that names the fact and gives its value, and the name's offset there."""
    names = [fact["conclusion"] or fact["condition"] or fact.name, *fact.synonyms]
    # LOINC adds the property and specimen, which a printed report leaves out.
    name = _phrases([re.split(r" \[| in | \(", written)[0] for written in names])
    value = _phrases([fact["value"]]) if fact["value"] else name
    for page, text in enumerate(pages):
        if (found := name.search(text)) and value.search(text):
            return page, found.start()
    return None


def _phrases(phrases: Sequence[str]) -> re.Pattern[str]:
    spaced = "|".join(r"\s+".join(map(re.escape, text.split())) for text in phrases if text.strip())
    return re.compile(rf"(?<!\w)(?<!\d\.)(?:{spaced})(?!\w|\.\d)", re.IGNORECASE)
