"""Scores passages and notes by their words and by their vectors."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from itertools import accumulate
from math import log1p
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from medgate.search.index import ChartIndex, Numbers, Scores, Words
from medgate.search.model import EVERYTHING, Filters

_K1, _B = 1.2, 0.75
_PASSAGE_SHARE, _COVERAGE_SHARE, _KIN_SHARE = 0.5, 0.3, 0.35
_FEEDBACK_NOTES, _FEEDBACK_FOCUS, _MOST_FEEDBACK = 3, 10, 0.6
_LEAST_CLOSENESS = 0.15
_LEAST_SIMILARITY = 0.25
"""Of a note that nothing but its vector speaks for. Unrelated notes come near this."""


class Pool:
    """The charts of one search. Their notes, and their passages, are numbered end to end."""

    def __init__(self, indexes: Sequence[ChartIndex], filters: Filters) -> None:
        self.indexes = indexes
        *self.first_notes, self.size = accumulate((len(one.notes) for one in indexes), initial=0)
        *self.first_passages, _ = accumulate((len(one.passages) for one in indexes), initial=0)
        self.allowed = np.ones(self.size, np.bool_)
        if filters != EVERYTHING:
            self.allowed[:] = [filters.allow(note.fact) for one in indexes for note in one.notes]
        owners = map(self._owners, indexes, self.first_notes)
        self.owners: Numbers = np.concatenate(list(owners))
        self.lengths: Scores = np.concatenate([one.words.lengths for one in indexes], dtype=float)

    def _owners(self, index: ChartIndex, first: int) -> Numbers:
        allowed = self.allowed[first : first + len(index.notes)]
        if allowed.all():
            return index.owners + first
        newest = [next((one for one in notes if allowed[one]), notes[0]) for notes in index.holders]
        return np.array(newest, np.intp) + first

    def total(self, of_passages: Scores) -> Scores:
        return np.bincount(self.owners, of_passages, self.size).astype(np.float64, copy=False)

    def best(self, of_passages: Scores) -> Scores:
        found = np.zeros(self.size)
        np.maximum.at(found, self.owners, of_passages)
        return found

    def nearest(self, of_passages: Scores) -> Numbers:
        """Each note's first passage among those with its best score."""
        tops = np.flatnonzero(of_passages == self.best(of_passages)[self.owners])
        found = np.full(self.size, len(of_passages), np.intp)
        np.minimum.at(found, self.owners[tops], tops)
        return found

    def counts(self, find: Callable[[Words, str], NDArray[np.intc]], stem: str) -> Scores:
        found = [
            np.bincount(find(one.words, stem), None, len(one.passages)) for one in self.indexes
        ]
        return np.concatenate(found, dtype=np.float64)


class Scored(NamedTuple):
    """The share of the query that each one matches, from 0 to 1."""

    passages: Scores
    notes: Scores


def rarity(holders: int, among: int) -> float:
    return log1p((among - holders + 0.5) / (holders + 0.5))


def weights_of(pool: Pool, stems: Sequence[str]) -> dict[str, float]:
    held = (pool.total(pool.counts(Words.occurrences, stem)) for stem in stems)
    rarities = (rarity(int(np.count_nonzero(notes)), pool.size) for notes in held)
    return dict(zip(stems, rarities, strict=True))


def by_text(
    pool: Pool, weights: Mapping[str, float], synonyms: Mapping[str, NDArray[np.bool_]]
) -> tuple[Scored, Scores]:
    """BM25 of a note and of its best passage, and the share of the words that each passage has.

    `synonyms` gives, by a word, the passages that say it in another way.
    """
    (passages, covered), (notes, held) = np.zeros((2, len(pool.owners))), np.zeros((2, pool.size))
    passage_norms, note_norms = _norms(pool.lengths), _norms(pool.total(pool.lengths))
    most = sum(weights.values())
    for stem, weight in weights.items():
        counts = pool.counts(Words.occurrences, stem) + _KIN_SHARE * pool.counts(Words.kin, stem)
        if stem in synonyms:
            counts = np.maximum(counts, synonyms[stem])
        in_notes, share = pool.total(counts), weight / most
        passages += share * counts / (counts + passage_norms)
        notes += share * in_notes / (in_notes + note_norms)
        covered += share * np.minimum(counts, 1)
        held += share * np.minimum(in_notes, 1)
    notes = (notes + _PASSAGE_SHARE * pool.best(passages)) / (1 + _PASSAGE_SHARE)
    return Scored(passages, (notes + _COVERAGE_SHARE * held) / (1 + _COVERAGE_SHARE)), covered


def _norms(lengths: Scores) -> Scores:
    mean = lengths.sum() / max(int(np.count_nonzero(lengths)), 1) or 1.0
    return np.asarray(_K1 * (1 - _B + _B * lengths / mean))


def by_vector(
    pool: Pool, asked: NDArray[np.float32], ready: Sequence[bool], hints: Sequence[Scored]
) -> tuple[Scored, Scores]:
    """The cosine of a note's nearest passage to the query: once it has moved, and as it was asked.

    A small encoder is weak on rare names and shorthand. So the query first moves towards the
    passages that the `hints` put first, the further the better they match (Rocchio 1971).
    """
    matrices = [
        one.vectors if is_ready and one.vectors is not None else None
        for one, is_ready in zip(pool.indexes, ready, strict=True)
    ]

    def cosines(vector: NDArray[np.float32]) -> Scores:
        found = [
            np.zeros(len(one.passages)) if matrix is None else matrix @ vector
            for one, matrix in zip(pool.indexes, matrices, strict=True)
        ]
        return np.minimum(np.maximum(np.concatenate(found, dtype=np.float64), 0), 1)

    hinted, moved = sum((hint.notes for hint in hints), np.zeros(pool.size)) * pool.allowed, asked
    for passage, share in _feedback(pool, hinted, hints):
        chart = bisect_right(pool.first_passages, passage) - 1
        if (matrix := matrices[chart]) is not None:
            moved = moved + share * matrix[passage - pool.first_passages[chart]]
    plain, passages = pool.best(cosines(asked)), cosines(moved / np.sqrt(moved @ moved))
    is_near = (plain >= _LEAST_SIMILARITY) | (hinted > 0)
    return Scored(passages, pool.best(passages) * is_near), plain


def in_sense(text: Scored, cosines: Scores) -> Scored:
    """Words count for less in a note that is about something else."""
    closeness = np.maximum(cosines, _LEAST_CLOSENESS)
    return Scored(text.passages, text.notes * closeness / closeness.max())


def _feedback(pool: Pool, notes: Scores, hints: Sequence[Scored]) -> list[tuple[int, float]]:
    if not (top := float(notes.max())):
        return []
    first = np.argsort(-notes, stable=True)[: min(_FEEDBACK_NOTES, int(np.count_nonzero(notes)))]
    shares = np.exp(_FEEDBACK_FOCUS * notes[first] / top)
    passages = pool.nearest(reduce(np.add, [hint.passages for hint in hints]))[first]
    pull = min(top, _MOST_FEEDBACK)
    return list(zip(passages.tolist(), (pull * shares / shares.sum()).tolist(), strict=True))
