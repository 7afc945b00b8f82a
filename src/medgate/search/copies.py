"""Finds the notes that only repeat what a newer one says of the query."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Set
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from medgate.search.clauses import Clause
from medgate.search.index import ChartIndex, Numbers, Scores
from medgate.search.rankers import Pool


class Matches(NamedTuple):
    terms: Mapping[ChartIndex, Set[str]]
    """For each chart, the stems and concepts that make a clause match."""
    shares: Scores
    """How much of the query each passage has."""


class Distinct(NamedTuple):
    kept: Numbers
    shown: Numbers
    """By a note, the passage that it is quoted by."""
    repeats: dict[int, list[int]]
    """By a note, the passages of older ones that say the same."""


def distinct(pool: Pool, notes: Numbers, relevance: Scores, matches: Matches) -> Distinct:
    """A note is quoted by its best passage that no newer one says, or else left out."""
    shown, repeats, dropped = pool.nearest(relevance), {}, []
    has_repeats = np.concatenate([index.has_repeats for index in pool.indexes])
    doubtful = notes[has_repeats[shown[notes]]].tolist()
    choices = _choices(pool, doubtful, shown, relevance, matches.shares) if doubtful[1:] else {}
    sayings: dict[object, list[int]] = {}
    for note, passages in choices.items():
        chart = bisect_right(pool.first_notes, note) - 1
        index, first = pool.indexes[chart], pool.first_passages[chart]
        said = [
            (chart, _saying(index.clauses_in(at - first), matches.terms[index])) for at in passages
        ]
        if (new := next((at for at, one in enumerate(said) if one not in sayings), None)) is None:
            sayings[said[0]].append(passages[0])
            dropped.append(note)
        else:
            shown[note], repeats[note] = passages[new], sayings.setdefault(said[new], [])
    return Distinct(np.setdiff1d(notes, dropped, True) if dropped else notes, shown, repeats)


def _choices(
    pool: Pool, notes: list[int], best: Numbers, relevance: Scores, shares: Scores
) -> dict[int, list[int]]:
    """Each note's best passage, and then those that have as much of the query."""
    choices = defaultdict(list)
    tops = best[pool.owners]
    rivals = np.flatnonzero((shares > 0) & (shares >= shares[tops] - 1e-9))
    for passage in rivals[np.argsort(-relevance[rivals], stable=True)].tolist():
        if passage != tops[passage]:
            choices[int(pool.owners[passage])].append(passage)
    return {note: [int(best[note]), *choices[note]] for note in notes}


def _saying(clauses: list[Clause], terms: Set[str]) -> tuple[object, ...]:
    """The clauses that bear on the query. Where none has its words, any finding may."""
    matching = [one for one in clauses if not terms.isdisjoint(one.terms)]
    kept = matching or [one for one in clauses if one.is_clinical]
    if not any(one.is_telling for one in matching):
        kept = [*kept, max(clauses, key=lambda one: one.length)]
    for before, after in pairwise(clauses):
        if after.leans and before in kept:
            kept.append(after)
    return tuple(one.said for one in kept)
