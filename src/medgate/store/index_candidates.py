"""Which charts may answer a query. This knows nothing of consent, so it only ever proposes."""

from collections.abc import Collection, Iterator, Mapping
from math import log1p
from threading import Lock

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

_NEAREST = 300
_RESCORED = 1500
_SATURATION = 0.25
_VECTORS = select(vectors.c.digest, vectors.c.vector).where(vectors.c.in_chart)
_VECTORS = _VECTORS.filter_by(tenant=bindparam("tenant"), model=bindparam("model"))
_HOLDERS = (
    select(indexed_charts.c.patient_id, indexed_charts.c.number)
    .select_from(passages.join(indexed_documents).join(indexed_charts))
    .where(passages.c.tenant == bindparam("tenant"), passages.c.digest == bindparam("digest"))
    .distinct()
)


def score_of(weights: Mapping[str, float], counts: Mapping[str, int]) -> float:
    """What `Candidates.by_terms` computes, given how many passages hold each term."""
    return sum(weights[term] * counts[term] / (counts[term] + _SATURATION) for term in weights)


class Candidates:
    def __init__(self, database: Database, tenant: str) -> None:
        self._database, self._tenant = database, tenant
        self._signs: tuple[object, NDArray[np.uint8], NDArray[np.uint64]] | None = None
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
        digests, signs = self._all_signs(connection, model)
        differences = np.bitwise_count(signs ^ np.packbits(asked > 0).view(np.uint64)).sum(axis=1)
        likely = map(
            bytes, digests[np.argsort(differences.astype(np.int16), stable=True)[:_RESCORED]]
        )
        query = _VECTORS.where(vectors.c.digest.in_(VALUES))
        rows = list(each(connection, query, list(likely), tenant=self._tenant, model=model))
        whole = np.frombuffer(b"".join(row.vector for row in rows), np.float16)
        cosines = whole.reshape(-1, len(asked)).astype(np.float32) @ asked.astype(np.float32)
        return [rows[at].digest for at in np.argsort(-cosines, stable=True)[:_NEAREST]]

    def _all_signs(
        self, connection: Connection, model: str
    ) -> tuple[NDArray[np.uint8], NDArray[np.uint64]]:
        seen = indexed_charts.c
        state = select(func.count(), func.sum(seen.revision))
        state = state.filter_by(tenant=self._tenant, model=model).where(seen.patient_id != "")
        version = model, tuple(connection.execute(state).one())
        with self._lock:
            if self._signs is None or self._signs[0] != version:
                digests, signs = bytearray(), bytearray()
                rows = connection.execute(_VECTORS, {"tenant": self._tenant, "model": model})
                for some in rows.partitions(10_000):
                    digests += b"".join(row[0] for row in some)
                    halves = np.frombuffer(b"".join(row[1] for row in some), np.int16)
                    signs += np.packbits(halves > 0).tobytes()
                packed = np.frombuffer(signs, np.uint64).reshape(-1, 6)
                self._signs = version, np.frombuffer(digests, np.uint8).reshape(-1, 16), packed
            return self._signs[1:]
