"""Which charts may answer a query. This knows nothing of consent, so it only ever proposes."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from math import log1p
from threading import Lock
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Float, bindparam, case, cast, func, literal_column, select

from medgate.store.database import Database
from medgate.store.index import VALUES, each, term_of
from medgate.store.index_tables import (
    chart_terms,
    indexed_charts,
    indexed_documents,
    passages,
    vectors,
)
from medgate.store.resolver import AnyRow

_NEAREST = 300
_RESCORED = 1500
_MOST_GROWTH = 1.25
_SATURATION = 0.25
_VECTORS = select(vectors.c.digest, vectors.c.vector).where(vectors.c.in_chart)
_VECTORS = _VECTORS.filter_by(tenant=bindparam("tenant"), model=bindparam("model"))
_OF_CHARTS = _VECTORS.where(
    vectors.c.digest.in_(
        select(passages.c.digest)
        .join(indexed_documents)
        .where(indexed_documents.c.tenant == bindparam("tenant"))
        .where(indexed_documents.c.chart.in_(VALUES))
    )
)
_HOLDERS = (
    select(indexed_charts.c.patient_id, indexed_charts.c.number)
    .select_from(passages.join(indexed_documents).join(indexed_charts))
    .where(passages.c.tenant == bindparam("tenant"), passages.c.digest == bindparam("digest"))
    .distinct()
)


def score_of(weights: Mapping[str, float], counts: Mapping[str, int]) -> float:
    """What `Candidates.by_terms` computes, given how many passages hold each term."""
    return sum(weights[term] * counts[term] / (counts[term] + _SATURATION) for term in weights)


class _Signs(NamedTuple):
    """One bit of each dimension of a model's vectors. Some may since have been deleted."""

    state: tuple[object, ...]
    charts: frozenset[tuple[object, ...]]
    """Each chart's number, and the version of it that is held."""
    digests: NDArray[np.uint8]
    bits: NDArray[np.uint64]
    loaded: int
    """How many there were when all were last read."""


class Candidates:
    def __init__(self, database: Database, tenant: str) -> None:
        self._database, self._tenant = database, tenant
        self._signs: _Signs | None = None
        self._lock = Lock()

    def weights(self, terms: Collection[str]) -> dict[str, float]:
        """Rarer terms weigh more. Those that no chart has are left out."""
        hashed = {term_of(term): term for term in terms}
        counted = select(chart_terms.c.term, func.count()).filter_by(tenant=self._tenant)
        counted = counted.where(chart_terms.c.term.in_(hashed)).group_by(chart_terms.c.term)
        charts = select(func.count()).select_from(indexed_charts).filter_by(tenant=self._tenant)
        with self._database.reading() as connection:
            total = connection.execute(charts).scalar_one()
            return {hashed[term]: log1p(total / some) for term, some in connection.execute(counted)}

    def by_terms(self, weights: Mapping[str, float]) -> list[tuple[str, int, float]]:
        """Each patient who has any, with their chart's number and its score, the best first."""
        if not weights:
            return []
        hashed = {term_of(term): weight for term, weight in weights.items()}
        count = cast(chart_terms.c.passages, Float)
        score = func.sum(case(hashed, value=chart_terms.c.term) * count / (count + _SATURATION))
        # Adding nothing keeps SQLite from scanning the index by chart to save itself a sort.
        unindexed = (chart_terms.c.chart + literal_column("0")).label("chart")
        found = select(unindexed, score.label("score")).where(chart_terms.c.tenant == self._tenant)
        best = found.where(chart_terms.c.term.in_(hashed)).group_by(unindexed).subquery()
        query = select(*indexed_charts.c["patient_id", "number"], best.c.score)
        query = query.where(
            indexed_charts.c.tenant == self._tenant, indexed_charts.c.number == best.c.chart
        )
        with self._database.reading() as connection:
            rows = connection.execute(query.order_by(best.c.score.desc(), best.c.chart))
            return [(patient_id, number, float(score)) for patient_id, number, score, *_ in rows]

    def by_vector(self, model: str, asked: bytes) -> Iterator[tuple[str, bytes]]:
        """The nearest passages' digests, each with every patient who has it."""
        with self._database.reading() as connection:
            if self._database.is_postgres:
                from medgate.store.index_postgres import nearest

                digests = nearest(connection, self._tenant, model, asked, _NEAREST)
            else:
                digests = self._nearest(connection, model, np.frombuffer(asked, np.float16))
        for digest in digests:
            with self._database.reading() as connection:
                given = {"tenant": self._tenant, "digest": digest}
                holders = sorted(connection.execute(_HOLDERS, given), key=lambda row: row.number)
            yield from ((row.patient_id, digest) for row in holders if row.patient_id)

    def _nearest(
        self, connection: Connection, model: str, asked: NDArray[np.float16]
    ) -> list[bytes]:
        """Compares one bit of each dimension in memory, and then the likeliest in full."""
        with self._lock:
            self._signs = signs = self._current_signs(connection, model)
        differences = np.bitwise_count(signs.bits ^ np.packbits(asked > 0).view(np.uint64))
        order = np.argsort(differences.sum(axis=1, dtype=np.int16), stable=True)
        likely = dict.fromkeys(map(bytes, signs.digests[order[:_RESCORED]]))
        query = _VECTORS.where(vectors.c.digest.in_(VALUES))
        rows = list(each(connection, query, likely, tenant=self._tenant, model=model))
        whole = np.frombuffer(b"".join(row.vector for row in rows), np.float16)
        cosines = whole.reshape(-1, len(asked)).astype(np.float32) @ asked.astype(np.float32)
        return [rows[at].digest for at in np.argsort(-cosines, stable=True)[:_NEAREST]]

    def _current_signs(self, connection: Connection, model: str) -> _Signs:
        """Only the charts that changed are read, until the list has grown by a quarter."""
        seen, old, given = indexed_charts.c, self._signs, {"tenant": self._tenant, "model": model}
        versions = select(*seen["number", "patient_id", "revision", "shared_revision", "recipe"])
        versions = versions.filter_by(**given).where(seen.patient_id != "")
        sums = func.count(), *map(func.sum, seen["number", "revision", "shared_revision"])
        state = model, *connection.execute(versions.with_only_columns(*sums)).one()
        if old and old.state == state:
            return old
        charts = frozenset(map(tuple, connection.execute(versions)))
        if old and old.state[0] == model and len(old.bits) <= old.loaded * _MOST_GROWTH:
            changed = [number for number, *_ in charts - old.charts]
            digests, bits = _packed(each(connection, _OF_CHARTS, changed, **given))
            digests, bits = np.vstack([old.digests, digests]), np.vstack([old.bits, bits])
            return _Signs(state, charts, digests, bits, old.loaded)
        digests, bits = _packed(connection.execute(_VECTORS, given))
        return _Signs(state, charts, digests, bits, len(bits))


def _packed(rows: Iterable[AnyRow]) -> tuple[NDArray[np.uint8], NDArray[np.uint64]]:
    digests, bits, left = bytearray(), bytearray(), iter(rows)
    while some := list(islice(left, 10_000)):
        digests += b"".join(row[0] for row in some)
        bits += np.packbits(np.frombuffer(b"".join(row[1] for row in some), np.int16) > 0).tobytes()
    packed = np.frombuffer(bits, np.uint64).reshape(-1, 6)
    return np.frombuffer(digests, np.uint8).reshape(-1, 16), packed
