"""Reads one tenant's stored mentions and vectors, by the text that they are of."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from hashlib import blake2b
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from msgspec.json import decode
from sqlalchemy import (
    BindParameter,
    ColumnElement,
    CompoundSelect,
    Connection,
    Select,
    Text,
    and_,
    bindparam,
    cast,
    func,
    literal,
    or_,
    select,
    type_coerce,
    union_all,
)
from sqlalchemy.types import NullType

from medgate.extract import Entity, Extraction, Relationship
from medgate.store.database import Database, in_groups
from medgate.store.index_tables import (
    indexed_charts,
    indexed_documents,
    mentions,
    passages,
    vectors,
)
from medgate.store.resolver import AnyRow
from medgate.store.tables import patients, resources, sources

LIBRARY = ""
"""In place of a patient's id, for a source's reference material."""

_TENANT: BindParameter[str] = bindparam("tenant")
VALUES: BindParameter[Any] = bindparam("values", expanding=True)
HELD = select(passages.c.digest).filter_by(tenant=_TENANT).where(passages.c.digest.in_(VALUES))
HELD = HELD.distinct()
# A chart has thousands of these, so they are taken as the driver gives them.
_UNCONVERTED = [type_coerce(column, NullType) for column in list(mentions.c)[1:-1]]
_MENTIONS = select(*_UNCONVERTED, cast(mentions.c.links, Text)).where(mentions.c.tenant == _TENANT)
_MENTIONS = _MENTIONS.where(mentions.c.digest.in_(VALUES)).order_by(*mentions.primary_key)
_VECTORS = select(vectors.c.digest, vectors.c.vector).where(vectors.c.digest.in_(VALUES))
_VECTORS = _VECTORS.filter_by(tenant=_TENANT, model=bindparam("model"))
_UNEMBEDDED = (
    select(resources.c.type + "/" + resources.c.id)
    .filter_by(tenant=_TENANT, source=bindparam("source"))
    .outerjoin(indexed_documents)
    .where(resources.c.id.in_(VALUES))
    .where(indexed_documents.c.model.is_distinct_from(bindparam("model")))
)


class Stamped(NamedTuple):
    """A chart, at the revisions that it had before it was read."""

    source: str
    patient_id: str
    revision: int
    shared_revision: int


@dataclass(frozen=True)
class Progress:
    charts: int
    charts_pending: int
    """New or changed since they were indexed."""
    documents: int
    """Those that are indexed by text and graph."""
    vectors_pending: int
    """Those of them that have no vectors yet."""


def digest_of(text: str, recipe: str = "") -> bytes:
    """A section's depends on how it is extracted. A passage's and an entity's do not."""
    written = text.encode(errors="surrogatepass")
    return blake2b(written, digest_size=16, key=recipe.encode()).digest()


def term_of(text: str) -> int:
    hashed = blake2b(text.encode(errors="surrogatepass"), digest_size=6).digest()
    return int.from_bytes(hashed, signed=True)


def each(
    connection: Connection, query: Select[*tuple[Any, ...]], values: Collection[Any], **given: str
) -> Iterator[AnyRow]:
    for group in in_groups(values):
        yield from connection.execute(query, {"values": group, **given}).all()


@dataclass(frozen=True)
class StoredIndex:
    database: Database
    tenant: str
    recipe: str

    def extractions(self, sections: Collection[str]) -> dict[str, Extraction]:
        texts = {digest_of(text, self.recipe): text for text in sections}
        with self.database.reading() as connection:
            mentioned = each(connection, _MENTIONS, texts, tenant=self.tenant)
            rows = {digest: list(some) for digest, some in groupby(mentioned, itemgetter(0))}
            blank = each(connection, HELD, texts.keys() - rows.keys(), tenant=self.tenant)
            held = [*rows, *(digest for (digest,) in blank)]
        return {texts[digest]: _extraction(texts[digest], rows.get(digest, ())) for digest in held}

    def vectors(self, model: str, texts: Collection[str]) -> dict[str, bytes]:
        wanted = {digest_of(text): text for text in texts}
        with self.database.reading() as connection:
            rows = each(connection, _VECTORS, wanted, tenant=self.tenant, model=model)
            return {wanted[digest]: vector for digest, vector in rows}

    def unembedded(self, model: str, source: str, keys: Collection[str]) -> set[str]:
        ids = {key.partition("/")[2] for key in keys}
        with self.database.reading() as connection:
            given = {"tenant": self.tenant, "source": source, "model": model}
            return {key for (key,) in each(connection, _UNEMBEDDED, ids, **given) if key in keys}

    def outdated(self, model: str | None = None) -> list[Stamped]:
        """The charts that changed since they were indexed, or else that `model` has yet to see."""
        stamps, seen = stamps_of(self.tenant).subquery(), indexed_charts.c
        is_current = and_(
            seen.revision == stamps.c.revision,
            seen.recipe == self.recipe,
            or_(seen.shared_revision.is_(None), seen.shared_revision == stamps.c.shared_revision),
        )
        same = and_(
            seen.tenant == self.tenant,
            seen.patient_id == stamps.c.patient_id,
            seen.source == stamps.c.source,
        )
        wanted: ColumnElement[bool] = seen.number.is_(None)
        if model is not None:
            wanted = seen.number.is_not(None) & seen.model.is_distinct_from(model)
        query = select(stamps).outerjoin(indexed_charts, same & is_current).where(wanted)
        with self.database.reading() as connection:
            return sorted(map(Stamped._make, connection.execute(query)))

    def progress(self, model: str | None) -> Progress:
        pending = len(self.outdated())
        documents = select(func.count()).select_from(indexed_documents)
        documents = documents.filter_by(tenant=self.tenant)
        embedded = indexed_documents.c.model == model if model else indexed_documents.c.model > ""
        charts = select(func.count()).select_from(stamps_of(self.tenant).subquery())
        with self.database.reading() as connection:
            total, indexed, done = (
                connection.execute(query).scalar_one()
                for query in (charts, documents, documents.where(embedded))
            )
        return Progress(total, pending, indexed, indexed - done)


def stamps_of(tenant: str) -> CompoundSelect[*tuple[Any, ...]]:
    """Every chart's `Stamped`. Each source counts as one, for its reference material."""
    shared = sources.c.revision.label("shared_revision")
    charts = select(patients.c.source, patients.c.id.label("patient_id"), patients.c.revision)
    charts = charts.filter_by(tenant=tenant).add_columns(shared)
    charts = charts.where(sources.c.tenant == tenant, sources.c.name == patients.c.source)
    libraries = select(sources.c.name, literal(LIBRARY), sources.c.revision, shared)
    return union_all(charts, libraries.filter_by(tenant=tenant))


def _extraction(section: str, rows: Iterable[AnyRow]) -> Extraction:
    found, stated = [], {}
    for _, position, start, end, kind, concept, sure, no, maybe, past, whose, by, links in rows:
        text, flags = section[start:end], (bool(no), bool(maybe), bool(past))
        found.append(Entity(start, end, text, kind, concept, sure, *flags, whose, by))
        for place, target, kind, confidence, left, right in decode(links) if links else ():
            stated[place] = Relationship(position, target, kind, confidence, section[left:right])
    return Extraction(tuple(found), tuple(stated[place] for place in sorted(stated)))
