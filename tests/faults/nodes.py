"""Servers and commands on a gateway's store."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from starlette.testclient import TestClient

import medgate
from medgate.cli.mcp import mounted
from medgate.server.app import create_app

# Children run the code that the tests imported, even if another copy is installed.
_CODE = os.pathsep.join([str(Path(medgate.__file__).parents[1]), str(Path(__file__).parents[2])])


def environ_of(gateway):
    return gateway.environ | {"MEDGATE_HOME": str(gateway.home), "PYTHONPATH": _CODE}


def tool_call(name, **arguments):
    params = {"name": name, "arguments": arguments}
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}


def headers_of(key):
    return {"Authorization": f"Bearer {key}", "Accept": "application/json, text/event-stream"}


def in_process(site):
    """A client of the whole application, MCP included, with no socket between them."""
    return TestClient(create_app(site.services, mounted(site)), "http://127.0.0.1")


@contextmanager
def running(gateway, name, *arguments):
    """A command in the background. Its `log` is the file of all that it prints."""
    log = gateway.home / f"{name}.log"
    command = [sys.executable, "-m", "medgate", *map(str, arguments)]
    with log.open("w") as output:
        process = subprocess.Popen(command, env=environ_of(gateway), stdout=output, stderr=output)
    process.log = log
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def server(gateway, name):
    return running(gateway, name, "serve", "--port", "0")


def address_of(node):
    """Waits until it listens."""
    deadline = time.monotonic() + 120
    while not (found := re.search(r"http://127\.0\.0\.1:\d+", node.log.read_text())):
        assert node.poll() is None and time.monotonic() < deadline, node.log.read_text()
        time.sleep(0.05)
    return found[0]
