"""Writes what was derived from a chart, in short transactions that each leave it whole."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, bindparam, delete, exists, func, insert, select, update

from medgate.extract import Extraction, Relationship
from medgate.store.database import Database, in_groups
from medgate.store.index import (
    HELD,
    VALUES,
    Stamped,
    StoredIndex,
    digest_of,
    each,
    stamps_of,
    term_of,
)
from medgate.store.index_tables import (
    LONGEST_ENTITY,
    chart_terms,
    entities,
    indexed_charts,
    indexed_documents,
    loose_digests,
    mentions,
    passages,
    relationships,
    vectors,
)
from medgate.store.resolver import Shelf
from medgate.store.tables import resources

Row = dict[str, Any]

_HAS_MENTIONS = select(mentions.c.digest).filter_by(tenant=bindparam("tenant"), position=0)
_HAS_MENTIONS = _HAS_MENTIONS.where(mentions.c.digest.in_(VALUES))
_HAS_VECTOR = select(vectors.c.digest).where(vectors.c.digest.in_(VALUES))
_HAS_VECTOR = _HAS_VECTOR.filter_by(tenant=bindparam("tenant"), model=bindparam("model"))
_KEY = indexed_documents.c.type + "/" + indexed_documents.c.id
_NEVER = -1
_SWEPT_AT_ONCE = 900


class ChartChangedError(Exception):
    """It was written to while it was being indexed, and stays pending."""


class Derived(NamedTuple):
    """What one document gave."""

    key: str
    digest: bytes
    sections: Collection[tuple[str, tuple[int | None, int, int], Extraction]]
    """Each one's text; its attachment, page and offset; and what it holds."""
    passages: Collection[str]


class Indexed(NamedTuple):
    digest: bytes
    model: str | None


class ChartWriter:
    def __init__(self, index: StoredIndex, chart: Stamped) -> None:
        self._index, self._chart, self._tenant = index, chart, index.tenant
        self._name = {"tenant": index.tenant, "source": chart.source}
        self._name["patient_id"] = chart.patient_id

    def documents(self) -> dict[str, Indexed]:
        number = select(indexed_charts.c.number).filter_by(**self._name).scalar_subquery()
        query = select(_KEY, *indexed_documents.c["digest", "model"])
        with self._index.database.reading() as connection:
            rows = connection.execute(query.filter_by(tenant=self._tenant, chart=number))
            return {key: Indexed(digest, model) for key, digest, model in rows}

    def replace(self, documents: Sequence[Derived]) -> None:
        with self._writing() as (connection, chart):
            keys = [one.key for one in documents]
            self._remove(connection, keys)
            shelf = Shelf(connection, self._tenant, self._chart.source)
            stored = {row.key for row in shelf.rows(resources, keys)}
            documents = [one for one in documents if one.key in stored]
            rows = defaultdict(list, {mentions: self._new_mentions(connection, documents)})
            first = self._next_number(connection, indexed_documents)
            for number, document in enumerate(documents, first):
                kind, _, name = document.key.partition("/")
                rows[indexed_documents].append(
                    {"number": number, "source": self._chart.source, "id": name, "type": kind}
                    | {"chart": chart, "digest": document.digest, "extracted_at": time.time()}
                )
                for table, row in _parts(document, self._index.recipe):
                    rows[table].append(row | {"document": number})
            for table in (indexed_documents, passages, entities, relationships, mentions):
                self._insert(connection, table, rows[table])
            self._set(connection, model=None)

    def finish(self, gone: Collection[str], terms: Mapping[str, int], leans: bool) -> None:
        """`leans` says that some of its text may lie in its source's shared resources."""
        with self._writing() as (connection, chart):
            self._remove(connection, gone)
            connection.execute(delete(chart_terms).filter_by(tenant=self._tenant, chart=chart))
            hashed = sorted({term_of(term): count for term, count in terms.items()}.items())
            rows = [{"term": term, "chart": chart, "passages": count} for term, count in hashed]
            self._insert(connection, chart_terms, rows)
            self._set(
                connection,
                revision=self._chart.revision,
                shared_revision=self._chart.shared_revision if leans else None,
                recipe=self._index.recipe,
            )

    def without_vectors(self, model: str, texts: Collection[str]) -> list[str]:
        wanted = {digest_of(text): text for text in texts}
        with self._index.database.reading() as connection:
            for (digest,) in each(
                connection, _HAS_VECTOR, wanted, tenant=self._tenant, model=model
            ):
                del wanted[digest]
        return list(wanted.values())

    def add_vectors(
        self, model: str, keys: Collection[str], new: Mapping[str, bytes], is_last: bool
    ) -> None:
        """With these, the documents of `keys` have all of theirs."""
        rows = {digest_of(text): vector for text, vector in new.items()}
        with self._writing() as (connection, chart):
            for (digest,) in each(connection, _HAS_VECTOR, rows, tenant=self._tenant, model=model):
                del rows[digest]
            listed = rows if self._chart.patient_id else ()
            held = {digest for (digest,) in each(connection, HELD, listed, tenant=self._tenant)}
            added = [
                {"digest": digest, "model": model, "in_chart": digest in held, "vector": vector}
                for digest, vector in rows.items()
            ]
            self._insert(connection, vectors, added)
            done = update(indexed_documents).filter_by(tenant=self._tenant, chart=chart)
            for group in in_groups(keys):
                connection.execute(done.where(_KEY.in_(group)).values(model=model))
            if is_last:
                self._set(connection, model=model)

    @contextmanager
    def _writing(self) -> Iterator[tuple[Connection, int]]:
        """Gives the chart's number."""
        stamps = stamps_of(self._tenant).subquery()
        now = select(stamps.c.revision).filter_by(
            source=self._chart.source, patient_id=self._chart.patient_id
        )
        with self._index.database.writing() as connection:
            if connection.scalar(now) != self._chart.revision:
                raise ChartChangedError
            number = connection.scalar(select(indexed_charts.c.number).filter_by(**self._name))
            if number is None:
                number = self._next_number(connection, indexed_charts)
                new = {"number": number, "revision": _NEVER, "recipe": ""}
                connection.execute(insert(indexed_charts), self._name | new)
            yield connection, number

    def _set(self, connection: Connection, **values: object) -> None:
        connection.execute(update(indexed_charts).filter_by(**self._name).values(values))

    def _next_number(self, connection: Connection, table: Table) -> int:
        last = connection.scalar(select(func.max(table.c.number)).filter_by(tenant=self._tenant))
        return int(last or 0) + 1

    def _remove(self, connection: Connection, keys: Collection[str]) -> None:
        ours = delete(indexed_documents).filter_by(tenant=self._tenant, source=self._chart.source)
        for group in in_groups(keys):
            ids = [key.partition("/")[2] for key in group]
            connection.execute(ours.where(indexed_documents.c.id.in_(ids), _KEY.in_(group)))

    def _insert(self, connection: Connection, table: Table, rows: list[Row]) -> None:
        if rows:
            connection.execute(insert(table).values(tenant=self._tenant), rows)

    def _new_mentions(self, connection: Connection, documents: Sequence[Derived]) -> list[Row]:
        found = {text: one for document in documents for text, _, one in document.sections}
        texts = {digest_of(text, self._index.recipe): text for text in found}
        for (digest,) in each(connection, _HAS_MENTIONS, texts, tenant=self._tenant):
            del texts[digest]
        return [
            row | {"digest": digest}
            for digest, text in texts.items()
            for row in _mentions(text, found[text])
        ]


