"""Vectors as pgvector keeps and finds them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sqlalchemy import BindParameter, ColumnElement, Connection, Dialect, cast, func, select, text
from sqlalchemy.types import UserDefinedType

from medgate.store.index_tables import vectors

_HEADER_BYTES = 4


class HalfVector(UserDefinedType[bytes]):
    cache_ok = True

    def get_col_spec(self, **_: Any) -> str:
        return "halfvec(384)"

    def bind_expression(self, value: BindParameter[bytes]) -> ColumnElement[bytes]:
        return cast(value, self)

    def bind_processor(self, dialect: Dialect) -> Callable[[Any], str]:
        return lambda packed: str(np.frombuffer(packed, "<f2").tolist())

    def column_expression(self, column: ColumnElement[bytes]) -> ColumnElement[bytes]:
        # The binary form is read many times faster than 384 numerals.
        return func.halfvec_send(column, type_=column.type)

    def result_processor(self, dialect: Dialect, coltype: object) -> Callable[[Any], bytes]:
        return lambda sent: np.frombuffer(sent, ">f2", offset=_HEADER_BYTES).astype("<f2").tobytes()


def nearest(connection: Connection, tenant: str, model: str, to: bytes, most: int) -> list[bytes]:
    """By the HNSW index, which goes on until enough rows pass the filter."""
    connection.execute(text("SET LOCAL hnsw.iterative_scan = strict_order"))
    query = select(vectors.c.digest).filter_by(tenant=tenant, model=model).where(vectors.c.in_chart)
    distance = vectors.c.vector.op("<#>")(cast(to, HalfVector()))
    return list(connection.scalars(query.order_by(distance).limit(most)))
