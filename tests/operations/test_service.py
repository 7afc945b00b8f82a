"""`medgate serve` as a service: its probes, metrics and logs, and how it stops."""

import json
import logging
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx2
from prometheus_client.parser import text_string_to_metric_families

from medgate.server.logs import JsonLines
from tests.mocks.vendors import Hang, Say
from tests.stores import tamper
from tests.ward import identifiers_in, lookup

TOKEN = {"Authorization": "Bearer scraper"}
QUESTION = {"message": "What are John Smith's labs?", "model": "claude"}
RPC = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@contextmanager
def serving(gateway, workers=1, **environ):
    log = gateway.home / "server.log"
    environ |= gateway.environ | {"MEDGATE_HOME": str(gateway.home)}
    command = [sys.executable, "-m", "medgate", "serve", "--port", "0", "--workers", str(workers)]
    with log.open("w") as output:
        process = subprocess.Popen(command, env=environ, stdout=output, stderr=output)

    def address():
        text = log.read_text()
        assert process.poll() is None, text
        return text.count("startup complete") == workers and re.search(r"http://[\d.]+:\d+", text)

    try:
        # Each request has a connection of its own, so any worker may take it.
        headers = gateway.headers() | {"Connection": "close"}
        url = wait_for(address)[0]
        with httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as client:
            yield process, client, log
    finally:
        process.terminate()
        process.wait(60)


def samples(text, name):
    families = text_string_to_metric_families(text)
    return {
        tuple(value for _, value in sorted(sample.labels.items())): sample.value
        for family in families
        for sample in family.samples
        if sample.name == name
    }


def test_metrics_and_logs_cover_every_worker_and_hold_no_patient_data(clinic, claude):
    claude.script(lookup("labs"), Say("The ANA is raised."))
    # With no account, the server begins with advice in plain text.
    clinic.site.accounts.users.add(
        clinic.site.administrator(), "ann", "a quite long passphrase 7", "physician", (), ""
    )
    with serving(clinic, workers=2, MEDGATE_METRICS_TOKEN="scraper") as (_, client, log):
        assert "final_response" in client.post("/api/query", json=QUESTION).text
        client.get("/api/graph", params={"patient_id": "john-7f3c91"})
        client.get("/api/pdf/john-smith.pdf")
        client.get("/api/conversations/john")
        client.get("/api/john-7f3c91/Smith")
        client.request("SMITH", "/api/graph")
        client.post("/api/query", json={"John Smith": "8145550193"})
        client.post("/mcp", json=RPC | {"params": {"name": "John Smith", "arguments": {}}})
        client.post("/mcp", json={"John": "Smith"})

        def each_worker_has_served():
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(client.get, ["/api/models"] * 8))
            served = re.findall(r'"process": (\d+).*"/api/models"', log.read_text())
            return len(set(served)) == 2

        wait_for(each_worker_has_served)
        assert client.get("/metrics").status_code == 401

        def is_all_counted():
            counts = samples(client.get("/metrics", headers=TOKEN).text, "medgate_requests_total")
            return counts["GET", "/api/models", "200"] == log.read_text().count('"/api/models"')

        wait_for(is_all_counted)
        metrics = client.get("/metrics", headers=TOKEN).text

    requests = samples(metrics, "medgate_requests_total")
    assert requests["GET", "/api/pdf/{filename}", "404"] == 1
    routes = {route for _, route, _ in requests}
    assert routes >= {"/mcp", "/api/conversations/{conversation_id}", "unmatched"}
    answers = samples(metrics, "medgate_answers_total")
    assert answers == {("final_response",): 1, ("error",): 0, ("abandoned",): 0}
    rows = samples(metrics, "medgate_audit_rows_total")
    assert (rows["send", "allow"], rows["send", "deny"]) == (2, 0)
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    assert sum(line["message"] == "request" for line in lines) == sum(requests.values())
    words = [
        str(value)
        for line in lines
        if line["logger"] != "uvicorn.error"
        for name, value in line.items()
        if name not in ("time", "process", "seconds")
    ]
    assert identifiers_in(" ".join([*words, *re.findall(r"\{.*\}", metrics)])) == []
    assert not re.search("john|smith|mg_", log.read_text(), re.IGNORECASE)


def test_a_node_says_when_it_is_not_ready_and_stops_gracefully(clinic, claude):
    (clinic.home / "config.toml").write_text("shutdown_seconds = 4")
    stopping = threading.Event()
    claude.script(Hang("Looking"), lambda _: stopping.wait(60) and Say("All is well."))
    with serving(clinic) as (process, client, log), ThreadPoolExecutor() as pool:
        assert client.get("/metrics", headers=TOKEN).status_code == 404
        assert client.get("/readyz").status_code == 200
        tamper(clinic.site.database, "ALTER TABLE site_keys RENAME TO elsewhere")
        unready = client.get("/readyz")
        assert (unready.status_code, unready.json()) == (503, {"status": "unavailable"})
        tamper(clinic.site.database, "ALTER TABLE elsewhere RENAME TO site_keys")

        endless = pool.submit(client.post, "/api/query", json=QUESTION)
        wait_for(lambda: len(claude.requests) == 1)
        brief = pool.submit(client.post, "/api/query", json=QUESTION)
        wait_for(lambda: len(claude.requests) == 2)
        process.terminate()
        wait_for(lambda: "Shutting down" in log.read_text())
        stopping.set()

        assert re.findall("event: (.*)", brief.result().text)[-1] == "final_response"
        last = endless.result().text.strip().split("\n\n")[-1]
        assert last.startswith("event: error")
        assert "The server stopped" in last
        process.wait(30)
    assert "unforeseen" not in log.read_text()


def test_neither_a_librarys_message_nor_an_errors_is_logged():
    def line(logger, message):
        error = (ValueError, ValueError("John Smith"), None)
        return JsonLines().format(logging.LogRecord(logger, 40, "x.py", 7, message, (), error))

    assert "Smith" not in line("anthropic", "John Smith") + line("uvicorn.error", "It failed")
    assert "ValueError" in line("anthropic", "John Smith")
    assert "It failed" in line("uvicorn.error", "It failed")
