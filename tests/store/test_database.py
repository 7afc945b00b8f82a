import sqlite3

import pytest
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from medgate.store.database import SCHEMA_REVISION, Database, StoreError
from medgate.store.schema import metadata
from tests.stores import open_database


def on_both_engines(name, *_):
    return name != "vectors_by_distance"


@pytest.mark.filterwarnings("ignore:Did not recognize type .halfvec")
def test_the_migrations_make_todays_tables(tmp_path):
    config = Config()
    config.set_main_option("script_location", "medgate.store:migrations")
    assert ScriptDirectory.from_config(config).get_current_head() == SCHEMA_REVISION
    with open_database(tmp_path).reading() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": on_both_engines})
        assert compare_metadata(context, metadata) == []


def test_a_tenant_leads_every_key():
    assert {table.primary_key.columns[0].name for table in metadata.tables.values()} == {"tenant"}


def test_a_store_from_a_later_version_is_refused(tmp_path):
    Database(tmp_path / "store.db").close()
    with sqlite3.connect(tmp_path / "store.db") as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="later version"):
        Database(tmp_path / "store.db")


def test_a_file_that_is_no_database_is_refused(tmp_path):
    (tmp_path / "store.db").write_text("not a database " * 100)
    with pytest.raises(StoreError, match="not a database"):
        Database(tmp_path / "store.db")
