"""Copies a whole store into another, on either engine. Backup, restore and move all do this."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import (
    JSON,
    Connection,
    LargeBinary,
    Table,
    Text,
    cast,
    column,
    delete,
    exists,
    func,
    insert,
    select,
    text,
)
from sqlalchemy import table as bare_table

from medgate.errors import InvalidInputError
from medgate.store.database import StoreError
from medgate.store.schema import metadata
from medgate.store.upkeep_tables import site_keys

_ROWS_PER_BATCH = 2000
# Each may be a whole document.
_BINARY_ROWS_PER_BATCH = 100
_VECTOR_INDEXES = text("""
    SELECT quote_ident(indexname), indexdef FROM pg_indexes
    WHERE schemaname = current_schema() AND tablename = ANY(:tables) AND indexdef ~ 'USING hnsw'
""")


def copy_store(source: Connection, target: Connection) -> int:
    """Fill an unused store, within the two transactions. Returns the number of rows."""
    require_unused(target)
    target.execute(delete(site_keys))
    with _vectors_indexed_last(target):
        return sum(_copy_table(source, target, table) for table in metadata.sorted_tables)


def require_unused(target: Connection) -> None:
    """Opening a store registers a key, which is no use of it."""
    tables = (table for table in metadata.sorted_tables if table is not site_keys)
    if any(target.scalar(select(exists(select(table)))) for table in tables):
        raise InvalidInputError(
            "There is already a store here, and it is never overwritten. "
            "Name a new home in MEDGATE_HOME, or an empty database in MEDGATE_DATABASE_URL."
        )


def _copy_table(source: Connection, target: Connection, table: Table) -> int:
    stored = table.columns
    # JSON goes as its text, which keeps an absent value apart from `null`.
    as_text = {each.name for each in stored if isinstance(each.type, JSON)}
    read = select(*(cast(each, Text) if each.name in as_text else each for each in stored))
    columns = [column(each.name, None if each.name in as_text else each.type) for each in stored]
    write, names = insert(bare_table(table.name, *columns)), [each.name for each in stored]
    binary = any(isinstance(each.type, LargeBinary) for each in stored)
    size, copied = _BINARY_ROWS_PER_BATCH if binary else _ROWS_PER_BATCH, 0
    with source.execute(read.execution_options(yield_per=size)) as rows:
        for batch in rows.partitions():
            target.execute(write, [dict(zip(names, row, strict=True)) for row in batch])
            copied += len(batch)
    if target.scalar(select(func.count()).select_from(table)) != copied:
        raise StoreError(f"The copy of the table {table.name} is not whole.")
    return copied


@contextmanager
def _vectors_indexed_last(target: Connection) -> Iterator[None]:
    """PostgreSQL builds a vector index faster at the end than row by row."""
    if target.dialect.name != "postgresql":
        yield
        return
    indexes = target.execute(_VECTOR_INDEXES, {"tables": list(metadata.tables)}).all()
    for name, _ in indexes:
        target.exec_driver_sql(f"DROP INDEX {name}")
    yield
    for _, definition in indexes:
        target.exec_driver_sql(definition)
