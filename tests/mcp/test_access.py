import json
import logging
import socket
from pathlib import Path

import httpx2
import pytest
from mcp import MCPError

from medgate.mcp.protocol import FHIR_CONTEXT
from medgate.policy.categories import Mappings
from medgate.policy.rules import Policy, default_policy
from tests.mcp.agents import BILLING, names
from tests.records import condition, patient

MARY = "mary-20b8"
CONFIG = 'public_url = "https://medgate.example.org"'
RECORDS = [patient(deceasedDateTime="2025-12-01"), condition(), patient("private", "Pia", "Vane")]
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


def post(broker, key=None, body=PING, **headers):
    headers |= {"Authorization": f"Bearer {key}"} if key else {}
    return httpx2.post(broker.url, json=body, headers=headers, trust_env=False, verify=False)


@pytest.mark.parametrize("transport", ["http", "legacy"])
def test_tools_are_typed_read_only_and_documented(broker, transport):
    agent = broker.agent(transport)
    assert agent.client.server_capabilities.extensions == {FHIR_CONTEXT: {}}
    assert "Asthma" in names(agent.data("GetPatientConditions", patientId=MARY))
    manual = (Path(__file__).parents[2] / "docs" / "mcp.md").read_text("utf-8")
    tools = agent.tools()
    assert len(tools) == 10
    for tool in tools:
        assert tool.annotations.read_only_hint
        assert tool.output_schema["required"] == ["data", "explanation", "auditId"]
        assert tool.input_schema["properties"]["role"]["enum"] == list(default_policy().roles)
        named = [tool.name, *tool.input_schema["properties"]]
        named += tool.input_schema["properties"].get("kind", {}).get("enum", [])
        assert [name for name in named if f"`{name}`" not in manual] == []


def test_a_sites_policy_adds_roles_and_purposes_and_tenants_share_nothing(broker):
    rule = {"id": "nursing", "role": "nurse", "effect": "allow", "findByIdentity": True}
    policy = {"roles": ["nurse"], "purposes": ["triage"], "rules": [rule]}
    broker.gateway.site.rulebooks.save("north", "me", 0, Policy.model_validate(policy), Mappings())
    broker.gateway.load(patient("n1"), tenant="north")
    nurse = broker.agent(role="nurse", purpose="triage", tenant="north")
    fields = nurse.tools()[0].input_schema["properties"]
    assert (fields["role"]["enum"], fields["purpose"]["enum"]) == (["nurse"], ["triage"])
    assert nurse.find(lastName="Halloran", role="nurse", purpose="triage") == ["n1"]
    assert nurse.refusal("GetPatientSummary", patientId=MARY)["error"] == "not-found"


def test_role_and_purpose_narrow_and_never_widen(broker):
    agent = broker.agent(role="billing", purposes=("billing", "prior-auth"))
    narrowed = agent.reply("GetPatientSummary", patientId=MARY, purpose="prior-auth")
    assert narrowed["explanation"]["purpose"] == agent.row.purpose == "prior-auth"
    for wider in ({"role": "physician"}, {"purpose": "treatment"}, {"role": "Mary Okonkwo"}):
        assert agent.refusal("GetPatientSummary", patientId=MARY, **wider)["error"] == "denied"
        assert (agent.row.outcome, agent.row.role, agent.row.purpose) == ("deny", *BILLING.values())


def test_scopes_deny_before_any_fetch(broker, monkeypatch):
    coder = broker.agent(resource_types=frozenset({"Condition"}))
    assert names(coder.data("GetPatientConditions", patientId="p1")) == ["Asthma"]
    assert "deceased" not in coder.text
    assert coder.find(condition="asthma") == [MARY, "p1"] and "Halloran" not in coder.text
    clerk = broker.agent(resource_types=frozenset({"Patient"}))
    assert clerk.data("GetPatientSummary", patientId=MARY).keys() == {"patientId", "patient"}
    for method in ("chart", "identities", "patient_ids"):
        monkeypatch.setattr(broker.gateway.site.gate.parts.charts, method, None)
    for agent, tool, arguments in [
        (coder, "GetPatientSummary", {"patientId": MARY}),
        (clerk, "GetPatientConditions", {"patientId": MARY}),
        (clerk, "GetPatientRecords", {"patientId": MARY, "kind": "note"}),
        (clerk, "AskGatekeeper", {"patientId": MARY, "query": "asthma"}),
        (clerk, "FindPatientId", {"condition": "asthma"}),
        (clerk, "FindPatientId", {"condition": "asthma", "lastName": "Okonkwo"}),
    ]:
        assert agent.refusal(tool, **arguments)["error"] == "denied"


def test_a_consent_holds_from_the_next_call_and_a_hidden_patient_looks_absent(broker, doctor):
    doctor.data("GetPatientSummary", patientId="private")
    broker.gateway.consent("private", deny_all=True)
    hidden, absent = (
        doctor.refusal("GetPatientSummary", patientId=one) | {"auditId": ""}
        for one in ("private", "nobody")
    )
    assert hidden == absent and hidden["error"] == "not-found"


