"""Reads a query for its words, and for the findings that it asks about."""

from typing import NamedTuple

from medgate.errors import InvalidInputError
from medgate.extract import Extractor
from medgate.search.index import Stance, concept_term, stance_of, stems_of_concept
from medgate.search.words import stems

LONGEST_QUERY = 2000


class Seed(NamedTuple):
    """An entity of the query, from which the graph is walked."""

    concept: str
    stance: Stance
    written: frozenset[str]
    """The stems of its words in the query."""

    @property
    def names(self) -> set[frozenset[str]]:
        return {self.written, stems_of_concept(self.concept)}


class Query(NamedTuple):
    text: str
    words: tuple[str, ...]
    seeds: tuple[Seed, ...]

    @property
    def terms(self) -> list[str]:
        return [*self.words, *(concept_term(seed.concept, seed.stance) for seed in self.seeds)]


def read_query(text: str, extractor: Extractor) -> Query:
    if not text.strip() or len(text) > LONGEST_QUERY:
        raise InvalidInputError(f"A query takes from 1 to {LONGEST_QUERY:,} characters.")
    text = text.encode(errors="replace").decode()
    words = tuple(dict.fromkeys(stems(text)))
    seeds = {
        entity.concept: Seed(entity.concept, stance_of(entity), frozenset(stems(entity.text)))
        for entity in extractor.extract(text).entities
        if entity.type != "TEMPORAL"
    }
    # The tagger may miss a name that stands alone, and have found it in the notes' sentences.
    whole = Seed(text.strip().lower(), "affirmed", frozenset(words))
    return Query(text, words, tuple(seeds.values()) or (whole,))
