"""Walks the entities and relationships of one chart. No walk can reach another."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from medgate.errors import NotFoundError
from medgate.fhir.chart import Chart
from medgate.search.index import ChartIndex, Edge, stance_of
from medgate.search.model import Concept, Link, Subgraph
from medgate.search.results import citation_of, is_shown, link_of

MOST_ENTITIES = 1000
_MOST_RELATIONSHIPS = 5000


class Step(NamedTuple):
    depth: int
    score: float
    edge: Edge | None = None
    """The one that it was reached by."""


class EntityGraph:
    """Relationships are followed in both directions, and given in their own."""

    def __init__(self, chart: Chart, index: ChartIndex) -> None:
        self._chart, self._index = chart, index

    def whole(self, types: Collection[str] = (), min_confidence: float = 0) -> Subgraph:
        """The most mentioned first."""
        mentions, types = self._index.mentions, {one.upper() for one in types}
        kept = [
            concept
            for concept in sorted(mentions, key=lambda one: (-len(mentions[one]), one))
            if (not types or self._type(concept) in types)
            and self._confidence(concept) >= min_confidence
        ]
        return self._subgraph(dict.fromkeys(kept, Step(0, 1.0)))

    def traverse(self, entity_id: str, types: Collection[str] = (), max_depth: int = 2) -> Subgraph:
        types = {one.upper() for one in types}
        return self._subgraph(self._walk({self._named(entity_id): 1.0}, types, max_depth), types)

    def path(self, source_id: str, target_id: str, max_depth: int = 4) -> Subgraph:
        """The surest of the shortest, in order. It is empty if there is none."""
        reached = self._walk({self._named(source_id): 1.0}, (), max_depth)
        concepts, edges = [self._named(target_id)], []
        if concepts[0] not in reached:
            return Subgraph([], [])
        while edge := reached[concepts[-1]].edge:
            edges.append(edge)
            concepts.append(edge.beyond(concepts[-1]))
        entities = [self._concept(one, reached[one]) for one in reversed(concepts)]
        return Subgraph(entities, [self._link(edge) for edge in reversed(edges)])

    def around(self, seeds: Mapping[str, float], top_k: int, max_depth: int) -> Subgraph:
        reached = self._walk(seeds, (), max_depth)
        best = sorted(reached, key=lambda one: (-reached[one].score, one))[:top_k]
        return self._subgraph({one: reached[one] for one in best})

    def _walk(
        self, seeds: Mapping[str, float], types: Collection[str], max_depth: int
    ) -> dict[str, Step]:
        reached = {concept: Step(0, score) for concept, score in seeds.items()}
        frontier = dict(reached)
        for depth in range(1, max_depth + 1):
            found: dict[str, Step] = {}
            for concept, step in frontier.items():
                for edge in self._index.edges_at.get(concept, ()):
                    other = edge.beyond(concept)
                    score = step.score * self._index.edges[edge].relationship.confidence
                    is_better = other not in found or score > found[other].score
                    if other not in reached and is_better and (not types or edge.type in types):
                        found[other] = Step(depth, score, edge)
            frontier = dict(sorted(found.items(), key=lambda one: (-one[1].score, one[0])))
            reached |= frontier
        return reached

    def _named(self, entity_id: str) -> str:
        for concept in self._index.mentions:
            if self._index.entity_id(concept) == entity_id:
                return concept
        raise NotFoundError("This chart has no such entity, or none that this credential may see.")

    def _subgraph(self, steps: Mapping[str, Step], types: Collection[str] = ()) -> Subgraph:
        kept = dict(list(steps.items())[:MOST_ENTITIES])
        edges = [
            edge
            for concept in kept
            for edge in self._index.edges_at.get(concept, ())
            if edge.source == concept and edge.target in kept
            if is_shown(edge) and (not types or edge.type in types)
        ]
        return Subgraph(
            [self._concept(*one) for one in kept.items()],
            [self._link(edge) for edge in edges[:_MOST_RELATIONSHIPS]],
            truncated=len(steps) > len(kept) or len(edges) > _MOST_RELATIONSHIPS,
        )

    def _type(self, concept: str) -> str:
        return Counter(one.type for _, one in self._index.mentions[concept]).most_common(1)[0][0]

    def _confidence(self, concept: str) -> float:
        return max(one.confidence for _, one in self._index.mentions[concept])

    def _concept(self, concept: str, step: Step) -> Concept:
        mentions = self._index.mentions[concept]
        stances = Counter(stance_of(one) for _, one in mentions)
        passage, cited = min(mentions, key=lambda one: stance_of(one[1]) != "affirmed")
        return Concept(
            entity_id=self._index.entity_id(concept),
            concept=concept,
            type=self._type(concept),
            confidence=self._confidence(concept),
            affirmed=stances["affirmed"],
            denied=stances["denied"],
            of_others=stances["of_others"],
            citation=citation_of(self._chart, self._index, passage, cited.start),
            depth=step.depth,
            score=round(step.score, 4),
        )

    def _link(self, edge: Edge) -> Link:
        stated = self._index.edges[edge]
        passage = self._index.passages[stated.passage]
        offset = passage.section.find(stated.relationship.context)
        cited = citation_of(self._chart, self._index, stated.passage, offset)
        return link_of(self._index, edge, stated, cited)
