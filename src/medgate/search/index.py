"""One chart's passages, words and entities, arranged for search."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache, partial
from hashlib import blake2b
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from medgate.extract import Entity, Extraction, Relationship
from medgate.fhir.chart import Chart
from medgate.search.passages import Passage, notes_of, sentences
from medgate.search.words import stems

Stance = Literal["affirmed", "denied", "of_others"]
Numbers = NDArray[np.intp]
Scores = NDArray[np.float64]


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


class ChartIndex:
    """Notes and distinct passages are known by their numbers, which run from the newest.

    It is cached for as long as its chart lives, so it must not hold the chart.
    """

    def __init__(self, chart: Chart, extractions: Mapping[str, Extraction]) -> None:
        self.notes, self.is_library = notes_of(chart), chart.patient_id is None
        self._handle, self._extractions = chart.handle.encode(), extractions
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
        self._postings: dict[str, array[int]] = defaultdict(partial(array, "i"))
        self._sentences: dict[int, list[tuple[str, frozenset[str]]]] = {}
        lengths = []
        for number, passage in enumerate(self.passages):
            lengths.append(len(words := stems(passage.text)))
            for word in words:
                self._postings[word].append(number)
            for entity in self.entities_in(number):
                self.mentions.setdefault(entity.concept, []).append((number, entity))
        self.lengths: Scores = np.array(lengths, np.float64)

    def occurrences(self, stem: str) -> NDArray[np.intc]:
        """A passage's number for each time that it has the word."""
        return np.frombuffer(self._postings.get(stem, b""), np.intc)

    def passages_with(self, term: str) -> set[int]:
        """Those that hold a stem, or a concept with a stance."""
        stance, _, concept = term.partition(" ")
        if not concept:
            return set(self._postings.get(term, ()))
        return {at for at, one in self.mentions.get(concept, ()) if stance_of(one) == stance}

    def terms(self) -> dict[str, int]:
        """How many passages hold each."""
        mentioned = (one for mentions in self.mentions.values() for _, one in mentions)
        stated = {concept_term(one.concept, stance_of(one)) for one in mentioned}
        return {term: len(self.passages_with(term)) for term in (*self._postings, *stated)}

    def entities_in(self, number: int) -> list[Entity]:
        section, start, end, _ = self.passages[number]
        return [one for one in self._extractions[section].entities if start <= one.start < end]

    def statements_in(self, number: int) -> Iterator[tuple[Edge, Statement]]:
        """What a passage says of relatives is not the patient's, and makes no edge."""
        section, start, end, _ = self.passages[number]
        found = self._extractions[section]
        for stated in found.relationships:
            source, target = found.entities[stated.source], found.entities[stated.target]
            if start <= source.start < end and source.experiencer == "patient":
                yield Edge(source.concept, stated.type, target.concept), Statement(number, stated)

    @cached_property
    def edges(self) -> dict[Edge, Statement]:
        """Each with its newest statement."""
        oldest_first = reversed(range(len(self.passages)))
        return dict(stated for number in oldest_first for stated in self.statements_in(number))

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

    def sentences_in(self, number: int) -> list[tuple[str, frozenset[str]]]:
        if number not in self._sentences:
            written = sentences(self.passages[number].text)
            self._sentences[number] = [(text, frozenset(stems(text))) for text in written]
        return self._sentences[number]

    def entity_id(self, concept: str) -> str:
        return _entity_id(self._handle, concept)


@lru_cache(maxsize=1 << 14)
def _entity_id(handle: bytes, concept: str) -> str:
    return blake2b(concept.encode(), key=handle, digest_size=8).hexdigest()
