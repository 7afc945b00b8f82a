"""The words on a cited page that a viewer should highlight."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from medgate.fhir.chart import HANDLE_PUBLIC_LENGTH, Chart
from medgate.fhir.derived import per_chart
from medgate.fhir.facts import Fact, facts_of
from medgate.graph.model import Source
from medgate.graph.pdfs import headline, page_text, paper_named
from medgate.graph.sources import cites_a_document, sources_of
from medgate.graph.terms import STOP_WORDS, WORD, terms

MAX_CHARACTERS = 700
_MAX_PAGE_CHARACTERS = 20_000
_VERBATIM_SHARE = 0.6
_VERBATIM_WORDS = 4
_WORDS_SKIPPED = 2
_LONG_LINE = 160
_DATE = re.compile(r"\b\d{4}-\d\d(?:-\d\d(?:T[\d:]+)?)?\b")
_NUMBER = re.compile(r"(?<![\w.])\d+(?:[.:/]\d+)*")
_SENTENCE_END = re.compile(r"(?<=[.!?]) +(?=[A-Z])")


class Quoter:
    """Quotes from the papers of some charts. A quote is empty where no words can be found."""

    def __init__(self, charts: Iterable[Chart]) -> None:
        self._charts = {chart.handle[:HANDLE_PUBLIC_LENGTH]: chart for chart in charts}

    def of_fact(self, fact: Fact, source: Source) -> str:
        if not (chart := self._charts.get(source.pdf[:HANDLE_PUBLIC_LENGTH])):
            return ""
        known, place = _known(chart), (fact.key, source)
        if place not in known:
            known[place] = _of_fact(chart, fact, source)
        return known[place]

    def of_text(self, told: str, source: Source) -> str:
        """For a statement that is a passage of the page, or else "name: what is said of it"."""
        chart = self._charts.get(source.pdf[:HANDLE_PUBLIC_LENGTH])
        if not chart or not (paper := paper_named(chart, source.pdf)):
            return ""
        if paper.attachment is None:
            return _tidy(headline(facts_of(chart)[paper.key]))
        on_page = _facts_by_page(chart).get(source[:2], ())
        named = [fact for fact in on_page if told.startswith(f"{fact.name}: {fact['value']}")]
        if named:
            return self.of_fact(max(named, key=lambda fact: fact.date in told), source)
        page = page_text(chart, paper, source.page)[:_MAX_PAGE_CHARACTERS]
        name, _, said = _DATE.sub("", told).partition(": ")
        return _tidy(_passage(page, told) or _line(page, [name], said))


@per_chart
def _facts_by_page(chart: Chart) -> dict[tuple[object, ...], list[Fact]]:
    found = defaultdict(list)
    for key, fact in facts_of(chart).items():
        if fact.kind != "note":
            found[sources_of(chart, key)[0][:2]].append(fact)
    return dict(found)


@per_chart
def _known(_: Chart) -> dict[tuple[str, Source], str]:
    """Filled as facts are quoted."""
    return {}


def _of_fact(chart: Chart, fact: Fact, source: Source) -> str:
    if not cites_a_document(chart, source):
        return _tidy(headline(fact))
    paper = paper_named(chart, source.pdf)
    if not paper or fact.kind == "note":
        return ""
    page = page_text(chart, paper, source.page)[:_MAX_PAGE_CHARACTERS]
    if passage := _passage(page, fact["conclusion"] or fact["chief_complaint"]):
        return _tidy(passage)
    names = [fact["chief_complaint"] or fact.name, *fact.synonyms]
    return _tidy(_line(page, names, f"{fact['value']} {fact['condition']}"))


def _passage(page: str, told: str) -> str:
    """The stretch of the page that has most of the told words, in their order."""
    words, wanted = list(WORD.finditer(page)), WORD.findall(told.lower())
    if len(wanted) < _VERBATIM_WORDS:
        return ""
    matcher = SequenceMatcher(None, [word[0].lower() for word in words], wanted, autojunk=False)
    runs: list[list[int]] = []
    for start, _, size in matcher.get_matching_blocks()[:-1]:
        if not runs or start - runs[-1][-1] - 1 > _WORDS_SKIPPED:
            runs.append([])
        runs[-1] += range(start, start + size)
    best = max(runs, key=len, default=[])
    if len(best) < max(_VERBATIM_WORDS, _VERBATIM_SHARE * len(wanted)):
        return ""
    return page[words[best[0]].start() : words[best[-1]].end()]


def _line(page: str, names: Sequence[str], said: str) -> str:
    """The line or sentence that best names the thing, and has most of what is said of it."""
    named, rest = [_keys(name) for name in names], _keys(said)
    value = set(_NUMBER.findall(said)[:1])

    def fit(line: tuple[str, frozenset[str]]) -> tuple[float, int]:
        held = line[1]
        share = max((len(held & name) / len(name) for name in named if name), default=0)
        return 4 * share + 3 * len(held & value) + len(held & rest), -len(held)

    best = max(_lines(page), key=fit, default=None)
    return best[0] if best and fit(best)[0] >= 2 else ""


@lru_cache(maxsize=32)
def _lines(page: str) -> list[tuple[str, frozenset[str]]]:
    return [
        (part, _keys(part))
        for line in page.splitlines()
        for part in (_SENTENCE_END.split(line) if len(line) > _LONG_LINE else [line])
    ]


def _keys(text: str) -> frozenset[str]:
    words = (term for term in terms(text) if not term.isdigit() and term not in STOP_WORDS)
    return frozenset([*words, *_NUMBER.findall(text)])


def _tidy(text: str) -> str:
    return " ".join(text.split())[:MAX_CHARACTERS]
