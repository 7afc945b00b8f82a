"""Listing, reopening and deleting conversations, and the bytes that they sent."""

import time

import msgspec
import pytest
from sqlalchemy import delete, func, select

from medgate.store import account_tables
from tests.mocks.vendors import Fail, Hang, Say
from tests.records import condition, drug
from tests.ward import lookup

JOHN, MARY = "john-7f3c91", "mary-20b8"
PARTS = (
    account_tables.conversation_index,
    account_tables.conversation_patients,
    account_tables.conversation_turns,
)


@pytest.fixture
def asked(clinic, claude):
    claude.script(lookup("medications"), Say("[PATIENT_1] takes sertraline [REF_2]."))
    return clinic.ask("What does Mary Okonkwo take?", "claude")


def path(asked):
    return f"/api/conversations/{asked[0]['conversation_id']}"


def listed(clinic, key=None, **params):
    return clinic.get("/api/conversations", key, **params).json()["conversations"]


def rows_left(clinic):
    with clinic.site.database.reading() as connection:
        return [connection.scalar(select(func.count()).select_from(part)) for part in PARTS]


def as_first_released(clinic, asked):
    """No index and no transcript, references without quotes, and exchanges without `has_turn`."""
    vault, conversation_id = clinic.site.chat.vault, asked[0]["conversation_id"]
    doctor = clinic.site.authenticator.caller(clinic.headers()["Authorization"].split()[1])
    saved, version = vault.open(doctor, conversation_id)
    state = msgspec.msgpack.decode(saved)
    state["references"] = [reference[:3] for reference in state["references"]]
    for exchange in state["exchanges"]:
        del exchange["has_turn"]
    vault.save(doctor, conversation_id, msgspec.msgpack.encode(state), version)
    with clinic.site.database.writing() as connection:
        for part in PARTS:
            connection.execute(delete(part).filter_by(id=conversation_id))


def test_a_conversation_reopens_as_it_streamed_with_the_bytes_that_left(clinic, claude, asked):
    claude.script(Fail(400))
    failed = clinic.ask("And her inhaler?", "claude", **asked.follow_up)
    clinic.ask("ESR of John Smith")
    assert [one["title"] for one in listed(clinic)] == (
        ["ESR of John Smith", "What does Mary Okonkwo take?"]
    )
    [summary] = listed(clinic, patient_id=MARY)
    assert [one["name"] for one in summary["patients"]] == ["Mary Okonkwo"]
    turns = clinic.get(path(asked)).json()["turns"]
    assert (clinic.audit()[-1].action, clinic.audit()[-1].patients) == ("conversation", [MARY])
    assert [turn["events"] for turn in turns] == [
        [event for event in events if event["type"] != "cloud_response_chunk"]
        for events in (asked, failed)
    ]
    sent = clinic.get(path(asked) + "/sent").json()["requests"]
    assert [one["body"].encode() for one in sent] == [one.body for one in claude.requests]
    last = clinic.get(path(asked) + "/sent", turn=turns[1]["number"]).json()["requests"]
    assert last == sent[2:] != []


def test_a_conversation_is_only_its_owners(clinic, asked):
    for key in (clinic.key(subject="other"), clinic.key(subject="doctor", tenant="north")):
        assert listed(clinic, key) == []
        assert clinic.get(path(asked), key).status_code == 404
        assert clinic.get(path(asked) + "/sent", key).status_code == 404
        assert clinic.client.delete(path(asked), headers=clinic.headers(key)).status_code == 404
    assert clinic.client.delete(path(asked), headers=clinic.headers()).status_code == 200
    assert (listed(clinic), rows_left(clinic)) == ([], [0, 0, 0])


def test_new_records_leave_an_answer_and_a_consent_takes_it(clinic, asked):
    def reopened():
        return clinic.get(path(asked)).text + clinic.get(path(asked) + "/sent").text

    clinic.load(condition("gout-9", "Gout", f"Patient/{MARY}"))
    assert "Sertraline" in reopened()
    consent = clinic.consent(MARY, deny=["mental-health"])
    assert "ertraline" not in reopened()
    clinic.ask("Her inhaler?", **asked.follow_up)
    assert [turn["withheld"] for turn in clinic.get(path(asked)).json()["turns"]] == [True, False]
    clinic.site.office.revoke_consent(clinic.site.administrator(), consent)
    assert "Sertraline" in reopened()
    clinic.load(drug("ssri-1", "Sertraline 50 mg", f"Patient/{MARY}", status="entered-in-error"))
    assert clinic.get(path(asked)).json()["turns"][0]["withheld"]


def test_a_conversation_is_gone_with_a_chart_that_is_out_of_reach(clinic, asked):
    narrowed = clinic.key(subject="doctor", patients=frozenset({JOHN}))
    assert (listed(clinic, narrowed), clinic.get(path(asked), narrowed).status_code) == ([], 404)
    assert len(listed(clinic, clinic.key(subject="doctor", patients=frozenset({MARY})))) == 1


def test_stopping_ends_the_models_request_and_keeps_what_was_sent(clinic, claude):
    claude.script(lookup("labs"), Hang("So far"))
    question = {"message": "Labs of John Smith", "model": "claude"}
    with clinic.client.stream("POST", "/api/query", headers=clinic.headers(), json=question) as sse:
        next(line for line in sse.iter_lines() if "So far" in line)
    assert claude.disconnected.wait(10)
    deadline = time.monotonic() + 10
    while not (found := listed(clinic)) and time.monotonic() < deadline:
        time.sleep(0.02)
    address = f"/api/conversations/{found[0]['id']}"
    [turn] = clinic.get(address).json()["turns"]
    assert turn["events"][-1]["type"] == "gatekeeper_response"
    assert len(clinic.get(address + "/sent").json()["requests"]) == 2
    assert "45" in clinic.ask("His ESR?", conversation_id=found[0]["id"]).final["content"]


def test_a_conversation_of_the_first_release_opens_under_the_same_rules(clinic, asked):
    as_first_released(clinic, asked)
    assert len(listed(clinic, patient_id=MARY)) == 1
    clinic.ask("Her inhaler?", **asked.follow_up)
    old, new = clinic.get(path(asked)).json()["turns"]
    assert (old["events"][0]["content"], new["question"]) == (
        asked.final["content"],
        "Her inhaler?",
    )
    assert old["events"][0]["citations"] == [asked.final["citations"][0] | {"quote": ""}]
    clinic.consent(MARY, deny=["mental-health"])
    assert "ertraline" not in clinic.get(path(asked)).text


@pytest.mark.parametrize("is_old", [False, True])
def test_erasing_a_patient_takes_every_conversation_about_them(clinic, asked, is_old):
    both, other = clinic.ask("Mary Okonkwo's problems"), clinic.ask("ESR of John Smith")
    clinic.ask("And John Smith's?", **both.follow_up)
    for events in (asked, both, other) if is_old else ():
        as_first_released(clinic, events)
    assert clinic.site.chat.vault.erase_patient("default", MARY) == 2
    assert [one["title"] for one in listed(clinic)] == ["ESR of John Smith"]
    assert rows_left(clinic) == [1, 1, 0 if is_old else 1]
