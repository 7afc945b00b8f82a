"""No request, however odd, is answered with a fault of the server's."""

import json
import random
from collections import defaultdict
from copy import deepcopy
from functools import reduce
from operator import getitem
from urllib.parse import quote

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis import GenerationMode

from medgate.audit.verification import verify
from medgate.cli.search_wiring import index_new
from medgate.gate.office import OFFICER_PURPOSE
from tests.faults.nodes import headers_of, in_process, tool_call
from tests.faults.scale import SCALE, SEED
from tests.mocks.vendors import Say
from tests.ward import EVERYONE, lookup

JOHN = "john-7f3c91"
PASSWORD = "a quite long passphrase 7"
# It is hardly compressible, so PostgreSQL cannot index it.
LONG = random.Random(0).randbytes(3000).hex()
ODD_TEXT = ["a\0b", "\ud800", LONG, "0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00"]
ODD_NUMBERS = [2**31, 2**63, -(2**63) - 1, 10**400, 1e308, float("nan")]
# They take a browser's session, which a key is not.
FOR_BROWSERS = {"POST /api/session/password", "POST /api/session/persona"}
PLACES_PER_REQUEST = 3 * SCALE
SIGNS_OF_A_FAULT = ("An unforeseen", "The database failed", '\\"error\\":\\"failed\\"')


