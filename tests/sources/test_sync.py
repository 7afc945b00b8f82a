"""A FHIR server copied into the store, and kept current."""

import json
import subprocess
import sys
import threading
import time

import pytest

from medgate.errors import MedGateError, NotFoundError
from medgate.ingest import sync as syncing
from tests.contents import tables_holding
from tests.mocks.fhir_server import FhirServer, key_of
from tests.mocks.loopback import Loopback
from tests.records import bundle, condition, drug, patient, result
from tests.sources.servers import (
    chart,
    command,
    connect,
    note_in_binary,
    opt_out,
    prescription,
    status,
    sync,
)
from tests.stores import store_environ

RECORDS = [
    patient(),
    patient("p2", "Ada", "Okafor", "1980-01-01"),
    condition(),
    condition("c2", "Gout"),
    drug("m1", "Warfarin 10 mg"),
    *note_in_binary("n1", "First draft."),
]
RESULTS = [result(f"r{number}", "INR", 2, "", "2025-01-01") for number in range(30)]
WAYS = ["history export", "history", "export deleted", "export", ""]


@pytest.fixture
def server(request):
    with FhirServer(*RECORDS, features=getattr(request, "param", "history")) as running:
        yield running


@pytest.fixture
def synced(gateway, server):
    return connect(gateway, server, "--sync")


def keys(gateway, patient_id="p1"):
    return set(chart(gateway, patient_id).resources)


def drug_name(gateway):
    return chart(gateway, "p1").resources["MedicationRequest/m1"]["medicationCodeableConcept"][
        "text"
    ]


def text(gateway, key="DocumentReference/n1"):
    return chart(gateway, "p1").documents[key][0].pages


@pytest.mark.parametrize("server", WAYS, indirect=True)
def test_after_the_first_load_only_changes_are_read_deletions_too(synced, server):
    server.page_size = 1
    assert status(synced)["state"] == "never-synced"
    assert sync(synced)["added"] == len(RECORDS) and text(synced) == ("First draft.",)
    assert ("$export" in server.paths) == ("export" in server.features)
    # Time passes on the server, as its stamps show.
    server.put(condition("c3", "Eczema"))
    sync(synced)
    server.put(drug("m1", "Warfarin 5 mg"), drug("m1", "Warfarin 1 mg"))
    server.put(*note_in_binary("n1", "Corrected."), condition(subject="Patient/p2"))
    server.delete("Condition/c2")
    server.delete("Condition/c3")
    server.put(condition("c3", "Eczema"))
    report = sync(synced)
    assert report["deleted"] == 1 and "Patient" not in report["types"]
    assert (drug_name(synced), text(synced)) == ("Warfarin 1 mg", ("Corrected.",))
    assert {key for key in keys(synced) if "Condition" in key} == {"Condition/c3"}
    assert keys(synced, "p2") == {"Patient/p2", "Condition/c1"}
    assert not chart(synced, "p1").incomplete
    assert (status(synced)["state"], status(synced)["counts"]["deleted"]) == ("synced", 1)
    server.put(condition("c2", "Gout"), opt_out("p2"))
    sync(synced)
    assert "Condition/c2" in keys(synced)
    with pytest.raises(NotFoundError):
        chart(synced, "p2")


@pytest.mark.parametrize("server", ["history", ""], indirect=True)
@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param((-7200, -7200), (-7200, -7200), id="the server is behind us"),
        pytest.param((-7200, 0), (-7200, 0), id="its proxy is ahead of it"),
        pytest.param((7200, 7200), (0, 0), id="it is set back"),
        pytest.param((0, 0), (-200, 0), id="a slow transaction"),
    ],
)
def test_no_change_is_lost_to_a_clock(synced, server, before, after):
    server.clock, server.date_clock = before
    server.put(drug("m1", "Warfarin 5 mg"))
    server.put(condition("c3", "From the future"), age=-86400 * (before[0] == before[1]))
    sync(synced)
    server.clock, server.date_clock = after
    server.put(drug("m1", "Warfarin 1 mg"))
    server.delete("Condition/c1")
    sync(synced)
    assert drug_name(synced) == "Warfarin 1 mg" and "Condition/c1" not in keys(synced)


def test_a_quiet_server_is_soon_asked_for_nothing(synced, server, monkeypatch):
    server.put(condition("c3"))
    sync(synced)
    later = time.time() + 600
    monkeypatch.setattr(time, "time", lambda: later)
    assert sync(synced)["types"] == {"Condition": 1}
    assert sync(synced)["types"] == {}


