"""Cuts notes into sentences, and finds those that mention what is asked for."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from medgate.chat.gatekeeper.vocabulary import Concept, searchable
from medgate.fhir.chart import Chart
from medgate.fhir.derived import per_chart
from medgate.fhir.facts import Fact, facts_of
from medgate.fhir.wording import joined
from medgate.graph.terms import WORD, terms
from medgate.search.passages import sentences

_LINE = re.compile(r"[^\n]+")
_HEADING = re.compile(
    r"#+ +(.{1,80})|(?P<colon>[A-Z][^.:]{1,40}):|(?P<capitals>[A-Z][A-Z &/'-]{3,40})"
)
_LABEL = re.compile(r"[A-Z][^.:]{1,30}: ")
_BULLET = re.compile(r"^\s*[-*•] ")
_STARTS_ANEW = re.compile(r"[-*•#]|\d+[.)] |[^.:]{2,30}:|[A-Z &/'-]{4,}$")
_FURNITURE = re.compile(r"[-=_*~ ]+|Page \d+(?: of \d+)?")
_WRAPPED_LINE = 60
_ALIKE = 0.6
_DENIALS = frozenset(terms("no not denies denied without negative never"))


@dataclass(frozen=True)
class Passage:
    note: Fact
    attachment: int
    page: int
    offset: int
    heading: str
    text: str


@dataclass(eq=False)
class Wording:
    """One sentence, and everywhere that it was written or copied forward, newest first."""

    passages: list[Passage]

    @property
    def written(self) -> str:
        return joined([self.passages[0].heading, self.passages[0].text], ": ")

    @cached_property
    def text(self) -> str:
        return searchable(self.passages[0].heading, self.passages[0].text)

    def spans_of(self, concept: Concept) -> list[tuple[int, int]]:
        """Where `written` mentions it."""
        words, text = list(WORD.finditer(self.written)), searchable(self.written)
        spans = []
        for found in concept.mention.finditer(text):
            first = text.count(" ", 0, found.start() + 1) - 1
            named = words[first : first + len(found[0].split())]
            spans += [(named[0].start(), named[-1].end())] if named else []
        return spans


@per_chart
def passages_of(chart: Chart) -> dict[str, list[Passage]]:
    """By the key of each note, newest note first."""
    split = cache(_split)  # Notes copy most of their paragraphs forward.
    return {
        key: [
            Passage(fact, attachment, page, *sentence)
            for attachment, document in enumerate(chart.documents[key])
            for page, text in enumerate(document.pages)
            for sentence in _sentences(text, split)
        ]
        for key, fact in facts_of(chart).items()
        if key in chart.documents
    }


@per_chart
def wordings_of(chart: Chart) -> list[Wording]:
    wordings: dict[tuple[str, str], list[Passage]] = {}
    for passages in passages_of(chart).values():
        for passage in passages:
            wordings.setdefault((passage.heading, passage.text), []).append(passage)
    return [Wording(passages) for passages in wordings.values()]


def holding(wordings: Sequence[Wording], subjects: Sequence[Sequence[Concept]]) -> list[Wording]:
    """Those that mention a subject, the newest and then the fullest first."""
    found: dict[Wording, None] = {}
    for subject in subjects:
        held = wordings
        for concept in subject:
            held = [wording for wording in held if concept.mention.search(wording.text)]
        found |= dict.fromkeys(held)
    return sorted(found, key=lambda one: (one.passages[0].note.date, len(one.text)), reverse=True)


def distinct(wordings: Sequence[Wording], most: int) -> list[Wording]:
    """The first few, passing over those that only repeat one already taken."""
    taken: dict[Wording, set[str]] = {}
    for wording in wordings:
        words = set(terms(wording.passages[0].text))
        # A few words take their meaning from their heading. A long list is seldom copied exactly.
        needed = len(words) * (2 if len(words) < 5 else _ALIKE if len(words) > 20 else 1)
        if not any(
            len(words & other) >= needed and not (words ^ other) & _DENIALS
            for other in taken.values()
        ):
            taken[wording] = words
            if len(taken) == most:
                break
    return list(taken)


def _sentences(
    text: str, split: Callable[[str], list[tuple[int, str]]]
) -> Iterator[tuple[int, str, str]]:
    """Each sentence's offset, the heading that it stands under, and its words."""
    for start, heading, paragraph in _under_headings(text):
        for offset, sentence in split(paragraph):
            if sentence and (heading or any(map(str.isalpha, sentence))):
                yield start + offset, heading, sentence


def _split(paragraph: str) -> list[tuple[int, str]]:
    """Its lines were joined because they wrap, so no line's end is a sentence's."""
    unwrapped, start, found = paragraph.replace("\n", " "), 0, []
    for sentence in sentences(unwrapped):
        start = unwrapped.index(sentence, start)
        found.append((start, " ".join(_BULLET.sub("", sentence).split())))
        start += len(sentence)
    return found


def _under_headings(text: str) -> Iterator[tuple[int, str, str]]:
    """A heading with a colon lasts to the next gap or new label. Others last to the next one."""
    paragraphs = [(start, text[start:end]) for start, end in _paragraphs(text)]
    titles = [_HEADING.fullmatch(paragraph.strip()) for _, paragraph in paragraphs]
    heading, has_colon, previous, previous_end = "", False, "", 0
    for (start, paragraph), title, following in zip(
        paragraphs, titles, [*titles[1:], True], strict=False
    ):
        # Capitals with nothing under them are a statement, such as "NO KNOWN ALLERGIES".
        if title and not (title["capitals"] and following):
            heading, has_colon, previous = title[title.lastindex or 0], bool(title["colon"]), ""
            continue
        after_gap = text.count("\n", previous_end, start) > 1
        is_new_label = _LABEL.match(paragraph) and not _LABEL.match(previous)
        if title or (previous and has_colon and (after_gap or is_new_label)):
            heading = ""
        previous, previous_end = paragraph, start + len(paragraph)
        yield start, heading.strip(), paragraph


def _paragraphs(text: str) -> list[tuple[int, int]]:
    """Lines, with those that were wrapped in mid-sentence joined again."""
    spans: list[tuple[int, int]] = []
    previous = ""
    for line in _LINE.finditer(text):
        current = line[0].strip()
        if not current or _FURNITURE.fullmatch(current):
            continue
        if spans and line.start() == spans[-1][1] + 1 and _runs_on(previous, current):
            spans[-1] = spans[-1][0], line.end()
        else:
            spans.append(line.span())
        previous = current
    return spans


def _runs_on(previous: str, current: str) -> bool:
    if previous[-1] in ".:!?" or _HEADING.fullmatch(previous) or _STARTS_ANEW.match(current):
        return False
    return current.split()[0].islower() or len(previous) >= _WRAPPED_LINE
