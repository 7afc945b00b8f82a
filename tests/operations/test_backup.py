import shutil
import struct
import threading
from contextlib import closing

import pytest
from sqlalchemy import insert, inspect, select

from medgate.audit.event import Event
from medgate.audit.verification import BrokenChainError, verify
from medgate.errors import InvalidInputError, MedGateError
from medgate.store.database import Database
from medgate.store.index_tables import vectors
from medgate.store.schema import metadata
from tests.mocks.vendors import Say
from tests.stores import database_url, drop_databases, needs_postgres, tamper

SQLITE = {"MEDGATE_DATABASE_URL": ""}


def contents(database):
    """Every row, but for those that record the backup and the restore themselves."""
    with database.reading() as connection:
        return {
            name: sorted(repr(tuple(row)) for row in connection.execute(select(table)))
            for name, table in metadata.tables.items()
            if name not in ("audit_rows", "audit_heads")
        }


@pytest.fixture
def backup(busy, command, tmp_path):
    command(busy.home, "backup", tmp_path / "backup")
    return tmp_path / "backup"


def test_a_restored_site_is_the_same_and_carries_on(busy, backup, command, open_gateway, claude):
    home = backup.with_name("new")
    assert "audit log is whole" in command(home, "restore", backup)
    assert (home / "config.toml").read_text() == (busy.home / "config.toml").read_text()
    for folder in (backup, home):
        assert {path.stat().st_mode & 0o077 for path in (folder, *folder.rglob("*"))} == {0}

    new = open_gateway(claude.environ, name="new")
    assert contents(new.site.database) == contents(busy.site.database)
    for tenant in ("default", "north"):
        assert new.audit(tenant)[:-1] == busy.audit(tenant)
        assert [row.action for row in new.audit(tenant)[-2:]] == ["store.backup", "store.restore"]
    claude.script(Say("Once."))
    assert new.ask("How often?", "claude", busy.doctor, **busy.talk).final
    assert "The ANA is raised." in claude.requests[-1].text


def test_the_store_has_no_table_that_a_backup_would_leave_out(gateway):
    with gateway.site.database.reading() as connection:
        assert set(inspect(connection).get_table_names()) == {*metadata.tables, "alembic_version"}


def test_a_backup_made_while_rows_are_written_verifies(gateway, command, tmp_path):
    site, done = gateway.site, threading.Event()

    def write():
        while not done.wait(0.002):
            event = Event.by(site.physician, "send")
            event.patients = ["p1"]
            site.audit.record(event, b"body")

    writer = threading.Thread(target=write)
    writer.start()
    try:
        command(gateway.home, "backup", tmp_path / "backup")
    finally:
        done.set()
        writer.join()
    assert "audit log is whole" in command(tmp_path / "new", "restore", tmp_path / "backup")


def test_nothing_is_overwritten(busy, backup, command, tmp_path):
    before = contents(busy.site.database)
    with pytest.raises(InvalidInputError, match="already a store"):
        command(busy.home, "restore", backup)
    with pytest.raises(InvalidInputError, match="already exists"):
        command(busy.home, "backup", backup)
    assert contents(busy.site.database) == before

    (other := tmp_path / "other.key").write_text("00" * 32)
    with pytest.raises(InvalidInputError, match="other keys"):
        command(tmp_path / "new", "restore", backup, MEDGATE_KEY_FILE=str(other))
    assert other.read_text() == "00" * 32


def test_keys_that_were_taken_out_must_be_given(backup, command, tmp_path):
    vault = (backup / "medgate.key").rename(tmp_path / "vault.key")
    with pytest.raises(InvalidInputError, match="keys are missing"):
        command(tmp_path / "new", "restore", backup)
    (backup / "medgate.key").write_text("00" * 32)
    with pytest.raises(MedGateError, match="not this store's"):
        command(tmp_path / "new", "restore", backup)
    (backup / "medgate.key").unlink()
    assert "whole" in command(tmp_path / "new", "restore", backup, MEDGATE_KEY_FILE=str(vault))


def test_there_is_no_backup_without_the_keys_or_of_no_store(gateway, command, tmp_path):
    gateway.site.keyring.path.unlink()
    with pytest.raises(MedGateError, match=r"key file .* is missing"):
        command(gateway.home, "backup", tmp_path / "backup")
    with pytest.raises(InvalidInputError, match="no store"):
        command(tmp_path / "mistyped", "backup", tmp_path / "backup", **SQLITE)
    assert list(tmp_path.iterdir()) == [gateway.home]


