"""64 clients at once on two servers that share a store, while an import runs."""

import json
import re
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle
from threading import Event

import httpx2

from medgate.audit.verification import verify
from medgate.cli.search_wiring import index_new
from tests.faults.injection import KILL
from tests.faults.nodes import address_of, headers_of, running, server, tool_call
from tests.faults.scale import SCALE
from tests.mocks.vendors import MockVendor, Say
from tests.records import condition, ndjson, note, patient, result
from tests.ward import lookup

CLIENTS, PATIENTS = 64, 16
# Every text says whose it is, by a word that nothing takes for an identifier.
MARK = re.compile(r"\b(chart|asker)([a-j]{2})q\b")
HIDDEN = "schizophrenia"


def mark(kind, number):
    return kind + "".join("abcdefghij"[int(digit)] for digit in f"{number:02}") + "q"


def marks_in(text):
    return {found[0] for found in MARK.finditer(text)}


def chart(number):
    own, word = f"Patient/p{number}", mark("chart", number)
    return [
        patient(f"p{number}", "Imre", f"Hal{word[5:]}oran"),
        condition(f"c{number}", f"Asthma {word}", own),
        condition(f"h{number}", HIDDEN, own),
        note(f"n{number}", f"The asthma is {word} today.", subject=own),
    ]


def later_records(wave):
    """They outdate every chart that the clients are reading, among many of someone else's."""
    yield patient("x", "Xenia", "Other")
    for number in range(PATIENTS):
        own, word = f"Patient/p{number}", mark("chart", number)
        yield note(f"n{number}-{wave}", f"The asthma is still {word}.", subject=own)
        for day in range(300):
            yield result(f"r{number}-{day}", "Sodium", wave, "mmol/L", "2025-01-01", "Patient/x")


class Parrot(MockVendor):
    """Looks the conditions up, and answers with every mark in the request."""

    def respond(self, request, responder):
        self.script(self._step)
        super().respond(request, responder)

    def _step(self, request):
        if request.tool_results:
            return Say(f"I read {' and '.join(sorted(marks_in(request.text)))}.")
        return lookup("conditions")


class Client:
    """One caller, about one patient. Four share each patient, and two of those are restricted."""

    def __init__(self, gateway, number, urls):
        self.number, self.patient = number, f"p{number % PATIENTS}"
        self.subject, self.is_restricted = f"caller-{number}", number >= CLIENTS / 2
        self.chart, self.own = mark("chart", number % PATIENTS), mark("asker", number)
        purpose = "prior-auth" if self.is_restricted else "treatment"
        key = gateway.key(purpose=purpose, subject=self.subject)
        self.http = httpx2.Client(
            headers=headers_of(key), trust_env=False, verify=False, timeout=120
        )
        self.urls, self.conversation = urls, {"patient_id": self.patient}
        self.served, self.audit_ids = Counter(), set()

    def round(self, turn):
        """Its requests go to each node in turn, so its conversation moves between them."""
        kinds = [self.graph, self.search, self.tool, self.chat]
        for step in range(len(kinds)):
            kind = kinds[(self.number // 2 + step) % len(kinds)]
            kind(self.urls[(self.number + turn + step) % len(self.urls)])

    def graph(self, url):
        reply = self.http.get(f"{url}/api/graph", params={"patient_id": self.patient})
        self._check("graph", reply, {self.chart})

    def search(self, url):
        body = {"query": "asthma", "patient_id": self.patient}
        # No rule gives notes for prior authorisation.
        marks = set() if self.is_restricted else {self.chart}
        self._check("search", self.http.post(f"{url}/api/search", json=body), marks)

    def tool(self, url):
        body = tool_call("GetPatientConditions", patientId=self.patient)
        reply = self.http.post(f"{url}/mcp", json=body)
        self._check("mcp.GetPatientConditions", reply, {self.chart})
        self.audit_ids.add(reply.json()["result"]["structuredContent"]["auditId"])

    def chat(self, url):
        body = {"message": f"Is it {self.own} or not?", "model": "claude", **self.conversation}
        reply = self.http.post(f"{url}/api/query", json=body)
        assert reply.is_success, reply.text
        last = json.loads(reply.text.rpartition("data: ")[2])
        assert last["type"] == "final_response", last
        assert marks_in(last["content"]) == marks_in(reply.text) == {self.chart, self.own}
        assert not (self.is_restricted and HIDDEN in reply.text)
        assert self.conversation.get("conversation_id") in (None, last["conversation_id"])
        self.conversation = {"conversation_id": last["conversation_id"]}
        self.served["question"] += 1

    def _check(self, action, reply, marks):
        assert reply.is_success and marks_in(reply.text) == marks, reply.text[:500]
        assert (HIDDEN in reply.text) == (action != "search" and not self.is_restricted)
        self.served[action] += 1

    def check_rows(self, rows):
        own = [row for row in rows if row.subject == self.subject]
        assert {one for row in own for one in row.patients} == {self.patient}
        assert self.audit_ids <= {row.id for row in own}
        assert self.served <= Counter(row.action for row in own if row.outcome != "error")


def keep_importing(gateway, enough):
    """One real import after another. Returns how many there were."""
    wave = 0
    while not enough.is_set():
        wave += 1
        path = gateway.home / "later.ndjson"
        path.write_text(ndjson(*later_records(wave)))
        with running(gateway, "import", "import", path) as process:
            assert process.wait(300) == 0, process.log.read_text()
    return wave


def test_no_errors_and_no_cross_over_and_then_a_node_is_killed(open_gateway, encoder, tally):
    with Parrot("claude") as vendor, ThreadPoolExecutor(CLIENTS + 1) as pool:
        gateway = open_gateway(vendor.environ, encoder)
        gateway.load(*(one for number in range(PATIENTS) for one in chart(number)))
        index_new(gateway.site, embed=True)
        for number in range(PATIENTS):
            gateway.consent(f"p{number}", deny=("mental-health",), purposes=("prior-auth",))
        with server(gateway, "north") as north, server(gateway, "south") as south:
            urls = [address_of(north), address_of(south)]
            clients = [Client(gateway, number, urls) for number in range(CLIENTS)]
            enough = Event()
            importing = pool.submit(keep_importing, gateway, enough)
            while not (importing.done() or gateway.site.stored_charts.chart("default", "x")):
                time.sleep(0.02)

            def work(client):
                for turn in range(SCALE):
                    client.round(turn)

            try:
                list(pool.map(work, clients))
            finally:
                enough.set()
            tally["imports under the crowd"] = importing.result()
            tally["requests of the crowd"] = sum(client.served.total() for client in clients)
            for node in (north, south):
                assert not re.findall('.*"level": "(?:error|warning)".*', node.log.read_text())

            kill_under_load(pool, clients, north, urls)
            tally[f"release: {KILL}"] += 1

    rows = gateway.audit()
    for client in clients:
        client.check_rows(rows)
        client.http.close()
    for request in vendor.requests:
        assert len(marks_in(request.text)) <= 2
    assert verify(gateway.site.audit, "default") == len(rows)


def kill_under_load(pool, clients, node, urls):
    """What it had answered must be on record, and the other node takes its conversations over."""

    def work(client):
        with suppress(httpx2.TransportError):
            for kind in cycle([client.tool, client.graph]):
                kind(urls[0])
        client.chat(urls[1])

    before = sum(client.served.total() for client in clients)
    working = [pool.submit(work, client) for client in clients[::3]]
    while sum(client.served.total() for client in clients) < before + 40:
        if any(one.done() for one in working):
            break
        time.sleep(0.01)
    node.send_signal(signal.SIGKILL)
    for one in working:
        one.result()
