import hmac
import json
import shutil
from dataclasses import replace

import pytest
from fhir.resources.R4B.auditevent import AuditEvent

from medgate.audit.event import Event
from medgate.audit.fhir import audit_events
from medgate.audit.log import Link
from medgate.fhir.resource import encode
from medgate.operations.copying import copy_store
from tests.gateway import Gateway, medgate
from tests.mocks.vendors import MockVendor, Say
from tests.records import patient
from tests.stores import tamper
from tests.ward import EVERYONE, lookup

JOHN, MARY = "john-7f3c91", "mary-20b8"
NO_STORE = shutil.ignore_patterns("medgate.db*")
PROFILES = "https://profiles.ihe.net/ITI/BALP/StructureDefinition/IHE.BasicAudit."


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    """A gateway after a day's work."""
    with MockVendor("claude") as claude:
        gateway = Gateway(tmp_path_factory.mktemp("busy"), claude.environ).load(*EVERYONE)
        gateway.claude = claude
        claude.script(lookup("labs"), Say("The ANA is raised."))
        assert gateway.ask("What are John Smith's labs?", "claude").final
        gateway.consent(MARY, deny=("mental-health",))
        gateway.consent("garcia-a1", deny_all=True)
        gateway.get("/api/graph", patient_id=MARY)
        gateway.get("/api/graph", patient_id="garcia-a1")
        gateway.get("/api/graph", patient_id="no-one")
        gateway.get("/api/graph", gateway.key("billing", "research"))
        gateway.post("/api/break-glass", patient_id="garcia-a1", reason="Unconscious")
        gateway.get("/api/graph")
        yield gateway
        gateway.close()


@pytest.fixture
def copy(busy, tmp_path):
    copy = Gateway(shutil.copytree(busy.home, tmp_path / "copy", ignore=NO_STORE))
    with busy.site.database.reading() as source, copy.site.database.writing() as target:
        copy_store(source, target)
    yield copy
    copy.close()


def lines_of(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def codes(*concepts):
    return [coding["code"] for concept in concepts for coding in concept.get("coding", [concept])]


def test_verifying_counts_the_rows_and_writes_none(busy):
    rows = len(busy.audit())
    result = busy.run("audit", "verify")
    assert (result.returncode, f"whole: {rows} rows" in result.stdout) == (0, True)
    assert len(busy.audit()) == rows


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (
            "UPDATE audit_rows SET entry = replace(entry, 'doctor', 'nurse') WHERE sequence = 2",
            "row 2 was changed",
        ),
        (f"DELETE FROM audit_patients WHERE patient_id = '{MARY}'", "index by patient"),
    ],
)
def test_verifying_fails_after_a_change(copy, script, cause):
    tamper(copy.site.database, script)
    result = medgate(copy.home, "audit", "verify")
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr


def test_the_chain_can_be_checked_from_an_export_and_the_key_alone(busy):
    key, previous = bytes.fromhex((busy.home / "medgate.key").read_text()), ""
    lines = busy.run("audit", "export").stdout.splitlines()
    for line in lines:
        row = line.rpartition(',"mac":')[0] + "}"
        previous = hmac.new(key, f"audit chain\0{previous}{row}".encode(), "sha256").hexdigest()
        assert json.loads(line)["mac"] == previous
    assert [json.loads(line)["id"] for line in lines] == [row.id for row in busy.audit()]
    other = medgate(busy.home, "audit", "export", environ={"MEDGATE_TENANT": "other"})
    assert [(row["tenant"], row["action"]) for row in lines_of(other)] == [
        ("other", "audit.export")
    ]


def test_audit_events_are_valid_and_meet_the_profiles_that_they_claim(busy):
    events = lines_of(busy.run("audit", "export", "--format", "fhir"))
    expected = sum(len(row.patients) or 1 for row in busy.audit())
    assert len({event["id"] for event in events}) == len(events) == expected
    claimed = set()
    for event in events:
        AuditEvent.model_validate(event)
        assert ":[]" not in encode(event).decode()
        agents = {codes(agent["type"])[0]: agent for agent in event["agent"]}
        kinds = [entity["type"]["code"] for entity in event["entity"]]
        heading = (*codes(event["type"], *event.get("subtype", ())), event["action"])
        profiles = event.get("meta", {}).get("profile", [])
        claimed.update(profiles)
        if profiles == [PROFILES + "PrivacyDisclosure.Source"]:
            assert (*heading, event["outcome"]) == ("110106", "disclose", "R", "0")
            assert agents["110153"]["who"] == event["source"]["observer"]
            assert all(
                agents[end]["who"] and agents[end]["network"] for end in ("110153", "110152")
            )
            assert (kinds.count("1"), kinds.count("2")) == (1, 1)
        elif profiles == [PROFILES + "AuthZconsent"]:
            assert (*heading, event["outcome"]) == ("110113", "AuthZ-Consent", "E", "4")
            assert agents.keys() == {"110150", "IRCP", "PROV", "authserver"}
            assert agents["authserver"]["who"] == event["source"]["observer"]
            assert agents["110150"]["network"] and agents["IRCP"]["requestor"]
            assert kinds == ["1", "Consent"]
    assert claimed == {PROFILES + "PrivacyDisclosure.Source", PROFILES + "AuthZconsent"}
    subtypes = {code for event in events for code in codes(*event.get("subtype", ()))}
    assert subtypes >= {"AuthZ-Role", "110127", "110135"}
    hosts = [event["agent"][1].get("network", {}).get("address") for event in events]
    assert hosts.count(busy.claude.url.removeprefix("http://")) == 2


