import csv
import io

import pytest

from medgate.audit import browsing
from medgate.audit.event import Event
from medgate.policy.caller import Caller
from tests.mocks.vendors import Say
from tests.server.portal.desk import JOHN, MARY, Desk
from tests.stores import tamper
from tests.ward import lookup


def write(gateway, subject, action="graph", outcome="allow", patients=()):
    event = Event.by(
        Caller("default", subject, "billing", ("billing",), "trusted"), action, outcome
    )
    event.patients = list(patients)
    gateway.site.audit.record(event)
    return event


def sequences(desk, **wanted):
    found, before = [], None
    while True:
        page = desk.post("/audit/search", before=before, limit=2, **wanted)
        found += [row["sequence"] for row in page["rows"]]
        if (before := page["before"]) is None:
            return found


def test_filters_and_pages_miss_no_row_and_repeat_none(desk, monkeypatch):
    monkeypatch.setattr(browsing, "ROWS_PER_SEARCH", 5)
    subjects = ["Ana", 'a"b_%', "Øyvind", "billing"]
    events = [
        write(
            desk.gateway,
            subjects[at % 4],
            f"mcp.Tool{at % 2}",
            "deny" if at % 7 else "allow",
            [MARY][: at % 3],
        )
        for at in range(24)
    ]
    events += [write(desk.gateway, "Ana", outcome=outcome) for outcome in ("not-found", "error")]
    middle = events[11].time
    for wanted, holds in [
        ({}, lambda _: True),
        ({"subject": "aNA"}, lambda event: event.subject == "Ana"),
        ({"subject": '"b_%'}, lambda event: event.subject == subjects[1]),
        ({"subject": "øy"}, lambda event: event.subject == "Øyvind"),
        ({"subject": "billing"}, lambda event: event.subject == "billing"),
        ({"action": "tool1", "role": "billing"}, lambda event: event.action == "mcp.Tool1"),
        ({"kind": "disclosure"}, lambda event: event.outcome == "allow"),
        (
            {"patient_id": MARY, "kind": "refusal"},
            lambda one: one.patients and one.outcome == "deny",
        ),
        ({"kind": "failure"}, lambda event: event.outcome in ("not-found", "error")),
        ({"audit_id": events[3].id}, lambda event: event is events[3]),
        ({"since": middle}, lambda event: event.time >= middle),
        ({"until": middle}, lambda event: event.time < middle),
    ]:
        expected = [event.sequence for event in reversed(events) if holds(event)]
        assert expected
        assert sequences(desk, **wanted) == expected, wanted
    assert desk.post("/audit/search", lookups=True)["rows"][0]["action"] == "audit.browse"


def test_a_row_about_many_patients_shows_and_audits_a_few(desk):
    write(desk.gateway, "agent", patients=[MARY, "deleted", JOHN, "garcia-a1"])
    [row] = desk.post("/audit/search")["rows"]
    assert [one["name"] for one in row["people"]] == ["Mary Okonkwo", None, "John Smith"]
    assert row["patient_count"] == 4
    assert desk.gateway.audit()[-1].patients == ["deleted", JOHN, MARY]


def test_verifying_names_a_changed_row(desk):
    write(desk.gateway, "agent")
    assert desk.post("/audit/verify") == {"rows": 1, "fault": None}
    tamper(desk.gateway.site.database, "UPDATE audit_rows SET entry = replace(entry, 'agent', 'x')")
    assert "row 1 was changed" in desk.post("/audit/verify")["fault"]


def test_no_cell_of_an_export_is_a_formula(desk):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "a;=1", "a\n=1", "＝1"]
    for subject in [*formulas, "Zoë, MD"]:
        write(desk.gateway, subject, patients=[MARY, JOHN])
    exported = desk.post("/disclosures/csv", patient_id=MARY).content.decode("utf-8-sig")
    *guarded, plain = [row["subject"] for row in csv.DictReader(io.StringIO(exported))]
    assert [subject.replace("'", "") for subject in guarded] == formulas
    assert all(subject[0] == "'" or subject[2] == "'" for subject in guarded)
    assert plain == "Zoë, MD"
    assert JOHN not in exported


def test_what_was_sent_to_a_model_is_accounted_for_and_can_be_read(clinic, claude):
    claude.script(lookup("labs"), Say("Done."))
    clinic.ask("How is John Smith?", "claude")
    desk = Desk(clinic)
    recipients = desk.post("/disclosures", patient_id=JOHN)
    assert [one["times"] for one in recipients if one["latest"]["kind"] == "transmission"] == [2]
    assert desk.post("/disclosures", patient_id=JOHN, since="2999-01-01") == []
    row = desk.post("/audit/search", kind="transmission")["rows"][0]
    assert "[PATIENT_1]" in desk.get(f"/audit/{row['sequence']}/payload")["body"]
    assert clinic.audit()[-1].patients == [JOHN]


def test_an_emergency_is_reviewed_with_what_was_read_in_it(desk):
    gateway = desk.gateway
    access = gateway.post("/api/break-glass", patient_id=MARY, reason="Found down").json()["id"]
    gateway.get("/api/graph", patient_id=MARY)
    gateway.get("/api/graph", patient_id=JOHN)
    [waiting] = desk.get("/emergencies")
    assert (waiting["patient"]["name"], waiting["reason"]) == ("Mary Okonkwo", "Found down")
    rows = desk.post("/audit/search", glass_break=access)["rows"]
    assert [row["action"] for row in rows] == ["graph", "break-glass"]

    for officer in (desk, Desk(gateway, "other")):
        officer.post(f"/emergencies/{access}/review", 204)
    assert desk.get("/emergencies/counts") == {"waiting": 0, "reviewed": 1}
    assert desk.get("/emergencies") == []
    assert desk.get("/emergencies", reviewed=True)[0]["reviewed_by"] == "officer"


@pytest.mark.parametrize("wanted", [{"subjet": "x"}, {"subject": "a\0"}, {"before": 2**70}])
def test_a_filter_that_cannot_be_applied_is_refused(desk, wanted):
    desk.post("/audit/search", 422, **wanted)
