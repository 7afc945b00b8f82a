"""A FHIR server read at call time."""

import json
import time
from dataclasses import replace

import pytest

from medgate.errors import DeniedError, NotFoundError
from medgate.policy.caller import Upstream
from tests import ward
from tests.mcp.agents import RESEARCH, brokerage, names
from tests.mocks.fhir_server import FhirServer
from tests.mocks.loopback import Loopback
from tests.mocks.vendors import Say
from tests.records import condition, note, patient, result
from tests.sources.servers import (
    billing,
    chart,
    command,
    connect,
    note_in_binary,
    opt_out,
    prescription,
)
from tests.stores import sqlite_only

JOHN, MARY = "john-7f3c91", "mary-20b8"


def context(server, token=""):
    return {"X-FHIR-Server-URL": server.base + "/", "X-FHIR-Access-Token": token}


def under(gateway, server, token=""):
    return replace(gateway.site.physician, upstream=Upstream(server.base, token))


@sqlite_only
def test_a_question_by_name_fetches_once_and_stores_nothing_of_the_chart(
    open_gateway, claude, server
):
    gateway = connect(open_gateway(claude.environ), server)
    claude.script(
        ward.lookup("ANA"),
        ward.lookup("headaches"),
        Say("Positive [REF_1]."),
    )
    final = gateway.ask("What is John Smith's ANA? He has xerostomia.", "claude").final
    assert server.paths.count(f"Patient/{JOHN}/$everything") == 1
    assert "1:320" in claude.requests[-1].text
    assert not ward.identifiers_in("".join(request.text for request in claude.requests))
    assert not any(
        "Smith" in one.path or "xerostomia" in one.text for one in server.requests if not one.body
    )
    assert not any(b"xerostomia" in one.body for one in server.requests)
    assert gateway.get(f"/api/pdf/{final['citations'][0]['pdf']}").content.startswith(b"%PDF")
    found = gateway.post("/api/search", query="joint pain", patient_id=JOHN).json()["results"]
    assert found[0]["document_id"] == "note-1"
    gateway.site.gate.read(gateway.site.administrator(**RESEARCH), "test", _pseudonym(gateway), id)
    files = [path for path in gateway.home.rglob("*") if path.is_file()]
    stored = b"".join(path.read_bytes() for path in files).lower()
    assert JOHN.encode() in stored
    for (
        word
    ) in b"smith okonkwo 8145550193 1994-06-21 wexford headaches naproxen albuterol %pdf".split():
        assert word not in stored


def _pseudonym(gateway):
    caller = gateway.site.administrator(**RESEARCH)
    picked = gateway.site.gate.select(
        caller, "test", lambda one: one.patient_id, condition="asthma"
    )
    [pseudonym] = picked.value
    return pseudonym


@pytest.mark.parametrize(
    "message",
    ["is mary okonkwo on an inhaler?", "Inhaler for MRN 55120?", "Okonkwo, Mary: inhaler?"],
)
def test_the_chat_finds_a_live_patient(live, message):
    assert "Albuterol" in live.ask(message).final["content"]


def test_namesakes_on_the_server_and_in_the_store_are_asked_back(live):
    live.load(patient("stored-1", "Mary", "Okonkwo", "1980-01-01"))
    candidates = live.ask("What does Mary Okonkwo take?").error["candidates"]
    assert {one["patient_id"] for one in candidates} == {MARY, "stored-1"}


def test_the_broker_reads_what_the_server_holds_now(live, server):
    with brokerage(live) as broker:
        doctor = broker.agent()
        assert doctor.find(lastName="Okonkwo") == doctor.find(identifier="MRN-55120") == [MARY]
        assert doctor.find(condition="gout") == ["garcia-a1"] and "at most 25" in doctor.text
        server.put(condition("new-1", "Eczema", f"Patient/{MARY}"))
        server.delete("Condition/asthma-1")
        listed = names(doctor.data("GetPatientConditions", patientId=MARY))
        assert sorted(listed) == ["Eczema", "Major depressive disorder"]
        server.fail("Patient", 500)
        assert "returned 500" in doctor.refusal("GetPatientSummary", patientId=MARY)["message"]
        assert doctor.row.outcome == "error" and "Okonkwo" not in doctor.text


def test_conditions_alone_are_fetched_only_when_nothing_is_to_be_withheld(live, server):
    server.put(patient(), condition(onsetDateTime="2020-01-02"))
    with brokerage(live) as broker:
        doctor = broker.agent()
        assert names(doctor.data("GetPatientConditions", patientId="p1")) == ["Asthma"]
        assert "Patient/p1/$everything" not in server.paths
        live.consent("ehr:p1", deny=("hiv",))
        server.requests.clear()
        doctor.data("GetPatientConditions", patientId="p1")
        assert "Patient/p1/$everything" in server.paths


