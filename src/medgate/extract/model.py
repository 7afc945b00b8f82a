"""What extraction gives: mentions of entities, and the relationships between them."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

ENTITY_TYPES = ("SYMPTOM", "CONDITION", "MEDICATION", "PROCEDURE", "BODY_PART", "TEMPORAL")
RELATIONSHIP_TYPES = ("TREATS", "CAUSES", "LOCATED_IN", "CO_OCCURS_WITH", "PRECEDES")

Experiencer = Literal["patient", "family", "other"]
Method = Literal["local", "llm", "hybrid"]


class Entity(Struct, frozen=True, gc=False):
    start: int
    end: int
    """Offsets count code points, and the end is exclusive."""
    text: str
    type: str
    concept: str
    """A lower-case name that its synonyms and abbreviations share."""
    confidence: float
    negated: bool
    uncertain: bool
    historical: bool
    experiencer: Experiencer
    extracted_by: Method


class Relationship(Struct, frozen=True, gc=False):
    source: int
    target: int
    """Both are positions in `Extraction.entities`."""
    type: str
    confidence: float
    context: str
    """The sentence that says it."""


@dataclass(frozen=True, slots=True)
class Extraction:
    entities: tuple[Entity, ...]
    relationships: tuple[Relationship, ...]