def sweep(database: Database, tenant: str) -> None:
    """Delete the mentions and vectors of text that no document holds any more."""
    loose = select(loose_digests.c.digest).filter_by(tenant=tenant).limit(_SWEPT_AT_ONCE)
    while True:
        with database.reading() as connection:
            if not (digests := connection.scalars(loose).all()):
                return
        with database.writing() as connection:
            unheld = set(digests)
            for holder in (passages, entities):
                held = exists().where(
                    holder.c.tenant == tenant, holder.c.digest == loose_digests.c.digest
                )
                asked = loose.where(loose_digests.c.digest.in_(digests), held)
                unheld.difference_update(connection.scalars(asked))
            for table, gone in ((mentions, unheld), (vectors, unheld), (loose_digests, digests)):
                theirs = delete(table).filter_by(tenant=tenant)
                connection.execute(theirs.where(table.c.digest.in_(gone)))


def clear(database: Database, tenant: str) -> None:
    with database.reading() as connection:
        charts = connection.scalars(select(indexed_charts.c.number).filter_by(tenant=tenant)).all()
    for number in charts:
        with database.writing() as connection:
            connection.execute(delete(indexed_charts).filter_by(tenant=tenant, number=number))
    sweep(database, tenant)


def _span(section: str, found: Extraction, stated: Relationship) -> tuple[int, int]:
    nearby = max(found.entities[stated.source].start - len(stated.context), 0)
    start = section.find(stated.context, nearby)
    start = section.find(stated.context) if start < 0 else start
    return start, start + len(stated.context)


def _mentions(section: str, found: Extraction) -> Iterator[Row]:
    links = defaultdict(list)
    for place, stated in enumerate(found.relationships):
        told = place, stated.target, stated.type, stated.confidence, *_span(section, found, stated)
        links[stated.source].append(told)
    names = mentions.c.keys()[3:-1]
    for position, entity in enumerate(found.entities):
        row = {name: getattr(entity, name) for name in names}
        yield row | {"position": position, "links": links.get(position)}


def _parts(document: Derived, recipe: str) -> Iterator[tuple[Table, Row]]:
    """A document's entities are its distinct texts, each as sure as its surest mention."""
    digests = {digest_of(text, recipe) for text, _, _ in document.sections}
    for digest in sorted(digests.union(map(digest_of, document.passages))):
        yield passages, {"digest": digest}
    named: dict[tuple[str, str], Row] = {}
    edges: dict[tuple[int, str, int], Row] = {}
    for section, (attachment, page, offset), found in document.sections:
        numbers = []
        for entity in found.entities:
            text = entity.text[:LONGEST_ENTITY]
            if (row := named.get((text, entity.type))) is None:
                row = named[text, entity.type] = {
                    "number": len(named),
                    "text": text,
                    "type": entity.type,
                    "concept": entity.concept,
                    "extracted_by": entity.extracted_by,
                    "digest": None if entity.type == "TEMPORAL" else digest_of(entity.text.lower()),
                }
            row["confidence"] = max(row.get("confidence", 0), entity.confidence)
            numbers.append(row["number"])
        for stated in found.relationships:
            source, target = numbers[stated.source], numbers[stated.target]
            if source != target and (source, stated.type, target) not in edges:
                start, end = _span(section, found, stated)
                edges[source, stated.type, target] = {
                    "source_entity": source,
                    "type": stated.type,
                    "target_entity": target,
                    "confidence": stated.confidence,
                    "attachment": attachment,
                    "page": page,
                    "context_start": offset + start,
                    "context_end": offset + end,
                }
    yield from ((entities, row) for row in named.values())
    yield from ((relationships, row) for row in edges.values())