def test_a_damaged_or_unfinished_backup_is_refused(backup, command, tmp_path):
    with (backup / "medgate.db").open("r+b") as file:
        file.truncate(8192)
    with pytest.raises(InvalidInputError, match=r"damaged: medgate\.db"):
        command(tmp_path / "new", "restore", backup)
    (backup / "manifest.json").unlink()
    with pytest.raises(InvalidInputError, match="not a finished backup"):
        command(tmp_path / "new", "restore", backup)


def test_the_copy_that_a_killed_restore_left_is_removed(gateway, command, tmp_path):
    command(gateway.home, "backup", tmp_path / "backup")
    left = shutil.copytree(tmp_path / "backup", tmp_path / "new/.medgate-restoring-x")
    command(tmp_path / "new", "restore", tmp_path / "backup")
    assert not list(left.parent.glob(".medgate*"))


def test_a_broken_log_is_restored_and_reported(busy, command, open_gateway, tmp_path):
    tamper(busy.site.database, "UPDATE audit_rows SET mac = '' WHERE sequence = 2")
    command(busy.home, "backup", tmp_path / "backup")
    with pytest.raises(BrokenChainError, match="row 2"):
        command(tmp_path / "new", "restore", tmp_path / "backup")
    assert contents(open_gateway(name="new").site.database) == contents(busy.site.database)


def test_a_lost_store_is_restored_in_its_own_home(busy, backup, command, open_gateway):
    command(busy.home, "rotate-key")
    last_row = len(busy.audit())
    busy.close()
    drop_databases(busy.home)
    for path in busy.home.glob("medgate.db*"):
        path.unlink()
    assert "were moved to" in command(busy.home, "restore", backup)
    [kept] = busy.home.glob("checkpoints/before-restore-*/default*.log")
    assert kept.read_text().splitlines()[-1].startswith(f"{last_row} ")
    site = open_gateway().site
    assert verify(site.audit, "default")
    with site.database.reading() as connection:
        payloads = connection.scalars(select(metadata.tables["audit_payloads"].c.sealed))
        assert {sealed[:4] for sealed in payloads} == {site.keyring.reload()[1].id}
    assert "Key 3 is in use" in command(busy.home, "rotate-key")


def test_a_trial_restore_keeps_out_of_the_live_checkpoints(open_gateway, command, tmp_path):
    live = open_gateway(config=f'audit_checkpoints = "{tmp_path / "shared"}"')
    command(live.home, "backup", tmp_path / "backup")
    with pytest.raises(InvalidInputError, match="still runs"):
        command(tmp_path / "trial", "restore", tmp_path / "backup")
    (tmp_path / "trial/config.toml").write_text("")
    command(tmp_path / "trial", "restore", tmp_path / "backup")
    assert verify(live.site.audit, "default") == 1


@needs_postgres
def test_a_store_moves_between_the_engines(busy, backup, command, open_gateway, tmp_path):
    home = tmp_path / "small"
    command(home, "restore", backup, **SQLITE)
    shutil.rmtree(backup)
    forgotten = open_gateway(SQLITE, name="small")
    assert forgotten.get("/api/graph", busy.doctor).status_code == 200
    with forgotten.site.database.writing() as connection:
        vector = struct.pack("<384e", *(number / 777 for number in range(384)))
        row = {"tenant": "default", "digest": b"\0", "model": "any", "in_chart": True}
        connection.execute(insert(vectors), row | {"vector": vector})
    before = contents(forgotten.site.database)

    url = database_url(home, migrated=False)
    assert "audit log is whole" in command(home, "move-store", MEDGATE_DATABASE_URL=url)
    with closing(Database(url)) as moved:
        assert contents(moved) == before
        with moved.reading() as connection:
            assert connection.exec_driver_sql("SELECT to_regclass('vectors_by_distance')").scalar()
    refused = forgotten.get("/api/graph", busy.doctor)
    assert (refused.status_code, "moved to PostgreSQL" in refused.text) == (503, True)
    assert "moved to PostgreSQL" in forgotten.run("doctor").stdout
    assert open_gateway(name="small").get("/api/graph", busy.doctor).status_code == 200
    another = {"MEDGATE_DATABASE_URL": database_url(tmp_path / "another", migrated=False)}
    with pytest.raises(InvalidInputError, match="moved already"):
        command(home, "move-store", **another)
    with pytest.raises(InvalidInputError, match="no store in that database"):
        command(home, "backup", backup, **another)
    command(home, "backup", backup)
    with pytest.raises(InvalidInputError, match="a store of its own"):
        command(home, "restore", backup, **another)
