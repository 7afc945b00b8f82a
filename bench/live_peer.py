"""A patient's conditions over MCP, read at call time: MedGate beside wso2's fhir-mcp-server.

    python bench/live_peer.py RECORDS --peer PATH/fhir-mcp-server --fhir PATH/sekmet

RECORDS is a folder of bulk NDJSON. Both read the same FHIR server, as does a timed sync.
"""

import argparse
import asyncio
import json
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from mcp_peer import (
    HOST,
    Side,
    free_port,
    load_fhir_server,
    measure,
    medgate,
    read_resources,
    running,
    start_medgate,
)

KINDS = ("Practitioner", "Patient", "Condition", "MedicationRequest", "Encounter")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=Path)
    parser.add_argument("--peer", required=True)
    parser.add_argument("--fhir", required=True)
    parser.add_argument("--rounds", type=int, default=8)
    options = parser.parse_args()
    resources = [one for kind in KINDS for one in read_resources(options.records, kind)]
    conditions = (one for one in resources if one["resourceType"] == "Condition")
    expected = Counter(one["subject"]["reference"].removeprefix("Patient/") for one in conditions)
    with ExitStack() as stack:
        folder, live, copy = (Path(stack.enter_context(TemporaryDirectory())) for _ in range(3))
        port, peer_port = free_port(), free_port()
        base = f"http://{HOST}:{port}/fhir"
        settings = {"base_url": base, "host": HOST, "port": port, "log_inbound": False}
        settings |= {"validation": {"inbound": "off"}, "simulator": {"enabled": False}}
        (folder / "settings.yaml").write_text(json.dumps(settings))
        stack.enter_context(running([options.fhir, "serve", "--host", HOST], port, folder))
        load_fhir_server(base, resources)
        environ = {"FHIR_SERVER_BASE_URL": base, "FHIR_SERVER_DISABLE_AUTHORIZATION": "True"}
        environ |= {"FHIR_MCP_HOST": HOST, "FHIR_MCP_PORT": str(peer_port)}
        command = [options.peer, "--transport=streamable-http", "--log-level=ERROR"]
        stack.enter_context(running(command, peer_port, folder, **environ))

        medgate(live, "source", "add", "ehr", f"--fhir={base}")
        medgate(copy, "source", "add", "ehr", f"--fhir={base}", "--sync")
        started = time.perf_counter()
        medgate(copy, "sync", "--no-embed")
        print(f"sync of {len(resources):,} resources: {time.perf_counter() - started:.1f} s")
        sides = {
            "peer": Side(f"http://{HOST}:{peer_port}/mcp/", None, "legacy"),
            "physician": start_medgate(stack, live, "physician", "treatment", "auto"),
            "billing": start_medgate(stack, live, "billing", "billing", "auto"),
            "physician, synced": start_medgate(stack, copy, "physician", "treatment", "auto"),
        }
        asyncio.run(measure(sides, expected, options.rounds))


if __name__ == "__main__":
    main()
