"""All of a patient's conditions over MCP: MedGate beside wso2's fhir-mcp-server.

    python bench/mcp_peer.py RECORDS --peer PATH/fhir-mcp-server --fhir PATH/sekmet

RECORDS is a folder of bulk NDJSON. docs/mcp.md says how to install the other two.
"""

import argparse
import asyncio
import gzip
import json
import os
import random
import shutil
import socket
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, contextmanager
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

MEDGATE = [sys.executable, "-m", "medgate"]
HOST = "127.0.0.1"

Resource = dict[str, Any]
Ask = Callable[[str], Awaitable[tuple[float, int, int]]]


class Side(NamedTuple):
    url: str
    key: str | None
    """None for the peer."""
    mode: str
    """`legacy` is 2025's protocol, the peer's only one. `auto` is the client's default."""


def read_resources(folder: Path, kind: str) -> list[Resource]:
    return [
        json.loads(line)
        for path in sorted(folder.glob(f"{kind}.*"))
        for line in (gzip.open if path.suffix == ".gz" else open)(path, "rt")
    ]


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def running(
    command: list[str], port: int, folder: Path, **environ: str
) -> Iterator[subprocess.Popen[bytes]]:
    with (folder / f"{port}.log").open("ab") as log:
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | environ, stdout=log, stderr=log
        )
    try:
        while True:
            if process.poll() is not None:
                raise SystemExit((folder / f"{port}.log").read_text())
            with socket.socket() as probe:
                if probe.connect_ex((HOST, port)) == 0:
                    break
            time.sleep(0.1)
        yield process
    finally:
        process.terminate()
        process.wait()


def load_fhir_server(base: str, resources: list[Resource]) -> None:
    for start in range(0, len(resources), 100):
        entries = [
            {
                "resource": one,
                "request": {"method": "PUT", "url": f"{one['resourceType']}/{one['id']}"},
            }
            for one in resources[start : start + 100]
        ]
        bundle = {"resourceType": "Bundle", "type": "batch", "entry": entries}
        httpx2.post(base, json=bundle, timeout=300, trust_env=False).raise_for_status()


async def connect(stack: AsyncExitStack, side: Side) -> Ask:
    """Gives a function from a patient's id to seconds, bytes of body, and conditions returned."""
    url, key, mode = side
    received = 0

    class Counting(httpx2.AsyncByteStream):
        def __init__(self, stream: Any) -> None:
            self._stream = stream

        async def __aiter__(self) -> Any:
            nonlocal received
            async for chunk in self._stream:
                received += len(chunk)
                yield chunk

        async def aclose(self) -> None:
            await self._stream.aclose()

    async def count(response: httpx2.Response) -> None:
        response.stream = Counting(response.stream)

    http = httpx2.AsyncClient(
        headers={"Authorization": f"Bearer {key}"} if key else {},
        event_hooks={"response": [count]},
        trust_env=False,
        timeout=120,
    )
    transport = streamable_http_client(url, http_client=await stack.enter_async_context(http))
    client = await stack.enter_async_context(Client(transport, mode=mode))
    await client.list_tools()

    async def ask(patient_id: str) -> tuple[float, int, int]:
        search = {"type": "Condition", "searchParam": {"patient": patient_id, "_count": "1000"}}
        call = ("GetPatientConditions", {"patientId": patient_id}) if key else ("search", search)
        before, started = received, time.perf_counter()
        result = await client.call_tool(*call)
        seconds = time.perf_counter() - started
        assert not result.is_error, result
        reply = result.structured_content or json.loads(result.content[0].text)
        listed = reply["data"]["rows"] if key else reply.get("result", reply)["entry"]
        return seconds, received - before, len(listed)

    return ask