class Prober:
    """Sends requests to a real server, and keeps those that it failed at."""

    def __init__(self, gateway):
        self.gateway, self.client = gateway, gateway.client
        self.physician = gateway.key(subject="doctor")
        self.officer = gateway.key("compliance", OFFICER_PURPOSE, subject="officer")
        self.document = self.client.get("/openapi.json").json()
        self.faults = {}
        self.statuses = defaultdict(list)

    def send(self, key, label, path=None, query=None, body=None):
        """Lone surrogates go as they would from a client that does not check for them."""
        method, template = label.split()
        url = template.format_map({name: _quoted(one) for name, one in (path or {}).items()})
        pairs = [
            f"{_quoted(name)}={_quoted(value)}"
            for name, values in (query or {}).items()
            for value in (values if isinstance(values, list) else [values])
        ]
        reply = self.client.request(
            method,
            f"{url}?{'&'.join(pairs)}",
            content=body if body is None or isinstance(body, bytes) else json.dumps(body),
            headers=headers_of(key) | {"Content-Type": "application/json"},
        )
        self.client.cookies.clear()
        self.statuses[label].append(reply.status_code)
        if reply.status_code >= 500 or any(sign in reply.text for sign in SIGNS_OF_A_FAULT):
            self.faults[f"{label}: {reply.text[-300:]}"] = ascii([path, query, body]).replace(
                LONG, "LONG"
            )[:400]
        return reply

    def operations(self):
        """Those that delete or change what the others need come last."""
        found = [
            (f"{method.upper()} {path}", operation)
            for path, methods in self.document["paths"].items()
            for method, operation in methods.items()
        ]
        return sorted(found, key=lambda one: (one[0] == "POST /api/portal/rules", "DEL" in one[0]))

    def sound_request(self, operation, real):
        """The operation's path, query and body, with every value that we have a real one of."""
        parts = {"path": {}, "query": {}}
        for one in operation.get("parameters", []):
            if one["name"] in real:
                parts[one["in"]][one["name"]] = real[one["name"]]
        if body := operation.get("requestBody"):
            name = body["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
            fields = self.document["components"]["schemas"][name]["properties"]
            parts["body"] = {field: real[field] for field in fields if field in real}
        return deepcopy(parts)

    def real_values(self):
        gateway, site = self.gateway, self.gateway.site
        answer = gateway.ask("What are John Smith's labs?", "claude", self.physician).final
        entities = gateway.post("/api/entities", patient_id=JOHN).json()["entities"]
        rules = gateway.get("/api/portal/rules", self.officer).json()
        gateway.key(subject="to be revoked")
        users = site.accounts.users
        users.add(site.administrator(), "ann", PASSWORD, "physician", (), "")
        codes = {"system": "http://snomed.info/sct", "concept": [{"code": "35489007"}]}
        return {
            "patient_id": JOHN,
            "patients": [JOHN],
            "conversation_id": answer["conversation_id"],
            "filename": answer["citations"][0]["pdf"],
            "trend_id": gateway.get("/api/chart/trends", patient_id=JOHN).json()["trends"][0]["id"],
            **dict.fromkeys(["entity_id", "source_id"], entities[0]["entity_id"]),
            "target_id": entities[1]["entity_id"],
            "consent_id": gateway.consent("mary-20b8", refuse_external=True),
            "access_id": gateway.post("/api/break-glass", patient_id=JOHN, reason="Coma").json()[
                "id"
            ],
            "key_id": site.credentials.keys("default")[-1].id,
            "sequence": next(row.sequence for row in gateway.audit() if row.payload_mac),
            **dict.fromkeys(["message", "query", "text", "reason"], "John Smith's headaches"),
            **dict.fromkeys(["limit", "max_depth", "top_k", "before", "days"], 3),
            **dict.fromkeys(["offset", "turn", "min_confidence"], 0),
            "since": "2020-01-01",
            "until": "2030-01-01",
            "model": "local",
            "name": "ann",
            "full_name": "Ann Lee",
            "subject": "ann",
            "action": "graph",
            **dict.fromkeys(["password", "current", "new"], PASSWORD),
            "role": "physician",
            "purposes": ["treatment"],
            "destination": "trusted",
            "viewers": [{"role": "research", "purpose": "research", "destination": "external"}],
            "terms": {"deny": ["hiv"], "purposes": ["research"], "end": "2030-01-01T00:00:00Z"},
            "resource_type": "Observation",
            "key": "Observation/esr-4472",
            "system": codes["system"],
            "code": "35489007",
            "persona": "officer",
            "value_set": {"resourceType": "ValueSet", "compose": {"include": [codes]}},
            "based_on": rules["version"],
            "policy": rules["policy"],
            "mappings": {"categories": {"sleep": {"terms": ["insomnia"]}}},
        }


def _quoted(value):
    return quote(str(value), safe="", errors="surrogatepass")


@pytest.fixture
def prober(open_gateway, claude, encoder, caplog):
    gateway = open_gateway(claude.environ, encoder).load(*EVERYONE)
    index_new(gateway.site, embed=True)
    claude.script(lookup("labs"), Say("The ANA is raised [REF_1]."))
    yield (prober := Prober(gateway))
    if prober.faults:
        pytest.fail("\n".join(map(" ".join, prober.faults.items())), pytrace=False)
    assert not [one.message for one in caplog.get_records("call") if "unforeseen" in one.message]
    verify(gateway.site.audit, "default")


def places_in(value, above=()):
    """The path to every string and number."""
    if isinstance(value, dict | list):
        for step in value if isinstance(value, dict) else range(len(value)):
            yield from places_in(value[step], (*above, step))
    elif not isinstance(value, bool | None):
        yield above


def with_odd_values(request, draw):
    """Copies of a request, in each of which one value is odd."""
    places = list(places_in(request))
    for *above, last in draw.sample(places, min(len(places), PLACES_PER_REQUEST)):
        sound = reduce(getitem, above, request)[last]
        odd_text = [*ODD_TEXT, f"{sound}\0", f"{sound}\udfff"]
        for odd in odd_text if isinstance(sound, str) else ODD_NUMBERS:
            copy = deepcopy(request)
            reduce(getitem, above, copy)[last] = odd
            yield copy


def test_odd_values_in_sound_requests(prober, tally):
    real, draw = prober.real_values(), random.Random(SEED)
    for label, operation in prober.operations():
        key = prober.officer if "/portal/" in label else prober.physician
        request = prober.sound_request(operation, real)
        if label == "POST /api/portal/users":
            request["body"]["name"] = "bob"
        if "revoke" not in label and "/review" not in label and "DELETE" not in label:
            prober.send(key, label, **request)
        for odd in with_odd_values(request, draw):
            if label == "POST /api/portal/rules" and odd["body"]["based_on"] == real["based_on"]:
                odd["body"]["based_on"] = prober.gateway.site.rulebooks.current("default").version
            prober.send(key, label, **odd)
        prober.send(key, label, **request)
    never_served = {label for label, seen in prober.statuses.items() if min(seen) >= 300}
    tally["requests with an odd value, or sound"] = sum(map(len, prober.statuses.values()))
    assert never_served == FOR_BROWSERS


def test_odd_values_in_tool_calls(prober, tally):
    real = prober.real_values() | {"kind": "note", "page": 1, "status": "current", "cursor": ""}
    real |= {"last_name": "Smith", "identifier": "8145550193", "types": ["symptom"]}
    real = {name.replace("_", ""): value for name, value in real.items()}
    draw = random.Random(SEED)

    def send(body):
        return prober.send(prober.physician, "POST /mcp", body=body).json()

    with in_process(prober.gateway.site) as prober.client:
        for tool in send({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})["result"]["tools"]:
            fields = tool["inputSchema"]["properties"]
            arguments = {name: real[name.lower()] for name in fields if name.lower() in real}
            assert not send(tool_call(tool["name"], **arguments))["result"].get("isError")
            for odd in with_odd_values(arguments, draw):
                send(tool_call(tool["name"], **odd))
    tally["tool calls with an odd value, or sound"] = len(prober.statuses["POST /mcp"])


def generated(operation, mode, count):
    cases = []

    @seed(SEED)
    @settings(
        max_examples=count,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
        database=None,
        deadline=None,
    )
    @given(operation.as_strategy(mode))
    def keep(case):
        cases.append(case)

    keep()
    return cases


def test_schemathesis_finds_no_fault(prober, tally):
    real, draw = prober.real_values(), random.Random(SEED)
    schema = schemathesis.openapi.from_dict(prober.document)
    for label, operation in prober.operations():
        method, path = label.split()
        sound = prober.sound_request(operation, real)
        modes = GenerationMode if any(sound.values()) else [GenerationMode.POSITIVE]
        for mode in modes:
            for case in generated(schema[path][method], mode, 1 + SCALE):
                body = case.body if case.media_type else None
                request = {"path": case.path_parameters, "query": case.query, "body": body}
                # Random ids name nothing, and would never get past the first look-up.
                mixed = {
                    name: part
                    | {key: one for key, one in sound[name].items() if draw.random() < 0.6}
                    for name, part in request.items()
                    if isinstance(part, dict) and name in sound
                }
                for key in (prober.physician, prober.officer):
                    prober.send(key, label, **request)
                    if request | mixed != request:
                        prober.send(key, label, **request | mixed)
    tally["requests from Schemathesis"] = sum(map(len, prober.statuses.values()))
