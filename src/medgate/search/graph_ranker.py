"""Scores passages and notes by the entities that they affirm, and by their relationships."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from medgate.search.index import ChartIndex, Edge, Scores, stance_of, stems_of_concept
from medgate.search.query import Query, Seed
from medgate.search.rankers import Pool, Scored, rarity

_UNCERTAIN = 0.7
# How much a concept says of the one at the other end. Any other type says less.
_STRENGTHS = {"TREATS": 0.7, "CAUSES": 0.7, "LOCATED_IN": 0.7}
_WEAK = 0.4
_LEAST_SUPPORT = 0.3
# The graph abstains unless entities make up most of the query, or much of it with few other words
# that tell notes apart. A claim about a gene that names a disease is no search for the disease.
_MOSTLY, _MUCH, _FEW_WORDS, _TELLING = 0.8, 0.4, 1, 1.0


class Evidence(NamedTuple):
    scored: Scored
    stances: Scores
    """For each note: 1 if it affirms what is asked, -1 if it only denies it, and otherwise 0."""
    concepts: dict[ChartIndex, set[str]]
    """In each chart, those that the query names or leads to."""
    synonyms: dict[str, NDArray[np.bool_]]
    """By a word of the query, the passages that mention its entity, under whatever name."""


class _Said(NamedTuple):
    """What each passage says of one entity of the query."""

    agreeing: Scores
    contrary: Scores
    """Denied or said of a relative where the query affirms it, or the other way about."""
    related: Scores


def by_graph(pool: Pool, query: Query, weights: Mapping[str, float]) -> Evidence:
    """How much of the query a note affirms, under any name or through a relationship."""
    concepts = {index: set[str]() for index in pool.indexes}
    said = [_said(pool, seed, concepts) for seed in query.seeds]
    rarities = [rarity(int(np.count_nonzero(pool.best(one.agreeing))), pool.size) for one in said]
    # A word that no note has is no reason to distrust the graph, which is there to bridge it.
    named, unheard = {word for seed in query.seeds for word in seed.written}, rarity(0, pool.size)
    others = [one for word, one in weights.items() if word not in named and one < unheard]
    coverage = sum(rarities) / (sum(rarities) + sum(others))
    is_brief = len(said) == 1 or sum(one > _TELLING for one in others) <= _FEW_WORDS
    passages, notes = np.zeros(len(pool.owners)), np.zeros(pool.size)
    if coverage < (_MUCH if is_brief else _MOSTLY):
        return Evidence(Scored(passages, notes), notes, concepts, {})

    is_denied, is_affirmed = np.zeros((2, pool.size), np.bool_)
    synonyms: dict[str, NDArray[np.bool_]] = {}
    for seed, one, rare in zip(query.seeds, said, rarities, strict=True):
        synonyms |= dict.fromkeys(seed.written, one.agreeing + one.contrary > 0)
        support = np.maximum(one.agreeing, one.related) * rare / sum(rarities)
        passages += support
        notes += pool.best(support)
        affirms = pool.best(one.agreeing) > 0
        is_affirmed |= affirms
        is_denied |= (pool.best(one.contrary) > 0) & ~affirms
    notes = (notes + pool.best(passages)) / 2
    notes *= notes >= _LEAST_SUPPORT
    stances = np.where(is_denied, -1.0, is_affirmed)
    return Evidence(Scored(passages, notes), stances, concepts, synonyms)


def _said(pool: Pool, seed: Seed, met: Mapping[ChartIndex, set[str]]) -> _Said:
    said = _Said(*np.zeros((3, len(pool.owners))))
    for index, first in zip(pool.indexes, pool.first_passages, strict=True):
        concepts = {one for name in seed.names for one in index.kinds_of(name)}
        for concept in concepts:
            for passage, entity in index.mentions[concept]:
                side = said.agreeing if stance_of(entity) == seed.stance else said.contrary
                weight = _UNCERTAIN if entity.uncertain else 1.0
                side[first + passage] = max(side[first + passage], weight)
        neighbours = _neighbours(index, concepts) if seed.stance == "affirmed" else {}
        for passage, edge in _located(index, seed):
            side = said.agreeing if seed.stance == "affirmed" else said.contrary
            side[first + passage] = 1.0
            met[index].update([edge.source, edge.target])
        for concept, strength in neighbours.items():
            for passage, entity in index.mentions[concept]:
                if stance_of(entity) == "affirmed":
                    said.related[first + passage] = max(said.related[first + passage], strength)
        met[index].update(concepts, neighbours)
    said.related[pool.best(said.contrary)[pool.owners] > 0] = 0
    return said


def _located(index: ChartIndex, seed: Seed) -> Iterator[tuple[int, Edge]]:
    """Where a name is said in two parts, as chest pain is in "pain in her chest"."""
    for name in (one for one in seed.names if len(one) > 1):
        for site in {one for word in name for one in index.kinds_of(frozenset([word]))}:
            rest = name - stems_of_concept(site)
            for edge in index.edges_at.get(site, ()) if rest else ():
                if edge[1:] == ("LOCATED_IN", site) and rest <= stems_of_concept(edge.source):
                    holders = (at for at, _ in index.mentions[edge.source])
                    yield from ((at, edge) for at in holders if edge in index.statements[at])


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
