"""PostgreSQL as the store of several nodes."""

import re
import zlib
from collections import Counter
from collections.abc import Sized
from typing import Any

import psycopg
from psycopg.adapt import Dumper
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Connection, Insert, create_engine, event

from medgate.errors import InvalidInputError

_CONNECTIONS = 20
_ROWS_WORTH_ANALYSING = 500
_LOCK_FAMILY = zlib.crc32(b"medgate") >> 1
_SCHEME = re.compile(r"postgres(ql)?(\+psycopg)?://")
# Each end gives the other up after about half a minute of silence, and its locks with it.
_DEFAULTS = {
    "application_name": "medgate",
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
}
_SESSION = """
    SET lock_timeout = '{busy_seconds}s';
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_user_timeout = 30000;
    SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'
"""
# SQLSTATE classes about the connection, rights, resources and locks. Others may quote a value.
_QUOTABLE = ("08", "0A", "25", "28", "3D", "3F", "42", "53", "54", "55", "57", "58", "P0")


class Postgres:
    begin_reading = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

    def __init__(self, url: str, busy_seconds: int) -> None:
        self._options: dict[str, Any] = _DEFAULTS | _options(url) | {"client_encoding": "utf8"}
        self._session = _SESSION.format(busy_seconds=busy_seconds)
        self.engine = create_engine(
            "postgresql+psycopg://",
            creator=self._connect,
            hide_parameters=True,
            pool_size=_CONNECTIONS,
            max_overflow=0,
            pool_timeout=busy_seconds,
            pool_use_lifo=True,
            use_native_hstore=False,
        )
        self._added: Counter[str] = Counter()
        self._added_when_analysed: Counter[str] = Counter()
        event.listen(self.engine, "after_execute", self._keep_statistics)

    def begin_writing(self, lane: str) -> str:
        # A snapshot would date from before the wait, and miss what the last writer wrote.
        lock = f"pg_advisory_xact_lock({_LOCK_FAMILY}, {zlib.crc32(lane.encode()) >> 1})"
        return f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT {lock}"

    def cause(self, error: BaseException) -> str:
        if isinstance(error, psycopg.errors.ProgramLimitExceeded) and "index row" in str(error):
            return "an identifier or a reference is over the 2,700 bytes that PostgreSQL can index"
        if isinstance(error, psycopg.Error) and (error.sqlstate or "").startswith(_QUOTABLE):
            return error.diag.message_primary or type(error).__name__
        if isinstance(error, psycopg.OperationalError) and not error.sqlstate:
            return str(error).partition("\n")[0].rstrip(".")
        return type(error).__name__

    def scrub(self, connection: Connection) -> None:
        connection.exec_driver_sql("VACUUM (SKIP_LOCKED)")

    def _keep_statistics(
        self, connection: Connection, statement: object, rows: Sized, *_: object
    ) -> None:
        """Analyse a table whenever the rows that this process has added to it have doubled.

        The planner takes a table, tenant or source that it has no statistics of for empty, and
        then reads all of it for each key. Autovacuum comes too late for an import.
        """
        # Every release would wait for it, and the log's tables have one index each.
        if not isinstance(statement, Insert) or statement.table.description.startswith("audit_"):
            return
        name = statement.table.description
        self._added[name] += len(rows) or 1
        if self._added[name] >= max(_ROWS_WORTH_ANALYSING, 2 * self._added_when_analysed[name]):
            self._added_when_analysed[name] = self._added[name]
            connection.exec_driver_sql(f'ANALYZE (SKIP_LOCKED) "{name}"')

    def _connect(self) -> psycopg.Connection[Any]:
        connection = psycopg.connect(autocommit=True, **self._options)
        if connection.info.parameter_status("server_encoding") != "UTF8":
            connection.close()
            raise InvalidInputError("The PostgreSQL database must be made with ENCODING 'UTF8'.")
        connection.adapters.register_dumper(str, _TextDumper)
        connection.execute(self._session)
        return connection


class _TextDumper(Dumper):
    """PostgreSQL's text cannot hold NUL. Records are bytes, so this touches only their keys."""

    def dump(self, obj: str) -> bytes:
        return obj.replace("\0", "\N{SYMBOL FOR NULL}").encode()


def _options(url: str) -> dict[str, Any]:
    """Read the URL as psql would. No message quotes it, since it may hold a password."""
    malformed = InvalidInputError(
        "The database's URL must look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
        "with any @, / or % in the password written as %40, %2F or %25."
    )
    if not (scheme := _SCHEME.match(url)):
        raise malformed
    try:
        options = conninfo_to_dict("postgresql://" + url[scheme.end() :])
    except (psycopg.Error, UnicodeError):
        raise malformed from None
    # The rest of a password that was cut short would be quoted in the failure to connect.
    if any("@" in str(options.get(part, "")) for part in ("host", "port", "dbname")):
        raise malformed
    return options
