"""Key rotation, retention and the doctor."""

import shutil
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from sqlalchemy import select, update

from medgate.audit.event import Event
from medgate.audit.log import AuditLog
from medgate.audit.verification import BrokenChainError, verify
from medgate.cli.doctor import examine
from medgate.errors import MedGateError, NotFoundError
from medgate.operations import resealing
from medgate.operations.retention import erase_old_payloads
from medgate.store.connections import Connected
from medgate.store.keyring import Keyring, SealError
from medgate.store.schema import metadata
from medgate.store.tables import audit_payloads
from tests.contents import file_bytes
from tests.gateway import medgate
from tests.mocks.vendors import KEY, Say
from tests.stores import needs_postgres, store_environ, tamper
from tests.ward import identifiers_in

OLD_PGVECTOR = "UPDATE pg_extension SET extversion = '0.7.4' WHERE extname = 'vector'"


def send(site, body=b"body"):
    event = Event.by(site.physician, "send")
    site.audit.record(event, body)
    return event


def test_a_running_node_follows_a_rotation_and_loses_nothing(busy, command, claude, tmp_path):
    site = busy.site
    old_file = shutil.copy(site.keyring.path, tmp_path / "old.key")
    earlier, digest = send(site, b"earlier"), site.keyring.sign("use", b"")
    command(busy.home, "rotate-key")

    claude.script(Say("Once."))
    assert busy.ask("How often?", "claude", busy.doctor, **busy.talk).final
    assert site.audit.payload("default", earlier.sequence)[1] == b"earlier"
    assert site.keyring.sign("use", b"") == digest
    assert verify(site.audit, "default") == len(busy.audit())
    assert site.keyring.path.stat().st_mode & 0o777 == 0o600

    with_old_key = AuditLog(site.database, Keyring(old_file), site.audit.checkpoints)
    with pytest.raises(SealError):
        with_old_key.payload("default", send(site).sequence)
    with pytest.raises(BrokenChainError, match=f"row {earlier.sequence + 1} "):
        verify(with_old_key, "default")


def sealed_values(site):
    columns = [one for table in metadata.tables.values() for one in table.c if "seal" in one.name]
    with site.database.reading() as connection:
        return {
            str(column): [*filter(None, connection.scalars(select(column)))] for column in columns
        }


def test_after_a_rotation_the_old_key_opens_nothing(busy, command, monkeypatch):
    site = busy.site
    site.office.break_glass(site.physician, "mary-20b8", "Found down")
    sources = site.oversight.connections
    sources.add("north", Connected("ehr", "synced", "https://ehr.example", {"token": "hunter2"}))
    with sources.syncing("north", "ehr") as sync:
        sources.keep_bookmark(replace(sync, bookmark={"since": "2026"}))
    payloads = [send(site, b"%d" % number).sequence for number in range(3)]
    address = f"/api/conversations/{busy.talk['conversation_id']}"

    def opened():
        with sources.syncing("north", "ehr") as sync:
            return (
                [busy.get(path, busy.doctor).json() for path in (address, address + "/sent")],
                [site.audit.payload("default", sequence)[1] for sequence in payloads],
                site.consents.glass_breaks("default"),
                sources.connected("north"),
                sync.bookmark,
            )

    before, old = opened(), sealed_values(site)
    assert all(old.values())
    monkeypatch.setattr(resealing, "_ROWS_PER_BATCH", 2)
    *first, last = resealing.SEALED
    with monkeypatch.context() as cut_off, pytest.raises(ZeroDivisionError):
        cut_off.setattr(resealing, "SEALED", [*first, last._replace(context=lambda _: 1 / 0)])
        command(busy.home, "rotate-key")
    assert opened() == before
    command(busy.home, "rotate-key", "--finish")

    _, key = site.keyring.reload()
    assert {value[:4] for values in sealed_values(site).values() for value in values} == {key.id}
    assert opened() == before
    files = file_bytes(busy)
    assert not [one for values in old.values() for one in values if one[:40].lower() in files]
    assert "Sealed 0 values" in command(busy.home, "rotate-key", "--finish")


def test_a_damaged_value_does_not_stop_a_rotation(gateway, command):
    for _ in range(2):
        send(gateway.site)
    with gateway.site.database.writing() as connection:
        connection.execute(update(audit_payloads).filter_by(sequence=1).values(sealed=b"rot"))
    output = command(gateway.home, "rotate-key")
    assert "Sealed 1 values" in output and "1 are damaged" in output


