"""Passages, entities and vectors."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from medgate.store.index_tables import Vector

revision = "0002"
down_revision = "0001"


def _keys(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, primary_key=True, autoincrement=False) for name in names]


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _part_of(parent: str, **columns: str) -> sa.ForeignKeyConstraint:
    theirs = [f"{parent}.{name}" for name in ("tenant", *columns.values())]
    return sa.ForeignKeyConstraint(["tenant", *columns], theirs, ondelete="CASCADE")


def _confidence() -> list[Any]:
    return [*_required(sa.Float, "confidence"), sa.CheckConstraint("confidence BETWEEN 0 AND 1")]


def _table(name: str, *items: Any, rowid: bool = False) -> None:
    op.create_table(name, *_keys(sa.Text, "tenant"), *items, sqlite_with_rowid=rowid)


def _index(table: str, by: str, *columns: str, unique: bool = False) -> None:
    op.create_index(f"{table}_by_{by}", table, ["tenant", *columns], unique=unique)


def upgrade() -> None:
    _charts_and_documents()
    _entities()
    is_postgres = op.get_bind().dialect.name == "postgresql"
    if is_postgres:
        op.execute("CREATE EXTENSION IF NOT EXISTS vector")
    _table(
        "vectors",
        *_keys(sa.LargeBinary, "digest"),
        *_keys(sa.Text, "model"),
        *_required(sa.Boolean, "in_chart"),
        *_required(Vector, "vector"),
        rowid=True,
    )
    if is_postgres:
        by_distance = "USING hnsw (vector halfvec_ip_ops) WHERE in_chart"
        op.execute(f"CREATE INDEX vectors_by_distance ON vectors {by_distance}")


def _charts_and_documents() -> None:
    _table(
        "indexed_charts",
        *_keys(sa.BigInteger, "number"),
        *_required(sa.Text, "source", "patient_id"),
        *_required(sa.BigInteger, "revision"),
        sa.Column("shared_revision", sa.BigInteger),
        *_required(sa.Text, "recipe"),
        sa.Column("model", sa.Text),
        rowid=True,
    )
    _index("indexed_charts", "patient", "patient_id", "source", unique=True)
    _table(
        "chart_terms",
        *_keys(sa.BigInteger, "term", "chart"),
        *_required(sa.Integer, "passages"),
        _part_of("indexed_charts", chart="number"),
    )
    _index("chart_terms", "chart", "chart")
    _table(
        "indexed_documents",
        *_keys(sa.BigInteger, "number"),
        *_required(sa.Text, "source", "id", "type"),
        *_required(sa.BigInteger, "chart"),
        *_required(sa.LargeBinary, "digest"),
        *_required(sa.Float, "extracted_at"),
        sa.Column("model", sa.Text),
        _part_of("resources", source="source", id="id", type="type"),
        _part_of("indexed_charts", chart="number"),
        rowid=True,
    )
    _index("indexed_documents", "resource", "source", "id", "type", unique=True)
    _index("indexed_documents", "chart", "chart")
    _table(
        "passages",
        *_keys(sa.BigInteger, "document"),
        *_keys(sa.LargeBinary, "digest"),
        _part_of("indexed_documents", document="number"),
    )
    _index("passages", "digest", "digest")


def _entities() -> None:
    _table(
        "entities",
        *_keys(sa.BigInteger, "document", "number"),
        *_required(sa.Text, "text", "type", "concept", "extracted_by"),
        *_confidence(),
        sa.Column("digest", sa.LargeBinary),
        sa.CheckConstraint("length(text) BETWEEN 1 AND 500"),
        _part_of("indexed_documents", document="number"),
    )
    _index("entities", "text", "document", "text", "type", unique=True)
    _index("entities", "digest", "digest")
    _table(
        "relationships",
        *_keys(sa.BigInteger, "document", "source_entity"),
        *_keys(sa.Text, "type"),
        *_keys(sa.BigInteger, "target_entity"),
        *_confidence(),
        sa.Column("attachment", sa.Integer),
        *_required(sa.Integer, "page", "context_start", "context_end"),
        sa.CheckConstraint("source_entity <> target_entity"),
        _part_of("entities", document="document", source_entity="number"),
        _part_of("entities", document="document", target_entity="number"),
    )
    _index("relationships", "target", "document", "target_entity")
    _table(
        "mentions",
        *_keys(sa.LargeBinary, "digest"),
        *_keys(sa.BigInteger, "position"),
        *_required(sa.Integer, "start", "end"),
        *_required(sa.Text, "type", "concept"),
        *_confidence(),
        *_required(sa.Boolean, "negated", "uncertain", "historical"),
        *_required(sa.Text, "experiencer", "extracted_by"),
        sa.Column("links", sa.JSON),
    )
