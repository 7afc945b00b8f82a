"""Finds the stored resource that a reference means. An ambiguous reference means none."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Select, Table, and_, bindparam, select

from medgate.documents.attachments import XML_TYPES, with_header
from medgate.fhir.chart import Document
from medgate.fhir.references import UUID_PREFIX, literal_key, normalise
from medgate.store.database import in_groups
from medgate.store.tables import aliases, documents, patients, resources

AnyRow = Row[*tuple[Any, ...]]

_SURVIVORS = select(patients.c.fhir_id, patients.c.survivor).where(
    patients.c.tenant == bindparam("tenant"),
    patients.c.source == bindparam("source"),
    patients.c.fhir_id.in_(bindparam("values", expanding=True)),
)


class Content(NamedTuple):
    key: str
    subject: str | None
    body: bytes


class Attached(NamedTuple):
    key: str
    document: Document
    """Its `original` is set if it has a body."""
    url: str | None


@dataclass(frozen=True)
class Shelf:
    """The records of one source of one tenant, within one transaction."""

    connection: Connection
    tenant: str
    source: str
    keeps_bodies: ClassVar[bool] = True

    def contents(self, keys: Collection[str]) -> list[Content]:
        return list(map(Content._make, self.rows(resources, keys, "subject", "body")))

    def owned(self, names: Collection[str], types: Collection[str] = ()) -> list[Content]:
        """The records whose subject, without a server's address, is one of these."""
        return list(map(Content._make, self._of_owners(names, types, "subject", "body")))

    def _of_owners(
        self, names: Collection[str], types: Collection[str], *columns: str
    ) -> Iterator[AnyRow]:
        """No `types` means all."""
        query = _matching(resources, "owner", columns)
        return self.each(query.where(resources.c.type.in_(types)) if types else query, names)

    def attached(self, keys: Collection[str]) -> list[Attached]:
        """These records' attachments, each record's in order."""
        columns = ("position", "content_type", "url", "unread", "pages", "size")
        rows = sorted(self.rows(documents, keys, *columns), key=lambda row: row.position)
        xml = {row.key for row in rows if row.content_type in XML_TYPES}
        bodies = {
            (key, at): body for key, at, body in self.rows(documents, xml, "position", "body")
        }
        found = []
        for key, position, content_type, url, unread, pages, size in rows:
            original = None if size is None else f"{key}/{position}"
            document = Document(content_type, tuple(pages), unread, original)
            found.append(Attached(key, with_header(document, bodies.get((key, position))), url))
        return found

    def original(self, original: str, patient_key: str | None) -> bytes | None:
        key, _, position = original.rpartition("/")
        rows = self.rows(documents, [key], "position", "body")
        return next((bytes(body) for _, at, body in rows if at == int(position)), None)

    def holds(self, table: Table) -> ColumnElement[bool]:
        return and_(table.c.tenant == self.tenant, table.c.source == self.source)

    def rows(self, table: Table, keys: Collection[str], *columns: str) -> Iterator[AnyRow]:
        """The named columns of the rows for some `Type/id` keys, each led by its `key`."""
        wanted = set(keys)
        ids = {key.partition("/")[2] for key in wanted}
        return (row for row in self.matching(table, "id", ids, *columns) if row[0] in wanted)

    def matching(
        self, table: Table, column: str, values: Collection[str], *columns: str
    ) -> Iterator[AnyRow]:
        return self.each(_matching(table, column, columns), values)

    def each(self, query: Select[*tuple[Any, ...]], values: Collection[str]) -> Iterator[AnyRow]:
        """The rows of a query whose parameters are `tenant`, `source` and the list `values`."""
        for group in in_groups(values):
            parameters = {"tenant": self.tenant, "source": self.source, "values": group}
            yield from self.connection.execute(query, parameters).all()


@cache
def _matching(table: Table, column: str, columns: tuple[str, ...]) -> Select[*tuple[Any, ...]]:
    """Building a statement costs more than running it."""
    key = (table.c.type + "/" + table.c.id).label("key")
    return select(key, *(table.c[name] for name in columns)).where(
        table.c.tenant == bindparam("tenant"),
        table.c.source == bindparam("source"),
        table.c[column].in_(bindparam("values", expanding=True)),
    )


def resolve(shelf: Shelf, references: Collection[str]) -> dict[str, str]:
    """The `Type/id` of each reference that has exactly one target."""
    spellings = {reference: normalise(reference) for reference in references}
    wanted = set(spellings.values())
    targets: dict[str, set[str]] = defaultdict(set)
    relative = {reference for reference in wanted if literal_key(reference) == reference}
    for key, alias in shelf.matching(aliases, "alias", wanted - relative, "alias"):
        targets[alias].add(key)
    unknown = wanted - targets.keys()

    uuids = {name.removeprefix(UUID_PREFIX) for name in unknown if name.startswith(UUID_PREFIX)}
    for key, uuid in shelf.matching(resources, "id", uuids, "id"):
        targets[UUID_PREFIX + uuid].add(key)

    endings = {name: ending for name in unknown if (ending := literal_key(name))}
    stored = {row.key for row in shelf.rows(resources, endings.values())}
    # A resource known to live on one server is not what an address on another server means.
    absolute = {ending for name, ending in endings.items() if name != ending}
    addressed = {
        key for key, alias in shelf.rows(aliases, absolute, "alias") if alias.startswith("http")
    }
    for name, ending in endings.items():
        if ending in stored and (name == ending or ending not in addressed):
            targets[name].add(ending)

    _prefer_survivors(shelf, [keys for keys in targets.values() if len(keys) > 1])
    return {
        reference: next(iter(targets[spelling]))
        for reference, spelling in spellings.items()
        if len(targets[spelling]) == 1
    }


def _prefer_survivors(shelf: Shelf, ambiguous: list[set[str]]) -> None:
    """A survivor often takes over the numbers of the record that it replaces."""
    ids = {
        key.partition("/")[2] for keys in ambiguous for key in keys if key.startswith("Patient/")
    }
    merged = {f"Patient/{old}": f"Patient/{new}" for old, new in shelf.each(_SURVIVORS, ids) if new}
    for keys in ambiguous:
        replaced = keys & merged.keys()
        keys -= replaced
        keys.update(merged[key] for key in replaced)
