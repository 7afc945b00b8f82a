from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from medgate.audit.event import Event
from medgate.audit.log import AuditLog
from medgate.audit.verification import BrokenChainError, verify
from medgate.policy.caller import Caller
from medgate.store.database import StoreError
from medgate.store.keyring import open_keyring
from tests.stores import open_database, tamper

DOCTOR = Caller("default", "doctor", "physician", ("treatment",), "trusted")


def open_log(folder):
    database = open_database(folder)
    return AuditLog(database, open_keyring(database, folder / "key"), folder)


@pytest.fixture
def log(tmp_path):
    log = open_log(tmp_path)
    for number in range(5):
        event = Event.by(DOCTOR, "read")
        event.patients = [f"p{number % 2}"]
        log.record(event)
    return log


CUT_TAIL = """DELETE FROM audit_rows WHERE sequence > 3;
    DELETE FROM audit_patients WHERE sequence > 3;
    UPDATE audit_heads SET sequence = 3, mac = (SELECT mac FROM audit_rows WHERE sequence = 3)"""


@pytest.mark.parametrize("change", ["DELETE FROM audit_rows", "UPDATE audit_rows SET mac = ''"])
def test_rows_cannot_be_changed(tmp_path, log, change):
    database = open_database(tmp_path)
    with pytest.raises(StoreError, match="append-only"), database.writing() as connection:
        connection.exec_driver_sql(change)
    assert verify(log, "default") == 5


@pytest.mark.parametrize(
    ("script", "fault"),
    [
        ("UPDATE audit_rows SET entry = replace(entry, 'p1', 'p9')", "row 2 was changed"),
        ("DELETE FROM audit_rows WHERE sequence = 3", "ends at row 2|row 3 is missing"),
        (CUT_TAIL, "ends at row 3"),
        ("DELETE FROM audit_rows; DELETE FROM audit_heads", "ends at row 0"),
    ],
)
def test_tampering_is_found(tmp_path, log, script, fault):
    tamper(open_database(tmp_path), *script.split(";"))
    with pytest.raises(BrokenChainError, match=fault):
        verify(log, "default")


def test_a_cut_tail_is_found_after_the_log_has_grown_again(tmp_path, log):
    tamper(open_database(tmp_path), *CUT_TAIL.split(";"))
    for _ in range(4):
        log.record(Event.by(DOCTOR, "read"))
    with pytest.raises(BrokenChainError, match="row 4 is not the one"):
        verify(log, "default")


def test_missing_checkpoints_are_a_fault(log):
    log.checkpoint_file("default").unlink()
    with pytest.raises(BrokenChainError, match="missing"):
        verify(log, "default")


def test_writers_on_separate_connections_make_one_chain_for_each_tenant(tmp_path, log):
    logs = [open_log(tmp_path) for _ in range(3)]

    def write(number):
        caller = replace(DOCTOR, tenant=("default", "north")[number % 2])
        logs[number % 3].record(Event.by(caller, "read"))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(60)))
    assert (verify(log, "default"), verify(log, "north")) == (35, 30)


def test_rows_are_found_by_patient(log):
    assert [link.sequence for link in log.links("default", "p1")] == [2, 4]
    assert list(log.links("north", "p1")) == []


def test_a_payload_is_kept_encrypted_and_apart(tmp_path, log):
    log.record(Event.by(DOCTOR, "send"), b"lupus " * 3)
    assert log.payload("default", 6)[1] == b"lupus " * 3
    assert b"lupus" not in b"".join(path.read_bytes() for path in tmp_path.iterdir())