def test_headers_pass_a_token_as_it_is_and_never_share_what_it_fetched(live, server):
    opaque = "a+b/c==.~%20:x"
    server.tokens = {opaque: [f"Patient/{MARY}"], "other": [f"Patient/{JOHN}"]}
    with brokerage(live) as broker:
        hers = broker.agent(headers=context(server, opaque) | {"X-Patient-ID": MARY})
        assert hers.data("GetPatientSummary")["patientId"] == MARY
        his = broker.agent(headers=context(server, "other"))
        assert his.refusal("GetPatientSummary", patientId=MARY)["error"] == "not-found"
        assert his.find(lastName="Okonkwo") == []
        assert "401" in broker.agent().refusal("GetPatientSummary", patientId=MARY)["message"]
    for token, expected in [(opaque, 200), ("other", 404), ("expired", 502)]:
        headers = live.headers() | context(server, token)
        reply = live.client.get("/api/graph", params={"patient_id": MARY}, headers=headers)
        assert reply.status_code == expected


def test_a_conversation_does_not_go_on_under_a_token_that_may_not_read_it(live, server):
    server.tokens = {"hers": None, "his": [f"Patient/{JOHN}"]}

    def ask(token, **more):
        body = {"message": "Which drugs?", "model": "local", **more}
        reply = live.client.post(
            "/api/query", json=body, headers=live.headers() | context(server, token)
        )
        return [
            json.loads(line[6:]) for line in reply.text.splitlines() if line.startswith("data: ")
        ]

    first = ask("hers", patient_id=MARY)
    assert "Albuterol" in first[-1]["content"]
    [refusal] = ask("his", conversation_id=first[0]["conversation_id"])
    assert refusal["type"] == "error" and "Albuterol" not in refusal["content"]


def test_a_server_that_is_not_configured_is_never_contacted(live, server):
    with FhirServer(*ward.MARY) as other:
        for url in (other.base, f"{server.base}/../other", f"{server.base},{other.base}"):
            headers = live.headers() | {"X-FHIR-Server-URL": url, "X-FHIR-Access-Token": "t"}
            assert (
                live.client.get(
                    "/api/graph", params={"patient_id": MARY}, headers=headers
                ).status_code
                == 403
            )
        assert not other.requests and not server.requests
    assert live.audit()[-1].outcome == "deny"


def test_scopes_are_refused_before_any_fetch(live, server):
    site = live.site
    clerk = replace(site.physician, resource_types=frozenset({"Patient"}))
    with pytest.raises(DeniedError):
        site.gate.read(clerk, "test", MARY, id, ["Condition"])
    for_john = replace(site.physician, patients=frozenset({JOHN}))
    with pytest.raises(NotFoundError):
        chart(live, MARY, for_john)
    assert not server.requests and live.audit()[-1].outcome == "deny"
    assert chart(live, JOHN, for_john).patient_id == JOHN


def test_the_servers_consents_count_from_the_next_call(live, server):
    assert chart(live, MARY, billing(live)).patient_id == MARY
    server.put(opt_out(MARY))
    with pytest.raises(NotFoundError):
        chart(live, MARY, billing(live))
    assert chart(live, JOHN, billing(live)).patient_id == JOHN


def test_references_and_attachments_are_followed_on_the_server_only(live, server):
    doctor = {
        "resourceType": "Practitioner",
        "id": "d1",
        "identifier": [{"system": "npi", "value": "9"}],
    }
    with Loopback(lambda request, responder: responder.send({})) as other:
        server.put(
            patient(),
            doctor,
            condition(
                subject=f"{server.base}/Patient/p1",
                recorder={"reference": "Practitioner?identifier=npi|9"},
            ),
            *prescription("m1", "Warfarin"),
            *prescription("m2", "Digoxin"),
            *note_in_binary("n1", "Relative."),
            *note_in_binary("n2", "Absolute.", base=f"{server.base}/"),
            note_in_binary("n3", "Elsewhere.", base=f"{other.url}/")[0],
            note_in_binary("n4", "Gone.")[0],
            note_in_binary("n5", "Raw.")[0],
        )
        raw = (b"Raw.", 200, {"Content-Type": "text/plain"})
        server.fault = lambda path, _, responder: (
            path == "Binary/n5-body" and not responder.send(*raw)
        )
        found = chart(live, "p1")
        assert not other.requests
    assert found.resources["Condition/c1"]["recorder"] == {"reference": "Practitioner/d1"}
    assert {"Medication/m1-drug", "Medication/m2-drug"} <= found.resources.keys()
    texts = [found.documents[f"DocumentReference/n{number}"][0].pages for number in range(1, 6)]
    assert texts == [("Relative.",), ("Absolute.",), (), (), ("Raw.",)]
    assert "2 attachments" in live.ask("Any notes?", patient_id="p1").final["content"]