def test_a_killed_sync_goes_on_where_it_was(synced, server):
    server.put(*RESULTS, opt_out("p2"), age=86400)
    server.page_size, reached = 10, threading.Event()

    def stall(path, parameters, responder):
        if (path, parameters.get("_offset")) == ("Observation", "10"):
            time.sleep(syncing._SAVE_SECONDS)
        if (path, parameters.get("_offset")) == ("Observation", "20"):
            reached.set()
            responder.hang()

    server.fault = stall
    environ = {"MEDGATE_HOME": str(synced.home), **store_environ(synced.home)}
    with subprocess.Popen([sys.executable, "-m", "medgate", "sync"], env=environ) as process:
        try:
            assert reached.wait(90)
            with pytest.raises(MedGateError, match="running already"):
                sync(synced)
        finally:
            process.kill()
    assert status(synced)["state"] == "unfinished" and chart(synced, "p1").incomplete
    with pytest.raises(NotFoundError):
        chart(synced, "p2")
    server.fault = lambda *_: False
    server.put(drug("m1", "Warfarin 1 mg"))
    server.requests.clear()
    sync(synced)
    assert "_offset=20" in server.requests[1].path and "Patient" not in server.paths
    assert keys(synced) >= set(map(key_of, RESULTS)) and drug_name(synced) == "Warfarin 1 mg"
    assert not chart(synced, "p1").incomplete


@pytest.mark.parametrize("server", ["history export"], indirect=True)
@pytest.mark.parametrize("has_expired", [False, True])
def test_an_export_that_broke_off_is_resumed_or_begun_again(synced, server, has_expired):
    server.fail("/MedicationRequest", 500)
    with pytest.raises(MedGateError, match="returned 500"):
        sync(synced)
    assert status(synced)["state"] == "failed" and "Okonkwo" not in json.dumps(status(synced))
    server.fault = lambda *_: False
    server.exports[0] = None if has_expired else server.exports[0]
    server.put(drug("m1", "Warfarin 1 mg"))
    sync(synced)
    assert len(server.exports) == 1 + has_expired and drug_name(synced) == "Warfarin 1 mg"
    assert server.paths.count("exports/0/Patient") == 1


@pytest.mark.parametrize("server", ["export"], indirect=True)
def test_an_export_is_polled_no_sooner_than_the_server_says(synced, server):
    server.fail("exports/0", 202, times=1, headers={"Retry-After": 1})
    sync(synced)
    first, second, *_ = (one.time for one in server.requests if one.path.endswith("exports/0"))
    assert second - first >= 1 and "Condition/c1" in keys(synced)


@pytest.mark.parametrize("server", ["history export"], indirect=True)
def test_what_is_advertised_but_refused_gives_way_to_searching(synced, server):
    refused = ("$export", "_history")
    server.fault = lambda path, _, responder: path in refused and not responder.send({}, 403)
    sync(synced)
    server.delete("Condition/c1")
    assert sync(synced)["deleted"] == 1


@pytest.mark.parametrize("server", ["export"], indirect=True)
def test_export_files_are_read_only_from_configured_hosts(synced, server):
    with Loopback(lambda request, responder: responder.send(patient())) as files:
        manifest = {"requiresAccessToken": False, "output": [{"type": "Patient", "url": files.url}]}
        server.fault = lambda path, _, responder: (
            path == "exports/0" and not responder.send(manifest)
        )
        with pytest.raises(MedGateError, match="--file-host"):
            sync(synced)
        assert not files.requests
        options = ("--sync", "--replace", "--file-host", files.url, "--token-file", "-")
        sync(connect(synced, server, *options, stdin="secret"))
        assert [one.headers["Authorization"] for one in files.requests] == [None]


def test_a_next_link_to_another_host_is_not_followed(synced, server):
    with Loopback(lambda request, responder: responder.send({})) as other:
        page = server.bundle([]) | {"link": [{"relation": "next", "url": other.url}]}
        server.fault = lambda path, _, responder: path == "Condition" and not responder.send(page)
        with pytest.raises(MedGateError, match="another host"):
            sync(synced)
        assert not other.requests


@pytest.mark.parametrize("fault", ["short", "refused"])
def test_what_came_only_in_part_is_said_so_and_asked_for_again(synced, server, fault):
    short = server.bundle([{"resource": condition()}]) | {"total": 120}
    reply = (short,) if fault == "short" else ({}, 403)
    server.fault = lambda path, _, responder: path == "Condition" and not responder.send(*reply)
    for dose in ("Warfarin 5 mg", "Warfarin 1 mg"):
        server.put(drug("m1", dose))
        with pytest.raises(MedGateError, match="only part of: Condition"):
            sync(synced)
        assert chart(synced, "p1").incomplete and drug_name(synced) == dose
    server.fault = lambda *_: False
    sync(synced)
    assert "Condition/c2" in keys(synced) and not chart(synced, "p1").incomplete


