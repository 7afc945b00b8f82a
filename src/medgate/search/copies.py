"""Finds the notes that only repeat what a newer one says of the query."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Set
from itertools import chain, pairwise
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
    others = _as_good(pool, shown, relevance, matches.shares)
    parts = (
        np.split(notes, notes.searchsorted(pool.first_notes[1:])) if pool.indexes[1:] else [notes]
    )
    for index, first, part in zip(pool.indexes, pool.first_passages, parts, strict=True):
        choices = {
            note: [best - first, *(one - first for one in others.get(note, ()))]
            for note, best in zip(part.tolist(), shown[part].tolist(), strict=True)
            if best - first in index.repeated or note in others
        }
        sayings: dict[object, list[int]] = {}
        for note, passages in _alike(index, choices).items():
            said = [_saying(index.clauses_in(one), matches.terms[index]) for one in passages]
            new = next((at for at, one in enumerate(said) if one not in sayings), None)
            if new is None:
                sayings[said[0]].append(passages[0] + first)
                dropped.append(note)
            else:
                shown[note], repeats[note] = (
                    passages[new] + first,
                    sayings.setdefault(said[new], []),
                )
    return Distinct(np.setdiff1d(notes, dropped, True) if dropped else notes, shown, repeats)


def _as_good(pool: Pool, best: Numbers, relevance: Scores, shares: Scores) -> dict[int, list[int]]:
    """By a note, the other passages that have as much of the query as its best."""
    tops = best[pool.owners]
    is_rival = (shares > 0) & (shares >= shares[tops] - 1e-9) & (tops != np.arange(len(tops)))
    rivals, found = is_rival.nonzero()[0], defaultdict(list)
    rivals = rivals[np.argsort(-relevance[rivals], stable=True)]
    for passage, note in zip(rivals.tolist(), pool.owners[rivals].tolist(), strict=True):
        found[note].append(passage)
    return found


def _alike(index: ChartIndex, choices: dict[int, list[int]]) -> dict[int, list[int]]:
    """Those that share a clause with another. Few do, and only they need be read closely."""
    held = {
        note: {text for one in passages for text in index.repeated.get(one, ())}
        for note, passages in choices.items()
    }
    counts = Counter(chain.from_iterable(held.values()))
    return {note: choices[note] for note in held if any(counts[one] > 1 for one in held[note])}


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
