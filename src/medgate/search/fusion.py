"""Joins the three rankings by reciprocal rank fusion (Cormack, Clarke and Büttcher 2009)."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from medgate.search.copies import Matches, distinct
from medgate.search.index import Numbers, Scores
from medgate.search.model import Method
from medgate.search.rankers import Pool, Scored

RRF_K = 60
DEPTHS: dict[Method, int] = {"vector": 30, "text": 30, "graph": 10}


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
    pool: Pool, matches: Matches, rankers: Mapping[Method, Scored], stances: Scores, limit: int
) -> list[Hit]:
    relevance = reduce(np.add, [scored.passages for scored in rankers.values()])
    overall = reduce(np.add, [scored.notes for scored in rankers.values()])
    notes = np.flatnonzero(overall * pool.allowed)
    candidates, shown, repeats = distinct(pool, notes, relevance, matches)
    ranks: dict[int, dict[Method, int]] = defaultdict(dict)
    for method in filter(rankers.__contains__, DEPTHS):
        ranked = _ranked(candidates, rankers[method].notes, overall, stances)
        for rank, note in enumerate(ranked[: DEPTHS[method]].tolist(), 1):
            ranks[note][method] = rank
    fused = {note: sum(1 / (RRF_K + at) for at in ranks[note].values()) for note in ranks}

    def hit(note: int) -> Hit:
        chart = bisect_right(pool.first_notes, note) - 1
        first, start = pool.first_notes[chart], pool.first_passages[chart]
        holders, passage = pool.indexes[chart].holders, int(shown[note])
        copies = {
            one for same in (passage, *repeats.get(note, ())) for one in holders[same - start]
        }
        others = [one for one in sorted(copies - {note - first}) if pool.allowed[first + one]]
        scores = {method: float(scored.notes[note]) for method, scored in rankers.items()}
        methods = list(ranks[note])
        return Hit(chart, note - first, passage - start, fused[note], methods, scores, others)

    order = sorted(fused, key=lambda note: (-fused[note], -stances[note], -overall[note], note))
    return [hit(note) for note in order[:limit]]


def _ranked(candidates: Numbers, scores: Scores, overall: Scores, stances: Scores) -> Numbers:
    """Notes that affirm what is asked trade places with those that deny it. No other moves."""
    found = candidates[scores[candidates] > 0]
    ranked = found[np.lexsort((-overall[found], -scores[found]))]
    places = np.flatnonzero(stances[ranked])
    ranked[places] = ranked[places][np.argsort(-stances[ranked[places]], kind="stable")]
    return ranked
