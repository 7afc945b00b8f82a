"""`medgate patient delete`."""

import base64

import pytest

from medgate.audit.verification import verify
from medgate.cli.search_wiring import index_new
from medgate.store.database import StoreError
from tests.contents import file_bytes, stored_rows, tables_holding
from tests.mocks.fhir_server import FhirServer
from tests.mocks.vendors import Say
from tests.records import condition, note, patient
from tests.repository import Repository, connect
from tests.sources import servers
from tests.stores import sqlite_only
from tests.ward import EVERYONE, JOHN, lookup

JOHN_ID, OF_JOHN = "john-7f3c91", "Patient/john-7f3c91"
AUDIT = ("audit_rows", "audit_patients")


def binary(id, text):
    data = base64.b64encode(text.encode()).decode()
    return {"resourceType": "Binary", "id": id, "contentType": "text/plain", "data": data}


@pytest.fixture
def delete(command):
    return lambda gateway, patient_id: command(gateway.home, "patient", "delete", patient_id)


def is_absent(gateway, patient_id):
    return gateway.get("/api/graph", patient_id=patient_id).status_code == 404


def test_nothing_is_left_but_the_audit_log(clinic, claude, delete):
    member = {"entity": {"reference": OF_JOHN, "display": "John Smith"}}
    clinic.load(
        binary("scan", "Started on hydroxychloroquine."),
        note("apart", "", subject=OF_JOHN, url="Binary/scan"),
        binary("leaflet", "Drink plenty of water."),
        note("his", "", subject=OF_JOHN, url="Binary/leaflet"),
        note("hers", "", subject="Patient/mary-20b8", url="Binary/leaflet"),
        {"resourceType": "Group", "id": "cohort", "member": [member]},
    )
    index_new(clinic.site, embed=False)
    clinic.consent(JOHN_ID, deny=("hiv",), purposes=("research",))
    clinic.site.office.break_glass(clinic.site.physician, JOHN_ID, "Unconscious")
    clinic.site.gate.read(clinic.site.physician, "graph", JOHN_ID, lambda _: None)
    narrow = clinic.key(patients=frozenset([JOHN_ID]))
    assert clinic.get("/api/graph", clinic.key("research", "research")).json()["nodes"]
    claude.script(lookup("[PATIENT_1] headaches"), Say("Headaches [REF_1]."))
    asked = clinic.ask("Why does John Smith have headaches?", "claude")
    assert asked.final
    his = ("smith", "7f3c91", "8145550193", "wexford", "naproxen", "hydroxychloroq", "headach")
    assert len(tables_holding(clinic, *his, but=AUDIT)) > 8
    before = clinic.audit()

    assert "Erased 11 records" in delete(clinic, JOHN_ID)

    assert not tables_holding(clinic, *his, but=AUDIT)
    assert not [word for word in his if word != "7f3c91" and word.encode() in file_bytes(clinic)]
    rows = stored_rows(clinic)
    assert rows["audit_payloads"] == rows["conversations"] == "[]"
    assert clinic.audit()[: len(before)] == before
    assert (clinic.audit()[-1].action, clinic.audit()[-1].patients) == ("patient.delete", [JOHN_ID])
    assert verify(clinic.site.audit, "default")
    report = clinic.site.oversight.disclosures(clinic.site.administrator(), JOHN_ID, None)
    assert [one.action for one in report.entries if one.emergency] == ["break-glass", "graph"]
    assert is_absent(clinic, JOHN_ID)
    assert clinic.ask("And since?", "claude", **asked.follow_up).error
    assert clinic.get("/api/graph", narrow, patient_id="mary-20b8").status_code == 404
    assert (
        "plenty of water"
        in clinic.ask("What do Mary Okonkwo's notes say of water?").final["content"]
    )


@sqlite_only
def test_copies_that_a_reader_holds_are_owned_up_to_and_purged_later(gateway, command):
    gateway.load(patient("p1"))
    with gateway.site.database.reading() as backup:
        backup.exec_driver_sql("SELECT count(*) FROM resources").all()
        with pytest.raises(StoreError, match="Run `medgate purge`"):
            command(gateway.home, "patient", "delete", "p1")
    assert is_absent(gateway, "p1") and b"halloran" in file_bytes(gateway)
    command(gateway.home, "purge")
    assert b"halloran" not in file_bytes(gateway)


def test_a_merged_chart_goes_whole(gateway, delete):
    link = [{"type": "replaces", "other": {"reference": "Patient/old"}}]
    old = [patient("old", active=False), condition("c1", "Gout", "Patient/old")]
    gateway.load(*old, patient("new", link=link))
    assert "merged from new, old" in delete(gateway, "old")
    assert not tables_holding(gateway, "halloran", "gout")


def test_the_id_returns_to_the_same_patient_and_to_no_other(gateway, delete):
    gateway.load(patient("p1"))
    delete(gateway, "p1")
    gateway.load(patient("p1", "Ada", "Lindqvist"), source="other")
    assert is_absent(gateway, "p1") and not is_absent(gateway, "other:p1")
    assert not is_absent(gateway.load(patient("p1")), "p1")


def test_a_sync_does_not_bring_the_patient_back(gateway, tmp_path, delete):
    sync = connect(gateway, Repository(tmp_path).add(*EVERYONE))
    sync()
    assert f"Erased {len(JOHN) - 1} records" in delete(gateway, JOHN_ID)
    assert sync().added == 0
    assert is_absent(gateway, JOHN_ID) and not is_absent(gateway, "mary-20b8")


@pytest.mark.parametrize("tenant", ["default", "other"])
def test_an_unknown_or_anothers_patient_is_refused(gateway, tenant):
    gateway.load(patient("p1" if tenant == "other" else "p2"), tenant=tenant)
    done = gateway.run("patient", "delete", "p1")
    assert done.returncode == 1 and "no patient with that id" in done.stderr
    assert tables_holding(gateway, "halloran")


def test_a_live_patient_loses_their_conversations_and_keeps_their_consents(gateway, delete):
    with FhirServer() as server:
        server.put(*EVERYONE)
        servers.connect(gateway, server)
        assert "Sertraline" in gateway.ask("What does Mary Okonkwo take?").final["content"]
        gateway.consent("mary-20b8", deny=("mental-health",), purposes=("treatment",))
        assert "its consents stay" in delete(gateway, "mary-20b8")
        assert stored_rows(gateway)["conversations"] == "[]"
        answer = gateway.ask("What does Mary Okonkwo take?").final["content"]
        assert "Albuterol" in answer and "Sertraline" not in answer
