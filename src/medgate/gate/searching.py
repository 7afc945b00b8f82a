"""Search, behind the gate: withhold first, then rank."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache
from typing import Literal, TypeVar

from medgate.fhir.chart import Chart
from medgate.gate.articles import articles
from medgate.gate.cohort import Cohort, Indexes
from medgate.gate.gate import Gate
from medgate.gate.passage import Passage
from medgate.gate.release import Release
from medgate.policy.caller import Caller
from medgate.search.engine import Engine
from medgate.search.model import (
    EVERYTHING,
    METHODS,
    Filters,
    Method,
    Results,
    Subgraph,
)
from medgate.search.passages import DOCUMENT_TYPES
from medgate.search.reader import Reader
from medgate.store.index import Progress, StoredIndex
from medgate.store.index_candidates import Candidates

Value = TypeVar("Value")
Scope = Literal["all", "patients", "reference"]


class Searcher:
    """Every method that takes a caller leaves one audit row, which holds nothing of the query."""

    def __init__(self, gate: Gate, reader: Reader, index_of: Callable[[str], StoredIndex]) -> None:
        @cache
        def tenant(name: str) -> Indexes:
            index = index_of(name)
            engine = Engine(replace(reader, memory=index))
            return Indexes(index, Candidates(index.database, name), engine)

        self._gate, self._reader, self._tenant = gate, reader, tenant

    def engine(self, tenant: str) -> Engine:
        """For a view that runs inside the gate. It has the site's model and stored results."""
        return self._tenant(tenant).engine

    def progress(self, tenant: str) -> Progress:
        embedder = self._reader.embedder()
        return self._tenant(tenant).stored.progress(embedder.name if embedder else None)

    def search(
        self,
        caller: Caller,
        query: str,
        patient_id: str | None = None,
        limit: int = 10,
        filters: Filters = EVERYTHING,
        scope: Scope = "all",
        methods: Collection[Method] = METHODS,
        action: str = "search",
    ) -> Release[Results]:
        """One chart, or else within `scope` all that the caller may see."""
        engine, filters = self.engine(caller.tenant), filters.checked()

        def found(*charts: Chart) -> Results:
            return engine.search(charts, query, limit, filters, methods)

        if patient_id is not None:
            return self._gate.read(caller, action, patient_id, found, DOCUMENT_TYPES)
        with Passage(self._gate.parts, caller, action) as passage:
            passage.decide(DOCUMENT_TYPES)
            charts, asked = passage.charts, engine.read(query)
            cohort = Cohort(charts, self._tenant(caller.tenant), passage, filters)
            picked, is_partial = ([], False) if scope == "reference" else cohort.pick(asked, limit)
            library = [] if scope == "patients" else charts.library(caller.tenant)
            reference = [articles(passage, chart, engine, query, filters) for chart in library]
            results = found(*(one.chart for one in picked), *reference)
            named = {result.metadata.patient_id for result in results.results}
            for one in picked:
                if one.chart.patient_id in named:
                    passage.note(one.permitted)
            is_partial |= results.charts_pending
            is_partial |= scope != "reference" and self._gate.leaves_out_live(caller)
            return passage.release(replace(results, charts_pending=is_partial))

    def entities(
        self, caller: Caller, patient_id: str, types: Sequence[str] = (), min_confidence: float = 0
    ) -> Release[Subgraph]:
        """FilterByPatient: a chart's entities and their relationships."""
        graph = self.engine(caller.tenant).graph
        return self._read(caller, patient_id, lambda one: graph(one).whole(types, min_confidence))

    def traverse(
        self,
        caller: Caller,
        patient_id: str,
        entity_id: str,
        types: Sequence[str] = (),
        max_depth: int = 2,
    ) -> Release[Subgraph]:
        """TraverseRelationships: what relationships of these types lead to from an entity."""
        graph = self.engine(caller.tenant).graph
        return self._read(
            caller, patient_id, lambda one: graph(one).traverse(entity_id, types, max_depth)
        )

    def path(
        self, caller: Caller, patient_id: str, source_id: str, target_id: str, max_depth: int = 4
    ) -> Release[Subgraph]:
        """FindPath: how two entities are connected."""
        graph = self.engine(caller.tenant).graph
        return self._read(
            caller, patient_id, lambda one: graph(one).path(source_id, target_id, max_depth)
        )

    def related(
        self, caller: Caller, patient_id: str, query: str, top_k: int = 10, max_depth: int = 2
    ) -> Release[Subgraph]:
        """GetRelatedConcepts: the entities that a query names or leads to."""
        related = self.engine(caller.tenant).related
        return self._read(caller, patient_id, lambda one: related(one, query, top_k, max_depth))

    def _read(
        self, caller: Caller, patient_id: str, view: Callable[[Chart], Value]
    ) -> Release[Value]:
        return self._gate.read(caller, "entities", patient_id, view, DOCUMENT_TYPES)
