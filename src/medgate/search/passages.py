"""Cuts a chart's documents into sections and passages.

A cut depends only on the paragraph that it falls in, so text that is copied forward gives the same
passages in every note, and withholding a sentence changes no other paragraph's.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from math import ceil
from typing import NamedTuple

from medgate.fhir.chart import Chart
from medgate.fhir.derived import per_chart
from medgate.fhir.facts import Fact, facts_of
from medgate.fhir.wording import strings

DOCUMENT_TYPES = ("DocumentReference", "DiagnosticReport", "Media", "ClinicalImpression")

_PROSE_DETAILS = ("description", "conclusion", "summary", "note")
_USUAL_PASSAGE = 600
_LONGEST_CONTEXT = 250
_LINE = re.compile(r"\S(?:[^\n]*\S)?")
_HEADING = re.compile(r"#+ .{1,80}|[A-Z][^.:]{1,40}:|[A-Z][A-Z &/'-]{3,40}")
_SHORT_FORMS = ("[A-Z]", "[DMJS]r", "Ms", "Mrs", "[MS]t", "Prof", "No", "vs")
_NO_TITLE = "".join(rf"(?<!\b{short}\.)" for short in _SHORT_FORMS)
_SENTENCE_START = re.compile(rf"(?<=[.!?]){_NO_TITLE}\s+(?=[^a-z\s])|\n[ \t]*(?=[^a-z\s])")
_WORD_START = re.compile(r"\s+")
_PHRASE = re.compile(r"[^\W\d]{2} [^\W\d]{2}")
_HAS_LETTER = re.compile(r"[^\W\d_]")
_HAS_WORD = re.compile(r"[^\W_]")


class Passage(NamedTuple):
    """What one vector stands for, and what a result quotes."""

    section: str
    """A paragraph with its heading, which is read as a whole for entities."""
    start: int
    end: int
    context: str
    """The heading or title that it stands under, if it does not open with that itself."""

    @property
    def text(self) -> str:
        return self.section[self.start : self.end]

    @property
    def has_meaning(self) -> bool:
        """An encoder finds a bare date or number somewhat like anything."""
        return _HAS_LETTER.search(self.section, self.start, self.end) is not None

    @property
    def embedded(self) -> str:
        return " ".join(f"{self.context} {self.text}".split())


class Place(NamedTuple):
    """Where a section starts. All three count from 0."""

    attachment: int | None
    """None for prose in the resource itself, such as a report's conclusion."""
    page: int
    offset: int


class Note(NamedTuple):
    fact: Fact
    passages: list[tuple[Passage, Place]]


@per_chart
def notes_of(chart: Chart) -> list[Note]:
    """The current documents that hold any text, newest first."""
    cut = cache(_passages)
    notes = []
    for key, fact in facts_of(chart).items():
        if key.partition("/")[0] not in DOCUMENT_TYPES:
            continue
        sections = list(_sections_of(chart, fact))
        title = _title(sections, chart.patient_id is None)
        if passages := [(one, place) for text, place in sections for one in cut(text, title)]:
            notes.append(Note(fact, passages))
    return notes


@per_chart
def unread_in(chart: Chart) -> int:
    current = (found for key, found in chart.documents.items() if key in facts_of(chart))
    return sum(bool(document.unread) for documents in current for document in documents)


def sentences(text: str) -> list[str]:
    return _SENTENCE_START.split(text)


def _sections_of(chart: Chart, fact: Fact) -> Iterator[tuple[str, Place]]:
    documents = chart.documents.get(fact.key, ())
    opening = next((page[:2000] for document in documents for page in document.pages), "")
    titles = strings(chart.resources[fact.key], "content.attachment.title")
    for prose in dict.fromkeys([*(fact[name] for name in _PROSE_DETAILS), *titles]):
        if prose not in opening and _HAS_WORD.search(prose):
            yield prose, Place(None, 0, 0)
    for attachment, document in enumerate(documents):
        for number, page in enumerate(document.pages):
            for start, end in _paragraphs(page):
                if _HAS_WORD.search(page, start, end):
                    yield page[start:end], Place(attachment, number, start)


def _title(sections: list[tuple[str, Place]], is_article: bool) -> str:
    """What all of a document is about. A note of several paragraphs has no one topic."""
    body = [text for text, place in sections if place.attachment is not None]
    if is_article:
        return _opening(sections[0][0]) if sections else ""
    if 0 < len(body) <= 2 and len(body[-1]) > _USUAL_PASSAGE:
        opening = _opening(sections[0][0])
        return opening if _PHRASE.search(opening) else ""
    return ""


def _paragraphs(page: str) -> Iterator[tuple[int, int]]:
    """A gap or a heading starts a new one, unless all that came before was headings."""
    start, end, has_body = None, 0, False
    for line in _LINE.finditer(page):
        is_heading = _HEADING.fullmatch(line[0]) is not None
        if start is None:
            start = line.start()
        elif has_body and (is_heading or page.count("\n", end, line.start()) > 1):
            yield start, end
            start, has_body = line.start(), False
        end, has_body = line.end(), has_body or not is_heading
    if start is not None:
        yield start, end


def _opening(section: str) -> str:
    return sentences(section[:_LONGEST_CONTEXT])[0].strip()


def _passages(section: str, title: str) -> list[Passage]:
    heading = _opening(section) if len(section) > _USUAL_PASSAGE else ""
    context = title or (heading if _HEADING.fullmatch(heading) else "")
    return [
        Passage(section, start, start + len(text), "" if text.startswith(context) else context)
        for start, end in pairwise(_cuts(section))
        if (text := section[start:end].rstrip())
    ]


def _cuts(section: str) -> list[int]:
    """Into even parts: between sentences where one ends nearby, or else between words."""
    parts = ceil(len(section) / _USUAL_PASSAGE)
    if parts == 1:
        return [0, len(section)]
    size = len(section) // parts
    starts = [found.end() for found in _SENTENCE_START.finditer(section)]
    cuts = {0, len(section)}
    for ideal in range(size, size * parts, size):
        at = bisect_left(starts, ideal)
        near = [one for one in starts[max(at - 1, 0) : at + 1] if abs(one - ideal) < size / 2]
        word = _WORD_START.search(section, ideal, ideal + size // 2)
        anywhere = word.end() if word else ideal
        cuts.add(min(near, key=lambda one: abs(one - ideal), default=anywhere))
    return sorted(cuts)
