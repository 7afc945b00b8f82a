"""A store for each test folder: SQLite, or PostgreSQL if MEDGATE_TEST_POSTGRES names a server."""

import atexit
import os
import secrets
import tempfile
from functools import cache
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from medgate.store import database as store
from medgate.store.database import Database

SERVER = os.environ.get("MEDGATE_TEST_POSTGRES")
needs_postgres = pytest.mark.skipif(not SERVER, reason="MEDGATE_TEST_POSTGRES is not set")
sqlite_only = pytest.mark.skipif(bool(SERVER), reason="about the SQLite file itself")

_names = {}


def open_database(folder):
    """The folder's store. Opening it again is a restart."""
    return Database(database_url(folder) if SERVER else Path(folder) / "store.db")


def store_environ(home):
    return {"MEDGATE_DATABASE_URL": database_url(home)} if SERVER else {}


def lay_out(home):
    """Give a new home an empty SQLite store. Copying one is quicker than migrating."""
    if not (file := home / store.STORE_FILE).exists():
        file.touch(0o600)
        file.write_bytes(_empty_store())


@cache
def _empty_store():
    with tempfile.TemporaryDirectory() as folder:
        Database(file := Path(folder) / "store.db").close()
        return file.read_bytes()


def database_url(folder, migrated=True):
    folder = Path(folder)
    if folder not in _names:
        name = f"test_{secrets.token_hex(8)}"
        _admin().execute(
            f"CREATE DATABASE {name} TEMPLATE {_template() if migrated else 'template0'}"
        )
        _names[folder] = name
    return _url(_names[folder])


def drop_databases(under=None):
    for folder in [one for one in _names if under is None or one.is_relative_to(under)]:
        _admin().execute(f"DROP DATABASE {_names.pop(folder)} WITH (FORCE)")


def cut_connections(folder, refuse_new=False):
    """As when the server restarts, or goes away until this is called again."""
    name = _names[Path(folder)]
    _admin().execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS {not refuse_new}")
    _admin().execute(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s", [name]
    )


def tamper(database, *statements):
    """Run SQL as an administrator could, past the triggers that guard the audit log."""
    with database.writing() as connection:
        if database.is_postgres:
            connection.exec_driver_sql("ALTER TABLE audit_rows DISABLE TRIGGER USER")
        else:
            for change in ("update", "delete"):
                connection.exec_driver_sql(f"DROP TRIGGER IF EXISTS audit_rows_no_{change}")
        for statement in statements:
            connection.exec_driver_sql(statement)


def _url(name):
    return urlsplit(SERVER)._replace(path=f"/{name}").geturl()


@cache
def _admin():
    import psycopg

    atexit.register(drop_databases)
    return psycopg.connect(SERVER, autocommit=True)


@cache
def _template():
    """A migrated database to copy, shared by every run that has the same migrations."""
    migrations = sorted((Path(store.__file__).parent / "migrations").rglob("*.py"))
    name = "template_" + sha256(b"".join(map(Path.read_bytes, migrations))).hexdigest()[:16]
    admin = _admin()
    admin.execute("SELECT pg_advisory_lock(1)")
    try:
        if not admin.execute("SELECT FROM pg_database WHERE datname = %s", [name]).rowcount:
            draft = f"draft_{secrets.token_hex(8)}"
            admin.execute(f"CREATE DATABASE {draft} TEMPLATE template0")
            Database(_url(draft)).close()
            admin.execute(f"ALTER DATABASE {draft} RENAME TO {name}")
    finally:
        admin.execute("SELECT pg_advisory_unlock(1)")
    return name
