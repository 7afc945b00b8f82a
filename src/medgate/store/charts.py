"""The store as a source of charts."""

from collections import OrderedDict, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from threading import Lock
from typing import NamedTuple

from sqlalchemy import Connection, Text, and_, bindparam, exists, func, intersect, select

from medgate.errors import NotFoundError
from medgate.fhir.chart import HANDLE_PUBLIC_LENGTH, Chart
from medgate.fhir.identity import Identity, link_term
from medgate.fhir.references import patient_reference
from medgate.fhir.resource import Resource, decode, key_of
from medgate.sources.interface import Screen
from medgate.store.assembly import library_chart, patient_chart
from medgate.store.connection_tables import connections
from medgate.store.database import Database, in_groups
from medgate.store.overlay import OverlayShelf, Proof, Repositories
from medgate.store.resolver import AnyRow, Shelf, resolve
from medgate.store.screening import screened
from medgate.store.tables import imports, patient_terms, patients, resources, sources

_CACHED_RESOURCES = 100_000
_MOST_PER_TERM, _MOST_TERMS = 200, 20

_ASKED = patients.alias("asked")
_IS_IMPORTING = exists().where(
    imports.c.tenant == sources.c.tenant, imports.c.source == sources.c.name
)
_IS_OVERLAY = exists().where(
    connections.c.tenant == patients.c.tenant,
    connections.c.name == patients.c.source,
    connections.c.kind == "sql",
)
_PATIENT = select(
    *patients.c["id", "source", "fhir_id", "handle"],
    # Neither ever falls, so their sum moves whenever one does.
    (patients.c.revision + sources.c.revision).label("revision"),
    _IS_IMPORTING.label("incomplete"),
    _IS_OVERLAY.label("is_overlay"),
).where(
    _ASKED.c.tenant == bindparam("tenant"),
    _ASKED.c.id == bindparam("id"),
    patients.c.tenant == _ASKED.c.tenant,
    patients.c.source == _ASKED.c.source,
    patients.c.fhir_id == func.coalesce(_ASKED.c.survivor, _ASKED.c.fhir_id),
    sources.c.tenant == patients.c.tenant,
    sources.c.name == patients.c.source,
)
_VALUES = bindparam("values", expanding=True, type_=Text)
_OF_SOURCE = select(*patients.c["id", "fhir_id", "handle"]).filter_by(
    tenant=bindparam("tenant"), source=bindparam("source")
)
_BY_FHIR_ID = _OF_SOURCE.where(patients.c.fhir_id.in_(_VALUES))
_MERGED_INTO = _OF_SOURCE.where(patients.c.survivor.in_(_VALUES))
_HOMES = select(*patients.c["id", "source", "fhir_id"], _IS_OVERLAY.label("is_overlay")).where(
    patients.c.tenant == bindparam("tenant"), patients.c.id.in_(_VALUES)
)
_LINKING = select(patient_terms.c.patient_id).where(
    patient_terms.c.tenant == bindparam("tenant"), patient_terms.c.term.in_(_VALUES)
)
_SOURCES = select(sources).where(sources.c.tenant == bindparam("tenant")).order_by(sources.c.name)
_WITH_TERM = (
    select(patient_terms.c.patient_id)
    .where(patient_terms.c.tenant == bindparam("tenant"), patient_terms.c.term == bindparam("term"))
    .limit(_MOST_PER_TERM)
)
_IS_NAMED_BY_ANOTHER = select(
    exists().where(
        patients.c.tenant == bindparam("tenant"),
        patients.c.source == bindparam("source"),
        patients.c.survivor == bindparam("id"),
    )
    | exists().where(
        patient_terms.c.tenant == bindparam("tenant"), patient_terms.c.term == bindparam("term")
    )
)
_ITS_RESOURCE = and_(
    resources.c.tenant == patients.c.tenant,
    resources.c.source == patients.c.source,
    resources.c.id == patients.c.fhir_id,
    resources.c.type == "Patient",
)
_PAGE = (
    select(*patients.c["id", "source", "fhir_id"], _IS_OVERLAY.label("is_overlay"))
    .join(resources, _ITS_RESOURCE)
    .where(patients.c.tenant == bindparam("tenant"), patients.c.id > bindparam("after"))
    .where(patients.c.survivor.is_(None))
    .order_by(patients.c.id)
    .limit(500)
)


