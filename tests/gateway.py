"""A whole MedGate in a folder: its store, its gate, and its server on loopback."""

import json
import socket
import subprocess
import sys
import threading
import time
from dataclasses import replace

import httpx2
import uvicorn

from medgate.cli.wiring import Site
from medgate.fhir.resource import encode
from medgate.ingest.importer import import_files
from medgate.policy.caller import Caller
from medgate.policy.consent import Consent
from medgate.server.app import create_app
from tests.stores import lay_out, store_environ

QUICK_RETRIES = "".join(
    f"[models.{name}]\nretry_delay = 0.001\n" for name in ("claude", "gpt4", "gemini")
)


class Events(list):
    """The events of one question."""

    def of(self, kind):
        return [event for event in self if event["type"] == kind]

    @property
    def final(self):
        assert self[-1]["type"] == "final_response", self[-1]
        return self[-1]

    @property
    def error(self):
        assert self[-1]["type"] == "error", self[-1]
        return self[-1]

    @property
    def follow_up(self):
        return {"conversation_id": self[0]["conversation_id"]}


class Gateway:
    def __init__(self, home, environ=None, config=""):
        self.home, self.environ = home, _with_store(home, environ)
        home.mkdir(parents=True, exist_ok=True)
        (home / "config.toml").write_text(config + "\n" + QUICK_RETRIES)
        if "MEDGATE_DATABASE_URL" not in self.environ:
            lay_out(home)
        self.site = Site(home, self.environ)
        self._server = self._thread = self._client = None
        self._doctor_key = None

    def load(self, *resources, source="files", tenant="default"):
        path = self.home / "records.ndjson"
        path.write_bytes(b"\n".join(map(encode, resources)))
        report = import_files(self.site.database, tenant, source, [path])
        path.unlink()
        assert not report.problems, report.problems
        return self

    def key(self, role="physician", purpose="treatment", destination="trusted", **more):
        caller = replace(Caller("default", "", role, (purpose,), destination), **more)
        return self.site.credentials.issue("key", caller)

    def consent(self, patient_id, **terms):
        consent = Consent(id=f"consent-{time.monotonic_ns()}", patient_id=patient_id, **terms)
        self.site.office.add_consent(self.site.administrator(), consent)
        return consent.id

    def audit(self, tenant="default"):
        return [link.event for link in self.site.audit.links(tenant)]

    @property
    def client(self):
        """A client of the server, which starts on first use."""
        if self._client is None:
            listener = socket.create_server(("127.0.0.1", 0))
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            config = uvicorn.Config(
                create_app(self.site.services), log_config=None, access_log=False
            )
            self._server = uvicorn.Server(config)
            self._thread = threading.Thread(target=self._server.run, args=[[listener]], daemon=True)
            self._thread.start()
            self._client = httpx2.Client(
                base_url=self.url, trust_env=False, verify=False, timeout=60
            )
        return self._client

    def headers(self, key=None):
        self._doctor_key = self._doctor_key or self.key(subject="doctor")
        return {"Authorization": f"Bearer {key or self._doctor_key}"}

    def get(self, path, key=None, **params):
        return self.client.get(path, headers=self.headers(key), params=params)

    def post(self, path, key=None, **body):
        return self.client.post(path, headers=self.headers(key), json=body)

    def ask(self, message, model="local", key=None, **more):
        response = self.post("/api/query", key, message=message, model=model, **more)
        assert response.status_code == 200, response.text
        assert response.headers["content-type"].startswith("text/event-stream")
        events = Events()
        for block in response.text.strip().split("\n\n"):
            fields = dict(line.split(": ", 1) for line in block.split("\n"))
            if "data" in fields:
                events.append(json.loads(fields["data"]))
                assert fields["event"] == events[-1]["type"]
        terminal = events.of("final_response") + events.of("error")
        assert terminal == events[-1:]
        return events

    def run(self, *arguments, stdin=None):
        return medgate(self.home, *arguments, stdin=stdin, environ=self.environ)

    def close(self):
        if self._client:
            self._client.close()
            self._server.should_exit = True
            self._thread.join(10)
            self._client = None
        self.site.database.close()


def _with_store(home, environ):
    environ = environ or {}
    return environ if "MEDGATE_DATABASE_URL" in environ else store_environ(home) | environ


def medgate(home, *arguments, stdin=None, environ=None):
    """Run the real command."""
    return subprocess.run(
        [sys.executable, "-m", "medgate", *map(str, arguments)],
        env={"MEDGATE_HOME": str(home), **_with_store(home, environ)},
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )
