"""The ids and handles of live patients. Nothing else of them is stored.

An id must never pass to another server's patient, since consents, keys and pseudonyms hang on it,
and any node must be able to tell whose PDF a handle names.
"""

import secrets
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Text, bindparam, insert, select

from medgate.fhir.chart import HANDLE_PUBLIC_LENGTH
from medgate.store.database import Database
from medgate.store.erased import was_anothers
from medgate.store.records import issued_id
from medgate.store.resolver import Shelf
from medgate.store.tables import patients

_ROWS = select(*patients.c["id", "source", "fhir_id", "handle"]).filter_by(
    tenant=bindparam("tenant")
)
_VALUES = bindparam("values", expanding=True, type_=Text)
_BY_ID = _ROWS.where(patients.c.id.in_(_VALUES))
_BY_FHIR_ID = _ROWS.filter_by(source=bindparam("source")).where(patients.c.fhir_id.in_(_VALUES))


class Issued(NamedTuple):
    id: str
    source: str
    fhir_id: str
    handle: str


class LiveIds:
    """`plain` says whether a source's patients get their FHIR ids, where those are free."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def holder(self, tenant: str, patient_id: str) -> Issued | None:
        with self._database.reading() as connection:
            row = connection.execute(_BY_ID, {"tenant": tenant, "values": [patient_id]}).first()
        return Issued(*row) if row else None

    def with_handle(self, tenant: str, public_handle: str) -> str | None:
        if len(public_handle) != HANDLE_PUBLIC_LENGTH:
            return None
        query = _ROWS.where(patients.c.handle.between(public_handle, public_handle.ljust(32, "f")))
        with self._database.reading() as connection:
            found: str | None = connection.scalar(query, {"tenant": tenant})
        return found

    def foreseen(
        self, tenant: str, source: str, plain: bool, fhir_ids: Collection[str]
    ) -> dict[str, str]:
        """The id that each has, or would be issued."""
        with self._database.reading() as connection:
            shelf = Shelf(connection, tenant, source)
            issued = {row.fhir_id: row.id for row in shelf.each(_BY_FHIR_ID, fhir_ids)}
            taken = {row.id for row in shelf.each(_BY_ID, set(fhir_ids) - issued.keys())}
            unused = set(fhir_ids) - taken - issued.keys() if plain else ()
            free = {one for one in unused if not was_anothers(shelf, one)}
        return {one: one if one in free else f"{source}:{one}" for one in fhir_ids} | issued

    def issue(self, tenant: str, source: str, plain: bool, fhir_ids: set[str]) -> list[Issued]:
        with self._database.reading() as connection:
            rows = list(Shelf(connection, tenant, source).each(_BY_FHIR_ID, fhir_ids))
        if len(rows) < len(fhir_ids):
            with self._database.writing() as connection:
                shelf = Shelf(connection, tenant, source)
                for new in fhir_ids - {row.fhir_id for row in shelf.each(_BY_FHIR_ID, fhir_ids)}:
                    _issue(shelf, new, plain)
                rows = list(shelf.each(_BY_FHIR_ID, fhir_ids))
        return sorted(Issued(*row) for row in rows)


def _issue(shelf: Shelf, fhir_id: str, plain: bool) -> None:
    if plain:
        issued_id(shelf, fhir_id)
        return
    row = {"tenant": shelf.tenant, "source": shelf.source, "fhir_id": fhir_id, "revision": 0}
    new = {"id": f"{shelf.source}:{fhir_id}", "handle": secrets.token_hex(16)}
    shelf.connection.execute(insert(patients), row | new)
