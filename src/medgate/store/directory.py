"""Stored patients, by the beginnings of their terms."""

from collections.abc import Collection, Sequence

from sqlalchemy import Select, intersect, select, union_all

from medgate.store.database import Database
from medgate.store.tables import patient_terms, patients

_AFTER_ALL = chr(0x10FFFF)


class Directory:
    def __init__(self, database: Database) -> None:
        self._database = database

    def matching(self, tenant: str, words: Sequence[Collection[str]], most: int) -> set[str]:
        """Up to `most` patients with a whole term for each word, and as many with a beginning."""
        everyone = select(patients.c.id).filter_by(tenant=tenant, survivor=None)
        queries = [
            intersect(*(_having(tenant, word, ending) for word in words)).limit(most)
            for ending in ("", _AFTER_ALL)
            if words
        ]
        with self._database.reading() as connection:
            if not queries:
                return set(connection.scalars(everyone.order_by(patients.c.id).limit(most)))
            return {patient_id for query in queries for patient_id in connection.scalars(query)}


def _having(tenant: str, terms: Collection[str], ending: str) -> Select[str]:
    ids = select(patient_terms.c.patient_id).filter_by(tenant=tenant)
    ranges = (ids.where(patient_terms.c.term.between(term, term + ending)) for term in terms)
    return select(union_all(*ranges).subquery().c.patient_id)
