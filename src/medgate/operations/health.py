"""Whether a node can serve, and the checks of its files that `medgate doctor` makes."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from sqlalchemy import inspect, select, text

from medgate.audit.log import AuditLog
from medgate.errors import MedGateError
from medgate.operations.moving import MOVED, is_moved
from medgate.store.database import SCHEMA_REVISION, Database
from medgate.store.keyring import Keyring, registered_keys
from medgate.store.schema import metadata
from medgate.store.tables import imports
from medgate.store.upkeep_tables import site_keys

_MEGABYTE = 10**6
_TOO_LITTLE, _LITTLE = 100 * _MEGABYTE, 2000 * _MEGABYTE
_READ_ONLY = "SELECT pg_is_in_recovery() OR current_setting('default_transaction_read_only')::bool"
_PGVECTOR_IS_OLD = "SELECT extversion ~ '^0[.][0-7][.]' FROM pg_extension WHERE extname = 'vector'"


class Finding(NamedTuple):
    level: Literal["ok", "note", "fault"]
    text: str


def check_ready(database: Database, keyring: Keyring, log: AuditLog) -> None:
    """Raise unless an audit row could be written, without which nothing is released."""
    if database.revision() != SCHEMA_REVISION:
        raise MedGateError("The store's tables are not those of this version of MedGate.")
    with database.reading() as connection:
        keyring.follow(connection, registered_keys(connection)[-1])
        # A store that was moved answers every read, as does a standby.
        if not database.is_postgres and is_moved(connection):
            raise MedGateError(f"No row can be written: {MOVED}.")
        if database.is_postgres and connection.exec_driver_sql(_READ_ONLY).scalar():
            raise MedGateError("The database is read-only.")
    if not os.access(log.checkpoints, os.W_OK) or not shutil.disk_usage(log.checkpoints).free:
        raise MedGateError(f"No checkpoint can be written in {log.checkpoints}.")


def store(database: Database) -> Iterator[Finding]:
    revision = database.revision()
    engine = "PostgreSQL" if database.is_postgres else "SQLite"
    if revision is None:
        yield Finding("note", f"{engine} answers, and has no tables yet. An import makes them.")
    elif revision < SCHEMA_REVISION:
        yield Finding("note", "An earlier version wrote the store. Any other command upgrades it.")
    elif revision > SCHEMA_REVISION:
        yield Finding("fault", "A later version of MedGate wrote this store: upgrade.")
    else:
        with database.reading() as connection:
            lacking = sorted(metadata.tables.keys() - inspect(connection).get_table_names())
            if lacking:
                raise MedGateError(f"The store lacks the tables {', '.join(lacking)}.")
            if not database.is_postgres and connection.scalar(text("PRAGMA quick_check")) != "ok":
                raise MedGateError("The SQLite file is damaged: restore a backup.")
            if database.is_postgres and connection.scalar(text(_PGVECTOR_IS_OLD)):
                raise MedGateError("Search needs pgvector 0.8 or later: update the extension.")
            syncs = not database.is_postgres or connection.scalar(text("SHOW fsync")) == "on"
        yield Finding("ok", f"{engine} answers, with the tables of schema {revision}.")
        if not syncs:
            yield Finding("note", "PostgreSQL has fsync off: a power cut can lose audit rows.")


def keys(database: Database, keyring: Keyring) -> Iterator[Finding]:
    with database.reading() as connection:
        newest = connection.execute(select(site_keys).order_by(site_keys.c.number.desc())).all()[0]
    since = datetime.fromtimestamp(newest.since, UTC).date()
    yield Finding("ok", f"Key {newest.number} of {keyring.path} has been in use since {since}.")
    if len(keyring.reload()) > newest.number:
        yield Finding("note", "A new key is prepared. `medgate rotate-key` puts it in use.")


def unfinished_imports(database: Database, tenant: str) -> Iterator[Finding]:
    with database.reading() as connection:
        query = select(imports.c.source).filter_by(tenant=tenant).distinct()
        sources = sorted(connection.scalars(query))
    for source in sources:
        yield Finding("note", f"An import into {source} is running, or was cut off: run it again.")


def permissions(paths: Iterable[Path]) -> Iterator[Finding]:
    """A group may share a site. Anyone at all may not."""
    exposed = [path for path in paths if path.exists() and _is_open_to_all(path)]
    for path in exposed:
        yield Finding("fault", f"Every user of this machine can open {path}: chmod o-rwx it.")
    if not exposed:
        yield Finding("ok", "Other users cannot open the store, the keys or the checkpoints.")


def disk(folders: Iterable[Path]) -> Iterator[Finding]:
    disks = {folder.stat().st_dev: folder for folder in folders if folder.exists()}
    for folder in disks.values():
        free = shutil.disk_usage(folder).free
        yield Finding(
            "fault" if free < _TOO_LITTLE else "note" if free < _LITTLE else "ok",
            f"{free // _MEGABYTE:,} MB are free for {folder}.",
        )


def _is_open_to_all(path: Path) -> bool:
    reachable = all(folder.stat().st_mode & stat.S_IXOTH for folder in path.resolve().parents)
    opens = path.stat().st_mode & (stat.S_IROTH | stat.S_IWOTH)
    return os.name == "posix" and reachable and bool(opens)
