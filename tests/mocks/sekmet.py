"""sekmet-fhir, a FHIR server that is not ours, run on loopback from an environment of its own."""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager

import httpx2
import pytest

ADMINISTRATOR = "token-of-the-tests"


class Sekmet:
    def __init__(self, port):
        self.base = f"http://127.0.0.1:{port}/fhir"
        headers = {"Authorization": f"Bearer {ADMINISTRATOR}"}
        self._client = httpx2.Client(headers=headers, trust_env=False, timeout=120)

    def put(self, *resources):
        entries = [
            {
                "resource": one,
                "request": {"method": "PUT", "url": "{resourceType}/{id}".format(**one)},
            }
            for one in resources
        ]
        batch = {"resourceType": "Bundle", "type": "batch", "entry": entries}
        replies = self._client.post(self.base, json=batch).raise_for_status().json()["entry"]
        assert all(reply["response"]["status"].startswith("2") for reply in replies), replies

    def delete(self, key):
        self._client.delete(f"{self.base}/{key}").raise_for_status()


@contextmanager
def running_sekmet(folder, smart_clients=()):
    if not (program := os.environ.get("MEDGATE_TEST_SEKMET")):
        refuse = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        refuse("Set MEDGATE_TEST_SEKMET to the `sekmet` program of sekmet-fhir 0.1.1.")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        server = Sekmet(port := probe.getsockname()[1])
    accepted = {"types": ["bearer", "smart"], "tokens": [ADMINISTRATOR]}
    settings = {
        "base_url": server.base,
        "host": "127.0.0.1",
        "port": port,
        "log_inbound": False,
        "validation": {"inbound": "off"},
        "simulator": {"enabled": False, "delay_seconds": 0},
        "server_auth": accepted | {"smart_clients": list(smart_clients)},
    }
    (folder / "settings.yaml").write_text(json.dumps(settings))
    command = [program, "serve", "--config", "settings.yaml", "--host", "127.0.0.1"]
    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as process,
    ):
        try:
            deadline = time.monotonic() + 120
            while not _is_open(port):
                is_starting = process.poll() is None and time.monotonic() < deadline
                assert is_starting, (folder / "log").read_text()
                time.sleep(0.1)
            yield server
        finally:
            process.kill()


def _is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
