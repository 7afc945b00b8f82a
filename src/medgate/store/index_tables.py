"""The tables of passages, entities and vectors. None holds the text of a note."""

import struct
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Dialect,
    Float,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    TypeDecorator,
)
from sqlalchemy.schema import SchemaItem
from sqlalchemy.types import TypeEngine

from medgate.store.tables import keys, part_of_resource, table

LONGEST_ENTITY = 500
_HALVES = struct.Struct("<384e")


class Vector(TypeDecorator[bytes]):
    """384 half-precision numbers. They are bytes to Python on either engine."""

    impl = LargeBinary
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        if dialect.name != "postgresql":
            return LargeBinary()
        from medgate.store.index_postgres import HalfVector

        return HalfVector()

    def process_bind_param(self, value: bytes | None, dialect: Dialect) -> bytes | None:
        if value is not None and len(value) != _HALVES.size:
            raise ValueError("a vector has 384 dimensions")
        return value


def _narrow(name: str, *items: SchemaItem) -> Table:
    """Short rows are stored in their key's own tree."""
    made = table(name, *items)
    made.dialect_options["sqlite"]["with_rowid"] = False
    return made


def _numbers(*names: str) -> list[Column[int]]:
    return [Column(name, BigInteger, primary_key=True, autoincrement=False) for name in names]


def _required(kind: type[TypeEngine[Any]], *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def _part_of(parent: str, **columns: str) -> ForeignKeyConstraint:
    theirs = [f"{parent}.{name}" for name in ("tenant", *columns.values())]
    return ForeignKeyConstraint(["tenant", *columns], theirs, ondelete="CASCADE")


def _confidence() -> list[SchemaItem]:
    return [*_required(Float, "confidence"), CheckConstraint("confidence BETWEEN 0 AND 1")]


indexed_charts = table(
    "indexed_charts",
    *_numbers("number"),
    # The patient's id is empty for a source's reference material.
    *_required(Text, "source", "patient_id"),
    Column("revision", BigInteger, nullable=False),
    # The source's revision, where the chart's text may lie in a Binary that it only refers to.
    Column("shared_revision", BigInteger),
    # Stands for the settings that it was extracted with.
    Column("recipe", Text, nullable=False),
    # The model by which all of it is embedded.
    Column("model", Text),
    Index("indexed_charts_by_patient", "tenant", "patient_id", "source", unique=True),
)

# In how many of a chart's passages a word or a concept stands, by its hash.
chart_terms = _narrow(
    "chart_terms",
    *_numbers("term", "chart"),
    Column("passages", Integer, nullable=False),
    _part_of("indexed_charts", chart="number"),
    Index("chart_terms_by_chart", "tenant", "chart"),
)

indexed_documents = table(
    "indexed_documents",
    *_numbers("number"),
    *_required(Text, "source", "id", "type"),
    Column("chart", BigInteger, nullable=False),
    Column("digest", LargeBinary, nullable=False),
    Column("extracted_at", Float, nullable=False),
    Column("model", Text),
    part_of_resource(),
    _part_of("indexed_charts", chart="number"),
    Index("indexed_documents_by_resource", "tenant", "source", "id", "type", unique=True),
    Index("indexed_documents_by_chart", "tenant", "chart"),
)

# The digests of a document's sections and passages, by which mentions and vectors are shared.
passages = _narrow(
    "passages",
    *_numbers("document"),
    Column("digest", LargeBinary, primary_key=True),
    _part_of("indexed_documents", document="number"),
    Index("passages_by_digest", "tenant", "digest"),
)

entities = _narrow(
    "entities",
    *_numbers("document", "number"),
    *_required(Text, "text", "type", "concept", "extracted_by"),
    *_confidence(),
    # The digest of its vector. A date has none.
    Column("digest", LargeBinary),
    CheckConstraint(f"length(text) BETWEEN 1 AND {LONGEST_ENTITY}"),
    _part_of("indexed_documents", document="number"),
    Index("entities_by_text", "tenant", "document", "text", "type", unique=True),
    Index("entities_by_digest", "tenant", "digest"),
)

relationships = _narrow(
    "relationships",
    *_numbers("document", "source_entity"),
    *keys("type"),
    *_numbers("target_entity"),
    *_confidence(),
    # Where its sentence is. With no attachment, the offsets are into the resource's own prose.
    Column("attachment", Integer),
    *_required(Integer, "page", "context_start", "context_end"),
    CheckConstraint("source_entity <> target_entity"),
    _part_of("entities", document="document", source_entity="number"),
    _part_of("entities", document="document", target_entity="number"),
    Index("relationships_by_target", "tenant", "document", "target_entity"),
)

mentions = _narrow(
    "mentions",
    Column("digest", LargeBinary, primary_key=True),
    *_numbers("position"),
    *_required(Integer, "start", "end"),
    *_required(Text, "type", "concept"),
    *_confidence(),
    *_required(Boolean, "negated", "uncertain", "historical"),
    *_required(Text, "experiencer", "extracted_by"),
    # Its relationships: each one's place among the section's, target, type, confidence and span.
    Column("links", JSON(none_as_null=True)),
)

# Triggers put here the digest of each passage and entity that is deleted, until the next sweep.
loose_digests = _narrow("loose_digests", Column("digest", LargeBinary, primary_key=True))

vectors = table(
    "vectors",
    Column("digest", LargeBinary, primary_key=True),
    *keys("model"),
    # Whether it is of a passage in a patient's chart, and so may lead a search to that chart.
    Column("in_chart", Boolean, nullable=False),
    Column("vector", Vector, nullable=False),
)