async def measure(sides: dict[str, Side], expected: Counter[str], rounds: int) -> None:
    patients = sorted(expected, key=expected.__getitem__)
    first = patients.pop(len(patients) // 2)
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    sizes, order = {}, random.Random(1)
    async with AsyncExitStack() as stack:
        asks = {name: await connect(stack, side) for name, side in sides.items()}
        # One patient wakes each server, so that "cold" is a chart's first read, not the imports.
        for ask in asks.values():
            await ask(first)
        for patient in patients * (1 + rounds):
            for name in order.sample(list(asks), len(asks)):
                seconds, sizes[name, patient], count = await asks[name](patient)
                assert count == expected[patient] or (name == "billing" and count), (name, count)
                times[name, patient].append(seconds * 1000)

    figures: dict[str, Callable[[str, list[str]], float]] = {
        "warm p50, ms": lambda name, some: median(
            each for one in some for each in times[name, one][1:]
        ),
        "cold p50, ms": lambda name, some: median(times[name, one][0] for one in some),
        "mean bytes": lambda name, some: mean(sizes[name, one] for one in some),
    }
    groups = [*((expected[one], [one]) for one in patients), ("all", patients)]
    for title, figure in figures.items():
        print(f"\n{title} (and the ratio to the peer)\nconditions | {' | '.join(sides)}")
        for label, some in groups:
            peer = figure("peer", some)
            cells = (
                f"{figure(name, some):,.1f} ({figure(name, some) / peer:.2f})" for name in sides
            )
            print(label, *cells, sep=" | ")


def start_peer(stack: ExitStack, options: argparse.Namespace, resources: list[Resource]) -> Side:
    """At its fastest: neither it nor its FHIR server keeps any record of a request."""
    folder, port = Path(stack.enter_context(TemporaryDirectory())), free_port()
    base = f"http://{HOST}:{port}/fhir"
    settings = {"base_url": base, "host": HOST, "port": port, "log_inbound": False}
    settings |= {"validation": {"inbound": "off"}, "simulator": {"enabled": False}}
    (folder / "settings.yaml").write_text(json.dumps(settings))
    stack.enter_context(running([options.fhir, "serve", "--host", HOST], port, folder))
    load_fhir_server(base, resources)
    port = free_port()
    environ = {"FHIR_SERVER_BASE_URL": base, "FHIR_SERVER_DISABLE_AUTHORIZATION": "True"}
    environ |= {"FHIR_MCP_HOST": HOST, "FHIR_MCP_PORT": str(port)}
    command = [options.peer, "--transport=streamable-http", "--log-level=ERROR"]
    stack.enter_context(running(command, port, folder, **environ))
    # Without the last slash, every call would first be redirected.
    return Side(f"http://{HOST}:{port}/mcp/", None, "legacy")


def start_medgate(stack: ExitStack, store: Path, role: str, purpose: str, mode: str) -> Side:
    """With a copy of the store, so that no side warms or disturbs another's."""
    home = Path(stack.enter_context(TemporaryDirectory()))
    shutil.copytree(store, home, dirs_exist_ok=True)
    holder = (f"--role={role}", f"--purpose={purpose}", "--destination=trusted")
    key, port = medgate(home, "key", "create", *holder), free_port()
    command = [*MEDGATE, "serve", f"--port={port}"]
    stack.enter_context(running(command, port, home, MEDGATE_HOME=str(home)))
    return Side(f"http://{HOST}:{port}/mcp", key, mode)


def medgate(home: Path, *arguments: str) -> str:
    environ = os.environ | {"MEDGATE_HOME": str(home)}
    return subprocess.check_output([*MEDGATE, *arguments], env=environ, text=True).strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=Path)
    parser.add_argument("--peer", required=True)
    parser.add_argument("--fhir", required=True)
    parser.add_argument("--rounds", type=int, default=40)
    options = parser.parse_args()
    conditions = read_resources(options.records, "Condition")
    resources = read_resources(options.records, "Patient") + conditions
    expected = Counter(one["subject"]["reference"].removeprefix("Patient/") for one in conditions)
    with ExitStack() as stack:
        home = Path(stack.enter_context(TemporaryDirectory()))
        medgate(home, "import", str(options.records))
        for patient in expected:
            medgate(home, "consent", "add", patient, "--category=mental-health", "--deny=billing")
        sides = {
            "peer": start_peer(stack, options, resources),
            "physician": start_medgate(stack, home, "physician", "treatment", "auto"),
            "physician, 2025 protocol": start_medgate(
                stack, home, "physician", "treatment", "legacy"
            ),
            "billing": start_medgate(stack, home, "billing", "billing", "auto"),
        }
        asyncio.run(measure(sides, expected, options.rounds))


if __name__ == "__main__":
    main()
