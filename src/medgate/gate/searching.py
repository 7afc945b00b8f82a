"""Search, behind the gate: withhold first, then rank."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Literal, NamedTuple, TypeVar

from medgate.fhir.chart import Chart
from medgate.gate import shortlist
from medgate.gate.gate import Gate
from medgate.gate.passage import Passage, Permitted
from medgate.gate.release import Release
from medgate.policy.caller import Caller
from medgate.search.engine import Engine
from medgate.search.model import EVERYTHING, METHODS, Filters, Method, Results, Subgraph
from medgate.search.passages import DOCUMENT_TYPES, notes_of
from medgate.search.query import Query
from medgate.search.reader import Reader
from medgate.store.index import Progress, StoredIndex
from medgate.store.index_candidates import Candidates

Value = TypeVar("Value")
Scope = Literal["all", "patients", "reference"]

_READ_WHOLE = 30
"""So many charts are all searched, with no shortlist. The same goes for those not yet indexed."""
_FEWEST_PICKED, _MOST_PICKED = 10, 30


class _Tenant(NamedTuple):
    index: StoredIndex
    candidates: Candidates
    engine: Engine


class Searcher:
    """Every method that takes a caller leaves one audit row, which holds nothing of the query."""

    def __init__(self, gate: Gate, reader: Reader, index_of: Callable[[str], StoredIndex]) -> None:
        @cache
        def tenant(name: str) -> _Tenant:
            index = index_of(name)
            engine = Engine(replace(reader, memory=index))
            return _Tenant(index, Candidates(index.database, name), engine)

        self._gate, self._reader, self._tenant = gate, reader, tenant

    def engine(self, tenant: str) -> Engine:
        """For a view that runs inside the gate. It has the site's model and stored results."""
        return self._tenant(tenant).engine

    def progress(self, tenant: str) -> Progress:
        embedder = self._reader.embedder()
        return self._tenant(tenant).index.progress(embedder.name if embedder else None)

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
        engine = self.engine(caller.tenant)

        def found(*charts: Chart) -> Results:
            return engine.search(charts, query, limit, filters, methods)

        if patient_id is not None:
            return self._gate.read(caller, action, patient_id, found, DOCUMENT_TYPES)
        with Passage(self._gate.parts, caller, action) as passage:
            passage.decide(DOCUMENT_TYPES)
            asked, cohort = engine.read(query), _Cohort(self._gate, passage, filters)
            is_partial, charts = False, []
            if scope != "reference":
                is_partial = cohort.pick(self._tenant(caller.tenant), asked, limit)
            if scope != "patients":
                library = self._gate.parts.charts.library(caller.tenant)
                charts = [passage.shape(passage.withhold(chart)) for chart in library]
            results = found(*cohort.picked, *charts)
            named = {result.metadata.patient_id for result in results.results}
            for chart, permitted in cohort.picked.items():
                if chart.patient_id in named:
                    passage.note(permitted)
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


class _Cohort:
    """The charts that one search of all patients reads, each as the caller may have it."""

    def __init__(self, gate: Gate, passage: Passage, filters: Filters) -> None:
        self._charts, self._passage, self._filters = gate.parts.charts, passage, filters
        self.picked: dict[Chart, Permitted] = {}

    def pick(self, tenant: _Tenant, query: Query, limit: int) -> bool:
        """Returns whether any had to be left out for not being indexed."""
        caller = self._passage.caller
        everyone = self._charts.patient_ids(caller.tenant)
        own = everyone if caller.patients is None else sorted(caller.patients)
        ids, is_partial = list(islice(own, _READ_WHOLE + 1)), False
        if len(ids) > _READ_WHOLE:
            outdated = (one.patient_id for one in tenant.index.outdated() if one.patient_id)
            visible = filter(self._released, filter(caller.reaches, outdated))
            ids = list(islice(visible, _READ_WHOLE + 1))
            is_partial, ids = len(ids) > _READ_WHOLE, ids[:_READ_WHOLE]
            most = min(max(limit, _FEWEST_PICKED), _MOST_PICKED)
            for best in (shortlist.by_terms, shortlist.by_vector):
                given = tenant.candidates, tenant.engine, query, caller.reaches, self._released
                ids += islice(best(*given), most)
        # Two ids may lead to one merged chart.
        found = {one[0].patient_id: one for one in map(self._open, dict.fromkeys(ids)) if one}
        self.picked = dict(found[patient_id] for patient_id in sorted(found, key=str))
        return is_partial

    def _released(self, patient_id: str) -> Chart | None:
        opened = self._open(patient_id)
        return opened[0] if opened else None

    def _open(self, patient_id: str) -> tuple[Chart, Permitted] | None:
        whole = self._charts.chart(self._passage.caller.tenant, patient_id)
        if not whole or not (permitted := self._passage.permitted(whole)):
            return None
        chart = self._passage.shape(permitted)
        is_wanted = any(self._filters.allow(note.fact) for note in notes_of(chart))
        return (chart, permitted) if is_wanted else None
