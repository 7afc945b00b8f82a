"""One chart's passages, words and entities, arranged for search."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cache, cached_property, lru_cache, partial
from hashlib import blake2b
from itertools import chain, count
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from medgate.extract import Entity, Extraction, Relationship
from medgate.fhir.chart import Chart
from medgate.search.clauses import Clause, clauses_of, parts_of
from medgate.search.passages import Passage, notes_of
from medgate.search.words import stems

Stance = Literal["affirmed", "denied", "of_others"]
Numbers = NDArray[np.intp]
Scores = NDArray[np.float64]

_SHORTEST_ROOT = 5


class Edge(NamedTuple):
    source: str
    type: str
    target: str

    def beyond(self, concept: str) -> str:
        return self.target if self.source == concept else self.source


class Statement(NamedTuple):
    passage: int
    relationship: Relationship


def stance_of(entity: Entity) -> Stance:
    if entity.experiencer != "patient":
        return "of_others"
    return "denied" if entity.negated else "affirmed"


def concept_term(concept: str, stance: Stance) -> str:
    return f"{stance} {concept}"


@lru_cache(maxsize=1 << 16)
def stems_of_concept(concept: str) -> frozenset[str]:
    return frozenset(stems(concept))


def _entity_id(handle: bytes, concept: str) -> str:
    return blake2b(concept.encode(), key=handle, digest_size=8).hexdigest()


class Words:
    """Where each stem stands. The stems are sorted, so those with one root lie together."""

    def __init__(self, passages: list[Passage]) -> None:
        written = [stems(passage.text) for passage in passages]
        self.lengths: Numbers = np.fromiter(map(len, written), np.intp)
        self.stems = sorted(set(chain.from_iterable(written)))
        places = dict(zip(self.stems, count()))
        numbers = np.fromiter(map(places.__getitem__, chain.from_iterable(written)), np.intp)
        self._passages = np.arange(len(written), dtype=np.intc).repeat(self.lengths)
        self._passages = self._passages[numbers.argsort()]
        self._starts = np.bincount(numbers + 1, minlength=1).cumsum()

    def occurrences(self, stem: str) -> NDArray[np.intc]:
        """A passage's number for each time that it has the word."""
        return self._between(stem, stem + "\0")

    def kin(self, stem: str) -> NDArray[np.intc]:
        """The same for words that extend it or cut it short, as "osteoporotic" does "osteopor"."""
        if len(stem) < _SHORTEST_ROOT or not stem.isalpha():
            return self._passages[:0]
        roots = (self.occurrences(stem[:end]) for end in range(_SHORTEST_ROOT, len(stem)))
        return np.concatenate([self._between(stem + "\0", stem + "\uffff"), *roots])

    def _between(self, first: str, after: str) -> NDArray[np.intc]:
        start, end = bisect_left(self.stems, first), bisect_left(self.stems, after)
        return self._passages[self._starts[start] : self._starts[end]]


class ChartIndex:
    """Notes and distinct passages are known by their numbers, which run from the newest.

    It is cached for as long as its chart lives, so it must not hold the chart.
    """

    def __init__(self, chart: Chart, extractions: Mapping[str, Extraction]) -> None:
        self.notes, self.is_library = notes_of(chart), chart.patient_id is None
        self._extractions = extractions
        self.entity_id = cache(partial(_entity_id, chart.handle.encode()))
        holders: dict[Passage, dict[int, None]] = defaultdict(dict)
        for number, note in enumerate(self.notes):
            for passage, _ in note.passages:
                holders[passage][number] = None
        self.passages = list(holders)
        self.holders = [list(numbers) for numbers in holders.values()]
        self.owners: Numbers = np.array([numbers[0] for numbers in self.holders], np.intp)
        """Text that was copied forward counts once, for the newest note that holds it."""
        self.vectors: NDArray[np.float32] | None = None
        self.is_embedded = False
        """Whether the store is known to be done with its vectors."""
        self.mentions: dict[str, list[tuple[int, Entity]]] = {}
        """By concept, each with its passage."""
        self.words = Words(self.passages)
        self.entities = [
            [one for one in extractions[section].entities if start <= one.start < end]
            for section, start, end, _ in self.passages
        ]
        """Those of each passage."""
        for number, entities in enumerate(self.entities):
            for entity in entities:
                self.mentions.setdefault(entity.concept, []).append((number, entity))
        self._clauses: dict[int, list[Clause]] = {}

    def passages_with(self, term: str) -> set[int]:
        """Those that hold a stem, or a concept with a stance."""
        stance, _, concept = term.partition(" ")
        if not concept:
            return set(self.words.occurrences(term).tolist())
        return {at for at, one in self.mentions.get(concept, ()) if stance_of(one) == stance}

    def terms(self) -> dict[str, int]:
        """How many passages hold each."""
        mentioned = (one for mentions in self.mentions.values() for _, one in mentions)
        stated = {concept_term(one.concept, stance_of(one)) for one in mentioned}
        return {term: len(self.passages_with(term)) for term in (*self.words.stems, *stated)}

    @cached_property
    def statements(self) -> list[dict[Edge, Statement]]:
        """Each passage's. What it says of relatives is not the patient's, and makes no edge."""
        statements: list[dict[Edge, Statement]] = [{} for _ in self.passages]
        for number, (section, start, end, _) in enumerate(self.passages):
            found = self._extractions[section]
            for stated in found.relationships:
                source, target = found.entities[stated.source], found.entities[stated.target]
                if start <= source.start < end and source.experiencer == "patient":
                    edge = Edge(source.concept, stated.type, target.concept)
                    statements[number][edge] = Statement(number, stated)
        return statements

    @cached_property
    def edges(self) -> dict[Edge, Statement]:
        """Each with its newest statement."""
        return dict(chain.from_iterable(map(dict.items, reversed(self.statements))))

    @cached_property
    def edges_at(self) -> dict[str, list[Edge]]:
        found = defaultdict(list)
        for edge in sorted(self.edges):
            found[edge.source].append(edge)
            found[edge.target].append(edge)
        return dict(found)

    def kinds_of(self, words: frozenset[str]) -> list[str]:
        """The concepts that have all these words, as "acute chest pain" has "chest pain"."""
        named = (self._concepts_by_stem.get(word, ()) for word in words)
        return [one for one in min(named, key=len, default=()) if words <= stems_of_concept(one)]

    @cached_property
    def _concepts_by_stem(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for concept in self.mentions:
            for word in stems_of_concept(concept):
                found[word].append(concept)
        return dict(found)

    @cached_property
    def repeated(self) -> dict[int, set[str]]:
        """By a passage, its clauses that stand elsewhere too. No article is a copy of another."""
        written = [] if self.is_library else [parts_of(one.text) for one in self.passages]
        counts = Counter(chain.from_iterable(written))
        common = {text for text, times in counts.items() if times > 1}
        return {
            at: some for at, parts in enumerate(written) if (some := common.intersection(parts))
        }

    def clauses_in(self, number: int) -> list[Clause]:
        if number not in self._clauses:
            self._clauses[number] = list(clauses_of(self.passages[number], self.entities[number]))
        return self._clauses[number]
