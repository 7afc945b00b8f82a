"""Seals again what a retired key sealed, so that the key no longer opens anything in the store."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Column, Row, Select, and_, select, tuple_, update

from medgate.audit.event import Event
from medgate.store import vault
from medgate.store.account_tables import conversation_index, conversation_turns
from medgate.store.connection_tables import connections
from medgate.store.connections import context_of
from medgate.store.database import Database
from medgate.store.keyring import Keyring, SealError, registered_keys
from medgate.store.tables import audit_payloads, audit_rows, conversations, glass_breaks

_ROWS_PER_BATCH = 100


class Sealed(NamedTuple):
    column: Column[bytes]
    context: Callable[[Row[Any]], str]
    beside: Column[str] | None = None
    """What the context needs from the row of another table that this row belongs to."""
    lane: str = ""


SEALED = (
    Sealed(connections.c.sealed_settings, lambda row: context_of(row.tenant, row.name)),
    Sealed(connections.c.sealed_bookmark, lambda row: context_of(row.tenant, row.name)),
    Sealed(glass_breaks.c.sealed_reason, lambda row: row.id),
    Sealed(
        conversations.c.sealed,
        lambda row: vault.context_of(row.owner, row.id),
        conversation_index.c.owner,
        vault.LANE,
    ),
    Sealed(
        conversation_turns.c.sealed,
        lambda row: vault.context_of(row.owner, row.id, row.number),
        conversation_index.c.owner,
        vault.LANE,
    ),
    Sealed(
        audit_payloads.c.sealed,
        lambda row: msgspec.json.decode(row.entry, type=Event).id,
        audit_rows.c.entry,
    ),
)


class Resealed(NamedTuple):
    values: int = 0
    damaged: int = 0
    """Those that no key opens. They are left as they are."""


def reseal(database: Database, keyring: Keyring) -> Resealed:
    """In short transactions, while servers run. What is cut off can be run again."""
    with database.reading() as connection:
        keyring.follow(connection, registered_keys(connection)[-1])
    counts: Counter[str] = Counter()
    for sealed in SEALED:
        column, table = sealed.column, sealed.column.table
        for rows in _batches(database, sealed):
            changes = []
            for row in (row for row in rows if not keyring.is_current(row.old)):
                context = sealed.context(row)
                try:
                    new = keyring.seal(keyring.unseal(row.old, context), context)
                except SealError:
                    counts["damaged"] += 1
                    continue
                # A value that was written meanwhile stays.
                same = (key == getattr(row, key.name) for key in table.primary_key)
                changes.append(update(table).where(*same, column == row.old).values({column: new}))
            if changes:
                with database.writing(sealed.lane) as connection:
                    counts["values"] += sum(connection.execute(one).rowcount for one in changes)
    return Resealed(**counts)


def _batches(database: Database, sealed: Sealed) -> Iterator[list[Row[Any]]]:
    keys = list(sealed.column.table.primary_key)
    query: Select[*tuple[Any, ...]] = select(*keys, sealed.column.label("old"))
    if (beside := sealed.beside) is not None:
        owns = and_(*(key == sealed.column.table.c[key.name] for key in beside.table.primary_key))
        query = query.join(beside.table, owns).add_columns(beside)
    rest = query = query.where(sealed.column.is_not(None)).order_by(*keys).limit(_ROWS_PER_BATCH)
    while True:
        with database.reading() as connection:
            if not (rows := list(connection.execute(rest))):
                return
        yield rows
        rest = query.where(tuple_(*keys) > tuple(rows[-1][: len(keys)]))
