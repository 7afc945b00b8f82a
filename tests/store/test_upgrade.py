"""A store that version 0.1.0 wrote opens whole."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from medgate.audit.verification import verify
from medgate.cli.doctor import examine
from medgate.errors import MedGateError
from medgate.store.database import Database, upgrade
from tests.gateway import medgate
from tests.mocks.vendors import Say
from tests.stores import SERVER

RELEASE = Path(__file__).with_name("release_0_1")
FACTS = json.loads((RELEASE / "facts.json").read_text())
MARY = "mary-20b8"


@pytest.fixture
def home(tmp_path):
    home = tmp_path / "home"
    (home / "checkpoints").mkdir(parents=True)
    (home / "checkpoints/default.log").write_bytes((RELEASE / "checkpoints.txt").read_bytes())
    (home / "medgate.key").write_text(FACTS["site_key"] + "\n")
    with closing(sqlite3.connect(home / "medgate.db")) as connection:
        connection.executescript((RELEASE / "store.sql").read_text())
    return home


@pytest.fixture
def upgraded(home, open_gateway, claude):
    if SERVER:
        moved = medgate(home, "move-store")
        assert moved.returncode == 0, moved.stderr
    return open_gateway(claude.environ, FACTS["config"])


def test_charts_keys_consents_and_the_audit_log_are_as_they_were(upgraded):
    site = upgraded.site
    assert verify(site.audit, "default") >= FACTS["audit_rows"]
    assert b"Which medications" in site.audit.payload("default", FACTS["sent_row"])[1]
    [access] = site.consents.glass_breaks("default")
    assert access.reason == "Unconscious on arrival"

    graph = upgraded.get("/api/graph", FACTS["key"], patient_id=MARY).text
    assert "Albuterol" in graph
    assert "Sertraline" not in graph
    assert upgraded.get("/api/graph", FACTS["revoked_key"]).status_code == 401

    export = upgraded.run("export", "--role", "research", "--purpose", "research").stdout
    assert sorted(json.loads(line)["id"] for line in export.splitlines()) == FACTS["pseudonyms"]
    assert upgraded.run("audit", "verify").returncode == 0


def test_its_notes_are_searched_and_the_doctor_asks_for_an_index(upgraded):
    found = upgraded.post("/api/search", FACTS["key"], query="wheeze").json()["results"]
    assert [one["document_id"] for one in found] == ["note-2"]
    findings = dict(examine(upgraded.home, upgraded.environ))
    assert "run `medgate index`" in findings["index"].text


def test_a_conversation_goes_on(upgraded, claude):
    claude.script(Say("As needed."))
    events = upgraded.ask(
        "How often?", "claude", FACTS["key"], conversation_id=FACTS["conversation_id"]
    )
    assert events.final
    assert events[0]["patient_ids"] == [MARY]
    assert "She uses an albuterol inhaler." in claude.requests[0].text


def test_another_key_is_not_taken_for_the_stores_own(home, open_gateway):
    (home / "medgate.key").write_text("00" * 32)
    with pytest.raises(MedGateError, match="not this store's"):
        open_gateway({"MEDGATE_DATABASE_URL": ""})
    (home / "medgate.key").write_text(FACTS["site_key"])
    assert len(open_gateway({"MEDGATE_DATABASE_URL": ""}).audit()) == FACTS["audit_rows"]


def test_the_first_migration_still_makes_what_was_released(home, tmp_path):
    with closing(Database(tmp_path / "new.db", migrate=False)) as new, new.writing() as connection:
        upgrade(connection, "0001")

    def schema(path):
        with closing(sqlite3.connect(path)) as connection:
            return set(connection.execute("SELECT name, sql FROM sqlite_master"))

    assert schema(tmp_path / "new.db") == schema(home / "medgate.db")
