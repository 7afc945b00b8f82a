"""`medgate serve` on a clinic, and a client of it for each kind of caller."""

import json
from contextlib import ExitStack, contextmanager

import httpx2

from bench.mcp_peer import HOST, MEDGATE, free_port, running
from bench.speed import clinic
from bench.speed.timing import peak_megabytes
from medgate.cli.wiring import Site
from medgate.policy.consent import Consent

PURPOSES = {
    "physician": "treatment",
    "billing": "billing",
    "research": "research",
    "compliance": "medgate:portal",
}


class Server:
    def __init__(self, site, url, process_id, client):
        self.site, self.url, self._process_id, self._client = site, url, process_id, client
        self._keys = {
            role: site.credentials.issue("key", site.administrator(role, purpose))
            for role, purpose in PURPOSES.items()
        }

    @property
    def peak(self):
        return peak_megabytes(self._process_id)

    def get(self, path, role="physician", **parameters):
        return self._send("GET", f"/api/{path}", role, params=parameters)

    def post(self, path, role="physician", **body):
        return self._send("POST", f"/api/{path}", role, json=body)

    def ask(self, message, **more):
        """The last event, which must be an answer."""
        stream = self.post("query", message=message, **more).text
        final = json.loads(stream.rpartition("data: ")[2])
        assert final["type"] == "final_response", final
        return final

    def tool(self, name, role="physician", **arguments):
        parameters = {"name": name, "arguments": arguments}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": parameters}
        result = self._send("POST", "/mcp", role, json=message).json()["result"]
        assert not result.get("isError"), result
        return result["structuredContent"]["data"]

    def _send(self, method, path, role, **request):
        headers = {"Authorization": f"Bearer {self._keys[role]}"}
        return self._client.request(method, path, headers=headers, **request).raise_for_status()


@contextmanager
def serving(home, **environ):
    port = free_port()
    url, command = f"http://{HOST}:{port}", [*MEDGATE, "serve", f"--port={port}"]
    headers = {"Accept": "application/json, text/event-stream"}
    with (
        running(command, port, home, MEDGATE_HOME=str(home), **environ) as process,
        httpx2.Client(base_url=url, headers=headers, timeout=300, trust_env=False) as client,
    ):
        yield Server(Site(home, {}), url, process.pid, client)


@contextmanager
def serving_all(homes):
    with ExitStack() as stack:
        yield {name: stack.enter_context(serving(home)) for name, home in homes.items()}


def restrict(home):
    """Each timed patient keeps mental health from billing, so a biller's chart is labelled."""
    site = Site(home, {})
    for number in (clinic.LONG, 0) if home.name == "long" else range(clinic.TIMED_PATIENTS):
        terms = {"deny": ["mental-health"], "purposes": ["billing"]}
        consent = Consent(id=f"consent-{number}", patient_id=clinic.id_of(number), **terms)
        site.office.add_consent(site.administrator(), consent)
    site.database.close()