def test_the_patient_header_is_a_default_and_a_limit(broker):
    agent = broker.agent(headers={"X-Patient-ID": MARY})
    assert agent.data("GetPatientSummary")["patientId"] == MARY
    assert agent.data("GetPatientSummary", patientId=MARY)["patientId"] == MARY
    assert agent.refusal("GetPatientSummary", patientId="p1")["error"] == "denied"
    confined = broker.agent(headers={"X-Patient-ID": MARY}, patients=frozenset({"p1"}))
    assert confined.refusal("GetPatientSummary")["error"] == "not-found"


def test_a_fhir_server_named_in_a_header_is_refused_and_never_contacted(broker):
    with socket.create_server(("127.0.0.1", 0)) as mock:
        url = f"http://127.0.0.1:{mock.getsockname()[1]}/fhir"
        agent = broker.agent(headers={"X-FHIR-Server-URL": url, "X-Patient-ID": MARY})
        assert "X-FHIR-Server-URL" in agent.refusal("GetPatientSummary")["message"]
        mock.setblocking(False)
        with pytest.raises(BlockingIOError):
            mock.accept()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "patientId"),
        ({"patientId": MARY, "statsu": "active"}, "statsu"),
        ({"patientId": MARY, "limit": 1001}, "limit"),
        ({"patientId": "Okonkwo" * 100}, "patientId"),
        ({"patientId": MARY, "since": "2021", "until": "2020"}, "later than"),
    ],
)
def test_bad_arguments_are_named_audited_and_not_quoted(doctor, arguments, cause):
    refusal = doctor.refusal("GetPatientConditions", **arguments)
    assert (refusal["error"], doctor.row.outcome) == ("invalid", "error")
    assert cause in refusal["message"] and "Okonkwo" not in refusal["message"]


def test_an_unknown_tool_is_a_protocol_error(broker, doctor):
    with pytest.raises(MCPError, match="no such tool"):
        doctor.raw("DeletePatient")
    assert broker.gateway.audit()[-1].action == "mcp.unknown"


@pytest.mark.parametrize(("part", "method"), [("charts", "chart"), ("audit", "record")])
def test_a_fault_releases_nothing_and_its_text_goes_nowhere(
    broker, doctor, monkeypatch, caplog, part, method
):
    def fail(*_):
        raise ValueError("Okonkwo")

    monkeypatch.setattr(getattr(broker.gateway.site.gate.parts, part), method, fail)
    with caplog.at_level(logging.INFO):
        result = doctor.raw("GetPatientSummary", patientId=MARY)
    assert result.is_error and "unforeseen ValueError" in result.content[0].text
    assert "Okonkwo" not in result.model_dump_json() + caplog.text


def test_http_takes_bearer_credentials_only_and_a_401_points_to_the_metadata(broker):
    site = broker.gateway.site
    session = site.credentials.issue("session", site.physician)
    metadata = "https://medgate.example.org/.well-known/oauth-protected-resource/mcp"
    cookie = f"medgate_session={session}"
    for response in (post(broker), post(broker, session), post(broker, Cookie=cookie)):
        assert response.status_code == 401
        assert f'resource_metadata="{metadata}"' in response.headers["www-authenticate"]
    response = post(broker, broker.gateway.key())
    assert (response.status_code, response.headers["cache-control"]) == (200, "no-store")
    assert "mcp-session-id" not in response.headers


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "proxied.example.org"}, 200),
        ({"Origin": "https://medgate.example.org"}, 200),
        ({"Origin": "http://localhost:6274"}, 200),
        ({"Origin": "http://rebound.example", "Host": "rebound.example"}, 403),
        ({"Origin": "http://localhost.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_origins(broker, headers, status):
    assert post(broker, broker.gateway.key(), **headers).status_code == status


def test_an_oversized_request_is_refused(broker):
    body = PING | {"params": {"padding": " " * 2**20}}
    assert post(broker, broker.gateway.key(), body).status_code == 413


def test_stdio_checks_its_key_on_every_call(broker):
    site = broker.gateway.site
    agent = broker.agent("stdio")
    agent.data("GetPatientSummary", patientId=MARY)
    site.credentials.revoke("default", agent.row.subject)
    result = agent.raw("GetPatientSummary", patientId=MARY)
    assert result.is_error and json.loads(result.content[0].text)["error"] == "unauthenticated"


@pytest.mark.parametrize(("key", "cause"), [("", "MEDGATE_KEY"), ("mg_wrong", "unknown")])
def test_stdio_does_not_start_without_a_good_key(broker, monkeypatch, key, cause):
    monkeypatch.setitem(broker.gateway.environ, "MEDGATE_KEY", key)
    done = broker.gateway.run("mcp", stdin="")
    assert (done.returncode, done.stdout) == (1, "") and cause in done.stderr
