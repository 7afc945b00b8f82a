"""Reads the table in which a FHIR repository keeps its resources. It never writes."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID

import msgspec
import sqlalchemy as sql
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from medgate.errors import InvalidInputError, MedGateError
from medgate.store.database import in_groups

_ROWS_PER_PAGE = 500
_SQLITE_TYPES: dict[str, Any] = {"integer": sql.BigInteger, "blob": sql.LargeBinary}
_NOT_DELETED = ("", "0", "n", "no", "f", "false")


class Layout(msgspec.Struct, frozen=True):
    """The names of a table and its columns, in any letter case."""

    table: str
    key: str
    resource: str
    deleted: str | None = None
    patient: str | None = None
    """Holds the patient's id somewhere in its text. It finds the rows added since a sync."""


PRESETS = {"iris": Layout("HSFHIR_X0001_R.Rsrc", "ID", "ResourceString", "Deleted", "Compartments")}


class Row(NamedTuple):
    locator: str
    """Its key, as text."""
    json: bytes
    digest: bytes


class _Columns(NamedTuple):
    key: sql.ColumnElement[Any]
    patient: sql.ColumnElement[Any] | None
    current: sql.Select[Any, Any]
    is_primary: bool


class SqlTable:
    """Only rows that are not deleted are ever given."""

    def __init__(self, url: str, layout: Layout) -> None:
        self._layout = layout
        try:
            self._engine = sql.create_engine(
                _read_only(sql.make_url(url)), hide_parameters=True, pool_pre_ping=True
            ).execution_options(postgresql_readonly=True)
        except ImportError as error:
            raise InvalidInputError(f"Install the database's driver, {error.name}.") from None
        except (ArgumentError, ValueError):
            raise InvalidInputError("That is no SQLAlchemy URL of an installed dialect.") from None

    def pages(self) -> Iterator[list[Row]]:
        """Every row, in order of key, with no transaction left open between pages."""
        key, _, current, _ = self._columns
        first = query = current.order_by(key).limit(_ROWS_PER_PAGE)
        while page := self._fetch(query):
            yield page
            query = first.where(key > key.type.python_type(page[-1].locator))

    def rows(self, locators: Collection[str]) -> list[Row]:
        key, _, current, _ = self._columns
        groups = in_groups(self._keys(locators))
        return [row for group in groups for row in self._fetch(current.where(key.in_(group)))]

    def present(self, locators: Collection[str]) -> set[str]:
        key, _, current, _ = self._columns
        query = current.with_only_columns(key).where(key.in_(self._keys(locators)))
        with self._connected() as connection:
            return set(map(str, connection.scalars(query)))

    def added(self, after: str, fhir_ids: Collection[str]) -> list[Row]:
        """Later rows that may be about these patients: `3` is also found in `30`."""
        key, patient, current, _ = self._columns
        if patient is None or key.type.python_type is not int or not self._keys([after]):
            return []
        named = sql.or_(*(patient.contains(one, autoescape=True) for one in fhir_ids))
        return self._fetch(current.where(key > int(after), named).order_by(key))

    def check(self) -> None:
        """Refuse columns by which rows would be lost, or no resource found."""
        key, _, current, is_primary = self._columns
        if not is_primary:
            surplus = sql.func.count() - sql.func.count(key.distinct())
            with self._connected() as connection:
                if connection.scalar(current.with_only_columns(surplus)):
                    raise InvalidInputError(
                        f"The key column {self._layout.key} is empty or the same in some rows."
                    )
        rows = next(self.pages(), [])
        if rows and not any(b'"resourceType"' in row.json for row in rows):
            raise InvalidInputError(f"The column {self._layout.resource} holds no FHIR JSON.")

    def close(self) -> None:
        self._engine.dispose()

    def _keys(self, locators: Collection[str]) -> list[Any]:
        """Without those that were noted when the key was of another type."""
        keys, kind = [], self._columns.key.type.python_type
        for locator in locators:
            with suppress(ValueError, ArithmeticError):
                keys.append(kind(locator))
        return keys

    def _fetch(self, query: sql.Select[Any, Any]) -> list[Row]:
        with self._connected() as connection:
            found = connection.execute(query).all()
        bodies = ((key, one if isinstance(one, bytes) else str(one).encode()) for key, one in found)
        return [Row(str(key), json, blake2b(json, digest_size=16).digest()) for key, json in bodies]

    @contextmanager
    def _connected(self) -> Iterator[sql.Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except SQLAlchemyError as error:
            cause = str(error.orig) if isinstance(error, DBAPIError) else type(error).__name__
            first_line = cause.partition("\n")[0]
            raise MedGateError(f"The repository could not be read: {first_line}.") from None

    @cached_property
    def _columns(self) -> _Columns:
        layout = self._layout
        with self._connected() as connection:
            table = _reflected(connection, layout.table)
            key, resource = _column(table, layout.key), _column(table, layout.resource)
            is_primary = set(table.primary_key) == {key}
            if connection.dialect.name == "sqlite":
                # What a column holds need not be of its declared type, if it has one.
                sample = connection.scalar(sql.select(sql.func.typeof(key)).limit(1))
                key = sql.type_coerce(key, _SQLITE_TYPES.get(str(sample), sql.Text))
                resource = sql.type_coerce(resource, sql.Text)
        if key.type.python_type not in (int, Decimal, str, UUID):
            raise InvalidInputError(f"The key column {layout.key} is no number, text or UUID.")
        # A driver would parse JSON, and turn 1.50 into 1.5.
        json = sql.cast(resource, sql.Text) if isinstance(resource.type, sql.JSON) else resource
        current = sql.select(key, json).select_from(table).where(resource.is_not(None))
        if layout.deleted:
            current = current.where(_is_unset(_column(table, layout.deleted)))
        patient = _as_text(_column(table, layout.patient)) if layout.patient else None
        return _Columns(key, patient, current, is_primary)


def _is_unset(flag: sql.ColumnElement[Any]) -> sql.ColumnElement[bool]:
    """A deletion may be marked by a number, a truth value, a letter or its time."""
    if flag.type.python_type in (int, float, Decimal):
        return sql.func.coalesce(flag, 0) == 0
    return flag.is_(None) | sql.func.lower(sql.func.rtrim(_as_text(flag))).in_(_NOT_DELETED)


def _as_text(column: sql.ColumnElement[Any]) -> sql.ColumnElement[Any]:
    is_text = isinstance(column.type, sql.String) and not isinstance(column.type, sql.Enum)
    return column if is_text else sql.cast(column, sql.String(4000))


def _read_only(url: sql.URL) -> sql.URL:
    """SQLite would otherwise make the file if it were missing."""
    if url.get_backend_name() != "sqlite" or "uri" in url.query:
        return url
    file = Path(url.database or "").absolute().as_uri()
    return url.set(database=file, query={"mode": "ro", "uri": "true"})


def _reflected(connection: sql.Connection, written: str) -> sql.Table:
    inspector = sql.inspect(connection)
    schema_name, _, name = written.lower().rpartition(".")
    schema = next((one for one in inspector.get_schema_names() if one.lower() == schema_name), None)
    # SQLite has no schemas, so a copy of the table has the whole name or its last part.
    wanted = (
        {name, written.lower()}
        if schema or connection.dialect.name == "sqlite"
        else {written.lower()}
    )
    for found in (*inspector.get_table_names(schema), *inspector.get_view_names(schema)):
        if found.lower() in wanted:
            return sql.Table(
                found, sql.MetaData(), schema=schema, autoload_with=connection, resolve_fks=False
            )
    raise InvalidInputError(f"The database has no table {written} that this account may see.")


def _column(table: sql.Table, name: str) -> sql.ColumnElement[Any]:
    for column in table.columns:
        if column.name.lower() == name.lower():
            return column
    raise InvalidInputError(f"The table {table.name} has no column {name}.")
