"""Which sources may take files."""

from sqlalchemy import select

from medgate.errors import InvalidInputError
from medgate.store.connection_tables import connections
from medgate.store.connections import check_name
from medgate.store.database import Database


def check_destination(database: Database, tenant: str, source: str) -> None:
    check_name(source)
    with database.reading() as connection:
        kind = connection.scalar(select(connections.c.kind).filter_by(tenant=tenant, name=source))
    if kind in ("live", "sql"):
        raise InvalidInputError(
            f"The source {source} is read where it is, so no file can be imported into it."
        )
