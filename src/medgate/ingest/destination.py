"""Which sources may take files."""

import re

from sqlalchemy import select

from medgate.errors import InvalidInputError
from medgate.store.connection_tables import connections
from medgate.store.database import Database

_NAME = re.compile(r"[\w.\-]{1,64}", re.ASCII)


def check_destination(database: Database, tenant: str, source: str) -> None:
    if not _NAME.fullmatch(source):
        raise InvalidInputError("A source's name is 1 to 64 letters, digits, '-', '.' or '_'.")
    with database.reading() as connection:
        kind = connection.scalar(select(connections.c.kind).filter_by(tenant=tenant, name=source))
    if kind in ("live", "sql"):
        raise InvalidInputError(
            f"The source {source} is read where it is, so no file can be imported into it."
        )
