"""Moves a store from SQLite to PostgreSQL."""

from contextlib import closing
from itertools import product
from pathlib import Path

from sqlalchemy import Connection

from medgate.errors import InvalidInputError
from medgate.operations.copying import copy_store
from medgate.store.database import Database
from medgate.store.keyring import open_keyring
from medgate.store.schema import metadata

MOVED = "this store was moved to PostgreSQL, so set MEDGATE_DATABASE_URL"


def move(path: Path, url: str, key_file: Path) -> int:
    """Returns the number of rows. The file is left, but takes no more writes."""
    if not path.exists():
        raise InvalidInputError(f"There is no store at {path} to move.")
    with closing(Database(path)) as old:
        with old.reading() as source:
            # A second copy would lack what has happened since, and share the first's checkpoints.
            if is_moved(source):
                raise InvalidInputError(
                    f"{path} was moved already, and is out of date. To move the store again, "
                    "make a backup of it where it is now, and restore that."
                )
        open_keyring(old, key_file)
        with closing(Database(url)) as new, old.writing() as source, new.writing() as target:
            rows = copy_store(source, target)
            # A server that was left running would fork the audit log, and miss new consents.
            for table, change in product(metadata.tables, ("INSERT", "UPDATE", "DELETE")):
                source.exec_driver_sql(
                    f"CREATE TRIGGER IF NOT EXISTS {table}_moved_{change.lower()} BEFORE {change} "
                    f"ON \"{table}\" BEGIN SELECT RAISE(ABORT, '{MOVED}'); END"
                )
    return rows


def is_moved(connection: Connection) -> bool:
    """Of a SQLite store."""
    marker = "SELECT 1 FROM sqlite_master WHERE name = 'audit_rows_moved_insert'"
    return bool(connection.exec_driver_sql(marker).scalar())