@pytest.mark.parametrize("server", ["export", ""], indirect=True)
def test_no_chart_is_stored_until_consents_have_been_read(synced, server):
    server.fail("Consent", 403)
    with pytest.raises(MedGateError, match="Consents could not be read"):
        sync(synced)
    with pytest.raises(NotFoundError):
        chart(synced, "p1")


@pytest.mark.parametrize("server", ["export", ""], indirect=True)
def test_nor_is_a_new_patient_later_on(synced, server):
    sync(synced)
    server.put(patient("p3"))
    server.fail("Consent", 403)
    with pytest.raises(MedGateError, match="Consents could not be read"):
        sync(synced)
    with pytest.raises(NotFoundError):
        chart(synced, "p3")
    server.fault = lambda *_: False
    assert sync(synced)["added"] == 1


@pytest.mark.parametrize("server", [""], indirect=True)
def test_a_record_that_is_made_again_comes_back_though_nothing_dates_it(synced, server):
    server.held = {key_of(one): one for one in RECORDS}
    sync(synced)
    gout = server.held.pop("Condition/c2")
    assert sync(synced)["deleted"] == 1
    server.held["Condition/c2"] = gout
    assert sync(synced)["added"] == 1 and "Condition/c2" in keys(synced)


@pytest.mark.parametrize("server", ["patient-export"], indirect=True)
def test_drugs_that_an_export_of_patients_leaves_out_are_searched_for(synced, server):
    server.put(*prescription("m2", "Methadone"))
    sync(synced)
    assert "Patient/$export" in server.paths and "Medication/m2-drug" in keys(synced)


def test_a_record_that_a_deletion_shifts_between_pages_is_not_lost(synced, server):
    server.put(*RESULTS, age=86400)
    server.page_size = 10

    def delete_meanwhile(path, parameters, responder):
        if path == "Observation" and "_offset" in parameters and "Observation/r0" in server.held:
            server.delete("Observation/r0")

    server.fault = delete_meanwhile
    sync(synced)
    assert {key for key in keys(synced) if "Observation" in key} == set(map(key_of, RESULTS[1:]))


def test_only_records_are_taken_from_a_history(synced, server):
    sync(synced)
    deleting = {"request": {"method": "DELETE", "url": "Condition/c1"}}
    document, body = note_in_binary("n2", "Came later.")
    server.put(
        bundle(deleting, condition("c9"), type="transaction", id="b1"),
        {"resourceType": "List", "id": "ward-7", "entry": [{"item": {"display": "Ada Okafor"}}]},
        note_in_binary("n3", "No document names this.")[1],
        document,
    )
    assert sync(synced)["added"] == 1 and "Condition/c1" in keys(synced)
    server.put(body)
    sync(synced)
    assert text(synced, "DocumentReference/n2") == ("Came later.",)


def test_a_full_sync_finds_what_the_server_lost_and_spares_imported_documents(
    synced, server, tmp_path
):
    sync(synced)
    (tmp_path / "letter.txt").write_text("A letter.")
    command(synced, "import", "--patient", "p1", "--no-embed", tmp_path / "letter.txt")
    before = keys(synced)
    del server.held["Condition/c1"]
    assert sync(synced, "--full")["deleted"] == 1
    assert keys(synced) == before - {"Condition/c1"}


def test_an_erased_patient_does_not_come_back(synced, server):
    sync(synced)
    command(synced, "patient", "delete", "p1")
    server.put(*RECORDS)
    assert sync(synced)["types"] == {"Patient": 1}
    with pytest.raises(NotFoundError):
        chart(synced, "p1")


def test_nor_one_who_is_erased_during_a_sync(synced, server):
    sync(synced)
    server.put(*RECORDS)
    erasing = [("patient", "delete", "p1")]
    server.fault = lambda path, *_: (
        path == "_history" and erasing and not command(synced, *erasing.pop())
    )
    sync(synced)
    assert not erasing and not tables_holding(synced, "Halloran", "Gout", "First draft")


def test_the_text_of_a_deleted_or_rewritten_note_is_not_kept(synced, server):
    server.put(
        *note_in_binary("n2", "Second note."),
        *note_in_binary("n3", "Stays.", base=f"{server.base}/"),
    )
    sync(synced)
    assert tables_holding(synced, "First draft") and tables_holding(synced, "Second note")
    server.delete("DocumentReference/n1")
    rewritten, body = note_in_binary("other", "Rewritten.")
    server.put(rewritten | {"id": "n2"}, body)
    sync(synced)
    assert not tables_holding(synced, "First draft", "Second note")
    assert text(synced, "DocumentReference/n2") + text(synced, "DocumentReference/n3") == (
        "Rewritten.",
        "Stays.",
    )


def test_synced_notes_are_indexed(synced):
    command(synced, "sync", "--no-embed")
    assert synced.site.searcher.progress("default").documents == 1
