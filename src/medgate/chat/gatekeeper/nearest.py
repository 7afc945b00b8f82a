"""For words that matched nothing: the entries nearest in meaning, for the reader to judge."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice, takewhile, zip_longest
from typing import NamedTuple

from medgate.chat.gatekeeper.entries import TITLES, Entry, grouped, index_of
from medgate.chat.gatekeeper.likeness import Embed, likeness
from medgate.chat.gatekeeper.plan import Doubt
from medgate.chat.gatekeeper.reply import Row, Section
from medgate.chat.gatekeeper.rows import Want
from medgate.chat.gatekeeper.subjects import places_of
from medgate.chat.gatekeeper.topics import brief_rows
from medgate.chat.gatekeeper.vocabulary import vocabulary
from medgate.fhir.chart import Chart
from medgate.fhir.derived import per_chart
from medgate.search.engine import Engine

# Their names are people's, or say nothing of what they hold.
_PASSED_OVER = ("care_team", "coverage", "notes", "demographics")
_SAID_OF = {
    "allergies": "allergy to {}",
    "immunizations": "{} vaccine",
    "family_history": "family history {}",
    "care_plans": "care plan goal {}",
}
_QUALIFIERS = re.compile(
    r"\[[^\]]*/[^\]]*\]|\((?:disorder|finding|procedure|situation|regime/therapy|physical object)\)"
    r"|\b(?:in (?:Serum or Plasma|Blood)|by Automated count|Oral Tablet|MG|ML)\b|\b\d[\d.]*\b"
)
_MOST_DOUBTS = 6
_MOST_NAMES = 2000
_IN_FULL = 2
_BY_AN_ALIAS, _SHORTEST_ALIAS = 0.8, 6
_REACH = {
    "lost": (40, -1.0),
    "partly": (14, 0.15),
    "phrasing": (8, 0.33),
    "found": (4, 0.48),
    "absent": (3, 0.65),
}
"""By how the words fared: how many entries are shown, and how alike they must be."""


class _Run(NamedTuple):
    entries: list[Entry]
    name: str
    """What they share, as a person would say it."""
    aliases: list[str]


def nearest_sections(
    chart: Chart, doubts: Sequence[Doubt], shown: Sequence[Section], engine: Engine
) -> list[Section]:
    """The latest of each, but for what the `shown` sections hold. The likeliest come first."""
    if not doubts or not _runs(chart):
        return []
    said = {piece.fact.key for one in shown for row in one.rows for piece in row.line if piece.fact}
    embed = engine.reader.embedder()
    ranked = (_nearest(chart, doubt, said, embed) for doubt in doubts[:_MOST_DOUBTS])
    rows: dict[str, dict[Entry, list[Row]]] = {}
    in_turn = filter(None, chain(*zip_longest(*ranked)))
    for run, want in islice(in_turn, _REACH["lost"][0]):
        topic = run[0].topic
        rows.setdefault(topic, {}).setdefault(run[0], brief_rows(topic, run, want))
    return [
        Section(f"Possibly related {TITLES[topic].lower()}:", found, is_spare=True)
        for topic, written in rows.items()
        if (found := [*chain(*written.values())])
    ]


def _nearest(
    chart: Chart, doubt: Doubt, said: set[str], embed: Embed | None
) -> Iterator[tuple[list[Entry], Want]]:
    runs, words = _runs(chart), doubt.clause.words
    most, least = _REACH[doubt.outcome]
    names = list({name: None for run in runs for name in (run.name, *run.aliases)})
    alike = dict(
        zip(names, likeness(words, doubt.clause.telling or words, names, embed), strict=True)
    )

    def score(run: _Run) -> float:
        return float(max([alike[run.name], *(_BY_AN_ALIAS * alike[one] for one in run.aliases)]))

    scored = sorted(((score(run), run.entries) for run in runs), key=lambda pair: -pair[0])
    near = (run for _, run in takewhile(lambda pair: pair[0] > least, scored))
    fresh = (run for run in near if not any(entry.fact.key in said for entry in run))
    for place, run in enumerate(islice(fresh, most)):
        is_in_full = place < _IN_FULL and doubt.outcome in ("lost", "partly", "phrasing")
        yield run, replace(doubt.want, by_name=True) if is_in_full else Want()


@per_chart
def _runs(chart: Chart) -> list[_Run]:
    index = index_of(chart)
    entries = (
        entry
        for entry in index.entries.values()
        if entry.topic not in _PASSED_OVER
        and (entry.fact["conclusion"] or not index.parts_of(entry))
        and (entry.topic != "reports" or entry.fact.key not in chart.documents)
    )
    runs = []
    for run in grouped(entries, lambda entry: (entry.topic, entry.fact.name))[:_MOST_NAMES]:
        fact, topic = run[0].fact, run[0].topic
        name = _QUALIFIERS.sub("", fact["condition"] or fact.name)
        name = _SAID_OF.get(topic, "{}").format(" ".join(name.lower().split()))
        runs.append(_Run(run, name, _aliases(run[0].about, topic)))
    return runs


@lru_cache(maxsize=20_000)
def _aliases(about: str, topic: str) -> list[str]:
    """The listed words for it and for its classes, as "clot buster" is for alteplase."""
    return [
        phrase.lower()
        for concept in vocabulary().concepts.values()
        if topic in places_of(concept) and concept.names(about)
        for phrase in concept.asked_as
        if len(phrase) >= _SHORTEST_ALIAS
    ]
