"""Opens the database, brings its tables up to date, and hands out transactions."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from sqlite3 import Connection as SqliteConnection
from threading import Lock
from typing import Protocol, TypeVar

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, text
from sqlalchemy.exc import DBAPIError, TimeoutError

from medgate.errors import MedGateError

SCHEMA_REVISION = "0007"
STORE_FILE = "medgate.db"
BUSY_SECONDS = 30
_VALUES_PER_QUERY = 900

Value = TypeVar("Value")


class StoreError(MedGateError):
    """The database could not be read or written."""


class Backend(Protocol):
    """What differs between SQLite and PostgreSQL."""

    engine: Engine
    begin_reading: str

    def begin_writing(self, lane: str) -> str:
        """Writers that begin with the same statement take turns."""

    def cause(self, error: BaseException) -> str:
        """What went wrong, without any stored value or password."""

    def scrub(self, connection: Connection) -> None:
        """Drop what copies of deleted rows the engine lets us drop."""


class Sqlite:
    begin_reading = "BEGIN"

    def __init__(self, path: Path) -> None:
        # Closing any handle on the file would drop the locks that this process holds on it.
        if not path.exists():
            path.touch(mode=0o600)
        self._path, self._inode = path, path.stat().st_ino
        self.engine = create_engine(
            URL.create("sqlite", database=str(path)),
            hide_parameters=True,
            max_overflow=-1,
            connect_args={"timeout": BUSY_SECONDS},
        )
        event.listen(self.engine, "do_connect", self._require_same_file)
        event.listen(self.engine, "connect", _configure)

    def begin_writing(self, lane: str) -> str:
        self._require_same_file()
        return "BEGIN IMMEDIATE"

    def cause(self, error: BaseException) -> str:
        return str(error)

    def scrub(self, connection: Connection) -> None:
        # Every writer waits while this waits for a reader, which may be a long backup.
        connection.exec_driver_sql("PRAGMA busy_timeout=3000").close()
        try:
            is_held = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout={BUSY_SECONDS * 1000}").close()
        if is_held:
            raise StoreError(
                "Old copies of those rows are still in the store's files, since another process, "
                "such as a backup, is reading it. Run `medgate purge` once that has ended."
            )

    def _require_same_file(self, *_: object) -> None:
        """SQLite goes on writing to a file that has lost its name, and all of that is then lost."""
        with suppress(OSError):
            if self._path.stat().st_ino == self._inode:
                return
        raise StoreError("The store's file was deleted or replaced. Restore it, and start again.")


class Database:
    def __init__(self, location: Path | str, migrate: bool = True) -> None:
        """`location` is a SQLite file, or the URL of a PostgreSQL database."""
        self.location = location
        self._backend = _backend(location)
        self.engine = self._backend.engine
        # A waiting writer polls, or holds a connection. This process's threads queue here instead.
        self._turns: dict[str, Lock] = {}
        if migrate and self.revision() != SCHEMA_REVISION:
            with self.writing() as connection:
                upgrade(connection)

    @property
    def is_postgres(self) -> bool:
        return isinstance(self.location, str)

    def reading(self) -> AbstractContextManager[Connection]:
        """One consistent view of the data, whatever is imported meanwhile."""
        return self._transaction(self._backend.begin_reading)

    @contextmanager
    def writing(self, lane: str = "") -> Iterator[Connection]:
        """Holds the write lock from the start. What it wrote is on disk when it ends.

        On PostgreSQL each lane has a lock of its own, across all nodes. Name one for tables that
        an import never writes, so as not to wait for it. SQLite has one lock for all.
        """
        begin = self._backend.begin_writing(lane)
        with self._turns.setdefault(begin, Lock()), self._transaction(begin) as connection:
            yield connection

    def revision(self) -> str | None:
        """That of the store's tables, or None if it has none yet."""
        with self.reading() as connection:
            if not inspect(connection).has_table("alembic_version"):
                return None
            return connection.execute(text("SELECT version_num FROM alembic_version")).scalar()

    def scrub(self) -> None:
        """After an erasure, drop what copies of the deleted rows the engine lets us drop."""
        with self._failures(), self.engine.connect() as connection:
            self._backend.scrub(connection)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with self._failures(), self.engine.connect() as connection:
            try:
                connection.exec_driver_sql(begin)
            except DBAPIError as error:
                if not error.connection_invalidated:
                    raise
                # The server dropped it while it was idle, so nothing is lost by a new one.
                connection.rollback()
                connection.exec_driver_sql(begin)
            yield connection
            try:
                connection.commit()
            except DBAPIError:
                # It may still be in its transaction, and would hold the write lock in the pool.
                connection.invalidate()
                raise

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            # While one store is copied to another, the failure may be the other engine's.
            if not isinstance(error.orig, self.engine.dialect.loaded_dbapi.Error):
                raise
            cause = self._backend.cause(error.orig)
            raise StoreError(f"The database failed: {cause}.") from None
        except TimeoutError:
            raise StoreError("The database is too busy: no connection came free.") from None


def store_location(home: Path, environ: Mapping[str, str]) -> Path | str:
    return environ.get("MEDGATE_DATABASE_URL") or home / STORE_FILE


def upgrade(connection: Connection, revision: str = SCHEMA_REVISION) -> None:
    """Run the migrations that the store lacks. Of nodes that start at once, one finds any."""
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "medgate.store:migrations")
    try:
        command.upgrade(config, revision)
    except CommandError:
        raise StoreError("A later version of MedGate wrote this store: upgrade.") from None


def in_groups(values: Collection[Value]) -> Iterator[list[Value]]:
    """Split the values of an IN clause to fit the database's limit on parameters."""
    listed = list(values)
    for start in range(0, len(listed), _VALUES_PER_QUERY):
        yield listed[start : start + _VALUES_PER_QUERY]


def _backend(location: Path | str) -> Backend:
    if isinstance(location, Path):
        return Sqlite(location)
    try:
        from medgate.store.postgres import Postgres
    except ImportError:
        raise StoreError(
            "PostgreSQL needs the `postgres` extra: pip install '.[postgres]' in MedGate's folder."
        ) from None
    return Postgres(location, BUSY_SECONDS)


def _configure(connection: SqliteConnection, _record: object) -> None:
    connection.isolation_level = None
    # In WAL mode only FULL syncs each commit, which an audit row needs.
    durable = ("journal_mode=WAL", "synchronous=FULL")
    for pragma in (*durable, "foreign_keys=ON", "secure_delete=ON", "cache_size=-32000"):
        connection.execute(f"PRAGMA {pragma}")