class _Kept(NamedTuple):
    chart: Chart
    revision: int
    proof: Proof | None = None


class _Cache:
    """The charts read most recently, each good until its revision moves."""

    def __init__(self) -> None:
        self._charts: OrderedDict[tuple[str, bool], _Kept] = OrderedDict()
        self._size = 0
        self._lock = Lock()

    def get(self, handle: str, revision: int, incomplete: bool = False) -> _Kept | None:
        with self._lock:
            kept = self._charts.get((handle, incomplete))
            if kept is None or kept.revision != revision:
                return None
            self._charts.move_to_end((handle, incomplete))
            return kept

    def keep(self, kept: _Kept) -> _Kept:
        chart = kept.chart
        with self._lock:
            if stale := self._charts.pop((chart.handle, chart.incomplete), None):
                self._size -= len(stale.chart.resources)
            while self._charts and self._size + len(chart.resources) > _CACHED_RESOURCES:
                self._size -= len(self._charts.popitem(last=False)[1].chart.resources)
            self._charts[chart.handle, chart.incomplete] = kept
            self._size += len(chart.resources)
        return kept


class StoredCharts:
    def __init__(self, database: Database, repositories: Repositories | None = None) -> None:
        self._database, self._repositories = database, repositories
        self._cache = _Cache()

    def chart(self, tenant: str, patient_id: str) -> Chart | None:
        with self._database.reading() as connection:
            row = connection.execute(_PATIENT, {"tenant": tenant, "id": patient_id}).first()
            shelf = row and self._shelf(connection, tenant, row.source, row.is_overlay)
            if not row or not shelf:
                return None
            kept = self._cache.get(row.handle, row.revision, row.incomplete)
            kept = kept or self._cache.get(row.handle, row.revision, not row.incomplete)
            overlay = shelf if isinstance(shelf, OverlayShelf) else None
            if kept and overlay and not (kept.proof and kept.proof.holds(overlay.repository)):
                kept = None
            if kept and kept.chart.incomplete == row.incomplete:
                return kept.chart
            if not kept:
                if not (chart := _assembled(shelf, row)):
                    return None
                kept = _Kept(chart, row.revision, overlay.proof if overlay else None)
        chart = replace(kept.chart, incomplete=row.incomplete)
        return self._cache.keep(kept._replace(chart=chart)).chart

    def part(self, tenant: str, patient_id: str, types: Collection[str]) -> Chart | None:
        """The Patient and their records of some types, for indexing. It is never released."""
        with self._database.reading() as connection:
            row = connection.execute(_PATIENT, {"tenant": tenant, "id": patient_id}).first()
            shelf = row and self._shelf(connection, tenant, row.source, row.is_overlay)
            return _assembled(shelf, row, ["Patient", *types]) if row and shelf else None

    def chart_by_handle(self, tenant: str, public_handle: str) -> Chart | None:
        if len(public_handle) != HANDLE_PUBLIC_LENGTH:
            return None
        query = select(patients.c.id).where(
            patients.c.tenant == tenant,
            patients.c.handle.between(public_handle, public_handle.ljust(32, "f")),
        )
        with self._database.reading() as connection:
            patient_id = connection.execute(query).scalar()
        if patient_id is not None:
            return self.chart(tenant, patient_id)
        library = self.library(tenant)
        return next((chart for chart in library if chart.handle.startswith(public_handle)), None)

    def library(self, tenant: str) -> list[Chart]:
        charts = []
        with self._database.reading() as connection:
            for row in connection.execute(_SOURCES, {"tenant": tenant}).all():
                if not (kept := self._cache.get(row.handle, row.revision)):
                    chart = library_chart(Shelf(connection, tenant, row.name), row.handle)
                    kept = self._cache.keep(_Kept(chart, row.revision))
                charts.append(kept.chart)
        return [chart for chart in charts if chart.resources]

    def linked(self, tenant: str, chart: Chart) -> list[Chart]:
        found = {chart.patient_id: chart}
        unvisited = [chart]
        while unvisited and (patient := unvisited.pop().patient):
            with self._database.reading() as connection:
                shelf = Shelf(connection, tenant, chart.source)
                if not _has_links(shelf, patient):
                    continue
                replaced = list(shelf.each(_MERGED_INTO, [patient["id"]]))
                others = _linked_ids(shelf, patient, [old.fhir_id for old in replaced])
            found |= {old.id: Chart(old.id, chart.source, old.handle, {}) for old in replaced}
            for patient_id in sorted(others - found.keys()):
                if (other := self.chart(tenant, patient_id)) and other.patient_id not in found:
                    found[other.patient_id] = other
                    unvisited.append(other)
        return list(found.values())[1:]

    def original(self, tenant: str, chart: Chart, original: str) -> bytes:
        with self._database.reading() as connection:
            row = connection.execute(_PATIENT, {"tenant": tenant, "id": chart.patient_id}).first()
            shelf = self._shelf(connection, tenant, chart.source, bool(row and row.is_overlay))
            body = shelf and shelf.original(
                original, key_of(chart.patient) if chart.patient else None
            )
        if not body:
            raise NotFoundError("The document has just been replaced.")
        return body

    def patient_ids(self, tenant: str, screen: Screen | None = None) -> Iterator[str]:
        last = ""
        while True:
            with self._database.reading() as connection:
                page = connection.execute(_PAGE, {"tenant": tenant, "after": last}).all()
                wanted = screened(connection, tenant, page, screen) if screen else page
            if not page:
                return
            yield from (row.id for row in wanted)
            last = page[-1].id

    def identities(
        self, tenant: str, terms: Collection[str], all_of: Collection[str] = ()
    ) -> list[Identity]:
        indexed = select(patient_terms.c.term).where(patient_terms.c.tenant == tenant).distinct()
        with self._database.reading() as connection:
            ids = {
                patient_id
                for group in in_groups(terms)
                for term in connection.scalars(indexed.where(patient_terms.c.term.in_(group))).all()
                for patient_id in connection.scalars(_WITH_TERM, {"tenant": tenant, "term": term})
            }
            if all_of:
                each = select(patient_terms.c.patient_id).filter_by(tenant=tenant)
                common = intersect(
                    *(each.filter_by(term=term) for term in sorted(all_of)[:_MOST_TERMS])
                )
                ids.update(connection.scalars(common.limit(_MOST_PER_TERM)))
            homes: dict[tuple[str, bool], dict[str, str]] = defaultdict(dict)
            for group in in_groups(ids):
                for row in connection.execute(_HOMES, {"tenant": tenant, "values": group}):
                    homes[row.source, row.is_overlay][f"Patient/{row.fhir_id}"] = row.id
            found = [
                Identity.of(issued[key], decode(body))
                for (source, is_overlay), issued in homes.items()
                if (shelf := self._shelf(connection, tenant, source, is_overlay))
                for key, _, body in shelf.contents(issued)
            ]
        return sorted(found, key=lambda identity: identity.patient_id)

    def _shelf(
        self, connection: Connection, tenant: str, source: str, is_overlay: bool
    ) -> Shelf | None:
        """None for an overlay that has been disconnected."""
        if not is_overlay:
            return Shelf(connection, tenant, source)
        repository = self._repositories and self._repositories.named(connection, tenant, source)
        return OverlayShelf(connection, tenant, source, repository) if repository else None


