"""What a search takes and gives."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from medgate.errors import InvalidInputError
from medgate.extract.model import Experiencer
from medgate.fhir.dates import moment
from medgate.fhir.facts import Fact

Method = Literal["vector", "text", "graph"]
METHODS: tuple[Method, ...] = ("vector", "text", "graph")
MOST_RESULTS = 100
DEEPEST = 6
NO_WORDS = "None of these has the words of the query. They are only the nearest in meaning."


def _on_the_calendar(written: str) -> str:
    if moment(written) is None:
        raise ValueError("there is no such date")
    return written


Day = Annotated[str, Field(pattern=r"^[0-9]{4}(-[0-9]{2}){0,2}$"), AfterValidator(_on_the_calendar)]


class Filters(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    since: Day | None = None
    until: Day | None = None
    """Each is a year, a month or a day, and counts as inside. Either leaves out the undated."""
    types: tuple[str, ...] = ()
    """Resource types, codes of a document's type, or words of its name."""

    def checked(self) -> Self:
        """For those that a person wrote."""
        if self.since and self.until and self.since[: len(self.until)] > self.until:
            raise InvalidInputError("`since` is later than `until`.")
        return self

    def allow(self, fact: Fact) -> bool:
        if self.since or self.until:
            day, since, until = fact.date, self.since or "", self.until or ""
            if not day or day < since[: len(day)] or day[: len(until)] > until:
                return False
        if not self.types:
            return True
        exact = (fact.key.partition("/")[0].casefold(), *map(str.casefold, fact.codes))
        names = [_words(name) for name in (fact.name, *fact.synonyms, fact["description"])]
        return any(
            one.casefold().rpartition("|")[2] in exact
            or any(_words(one) and _words(one) <= name for name in names)
            for one in self.types
        )


@lru_cache(maxsize=1 << 12)
def _words(name: str) -> frozenset[str]:
    """Whole ones, since a CT is no letter from a doctor."""
    return frozenset(word.removesuffix("s") for word in re.findall(r"\w+", name.casefold()))


EVERYTHING = Filters()


# A reply holds hundreds of these, and frozen ones take five times as long to make.
@dataclass(slots=True)
class Mention:
    entity_id: str
    """The same for all mentions of a concept in one chart, and for no other chart's."""
    text: str
    type: str
    concept: str
    start: int
    end: int
    """Code points into the passage's text. The end is exclusive."""
    confidence: float
    negated: bool
    uncertain: bool
    historical: bool
    experiencer: Experiencer
    matched: bool
    """Whether the query names it, or the graph led from the query to it."""


@dataclass(slots=True)
class Citation:
    document_id: str
    pdf: str
    page: int
    title: str


@dataclass(slots=True)
class Link:
    """A relationship, with the newest sentence that states it."""

    source_id: str
    source: str
    type: str
    target_id: str
    target: str
    confidence: float
    context: str
    citation: Citation


@dataclass(slots=True)
class Quote:
    text: str
    pdf: str
    page: int
    title: str


@dataclass(slots=True)
class Metadata:
    patient_id: str | None
    patient_name: str
    resource_type: str
    title: str
    date: str
    reference_material: bool
    """It is about no patient."""


@dataclass(slots=True)
class Result:
    document_id: str
    content: str
    content_truncated: bool
    vector_score: float
    text_score: float
    graph_score: float
    rrf_score: float
    source_methods: list[Method]
    passage: Quote
    """The part of the document that answers best."""
    entities: list[Mention]
    relationships: list[Link]
    """Both are those of the passage."""
    copies: list[str]
    """The ids of earlier documents that say the same, newest first."""
    metadata: Metadata


@dataclass(slots=True)
class Results:
    results: list[Result]
    vectors_pending: bool
    """Some documents have no vectors yet, so they were ranked by text and graph alone."""
    charts_pending: bool
    """Records may be missing: an import is unfinished, or charts are still to be indexed."""
    unread: int
    """Attachments in the charts searched whose text could not be read, or not all of it."""

    @property
    def is_by_meaning_alone(self) -> bool:
        """No result has a word or an entity of the query, so all may be beside the point."""
        return {method for one in self.results for method in one.source_methods} == {"vector"}


@dataclass(slots=True)
class Concept:
    """An entity of one chart: every mention that shares a concept."""

    entity_id: str
    concept: str
    type: str
    confidence: float
    affirmed: int
    """How many distinct mentions say that the patient has, had or may have it."""
    denied: int
    of_others: int
    citation: Citation
    """The newest mention that affirms it, or else the newest of any kind."""
    depth: int = 0
    """How many relationships lie between it and where the walk began."""
    score: float = 1.0
    """The product of their confidences."""


@dataclass(slots=True)
class Subgraph:
    entities: list[Concept]
    relationships: list[Link]
    truncated: bool = False
