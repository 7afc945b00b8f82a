"""Reads a query for its words, and for the findings that it asks about."""

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from medgate.errors import InvalidInputError
from medgate.extract import Entity, Extractor
from medgate.extract.vocabulary import everyday_terms, key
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
    def concepts(self) -> list[str]:
        return [self.concept, *_drug_classes().get(self.concept, ())]

    @property
    def names(self) -> set[frozenset[str]]:
        return {self.written, *map(stems_of_concept, self.concepts)}


class Query(NamedTuple):
    text: str
    words: tuple[str, ...]
    seeds: tuple[Seed, ...]

    @property
    def terms(self) -> list[str]:
        stated = (concept_term(one, seed.stance) for seed in self.seeds for one in seed.concepts)
        return [*self.words, *stated]


def read_query(text: str, extractor: Extractor) -> Query:
    if not text.strip() or len(text) > LONGEST_QUERY:
        raise InvalidInputError(f"A query takes from 1 to {LONGEST_QUERY:,} characters.")
    text = text.encode(errors="replace").decode()
    words = tuple(dict.fromkeys(stems(text)))
    found = [one for one in extractor.extract(text).entities if one.type != "TEMPORAL"]
    seeds = {
        entity.concept: Seed(entity.concept, stance_of(entity), frozenset(stems(entity.text)))
        for entity in found
        if not any(_is_within(entity, other) for other in found)
    }
    if not seeds:
        # The tagger may miss a name that stands alone, such as PE, and find it in a sentence.
        listed = everyday_terms().meanings.get(key(text))
        concept = listed.concept if listed else text.strip().lower()
        seeds[concept] = Seed(concept, "affirmed", frozenset(words))
    return Query(text, words, tuple(seeds.values()))


@cache
def _drug_classes() -> dict[str, list[str]]:
    classes = tomllib.loads(Path(__file__).with_name("drug_classes.toml").read_text("utf-8"))
    return {name: members.split(", ") for name, members in classes.items()}


def _is_within(part: Entity, whole: Entity) -> bool:
    """A search for chest pain is none for the chest."""
    return whole.start <= part.start and part.end <= whole.end and len(part.text) < len(whole.text)
