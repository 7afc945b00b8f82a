"""Scores passages and notes by their words, their vectors and their entities."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from medgate.search.index import ChartIndex, Numbers, Scores, stance_of
from medgate.search.model import EVERYTHING, Filters
from medgate.search.query import Query, Seed

_K1, _B = 1.2, 0.75
_LEAST_SIMILARITY = 0.15
_UNCERTAIN = 0.7
# How much a concept says of the one at the other end. A site's own types count as the last.
_STRENGTHS = {"TREATS": 0.7, "CAUSES": 0.7, "LOCATED_IN": 0.7}
_WEAK = 0.2
_LEAST_COVERAGE = 0.5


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

    def counts(self, stem: str) -> Scores:
        found = [
            np.bincount(one.occurrences(stem), None, len(one.passages)) for one in self.indexes
        ]
        return np.concatenate(found, dtype=np.float64)


class Scored(NamedTuple):
    """From 0, which is no match, to 1."""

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
    return Scored(_scaled(passages), _scaled(notes + pool.best(passages))), weights


def _norms(lengths: Scores) -> Scores:
    mean = lengths.sum() / max(int(np.count_nonzero(lengths)), 1) or 1.0
    return np.asarray(_K1 * (1 - _B + _B * lengths / mean))


def _scaled(scores: Scores) -> Scores:
    return scores / (scores.max() or 1.0)


def by_vector(pool: Pool, asked: NDArray[np.float32], ready: Sequence[bool]) -> Scored:
    """The cosine of a note's nearest passage."""
    cosines = [
        one.vectors @ asked if is_ready and one.vectors is not None else np.zeros(len(one.passages))
        for one, is_ready in zip(pool.indexes, ready, strict=True)
    ]
    passages = np.concatenate(cosines, dtype=np.float64).clip(0, 1)
    notes = pool.best(passages)
    return Scored(passages, notes * (notes >= _LEAST_SIMILARITY))


@dataclass
class Evidence:
    """What the passages say of the query's entities."""

    agreeing: Scores
    contrary: Scores
    """Denied or said of a relative where the query affirms it, or the other way about."""
    related: Scores
    concepts: set[tuple[ChartIndex, str]]


def by_graph(pool: Pool, query: Query, weights: dict[str, float]) -> tuple[Scored, Evidence]:
    """How much of the query a note affirms, under any name or by a relationship."""
    count = len(pool.owners)
    whole = Evidence(np.zeros(count), np.zeros(count), np.zeros(count), set())
    passages, notes = np.zeros(count), np.zeros(pool.size)
    # Words that no note has are no reason to distrust the graph, which is there to bridge them.
    named = {word for seed in query.seeds for word in seed.written}
    unheard = rarity(0, pool.size)
    others = sum(one for word, one in weights.items() if word not in named and one < unheard)
    found = [_evidence(pool, seed) for seed in query.seeds]
    rarities = [rarity(int(np.count_nonzero(pool.best(one.agreeing))), pool.size) for one in found]
    coverage = sum(rarities) / (sum(rarities) + others)
    for evidence, rare in zip(found, rarities, strict=True):
        share = rare / sum(rarities)
        support = np.maximum(evidence.agreeing, evidence.related)
        passages += share * support
        notes += share * pool.best(support)
        whole.concepts |= evidence.concepts
        whole.agreeing += share * evidence.agreeing
        whole.contrary += share * evidence.contrary
    if coverage < _LEAST_COVERAGE:
        notes[:] = 0
    return Scored(passages * coverage, notes), whole


def _evidence(pool: Pool, seed: Seed) -> Evidence:
    count = len(pool.owners)
    found = Evidence(np.zeros(count), np.zeros(count), np.zeros(count), set())
    for index, first in zip(pool.indexes, pool.first_passages, strict=True):
        concepts = {one for name in seed.names for one in index.kinds_of(name)}
        for concept in concepts:
            found.concepts.add((index, concept))
            for passage, entity in index.mentions[concept]:
                side = found.agreeing if stance_of(entity) == seed.stance else found.contrary
                weight = _UNCERTAIN if entity.uncertain else 1.0
                side[first + passage] = max(side[first + passage], weight)
        neighbours = _neighbours(index, concepts) if seed.stance == "affirmed" else {}
        for concept, strength in neighbours.items():
            found.concepts.add((index, concept))
            for passage, entity in index.mentions[concept]:
                if stance_of(entity) == "affirmed":
                    found.related[first + passage] = max(found.related[first + passage], strength)
    found.related[found.contrary > 0] = 0
    return found


def _neighbours(index: ChartIndex, concepts: set[str]) -> dict[str, float]:
    found: dict[str, float] = {}
    for concept in concepts:
        for edge in index.edges_at.get(concept, ()):
            # An organ leads to what is wrong with it. A finding does not lead to the whole organ.
            if edge.type == "LOCATED_IN" and edge.source == concept:
                continue
            other = edge.target if edge.source == concept else edge.source
            strength = _STRENGTHS.get(edge.type, _WEAK) * index.edges[edge].relationship.confidence
            found[other] = max(found.get(other, 0), strength)
    return found
