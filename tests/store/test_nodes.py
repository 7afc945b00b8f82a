"""Several nodes on one store. On SQLite they are processes of one machine."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, insert, select, text, update

from medgate.audit.event import Event
from medgate.audit.verification import BrokenChainError, verify
from medgate.errors import MedGateError
from medgate.store.database import Database, StoreError
from medgate.store.tables import patients, sources
from tests.gateway import medgate
from tests.mocks.vendors import Say
from tests.records import condition, patient
from tests.stores import (
    SERVER,
    cut_connections,
    database_url,
    needs_postgres,
    open_database,
    tamper,
)
from tests.ward import lookup

SOURCE = {"tenant": "default", "name": "files", "handle": "", "revision": 0}
PARENT_OF_AN_ALIAS = """SELECT FROM resources
    WHERE (tenant, source, id, type) = ('default', 'files', 'c1', 'Condition') FOR KEY SHARE"""
NEW_KEY = ("key", "create", "--role", "physician", "--purpose", "treatment")


@pytest.fixture
def second_node(clinic, open_gateway):
    """On PostgreSQL it shares nothing with the first but the database and the key file."""
    shared = clinic.environ | {"MEDGATE_KEY_FILE": str(clinic.site.keyring.path)}
    return open_gateway(shared, name="second" if SERVER else "home")


def test_a_conversation_begun_on_one_node_continues_on_another(clinic, second_node, claude):
    key = clinic.key(subject="doctor")
    claude.script(lookup("labs"), Say("The ANA is raised."), Say("It was drawn once."))
    first = clinic.ask("What are John Smith's labs?", "claude", key)
    assert first.final
    second = second_node.ask("How often was that drawn?", "claude", key, **first.follow_up)
    assert second.final
    assert second[0]["patient_ids"] == ["john-7f3c91"]
    assert "The ANA is raised." in claude.requests[-1].text
    for node in (clinic, second_node):
        assert verify(node.site.audit, "default") == len(clinic.audit())


def test_nodes_that_start_at_once_migrate_once_and_agree_on_a_key(tmp_path):
    environ = {"MEDGATE_KEY_FILE": str(tmp_path / "shared.key")}
    if SERVER:
        environ["MEDGATE_DATABASE_URL"] = database_url(tmp_path, migrated=False)

    def start(_):
        return medgate(tmp_path / "home", *NEW_KEY, "--destination", "trusted", environ=environ)

    with ThreadPoolExecutor(3) as pool:
        assert [result.stderr for result in pool.map(start, range(3)) if result.returncode] == []
    assert "whole: 3 rows" in medgate(tmp_path / "home", "audit", "verify", environ=environ).stdout


def test_a_node_with_no_key_file_or_another_is_refused(gateway, open_gateway, tmp_path):
    other = tmp_path / "other.key"
    environ = gateway.environ | {"MEDGATE_KEY_FILE": str(other)}
    with pytest.raises(MedGateError, match="is missing"):
        open_gateway(environ)
    assert not other.exists()
    other.write_text("00" * 32)
    with pytest.raises(MedGateError, match="not this store's"):
        open_gateway(environ)


def test_writers_take_turns_and_a_reader_keeps_its_snapshot(tmp_path):
    nodes = [open_database(tmp_path) for _ in range(3)]
    with nodes[0].writing() as connection:
        connection.execute(insert(sources), SOURCE)

    def count_up(number):
        with nodes[number % 3].writing() as connection:
            revision = connection.scalar(select(sources.c.revision))
            connection.execute(update(sources).values(revision=revision + 1))

    with nodes[0].reading() as before, ThreadPoolExecutor(6) as pool:
        assert before.scalar(select(sources.c.revision)) == 0
        list(pool.map(count_up, range(30)))
        assert before.scalar(select(sources.c.revision)) == 0
    with nodes[0].reading() as after:
        assert after.scalar(select(sources.c.revision)) == 30


def test_text_sorts_by_its_bytes_and_a_nul_is_no_error(gateway):
    ids = ["B", "a-2", "a1", "b"]
    gateway.load(*map(patient, ids))
    assert list(gateway.site.stored_charts.patient_ids("default")) == ids
    assert gateway.get("/api/graph", patient_id="b\0").status_code == 404


def test_a_failed_statement_quotes_no_value(gateway):
    gateway.load(patient("halloran-1"))
    with pytest.raises(StoreError) as failure, gateway.site.database.writing() as connection:
        connection.execute(insert(patients).from_select(patients.c, select(patients)))
    assert "unique" in str(failure.value).lower()
    assert "halloran" not in str(failure.value)


def test_a_new_store_is_refused_among_the_checkpoints_of_another(gateway, open_gateway):
    gateway.get("/api/graph")
    gateway.close()
    for path in gateway.home.glob("medgate.db*"):
        path.unlink()
    site = open_gateway({"MEDGATE_DATABASE_URL": ""}).site
    with pytest.raises(MedGateError, match="audit log that this store lacks"):
        site.audit.record(Event.by(site.physician, "read"))


@needs_postgres
def test_a_release_does_not_wait_for_an_import(clinic, second_node):
    key = clinic.key("research", "research")
    with clinic.site.database.writing():
        assert second_node.get("/api/graph", key).status_code == 200


@needs_postgres
def test_each_machines_checkpoints_count(gateway, monkeypatch):
    site = gateway.site
    for machine in ("north", "south", "north", "south"):
        monkeypatch.setattr(socket, "gethostname", lambda name=machine: name)
        site.audit.record(Event.by(site.physician, "read"))
    monkeypatch.undo()
    assert len(site.audit.checkpoint_files("default")) == 2
    assert verify(site.audit, "default") == 4
    tamper(
        site.database,
        "DELETE FROM audit_rows WHERE sequence = 4",
        "UPDATE audit_heads SET sequence = 3",
    )
    with pytest.raises(BrokenChainError, match="a checkpoint names row 4"):
        verify(site.audit, "default")


@needs_postgres
def test_a_lost_database_is_an_error_until_it_is_back(clinic):
    def status():
        return clinic.get("/api/graph", patient_id="mary-20b8").status_code

    assert status() == 200
    cut_connections(clinic.home)
    assert status() == 200
    cut_connections(clinic.home, refuse_new=True)
    assert status() == 503
    cut_connections(clinic.home)
    assert status() == 200
    assert [row.action for row in clinic.audit()].count("graph") == 3


@needs_postgres
def test_a_transaction_that_loses_its_connection_writes_nothing(tmp_path):
    database = open_database(tmp_path)
    with pytest.raises(StoreError, match="connection"), database.writing() as connection:
        connection.execute(insert(sources), SOURCE)
        cut_connections(tmp_path)
    with database.writing() as connection:
        assert connection.scalar(select(func.count()).select_from(sources)) == 0


@needs_postgres
def test_an_import_does_not_read_the_whole_source_for_each_record(gateway):
    identified = {"identifier": [{"system": "urn:lab", "value": "1"}]}
    gateway.load(patient(), *(condition(f"c{number}", **identified) for number in range(1500)))
    with gateway.site.database.reading() as connection:
        plan = connection.scalars(text("EXPLAIN " + PARENT_OF_AN_ALIAS)).all()
        assert (
            connection.scalar(text("SELECT reltuples FROM pg_class WHERE relname = 'resources'"))
            > 0
        )
    assert "resources_pkey" in " ".join(plan)


@needs_postgres
def test_the_audit_log_cannot_be_truncated(tmp_path):
    database = open_database(tmp_path)
    with pytest.raises(StoreError, match="append-only"), database.writing() as connection:
        connection.execute(text("TRUNCATE audit_rows"))


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@{closed}/db",
        "postgres://me@{closed}/db?password=hunter2",
        "postgresql://me:pass@hunter2@{closed}/db",
        "postgresql://me:hunter2/more@{closed}/db",
        "postgresql://me:hunter2%zz@{closed}/db",
        "mysql://me:hunter2@{closed}/db",
    ],
)
def test_no_error_holds_the_password(url):
    with socket.socket() as unheard, pytest.raises(MedGateError, match=r"refused|URL") as failure:
        unheard.bind(("127.0.0.1", 0))
        Database(url.format(closed=f"127.0.0.1:{unheard.getsockname()[1]}"))
    assert "hunter2" not in str(failure.value)
