"""The sources that a site has connected: their sealed settings, and how far each has synced."""

import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
from sqlalchemy import bindparam, insert, select, update

from medgate.errors import InvalidInputError, MedGateError, NotFoundError, safe_message
from medgate.store.connection_tables import connections
from medgate.store.database import Database
from medgate.store.keyring import Keyring
from medgate.store.tables import sources

Kind = Literal["live", "synced", "sql"]
State = Literal["live", "never-synced", "unfinished", "failed", "synced"]

_NAME = re.compile(r"[\w.\-]{1,64}", re.ASCII)
_ALL = (
    select(connections)
    .where(connections.c.tenant == bindparam("tenant"))
    .order_by(connections.c.added, connections.c.name)
)


@dataclass(frozen=True)
class Connected:
    name: str
    kind: Kind
    address: str
    """Where it is, without any secret."""
    settings: dict[str, Any] = field(repr=False)


@dataclass(frozen=True)
class SourceStatus:
    """What may be shown of a source."""

    name: str
    kind: Kind
    address: str
    state: State
    """An `unfinished` sync is running, or was cut off."""
    added: float
    started: float | None
    """When the latest sync began."""
    synced: float | None
    """When the latest one that succeeded ended."""
    failure: str | None
    counts: dict[str, int]
    """What that one added, updated and deleted."""


class Connections:
    """Nothing is cached, so a running server sees a change at once."""

    def __init__(self, database: Database, keyring: Keyring) -> None:
        self._database, self._keyring = database, keyring

    def add(self, tenant: str, source: Connected, replace: bool = False) -> None:
        """`replace` vouches that whatever had this name before held the same patients."""
        check_name(source.name)
        key = {"tenant": tenant, "name": source.name}
        row: dict[str, Any] = {"kind": source.kind, "address": source.address, "run": None}
        row["sealed_settings"] = self._seal(tenant, source.name, source.settings)
        with self._database.writing() as connection:
            earlier = connection.execute(select(connections).filter_by(**key)).first()
            is_stored = connection.execute(select(sources).filter_by(**key)).first() is not None
            is_same = bool(earlier and earlier.address == source.address)
            if is_stored and source.kind != (earlier.kind if earlier else "synced"):
                raise InvalidInputError("Records are stored under that name. Choose another.")
            was_removed = is_same and earlier and earlier.sealed_settings is None
            if (earlier or is_stored) and not (replace or was_removed):
                raise InvalidInputError(
                    "That name is taken, by a source or by the ids that it issued. Choose another, "
                    "or give --replace if this is the same system, with the same patient ids."
                )
            if not is_same:
                row["sealed_bookmark"] = None
            if earlier:
                connection.execute(update(connections).filter_by(**key).values(row))
            else:
                new = {"added": time.time(), "counts": {}}
                connection.execute(insert(connections), key | row | new)

    def remove(self, tenant: str, name: str) -> None:
        """Forget its secrets. What was synced from it stays."""
        if not self._update(tenant, name, {"sealed_settings": None, "run": None}):
            raise _unknown()

    def connected(self, tenant: str) -> list[Connected]:
        """In the order in which they were added."""
        with self._database.reading() as connection:
            rows = connection.execute(_ALL, {"tenant": tenant}).all()
        return [
            Connected(row.name, row.kind, row.address, self._open(tenant, row.name, sealed))
            for row in rows
            if (sealed := row.sealed_settings)
        ]

    def named(self, tenant: str, name: str) -> Connected:
        if found := next((one for one in self.connected(tenant) if one.name == name), None):
            return found
        raise _unknown()

    def statuses(self, tenant: str) -> list[SourceStatus]:
        with self._database.reading() as connection:
            rows = connection.execute(_ALL, {"tenant": tenant}).all()
        shown = ("added", "started", "synced", "failure", "counts")
        return [
            SourceStatus(
                row.name, row.kind, row.address, _state(row), *(getattr(row, one) for one in shown)
            )
            for row in rows
            if row.sealed_settings
        ]

    @contextmanager
    def syncing(self, tenant: str, name: str) -> Iterator["Run"]:
        """Record how a sync ends. It takes the place of any other, which may have been killed."""
        run = Run(self, tenant, name, secrets.token_hex(16))
        if not self._update(tenant, name, {"run": run.id, "started": time.time(), "failure": None}):
            raise _unknown()
        with self._database.reading() as connection:
            query = select(connections.c.sealed_bookmark).filter_by(tenant=tenant, name=name)
            sealed = connection.scalar(query)
        run.bookmark = self._open(tenant, name, sealed) if sealed else {}
        try:
            yield run
        except Exception as error:
            self._update(tenant, name, {"run": None, "failure": safe_message(error)}, run=run.id)
            raise
        done = {"run": None, "synced": time.time(), "counts": run.counts}
        self._update(tenant, name, done, run=run.id)

    def keep_bookmark(self, run: "Run") -> None:
        sealed = self._seal(run.tenant, run.name, run.bookmark)
        if not self._update(run.tenant, run.name, {"sealed_bookmark": sealed}, run=run.id):
            raise MedGateError("Another sync of this source has begun, or the source was changed.")

    def _update(self, tenant: str, name: str, values: dict[str, Any], **only: str) -> bool:
        statement = update(connections).filter_by(tenant=tenant, name=name, **only)
        statement = statement.where(connections.c.sealed_settings.is_not(None))
        with self._database.writing() as connection:
            return bool(connection.execute(statement.values(values)).rowcount)

    def _seal(self, tenant: str, name: str, value: dict[str, Any]) -> bytes:
        return self._keyring.seal(msgspec.json.encode(value), context_of(tenant, name))

    def _open(self, tenant: str, name: str, sealed: bytes) -> dict[str, Any]:
        plain = self._keyring.unseal(sealed, context_of(tenant, name))
        return msgspec.json.decode(plain, type=dict[str, Any])


@dataclass
class Run:
    """One sync of one source."""

    connections: Connections
    tenant: str
    name: str
    id: str
    bookmark: dict[str, Any] = field(default_factory=dict, repr=False)
    """What the last `save` kept, in this sync or an earlier one."""
    counts: dict[str, int] = field(default_factory=dict)

    def save(self, bookmark: dict[str, Any]) -> None:
        """Raises if another sync has taken this one's place."""
        self.bookmark = bookmark
        self.connections.keep_bookmark(self)


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InvalidInputError("A source's name is 1 to 64 letters, digits, '-', '.' or '_'.")


def context_of(tenant: str, name: str) -> str:
    return repr(("source", tenant, name))


def _state(row: Any) -> State:
    if row.kind == "live":
        return "live"
    if row.failure:
        return "failed"
    if row.started is None:
        return "never-synced"
    return "synced" if (row.synced or 0) >= row.started else "unfinished"


def _unknown() -> NotFoundError:
    return NotFoundError("There is no source of that name. `medgate source list` shows them.")