def _has_links(shelf: Shelf, patient: Resource) -> bool:
    """Every decision asks this, and few patients have any, so it is one quick statement."""
    term = link_term(shelf.source, key_of(patient))
    asked = {"tenant": shelf.tenant, "source": shelf.source, "id": patient["id"], "term": term}
    return bool(patient.get("link") or shelf.connection.scalar(_IS_NAMED_BY_ANOTHER, asked))


def _linked_ids(shelf: Shelf, patient: Resource, replaced: list[str]) -> set[str]:
    """A link is written on one side only, so this looks in both directions."""
    references = [patient_reference(link["other"]) for link in patient.get("link", ())]
    named = [key.removeprefix("Patient/") for key in resolve(shelf, references).values()]
    terms = [link_term(shelf.source, f"Patient/{one}") for one in (patient["id"], *replaced)]
    return {row[0] for row in (*shelf.each(_BY_FHIR_ID, named), *shelf.each(_LINKING, terms))}


def _assembled(shelf: Shelf, patient: AnyRow, types: Collection[str] = ()) -> Chart | None:
    replaced = sorted(old.fhir_id for old in shelf.each(_MERGED_INTO, [patient.fhir_id]))
    return patient_chart(shelf, patient.id, [patient.fhir_id, *replaced], patient.handle, types)