def test_a_merged_record_leads_to_its_survivor_and_brings_its_consent(live, server):
    link = [{"type": "replaced-by", "other": {"reference": f"Patient/{MARY}"}}]
    server.put(patient("old", link=link), condition("c-old", "Gout", "Patient/old"))
    for asked in ("old", MARY):
        found = chart(live, asked)
        assert found.patient_id == MARY and "Condition/c-old" in found.resources
    server.put(opt_out("old"))
    with pytest.raises(NotFoundError):
        chart(live, MARY, billing(live))


def test_a_link_by_record_number_brings_the_other_charts_consent(live, server):
    other = {"identifier": {"system": "urn:mrn", "value": "MRN-55120"}}
    server.put(patient(link=[{"type": "seealso", "other": other}]))
    assert chart(live, "p1").resources.keys() == {"Patient/p1"}
    server.put(opt_out(MARY))
    with pytest.raises(NotFoundError):
        chart(live, "p1")


def test_ids_that_collide_mix_no_chart_consent_or_pseudonym(gateway):
    gateway.load(patient(family="Stored"), condition(text="Asthma, stored"))
    with (
        FhirServer(patient(family="North"), condition(text="Asthma, north")) as north,
        FhirServer(
            patient(family="South"), condition(text="Asthma, south"), patient("p2")
        ) as south,
    ):
        connect(connect(gateway, north, name="north"), south, name="south")

        def family(patient_id, caller=None):
            return chart(gateway, patient_id, caller).patient["name"][0]["family"]

        assert list(map(family, ["p1", "north:p1", "south:p1"])) == ["Stored", "North", "South"]
        assert family("p1", under(gateway, south)) == "South"
        assert chart(gateway, "p2", under(gateway, south)).patient_id == "south:p2"
        for patient_id, caller in [("p2", None), ("north:p1", under(gateway, south))]:
            with pytest.raises(NotFoundError):
                chart(gateway, patient_id, caller)

        research = gateway.site.administrator(**RESEARCH)
        picked = gateway.site.gate.select(
            research, "test", lambda one: one.patient_id, condition="asthma"
        )
        assert len(set(picked.value)) == 3
        with pytest.raises(NotFoundError):
            chart(gateway, picked.value[0], replace(research, upstream=Upstream(south.base, "")))

        gateway.consent("north:p1", deny_all=True)
        with pytest.raises(NotFoundError):
            family("p1", under(gateway, north))
        assert (family("p1"), family("south:p1")) == ("Stored", "South")


def test_an_id_once_issued_to_a_live_patient_stays_theirs(live):
    chart(live, MARY)
    live.load(patient(MARY, "Someone", "Else"))
    assert chart(live, MARY).patient["name"][0]["family"] == "Okonkwo"
    assert chart(live, f"files:{MARY}").patient["name"][0]["family"] == "Else"


@pytest.mark.parametrize("odd", ["..", "../Consent", "a?b=c", "a/b", "a b", "é", "x" * 500])
def test_an_id_stays_an_id(live, server, odd):
    with pytest.raises(NotFoundError):
        chart(live, odd)
    assert set(server.paths) <= {"metadata"}


def test_views_of_every_patient_never_read_a_live_server(live, server):
    live.load(patient(), note("n1", "Asthma is better."))
    assert live.get("/api/graph").json()["truncated"]
    assert live.post("/api/search", query="asthma").json()["charts_pending"]
    exporting = ("export", "--role=physician", "--purpose=treatment")
    assert "Okonkwo" not in command(live, *exporting)
    assert not server.requests
    assert "Okonkwo" in command(live, *exporting, "--patient", MARY)


def test_a_credential_for_many_live_patients_has_only_so_many_fetched(live, server):
    many = [patient(f"p{number}") for number in range(40)]
    server.put(*many)
    key = live.key(patients=frozenset(one["id"] for one in many))
    assert live.get("/api/graph", key).json()["truncated"]
    assert sum(path.endswith("$everything") for path in server.paths) == 25
    server.requests.clear()
    assert live.post("/api/search", key, query="asthma").json()["charts_pending"]
    assert sum(path.endswith("$everything") for path in server.paths) <= 31


def test_requests_run_side_by_side_on_kept_connections(live, server):
    server.put(
        *(result(f"r{day}", "INR", 2, "", "2025-01-01", f"Patient/{MARY}") for day in range(120))
    )
    chart(live, MARY)
    server.requests.clear()
    waiting = []

    def hold_until_all_have_come(path, parameters, responder):
        waiting.append(path)
        deadline = time.monotonic() + 10
        while len(waiting) < 4 and time.monotonic() < deadline:
            time.sleep(0.005)
        return len(waiting) < 4 and not responder.send({}, 500)

    server.fault = hold_until_all_have_come
    first, second = chart(live, MARY), chart(live, MARY)
    assert first is second and len(first.resources) == len(ward.MARY) + 120
    assert len(server.requests) == 12 and len({one.client_port for one in server.requests}) == 4
