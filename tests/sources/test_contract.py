"""The same chart gives the same release, whatever kind of source it comes from."""

import json
import re
from contextlib import ExitStack
from dataclasses import replace

import pytest

from medgate.fhir.resource import encode
from medgate.mcp.broker import Broker, refusal
from medgate.mcp.call import Context
from medgate.policy.caller import Caller
from tests import ward
from tests.gateway import Gateway
from tests.mocks.fhir_server import FhirServer
from tests.mocks.sekmet import ADMINISTRATOR, running_sekmet
from tests.records import condition, patient
from tests.repository import Repository
from tests.sources.servers import command, connect, note_in_binary, opt_out, prescription, sync

JOHN, MARY = "john-7f3c91", "mary-20b8"
HERS = f"Patient/{MARY}"
RECORDS = [
    *ward.EVERYONE,
    *prescription("methadone-1", "Methadone 40 mg", HERS),
    *note_in_binary("note-3", "Cough at night. She takes sertraline for depression.", HERS),
    patient(
        "merged", "Mary", "Adeyemi", link=[{"type": "replaced-by", "other": {"reference": HERS}}]
    ),
    condition("eczema-1", "Eczema", "Patient/merged"),
    patient("dated", "Ada", "Okafor"),
    condition("dated-1", "Asthma", "Patient/dated", onsetDateTime="2020-02-03"),
    opt_out("garcia-b2"),
]
CALLERS = {
    "physician": Caller("default", "a", "physician", ("treatment",), "trusted"),
    "external": Caller("default", "b", "physician", ("treatment",), "external"),
    "billing": Caller("default", "c", "billing", ("billing",), "trusted"),
    "research": Caller("default", "d", "research", ("research",), "trusted"),
    "scheduling": Caller("default", "e", "scheduling", ("patient-outreach",), "trusted"),
}


def from_files(gateway, stack):
    gateway.load(*RECORDS)


def from_mock(features, *options):
    def fill(gateway, stack):
        server = stack.enter_context(FhirServer(features=features))
        server.put(*RECORDS)
        server.page_size = 3
        _read_from(gateway, server, options)

    return fill


def from_sekmet(gateway, stack):
    (gateway.home / "sekmet").mkdir()
    server = stack.enter_context(running_sekmet(gateway.home / "sekmet"))
    server.put(*RECORDS)
    _read_from(gateway, server, ["--token-file=-"])


def from_repository(gateway, stack):
    repository = Repository(gateway.home).add(*RECORDS)
    command(gateway, "source", "add", "ehr", "--sql", repository.url, "--preset", "iris")
    sync(gateway)


def _read_from(gateway, server, options):
    connect(gateway, server, *options, stdin=ADMINISTRATOR)
    if "--sync" in options:
        sync(gateway)


# Each gives a new gateway the RECORDS. What must stay running goes on the stack.
SOURCES = {
    "live": from_mock("everything"),
    "live, type by type": from_mock(""),
    "live, real server": from_sekmet,
    "synced by paging": from_mock("", "--sync"),
    "synced by export": from_mock("export", "--sync"),
    "overlay": from_repository,
}


def filled(fill, folder):
    with ExitStack() as stack:
        gateway = Gateway(folder)
        stack.callback(gateway.close)
        fill(gateway, stack)
        gateway.consent(MARY, deny=("mental-health",), purposes=("billing", "research"))
        yield gateway


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    yield from filled(from_files, tmp_path_factory.mktemp("files"))


@pytest.fixture(scope="module", params=SOURCES)
def source(request, tmp_path_factory):
    yield from filled(SOURCES[request.param], tmp_path_factory.mktemp("source"))


def comparable(value):
    """Without what a server stamps on a resource, and what each site draws at random."""
    text = re.sub(r"syn-[0-9a-f]{32}|[0-9a-f]{32,}", "…", encode(value).decode())

    def unstamped(part):
        kept = {name: one for name, one in part.items() if name not in ("lastUpdated", "versionId")}
        return {name: one for name, one in kept.items() if one != {} or name != "meta"}

    return json.loads(text, object_hook=unstamped)


def exported(gateway, caller):
    everyone = frozenset(one["id"] for one in RECORDS if one["resourceType"] == "Patient")
    releases = gateway.site.gate.export(replace(caller, patients=everyone))
    return sorted(
        json.dumps(one, sort_keys=True) for each in releases for one in comparable(each.value)
    )


@pytest.mark.parametrize("who", CALLERS)
def test_each_role_gets_the_same_resources(files, source, who, monkeypatch):
    # Each site would draw a shift of its own.
    monkeypatch.setattr("medgate.gate.shaping._LONGEST_SHIFT_DAYS", 1)
    expected = exported(files, CALLERS[who])
    assert exported(source, CALLERS[who]) == expected
    assert expected and "garcia-b2" not in str(expected)
    assert ("depress" in str(expected)) == (who in ("physician", "external"))


@pytest.mark.parametrize("who", ["physician", "billing"])
def test_each_tool_gives_the_same_reply(files, source, who):
    calls = [
        ("FindPatientId", {"lastName": "Garcia"}),
        ("FindPatientId", {"lastName": "Adeyemi"}),
        ("FindPatientId", {"identifier": "8145550193"}),
        ("FindPatientId", {"lastName": "Okafor", "condition": "asthma"}),
        ("GetPatientSummary", {"patientId": JOHN}),
        ("GetPatientSummary", {"patientId": "garcia-b2"}),
        ("GetPatientSummary", {"patientId": "nobody"}),
        ("GetPatientConditions", {"patientId": "merged"}),
        ("GetPatientConditions", {"patientId": "dated"}),
        ("GetPatientRecords", {"patientId": MARY, "kind": "medication"}),
        ("GetPatientRecords", {"patientId": MARY, "kind": "note"}),
        ("AskGatekeeper", {"patientId": JOHN, "query": "ANA"}),
    ]

    def reply(gateway, tool, arguments):
        broker = Broker(gateway.site.gate, gateway.site.searcher)
        try:
            result = broker.call(CALLERS[who], tool, arguments, Context())
        except Exception as error:
            result = refusal(error)
        row = gateway.audit()[-1]
        said = json.loads(result.content[0].text) | {
            "auditId": (row.outcome == "deny", row.patients, row.withheld)
        }
        return comparable(said)

    expected = [reply(files, *call) for call in calls]
    assert [reply(source, *call) for call in calls] == expected
    assert "Eczema" in str(expected) and "unforeseen" not in str(expected)


def test_the_chat_search_and_pdfs_are_the_same(files, source):
    def seen(gateway):
        final = gateway.ask("What is John Smith's ANA?").final
        pdf = gateway.get(f"/api/pdf/{final['citations'][0]['pdf']}").content
        physician = CALLERS["physician"]
        found = gateway.site.searcher.search(physician, "cough", MARY, methods=["text"]).value
        passages = [(one.document_id, one.content, one.text_score) for one in found.results]
        return final["content"], comparable(final["citations"]), pdf, passages

    answer, _, pdf, passages = expected = seen(files)
    assert seen(source) == expected
    assert "1:320" in answer and pdf.startswith(b"%PDF") and passages[0][0] == "note-3"
