"""`medgate mcp`, and the same broker as a part of the server."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from medgate.errors import UnauthenticatedError

if TYPE_CHECKING:
    from medgate.cli.wiring import Site
    from medgate.server.app import Mounted


def mcp() -> None:
    """Serve MCP over stdio, with the key in MEDGATE_KEY."""
    if not (key := os.environ.get("MEDGATE_KEY", "").strip()):
        raise UnauthenticatedError("Set MEDGATE_KEY to a key from `medgate key create`.")
    from medgate.cli.wiring import Site

    site = Site()
    site.authenticator.caller(key)

    import asyncio

    from medgate.mcp.broker import Broker
    from medgate.mcp.protocol import serve_stdio

    broker = Broker(site.gate, site.searcher)
    asyncio.run(serve_stdio(broker, lambda: site.authenticator.caller(key)))


def mounted(site: Site) -> Mounted:
    from medgate.mcp.broker import Broker
    from medgate.mcp.endpoint import Endpoint
    from medgate.server.app import Mounted

    broker = Broker(site.gate, site.searcher)
    endpoint = Endpoint(broker, site.authenticator.caller, site.settings.public_url)
    return Mounted(endpoint, endpoint.running)