def test_a_retired_key_signs_nothing_more(gateway, command):
    site = gateway.site
    command(gateway.home, "rotate-key")
    [last] = site.audit.links("default")
    mac = site.audit.signers()[0].chain(last.mac, "{}")
    tamper(site.database, f"INSERT INTO audit_rows VALUES ('default', 2, '{{}}', '{mac}')")
    with pytest.raises(BrokenChainError, match="row 2"):
        verify(site.audit, "default")


def test_a_node_with_a_copy_of_the_file_needs_the_new_key(gateway, open_gateway, command, tmp_path):
    copy = shutil.copy(gateway.site.keyring.path, tmp_path / "copy.key")
    node = open_gateway({"MEDGATE_KEY_FILE": str(copy)}).site
    assert "Key 2 waits" in command(gateway.home, "rotate-key", "--prepare")
    send(node)
    assert "Key 2 is in use" in command(gateway.home, "rotate-key")
    with pytest.raises(MedGateError, match="lacks the new one"):
        send(node)
    shutil.copy(gateway.site.keyring.path, copy)
    send(node)
    assert verify(node.audit, "default") == 3


@pytest.mark.parametrize("old", [0, 1, 3])
def test_only_old_payloads_are_erased_and_their_rows_stay(gateway, monkeypatch, old):
    class LongAgo(datetime):
        @classmethod
        def now(cls, zone):
            return datetime(2020, 1, 1, tzinfo=UTC)

    site = gateway.site
    with monkeypatch.context() as patch:
        patch.setattr("medgate.audit.log.datetime", LongAgo)
        stale = [send(site) for _ in range(old)]
    fresh = send(site)
    for expected in (old, 0):
        assert (
            erase_old_payloads(site.database, site.audit, 30, lambda _: site.physician) == expected
        )
    for event in stale:
        with pytest.raises(NotFoundError):
            site.audit.payload("default", event.sequence)
    assert site.audit.payload("default", fresh.sequence)[1] == b"body"
    assert verify(site.audit, "default") == old + 1 + bool(old)


def test_payloads_are_kept_until_a_period_is_set(gateway, command):
    send(gateway.site)
    assert "0 payloads" in command(gateway.home, "purge")
    (gateway.home / "config.toml").write_text("payload_days = 1e-9")
    assert "1 payloads" in command(gateway.home, "purge")


def test_the_doctor_passes_a_sound_site_and_tells_no_secret(busy):
    rows = len(busy.audit())
    result = busy.run("doctor")
    assert result.returncode == 0, result.stdout
    assert f"at row {rows}." in result.stdout
    assert "claude is set up" in result.stdout
    report = result.stdout.replace(str(datetime.now(UTC).date()), "")
    assert (identifiers_in(report), KEY in report, len(busy.audit())) == ([], False, rows)


def test_the_doctor_makes_no_store_and_fails_on_a_fault(tmp_path):
    assert (
        medgate(tmp_path / "home", "doctor", environ={"MEDGATE_DATABASE_URL": ""}).returncode == 0
    )
    assert not (tmp_path / "home").exists()
    result = medgate(tmp_path / "home", "doctor", environ={"MEDGATE_DATABASE_URL": "nonsense"})
    assert (result.returncode, "fault store" in result.stdout) == (1, True)


def write(name, text):
    return lambda gateway: (gateway.home / name).write_text(text)


def run(statement):
    return lambda gateway: tamper(gateway.site.database, statement)


@pytest.mark.parametrize(
    ("subject", "harm"),
    [
        ("settings", write("config.toml", "payload_days = 0")),
        ("keys", write("medgate.key", "00" * 32)),
        ("models", write("config.toml", '[models.own]\nvendor = "openai"')),
        ("embeddings", write("config.toml", '[search]\nmodel = "/no/such/folder"')),
        ("store", run("UPDATE alembic_version SET version_num = '9999'")),
        ("store", run("DROP TABLE tombstones")),
        pytest.param("store", run(OLD_PGVECTOR), marks=needs_postgres),
        ("audit", run("DELETE FROM audit_rows WHERE sequence = 2")),
        ("audit", run("UPDATE audit_rows SET entry = '{}' WHERE sequence = 2")),
    ],
)
def test_the_doctor_finds_a_fault(gateway, subject, harm):
    def faults():
        findings = examine(gateway.home, store_environ(gateway.home))
        return [name for name, finding in findings if finding.level == "fault"]

    for _ in range(2):
        send(gateway.site)
    assert faults() == []
    harm(gateway)
    assert faults() == [subject]
