"""Opens the database, brings its tables up to date, and hands out transactions."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from sqlite3 import Connection as SqliteConnection
from threading import Lock
from typing import TypeVar

from sqlalchemy import URL, Connection, create_engine, event, inspect, text
from sqlalchemy.exc import DBAPIError

from medgate.errors import MedGateError

SCHEMA_REVISION = "0005"
_BUSY_SECONDS = 30
_VALUES_PER_QUERY = 900

Value = TypeVar("Value")


class StoreError(MedGateError):
    """The database could not be read or written."""


class Database:
    def __init__(self, path: Path) -> None:
        path.touch(mode=0o600)
        self.engine = create_engine(
            URL.create("sqlite", database=str(path)),
            hide_parameters=True,
            max_overflow=-1,
            connect_args={"timeout": _BUSY_SECONDS},
        )
        event.listen(self.engine, "connect", _configure)
        # SQLite makes a waiting writer sleep and poll. This process's threads queue here instead.
        self._writer = Lock()
        self._migrate()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent view of the data, whatever is imported meanwhile."""
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Holds the write lock from the start. What it wrote is on disk when it ends."""
        with self._writer, self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self.engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except DBAPIError as error:
            raise StoreError(f"The database failed: {error.orig}.") from None

    def _migrate(self) -> None:
        with self.reading() as connection:
            if _revision(connection) == SCHEMA_REVISION:
                return
        from alembic import command
        from alembic.config import Config
        from alembic.util import CommandError

        config = Config()
        config.set_main_option("script_location", "medgate.store:migrations")
        with self.writing() as connection:
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, SCHEMA_REVISION)
            except CommandError:
                raise StoreError("A later version of MedGate wrote this store: upgrade.") from None


def in_groups(values: Collection[Value]) -> Iterator[list[Value]]:
    """Split the values of an IN clause to fit the database's limit on parameters."""
    listed = list(values)
    for start in range(0, len(listed), _VALUES_PER_QUERY):
        yield listed[start : start + _VALUES_PER_QUERY]


def _configure(connection: SqliteConnection, _record: object) -> None:
    connection.isolation_level = None
    # In WAL mode only FULL syncs each commit, which an audit row needs.
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "cache_size=-32000"):
        connection.execute(f"PRAGMA {pragma}")


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.execute(text("SELECT version_num FROM alembic_version")).scalar()
