"""Joins the three rankings by reciprocal rank fusion (Cormack, Clarke and Büttcher 2009)."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from medgate.search.index import ChartIndex, Numbers, Scores
from medgate.search.model import Method
from medgate.search.query import Query
from medgate.search.rankers import Pool, Scored

RRF_K = 60
DEPTHS: dict[Method, int] = {"vector": 30, "text": 30, "graph": 10}

_TELLING = 40
"""A matching sentence this long was copied. A shorter one may have been written twice."""


class Hit(NamedTuple):
    chart: int
    note: int
    passage: int
    """The last two are numbers in that chart's index."""
    rrf_score: float
    methods: list[Method]
    scores: dict[Method, float]
    copies: list[int]


def fuse(
    pool: Pool, query: Query, rankers: Mapping[Method, Scored], stances: Scores, limit: int
) -> list[Hit]:
    relevance = np.sum([scored.passages for scored in rankers.values()], axis=0)
    overall = np.sum([scored.notes for scored in rankers.values()], axis=0)
    best = pool.nearest(relevance)
    candidates, repeats = _distinct(pool, query, np.flatnonzero(overall * pool.allowed), best)
    ranks: dict[int, dict[Method, int]] = defaultdict(dict)
    for method in filter(rankers.__contains__, DEPTHS):
        ranked = _ranked(candidates, rankers[method].notes, overall, stances)
        for rank, note in enumerate(ranked[: DEPTHS[method]].tolist(), 1):
            ranks[note][method] = rank
    fused = {note: sum(1 / (RRF_K + at) for at in ranks[note].values()) for note in ranks}

    def hit(note: int) -> Hit:
        chart = bisect_right(pool.first_notes, note) - 1
        first, passage = pool.first_notes[chart], int(best[note]) - pool.first_passages[chart]
        holders = pool.indexes[chart].holders
        copies = {one for same in repeats.get(note, [passage]) for one in holders[same]}
        others = [one for one in sorted(copies - {note - first}) if pool.allowed[first + one]]
        scores = {method: float(scored.notes[note]) for method, scored in rankers.items()}
        return Hit(chart, note - first, passage, fused[note], list(ranks[note]), scores, others)

    order = sorted(fused, key=lambda note: (-fused[note], -stances[note], -overall[note], note))
    return [hit(note) for note in order[:limit]]


def _ranked(candidates: Numbers, scores: Scores, overall: Scores, stances: Scores) -> Numbers:
    """Notes that affirm what is asked trade places with those that deny it. No other moves."""
    found = candidates[scores[candidates] > 0]
    ranked = found[np.lexsort((-overall[found], -scores[found]))]
    places = np.flatnonzero(stances[ranked])
    ranked[places] = ranked[places][np.argsort(-stances[ranked[places]], kind="stable")]
    return ranked


def _distinct(
    pool: Pool, query: Query, notes: Numbers, best: Numbers
) -> tuple[Numbers, dict[int, list[int]]]:
    """Drop the notes whose best passage differs from a newer note's only in what was not asked.

    Also gives, for each note that is kept, the passages that it stands for.
    """
    words, kept, repeats = frozenset(query.words), [], {}
    parts = np.split(notes, np.searchsorted(notes, pool.first_notes[1:]))
    for index, first, part in zip(pool.indexes, pool.first_passages, parts, strict=True):
        if index.is_library:
            kept += part.tolist()
            continue
        sayings: dict[object, list[int]] = {}
        for note, passage in zip(part.tolist(), (best[part] - first).tolist(), strict=True):
            same = sayings.setdefault(_saying(index, passage, words), [])
            if not same:
                kept.append(note)
                repeats[note] = same
            same.append(passage)
    return np.array(kept, np.intp), repeats


def _saying(index: ChartIndex, passage: int, words: frozenset[str]) -> object:
    sentences = index.sentences_in(passage)
    matching = [text for text, held in sentences if not words.isdisjoint(held)]
    if sum(map(len, matching)) < _TELLING:
        matching.append(max((text for text, _ in sentences), key=len))
    return tuple(matching)
