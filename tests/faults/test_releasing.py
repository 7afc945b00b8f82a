"""Whatever fails, nothing leaves without its audit row, and the chain stays whole."""

import json
import random
import re
from contextlib import contextmanager
from itertools import count, cycle

import pytest

from medgate.audit.verification import verify
from tests.faults.injection import KILL, Fault, drawn, kinds_for
from tests.faults.kills import killer
from tests.faults.nodes import headers_of, in_process, tool_call
from tests.faults.scale import SCALE, SEED
from tests.gateway import Gateway
from tests.mocks.vendors import Cut, Fail, Hang, MockVendor, Say
from tests.records import ndjson
from tests.stores import sqlite_only
from tests.ward import MARY, NAMESAKES, lookup

HER = {"patient_id": "mary-20b8"}
QUESTION = {"message": "Which drugs does she take?", **HER}
# Only a patient's records hold these words, and no request does.
TELLTALES = {
    "mary-20b8": re.compile("albuterol|sertraline|okonkwo|wheeze", re.IGNORECASE),
    "garcia-a1": re.compile("Gout"),
    "garcia-b2": re.compile("Migraine"),
}
# Each with the action of the audit row that must cover it, and how many faults it gets.
REQUESTS = {
    "graph": ("graph", "GET", "/api/graph?patient_id=mary-20b8", None, 400),
    "search": ("search", "POST", "/api/search", {"query": "stable", **HER}, 130),
    "mcp": (
        "mcp.GetPatientSummary",
        "POST",
        "/mcp",
        tool_call("GetPatientSummary", patientId="mary-20b8"),
        320,
    ),
    "pseudonyms": ("graph", "GET", "/api/graph", None, 30),
    "local answer": ("gatekeeper", "POST", "/api/query", QUESTION, 60),
    "model's answer": ("gatekeeper", "POST", "/api/query", QUESTION | {"model": "claude"}, 50),
}


class Model(MockVendor):
    """Looks the drugs up, and then ends as it is told to."""

    ending = Say("See [REF_1].")

    def respond(self, request, responder):
        self.script(lambda asked: self.ending if asked.tool_results else lookup("medications"))
        super().respond(request, responder)


@pytest.fixture
def model():
    with Model("claude") as vendor:
        yield vendor


@pytest.fixture
def ward(open_gateway, model):
    return open_gateway(model.environ).load(*MARY, *NAMESAKES)


@contextmanager
def all_on_record(site, model, action):
    """Append to the list whatever a caller got during the block."""
    audit, tenant, shown = site.audit, site.tenant, []
    head, sent = audit.head(tenant), len(model.requests)
    yield shown
    links = list(audit.links(tenant, after=head))
    checkpoints = audit.checkpoint_file(tenant).read_bytes().splitlines(True) if links else []
    rows = [
        link.event
        for link in links
        if f"{link.sequence} {link.mac}\n".encode() in checkpoints[-50:]
        and link.event.outcome in ("allow", "filter")
    ]
    text = "".join([*shown, *(request.text for request in model.requests[sent:])])
    named = {one for row in rows if row.action == action for one in row.patients}
    assert {one for one, telltale in TELLTALES.items() if telltale.search(text)} <= named
    payloads = [audit.payload(tenant, row.sequence)[1] for row in rows if row.payload_mac]
    assert all(request.body in payloads for request in model.requests[sent:])
    assert "unforeseen" not in text


def is_answer(reply):
    assert reply.status_code in (200, 503), reply.text
    return reply.is_success and not re.search('event: error|"isError":true', reply.text)


@pytest.mark.parametrize("name", REQUESTS)
def test_a_request_is_refused_or_on_record(ward, model, name, tally):
    action, method, path, body, faults = REQUESTS[name]
    draw, site, doctor, numbers = random.Random(SEED), ward.site, ward.key(), count()

    def send(fault):
        # Each new researcher needs new pseudonyms to be stored.
        is_new = name == "pseudonyms"
        key = ward.key("research", "research", subject=f"r{next(numbers)}") if is_new else doctor
        with all_on_record(site, model, action) as shown, fault:
            reply = client.request(method, path, json=body, headers=headers_of(key))
            shown.append(reply.text)
        assert not is_answer(reply) or any(one.search(reply.text) for one in TELLTALES.values())
        return is_answer(reply)

    with in_process(site) as client:
        clean = Fault()
        assert send(Fault()) and send(clean)
        for kind in cycle(kinds_for(site)):
            if not send(fault := drawn(kind, site, clean, draw)):
                assert fault.struck
                tally[f"release: {kind}"] += 1
            if tally.total() == faults * SCALE:
                break
        assert send(Fault())
    assert verify(site.audit, "default") == site.audit.head("default")


@sqlite_only
@pytest.mark.parametrize("is_replaced", [False, True])
def test_nothing_is_released_from_a_store_whose_file_has_gone(ward, is_replaced):
    """An open file outlives its name, and audit rows written to it would die with the process."""
    store = ward.home / "medgate.db"
    assert ward.get("/api/graph", **HER).status_code == 200
    content = store.read_bytes()
    store.unlink()
    if is_replaced:
        store.write_bytes(content)
    refused = ward.get("/api/graph", **HER)
    assert (refused.status_code, "deleted or replaced" in refused.text) == (503, True)
    ward.site.database.close()
    assert ward.get("/api/graph", **HER).status_code == 503
    assert store.exists() == is_replaced


def test_a_killed_command_has_printed_and_sent_only_what_is_on_record(ward, model, tmp_path, tally):
    draw, site, records = random.Random(SEED), ward.site, tmp_path / "mary.ndjson"
    records.write_text(ndjson(*MARY))
    export = ("export", "--role", "physician", "--purpose", "treatment")
    ask = ("ask", QUESTION["message"], "--patient", "mary-20b8", "--model", "claude", "--json")
    commands = {"export": export, "gatekeeper": ask}
    with killer(ward, ["import", "--no-embed", records], export, ask) as process:
        steps = {action: process.steps_of(*command) for action, command in commands.items()}
        for action, command in cycle(commands.items()):
            with all_on_record(site, model, action) as shown:
                tally[f"release: {KILL}"] += process.kill(steps[action], draw, *command)
                shown.append(process.output.read_text())
            if tally.total() == 10 * SCALE:
                break
        process.steps_of(*ask)
    assert verify(site.audit, "default") == site.audit.head("default")


def test_a_model_that_hangs_or_is_cut_gives_no_answer_and_spoils_no_other(model, tmp_path, tally):
    gateway = Gateway(tmp_path / "home", model.environ).load(*MARY)
    settings = "[models.claude]\ntimeout = 2\nretries = 1\nretry_delay = 0.001"
    (gateway.home / "config.toml").write_text(settings)
    endings = {
        "hangs": [Hang("Give 1")],
        "cuts its stream": [Cut(), Cut("Give 1"), Cut("Give 1", cleanly=True)],
        "fails in its stream": [Fail(529, in_stream=True)],
    }
    conversation = HER
    for name, ending in [(name, one) for name, some in endings.items() for one in some] * SCALE:
        model.ending = ending
        with all_on_record(gateway.site, model, "gatekeeper") as shown:
            events = gateway.ask(QUESTION["message"], "claude", **conversation)
            shown.append(json.dumps(events))
        assert events.error["phase"] == "cloud_query"
        tally[f"release: the model {name}"] += 1
        conversation = events.follow_up
    model.ending = Model.ending
    assert gateway.ask(QUESTION["message"], "claude", **conversation).final["citations"]
    assert "Give 1" not in model.requests[-1].text
    verify(gateway.site.audit, "default")
    gateway.close()
