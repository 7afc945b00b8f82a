"""Agents that reach a gateway through the official MCP client."""

import json
import socket
import sys
import threading
from contextlib import ExitStack, contextmanager

import httpx2
import uvicorn
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from medgate.cli.mcp import mounted
from medgate.server.app import create_app

PHYSICIAN = {"role": "physician", "purpose": "treatment"}
BILLING = {"role": "billing", "purpose": "billing"}
RESEARCH = {"role": "research", "purpose": "research"}
SCHEDULING = {"role": "scheduling", "purpose": "patient-outreach"}
EXTERNAL = PHYSICIAN | {"destination": "external"}


def rows(table):
    return [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]


def names(table):
    return [row["name"] for row in rows(table)]


class Agent:
    """Every call is checked to leave exactly one audit row: the one that its reply names."""

    def __init__(self, gateway, portal, client, tenant):
        self._gateway, self._portal, self.client, self._tenant = gateway, portal, client, tenant

    def raw(self, tool, **arguments):
        return self._portal.call(self.client.call_tool, tool, arguments)

    def tools(self):
        return self._portal.call(self.client.list_tools).tools

    def reply(self, tool, **arguments):
        result, reply = self._audited(tool, arguments)
        assert not result.is_error, reply
        assert result.structured_content == reply
        return reply

    def data(self, tool, **arguments):
        return self.reply(tool, **arguments)["data"]

    def refusal(self, tool, **arguments):
        result, reply = self._audited(tool, arguments)
        assert result.is_error, reply
        return reply

    def find(self, **criteria):
        return [found["patientId"] for found in self.data("FindPatientId", **criteria)["patients"]]

    def _audited(self, tool, arguments):
        before = self._gateway.site.audit.head(self._tenant)
        result = self.raw(tool, **arguments)
        self.text = result.content[0].text
        reply = json.loads(self.text)
        [self.row] = self._gateway.audit(self._tenant)[before:]
        assert (self.row.id, self.row.action) == (reply["auditId"], f"mcp.{tool}")
        return result, reply


class Brokerage:
    def __init__(self, gateway, stack, portal, url):
        self.gateway, self._stack, self._portal, self.url = gateway, stack, portal, url

    def agent(self, transport="http", *, key=None, headers=None, **holder):
        """`legacy` is HTTP with the `initialize` handshake of 2025's protocols."""
        key = key or self.gateway.key(**holder)
        if transport == "stdio":
            environ = self.gateway.environ | {
                "MEDGATE_HOME": str(self.gateway.home),
                "MEDGATE_KEY": key,
            }
            server = StdioServerParameters(
                command=sys.executable, args=["-m", "medgate", "mcp"], env=environ
            )
        else:
            headers = {"Authorization": f"Bearer {key}", **(headers or {})}
            http = httpx2.AsyncClient(headers=headers, trust_env=False, verify=False, timeout=60)
            server = streamable_http_client(self.url, http_client=self._enter(http))
        client = self._enter(Client(server, mode="legacy" if transport == "legacy" else "auto"))
        return Agent(self.gateway, self._portal, client, holder.get("tenant", "default"))

    def _enter(self, manager):
        return self._stack.enter_context(self._portal.wrap_async_context_manager(manager))


@contextmanager
def brokerage(gateway):
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
    app = create_app(gateway.site.services, mounted(gateway.site))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False))
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    try:
        with start_blocking_portal() as portal, ExitStack() as stack:
            yield Brokerage(gateway, stack, portal, url)
    finally:
        server.should_exit = True
        thread.join(10)
        gateway.close()
