"""Scores passages and notes by the entities that they affirm, and by their relationships."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from medgate.search.index import ChartIndex, Scores, stance_of
from medgate.search.query import Query, Seed
from medgate.search.rankers import Pool, Scored, rarity

_UNCERTAIN = 0.7
# How much a concept says of the one at the other end. Any other type says less.
_STRENGTHS = {"TREATS": 0.7, "CAUSES": 0.7, "LOCATED_IN": 0.7}
_WEAK = 0.4
_LEAST_SUPPORT = 0.3
# The graph abstains unless entities make up this much of the query. Articles are mostly about
# things that are no clinical entity.
_LEAST_COVERAGE, _LEAST_COVERAGE_OF_ARTICLES = 0.4, 0.8


class Evidence(NamedTuple):
    scored: Scored
    stances: Scores
    """For each note: 1 if it affirms what is asked, -1 if it only denies it, and otherwise 0."""
    concepts: set[tuple[ChartIndex, str]]
    """Those that the query names or leads to."""


class _Said(NamedTuple):
    """What each passage says of one entity of the query."""

    agreeing: Scores
    contrary: Scores
    """Denied or said of a relative where the query affirms it, or the other way about."""
    related: Scores


def by_graph(pool: Pool, query: Query, weights: Mapping[str, float]) -> Evidence:
    """How much of the query a note affirms, under any name or through a relationship."""
    concepts: set[tuple[ChartIndex, str]] = set()
    said = [_said(pool, seed, concepts) for seed in query.seeds]
    rarities = [rarity(int(np.count_nonzero(pool.best(one.agreeing))), pool.size) for one in said]
    # A word that no note has is no reason to distrust the graph, which is there to bridge it.
    named, unheard = {word for seed in query.seeds for word in seed.written}, rarity(0, pool.size)
    others = sum(one for word, one in weights.items() if word not in named and one < unheard)
    coverage = sum(rarities) / (sum(rarities) + others)

    passages, notes = np.zeros(len(pool.owners)), np.zeros(pool.size)
    is_denied, is_affirmed = np.zeros((2, pool.size), np.bool_)
    for one, rare in zip(said, rarities, strict=True):
        support = np.maximum(one.agreeing, one.related) * rare / sum(rarities)
        passages += support
        notes += pool.best(support)
        affirms = pool.best(one.agreeing) > 0
        is_affirmed |= affirms
        is_denied |= (pool.best(one.contrary) > 0) & ~affirms
    notes = (notes + pool.best(passages)) / 2
    least = [
        _LEAST_COVERAGE_OF_ARTICLES if one.is_library else _LEAST_COVERAGE for one in pool.indexes
    ]
    votes = np.repeat(np.less_equal(least, coverage), [len(one.notes) for one in pool.indexes])
    notes *= votes & (notes >= _LEAST_SUPPORT)
    stances = np.where(is_denied, -1.0, is_affirmed) * votes
    return Evidence(Scored(passages * votes[pool.owners], notes), stances, concepts)


def _said(pool: Pool, seed: Seed, met: set[tuple[ChartIndex, str]]) -> _Said:
    said = _Said(*np.zeros((3, len(pool.owners))))
    for index, first in zip(pool.indexes, pool.first_passages, strict=True):
        concepts = {one for name in seed.names for one in index.kinds_of(name)}
        for concept in concepts:
            for passage, entity in index.mentions[concept]:
                side = said.agreeing if stance_of(entity) == seed.stance else said.contrary
                weight = _UNCERTAIN if entity.uncertain else 1.0
                side[first + passage] = max(side[first + passage], weight)
        neighbours = _neighbours(index, concepts) if seed.stance == "affirmed" else {}
        for concept, strength in neighbours.items():
            for passage, entity in index.mentions[concept]:
                if stance_of(entity) == "affirmed":
                    said.related[first + passage] = max(said.related[first + passage], strength)
        met.update((index, concept) for concept in (*concepts, *neighbours))
    said.related[pool.best(said.contrary)[pool.owners] > 0] = 0
    return said


def _neighbours(index: ChartIndex, concepts: set[str]) -> dict[str, float]:
    found: dict[str, float] = {}
    for concept in concepts:
        for edge in index.edges_at.get(concept, ()):
            # An organ leads to what is wrong with it. A finding does not lead to the whole organ.
            if edge.type == "LOCATED_IN" and edge.source == concept:
                continue
            other = edge.beyond(concept)
            # Pain, which many drugs treat, says little of any one of them.
            rivals = {one.beyond(other) for one in index.edges_at[other] if one.type == edge.type}
            strength = _STRENGTHS.get(edge.type, _WEAK) / (1 + len(rivals - concepts)) ** 0.5
            strength *= index.edges[edge].relationship.confidence
            if strength >= _LEAST_SUPPORT:
                found[other] = max(found.get(other, 0), strength)
    return found