def test_one_patients_audit_event_tells_nothing_of_another(busy):
    def exported(*patients):
        event = Event.by(busy.site.physician, "graph", "filter")
        event.id, event.time, event.patients = "id", "2026-01-01T00:00:00Z", list(patients)
        event.consents, event.withheld = ["consent-1"], {"Condition: hiv": 1}
        first = next(audit_events(Link(1, encode(event).decode(), "mac"), "host"))
        AuditEvent.model_validate(first)
        return json.dumps(first)

    assert all(word in exported("lab:p1") for word in ("Patient/lab.p1", "hiv", "consent-1"))
    assert not any(word in exported("p1", "p2") for word in ("p2", "hiv", "consent-1"))


def test_a_report_lists_model_calls_and_their_hosts_and_no_one_else(busy):
    host = busy.claude.url.removeprefix("http://")
    text = busy.run("audit", "report", JOHN).stdout
    assert "Requests sent to models and web search: 2" in text
    assert text.count(f"send: sent to {host} by model claude for doctor (physician, treatment") == 2
    assert "graph: disclosed" in text
    [report] = lines_of(busy.run("audit", "report", JOHN, "--json"))
    *own, reporting = [row for row in busy.audit() if JOHN in row.patients]
    assert (reporting.action, reporting.subject) == ("audit.report", "local-administrator")
    assert [entry["sequence"] for entry in report["entries"]] == [row.sequence for row in own]
    assert [one["host"] for one in report["entries"] if one["kind"] == "transmission"] == [host] * 2
    for word in (MARY, "garcia", "mental", "in an emergency", '"emergency": true'):
        assert word not in text + json.dumps(report)


def test_a_report_shows_refusals_and_emergencies_since_a_time(busy):
    def entries(*options):
        [report] = lines_of(busy.run("audit", "report", "garcia-a1", "--json", *options))
        return [entry for entry in report["entries"] if entry["action"] != "audit.report"]

    whole = entries()
    assert [(entry["action"], entry["kind"], entry["emergency"]) for entry in whole] == [
        ("consent.add", "administration", False),
        ("graph", "refusal", False),
        ("break-glass", "administration", True),
        ("graph", "disclosure", True),
    ]
    assert entries("--since", whole[2]["time"]) == whole[2:]
    assert entries("--since", "2999-01-01") == []


def test_a_report_follows_merged_records_and_keeps_to_one_line_a_row(gateway):
    link = [{"other": {"reference": "Patient/new"}, "type": "replaced-by"}]
    gateway.load(patient("old", link=link), patient("new"))
    caller = replace(gateway.site.physician, subject="doctor\nforged")
    gateway.site.gate.read(caller, "graph", "old", lambda chart: None)
    text = gateway.run("audit", "report", "new").stdout
    assert "(linked: old)" in text
    assert "graph: disclosed to doctor forged" in text


def test_a_mistyped_patient_or_date_is_an_error(busy):
    for arguments, cause in ((["jon"], "no patient"), ([JOHN, "--since", "May"], "--since")):
        result = busy.run("audit", "report", *arguments)
        assert (result.returncode, result.stdout) == (1, "")
        assert cause in result.stderr


def test_a_payload_is_the_bytes_sent_and_reading_it_is_audited(busy, copy):
    sent = next(row for row in busy.audit() if row.action == "send")
    assert medgate(copy.home, "audit", "payload", sent.sequence).stdout == (
        busy.claude.requests[0].body.decode()
    )
    assert "no payload" in medgate(copy.home, "audit", "payload", 1).stderr
    other = medgate(
        copy.home, "audit", "payload", sent.sequence, environ={"MEDGATE_TENANT": "other"}
    )
    assert (other.returncode, other.stdout) == (1, "")
    read, missed = lines_of(medgate(copy.home, "audit", "export"))[-3:-1]
    assert (read["action"], read["patients"]) == ("audit.payload", [JOHN])
    assert (read["payload_mac"], missed["outcome"]) == (sent.payload_mac, "not-found")
