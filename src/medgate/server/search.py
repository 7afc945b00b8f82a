"""The REST API of search, and of the entity graph."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from medgate.gate.searching import Scope
from medgate.search.model import (
    DEEPEST,
    METHODS,
    MOST_RESULTS,
    Day,
    Filters,
    Method,
    Results,
    Subgraph,
)
from medgate.search.query import LONGEST_QUERY
from medgate.server.services import WithCaller, WithServices

Name = Annotated[str, Field(min_length=1, max_length=500)]
Names = Annotated[tuple[Name, ...], Field(max_length=50)]
Words = Annotated[str, Field(min_length=1, max_length=LONGEST_QUERY)]
Depth = Annotated[int, Field(ge=1, le=DEEPEST)]

router = APIRouter(prefix="/api")


class _Request(BaseModel):
    # A misspelt filter that was ignored would give a wrong answer.
    model_config = ConfigDict(extra="forbid")


class SearchRequest(_Request):
    query: Words
    patient_id: Name | None = Field(None, description="By default, all that `scope` covers.")
    limit: int = Field(10, ge=1, le=MOST_RESULTS)
    since: Day | None = Field(None, description="The first day wanted, or its month or year.")
    until: Day | None = Field(None, description="The last day wanted, or its month or year.")
    types: Names = Field((), description="Resource types, document codes, or words of a title.")
    scope: Scope = "all"
    methods: tuple[Method, ...] = Field(METHODS, min_length=1, max_length=len(METHODS))


class EntitiesRequest(_Request):
    patient_id: Name
    types: Names = ()
    min_confidence: float = Field(0, ge=0, le=1)


class TraverseRequest(_Request):
    patient_id: Name
    entity_id: Name
    relationship_types: Names = ()
    max_depth: Depth = 2


class PathRequest(_Request):
    patient_id: Name
    source_id: Name
    target_id: Name
    max_depth: Depth = 4


class RelatedRequest(_Request):
    patient_id: Name
    query: Words
    top_k: int = Field(10, ge=1, le=MOST_RESULTS)
    max_depth: Depth = 2


@router.post("/search")
def search(asked: SearchRequest, caller: WithCaller, services: WithServices) -> Results:
    """Documents by vector, text and graph search, fused. Each has its best passage, cited."""
    filters = Filters(since=asked.since, until=asked.until, types=asked.types)
    return services.searcher.search(
        caller, asked.query, asked.patient_id, asked.limit, filters, asked.scope, asked.methods
    ).value


@router.post("/entities")
def entities(asked: EntitiesRequest, caller: WithCaller, services: WithServices) -> Subgraph:
    """FilterByPatient: the entities in a chart's notes, the most mentioned first."""
    searcher = services.searcher
    return searcher.entities(caller, asked.patient_id, asked.types, asked.min_confidence).value


@router.post("/entities/traverse")
def traverse(asked: TraverseRequest, caller: WithCaller, services: WithServices) -> Subgraph:
    """TraverseRelationships: what an entity leads to, the nearest first."""
    return services.searcher.traverse(
        caller, asked.patient_id, asked.entity_id, asked.relationship_types, asked.max_depth
    ).value


@router.post("/entities/path")
def path(asked: PathRequest, caller: WithCaller, services: WithServices) -> Subgraph:
    """FindPath: the shortest way between two entities, in order. It is empty if there is none."""
    return services.searcher.path(
        caller, asked.patient_id, asked.source_id, asked.target_id, asked.max_depth
    ).value


@router.post("/entities/related")
def related(asked: RelatedRequest, caller: WithCaller, services: WithServices) -> Subgraph:
    """GetRelatedConcepts: the entities that a query names, resembles or leads to."""
    return services.searcher.related(
        caller, asked.patient_id, asked.query, asked.top_k, asked.max_depth
    ).value
