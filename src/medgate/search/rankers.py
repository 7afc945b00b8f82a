"""Scores passages and notes by their words and by their vectors."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from medgate.search.index import ChartIndex, Numbers, Scores
from medgate.search.model import EVERYTHING, Filters
from medgate.search.query import Query

_K1, _B = 1.2, 0.75
_PASSAGE_SHARE = 0.5
_FEEDBACK_NOTES, _FEEDBACK_FOCUS, _MOST_FEEDBACK = 3, 10, 0.6
_LEAST_SIMILARITY = 0.15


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
        self.lengths: Scores = np.concatenate([one.lengths for one in indexes])

    def _owners(self, index: ChartIndex, first: int) -> Numbers:
        allowed = self.allowed[first : first + len(index.notes)]
        if allowed.all():
            return index.owners + first
        newest = [next((one for one in notes if allowed[one]), notes[0]) for notes in index.holders]
        return np.array(newest, np.intp) + first

    def total(self, of_passages: Scores) -> Scores:
        return np.bincount(self.owners, of_passages, self.size).astype(np.float64)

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

    def counts(self, stem: str) -> Scores:
        found = [
            np.bincount(one.occurrences(stem), None, len(one.passages)) for one in self.indexes
        ]
        return np.concatenate(found, dtype=np.float64)


class Scored(NamedTuple):
    """The share of the query that each one matches, from 0 to 1."""

    passages: Scores
    notes: Scores


def rarity(holders: int, among: int) -> float:
    return float(np.log1p((among - holders + 0.5) / (holders + 0.5)))


def by_text(pool: Pool, query: Query) -> tuple[Scored, dict[str, float]]:
    """BM25 of a note and of its best passage, and the weight of each word."""
    passages, notes, weights = np.zeros(len(pool.owners)), np.zeros(pool.size), {}
    passage_norms, note_norms = _norms(pool.lengths), _norms(pool.total(pool.lengths))
    for stem in query.words:
        in_passages = pool.counts(stem)
        in_notes = pool.total(in_passages)
        weights[stem] = weight = rarity(int(np.count_nonzero(in_notes)), pool.size)
        passages += weight * in_passages / (in_passages + passage_norms)
        notes += weight * in_notes / (in_notes + note_norms)
    most = sum(weights.values()) or 1
    notes = (notes + _PASSAGE_SHARE * pool.best(passages)) / (1 + _PASSAGE_SHARE)
    return Scored(passages / most, notes / most), weights


def _norms(lengths: Scores) -> Scores:
    mean = lengths.sum() / max(int(np.count_nonzero(lengths)), 1) or 1.0
    return np.asarray(_K1 * (1 - _B + _B * lengths / mean))


def by_vector(
    pool: Pool, asked: NDArray[np.float32], ready: Sequence[bool], hints: Sequence[Scored] = ()
) -> Scored:
    """The cosine of a note's nearest passage.

    A small encoder is weak on rare names and shorthand. So the query first moves towards the
    passages that the `hints` put first, the further the better they match (Rocchio 1971).
    """
    matrices = [
        one.vectors if is_ready and one.vectors is not None else None
        for one, is_ready in zip(pool.indexes, ready, strict=True)
    ]
    for passage, share in _feedback(pool, hints):
        chart = bisect_right(pool.first_passages, passage) - 1
        if (matrix := matrices[chart]) is not None:
            asked = asked + share * matrix[passage - pool.first_passages[chart]]
    asked = asked / np.linalg.norm(asked)
    cosines = [
        np.zeros(len(one.passages)) if matrix is None else matrix @ asked
        for one, matrix in zip(pool.indexes, matrices, strict=True)
    ]
    passages = np.concatenate(cosines, dtype=np.float64).clip(0, 1)
    best = pool.best(passages)
    return Scored(passages, best * (best >= _LEAST_SIMILARITY))


def in_sense(text: Scored, meaning: Scored) -> Scored:
    """Words count for less in a note that is about something else."""
    closeness = meaning.notes.clip(_LEAST_SIMILARITY)
    return text._replace(notes=text.notes * closeness / closeness.max())


def _feedback(pool: Pool, hints: Sequence[Scored]) -> list[tuple[int, float]]:
    if not hints:
        return []
    notes = np.sum([hint.notes for hint in hints], axis=0) * pool.allowed
    if not (top := float(notes.max())):
        return []
    first = np.argsort(-notes, stable=True)[: min(_FEEDBACK_NOTES, int(np.count_nonzero(notes)))]
    shares = np.exp(_FEEDBACK_FOCUS * notes[first] / top)
    passages = pool.nearest(np.sum([hint.passages for hint in hints], axis=0))[first]
    pull = min(top, _MOST_FEEDBACK)
    return list(zip(passages.tolist(), (pull * shares / shares.sum()).tolist(), strict=True))
