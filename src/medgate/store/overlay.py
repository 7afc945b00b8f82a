"""A shelf whose records stay in a repository's own table. The store knows only where they are."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, ClassVar, NamedTuple

import msgspec
from sqlalchemy import Connection, insert, select

from medgate.documents.attachments import Attachment, attachments_of, detach
from medgate.errors import MedGateError
from medgate.fhir.references import literal_key, normalise, subject_of
from medgate.fhir.resource import decode, encode, key_of
from medgate.sources.sql_table import Layout, Row, SqlTable
from medgate.store.connection_tables import connections
from medgate.store.connections import context_of
from medgate.store.keyring import Keyring
from medgate.store.resolver import Attached, Content, Shelf
from medgate.store.tables import overlay_rows


class Repository(NamedTuple):
    table: SqlTable
    synced_to: str | None
    """The last row of the last whole sync."""


def table_of(settings: Mapping[str, Any]) -> SqlTable:
    return SqlTable(settings["url"], msgspec.convert(settings["layout"], Layout))


class Repositories:
    """Keeps connections to the repositories open, and follows a change of their settings."""

    def __init__(self, keyring: Keyring) -> None:
        self._keyring = keyring
        self._table = cache(lambda settings: table_of(decode(settings)))

    def named(self, connection: Connection, tenant: str, name: str) -> Repository | None:
        """None once the source has been removed."""
        query = select(connections.c.sealed_settings, connections.c.sealed_bookmark)
        settings, bookmark = (
            sealed and self._keyring.unseal(sealed, context_of(tenant, name))
            for sealed in connection.execute(query.filter_by(tenant=tenant, name=name)).one()
        )
        synced_to = decode(bookmark)["synced_to"] if bookmark else None
        return Repository(self._table(settings), synced_to) if settings else None


class _Read(NamedTuple):
    content: Content
    attachments: list[tuple[Attachment, str | None]]
    digest: bytes


@dataclass
class Proof:
    """What a chart was made from, to tell later whether the repository still says the same."""

    digests: dict[str, bytes | None] = field(default_factory=dict)
    """By the locator of each row that was asked for. None if it was gone."""
    fhir_ids: Collection[str] = ()

    def holds(self, repository: Repository) -> bool:
        rows = (*repository.table.rows(self.digests), *_added(repository, self.fhir_ids))
        now = dict.fromkeys(self.digests) | {row.locator: row.digest for row in rows}
        return now == self.digests


@dataclass(frozen=True)
class OverlayShelf(Shelf):
    """Gives each record as it is now. So it is labelled as it is now, and a deleted one is gone."""

    repository: Repository
    proof: Proof = field(default_factory=Proof)
    _read: dict[str, _Read | None] = field(default_factory=dict)
    keeps_bodies: ClassVar[bool] = False

    def contents(self, keys: Collection[str]) -> list[Content]:
        return [read.content for read in self._fetched(keys)]

    def owned(self, names: Collection[str], types: Collection[str] = ()) -> list[Content]:
        keys = {row.key for row in self._of_owners(names, types)}
        self.proof.fhir_ids = [name[8:] for name in names if name.startswith("Patient/")]
        for row in _added(self.repository, self.proof.fhir_ids):
            read = self._noted(row)
            self._read[read.content.key] = read
            if not types or read.content.key.partition("/")[0] in types:
                keys.add(read.content.key)
        return [
            content
            for content in self.contents(keys)
            if content.subject and (literal_key(content.subject) or content.subject) in names
        ]

    def attached(self, keys: Collection[str]) -> list[Attached]:
        return [
            Attached(
                key, replace(document, original=_name(key, position, digest) if body else None), url
            )
            for (key, _, _), attachments, digest in self._fetched(keys)
            for position, ((document, body), url) in enumerate(attachments)
        ]

    def original(self, original: str, patient_key: str | None) -> bytes | None:
        key, position, _ = original.rsplit("/", 2)
        if patient_key and not self._fetched([key]):
            self.owned([patient_key])
        for _, attachments, digest in self._fetched([key]):
            if original == _name(key, int(position), digest):
                return attachments[int(position)][0].body
        return None

    def locate(self, rows: Mapping[str, Row]) -> None:
        """Note where each of these records is."""
        here = {"tenant": self.tenant, "source": self.source}
        places = [
            here
            | dict(zip(("type", "id"), key.split("/"), strict=True))
            | {"locator": row.locator, "digest": row.digest}
            for key, row in rows.items()
        ]
        if places:
            self.connection.execute(insert(overlay_rows), places)

    def _fetched(self, keys: Collection[str]) -> list[_Read]:
        wanted = {key for key in keys if key not in self._read}
        expected = {locator: key for key, locator in self.rows(overlay_rows, wanted, "locator")}
        self._read.update(dict.fromkeys(wanted))
        self.proof.digests.update(dict.fromkeys(expected))
        for row in self.repository.table.rows(expected):
            # A row may have come to hold another record.
            if (read := self._noted(row)).content.key == expected[row.locator]:
                self._read[read.content.key] = read
        return list(filter(None, map(self._read.get, keys)))

    def _noted(self, row: Row) -> _Read:
        self.proof.digests[row.locator] = row.digest
        try:
            resource = decode(row.json)
            urls = [element.get("url") for element in attachments_of(resource)]
            attachments = zip(
                detach(resource), (url and normalise(url) for url in urls), strict=True
            )
            content = Content(key_of(resource), subject_of(resource), encode(resource))
        except (msgspec.DecodeError, RecursionError, AttributeError, TypeError, KeyError):
            # It may have been a consent or an allergy.
            raise MedGateError(
                f"A row of {self.source} is not FHIR. `medgate sync` names it."
            ) from None
        return _Read(content, list(attachments), row.digest)


def _added(repository: Repository, fhir_ids: Collection[str]) -> Iterable[Row]:
    table, synced_to = repository
    return table.added(synced_to, fhir_ids) if synced_to and fhir_ids else ()


def _name(key: str, position: int, digest: bytes) -> str:
    """With the row's hash, so that no bytes leave but those that were labelled."""
    return f"{key}/{position}/{digest.hex()}"
