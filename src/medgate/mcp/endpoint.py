"""Stateless Streamable HTTP, for bearer credentials only."""

import asyncio
import re
from collections.abc import Callable

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from medgate.errors import DeniedError, UnauthenticatedError
from medgate.mcp import protocol
from medgate.mcp.broker import Broker
from medgate.mcp.call import Context
from medgate.policy.caller import Caller

MAX_BODY_BYTES = 2**20

_LOOPBACK = re.compile(r"https?://(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?")


class Endpoint:
    """An ASGI application that answers inside `running()`. The server words its refusals."""

    def __init__(
        self, broker: Broker, authenticate: Callable[[str], Caller], public_url: str | None
    ) -> None:
        self._authenticate = authenticate
        self._public_origin = public_url and "/".join(public_url.lower().split("/")[:3])
        self._manager = StreamableHTTPSessionManager(
            protocol.create_server(broker, _asker),
            stateless=True,
            json_response=True,
            max_request_body_size=MAX_BODY_BYTES,
        )
        self.running = self._manager.run

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        if not all(map(self._is_ours, request.headers.getlist("origin"))):
            raise DeniedError("Pages of that origin may not call this server.")
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise UnauthenticatedError("Send a key or a JWT as `Authorization: Bearer …`.")
        request.state.caller = await asyncio.to_thread(self._authenticate, bearer.strip())
        await self._manager.handle_request(scope, receive, send)

    def _is_ours(self, origin: str) -> bool:
        """Never judged by the Host header: under DNS rebinding, the two agree."""
        return bool(_LOOPBACK.fullmatch(origin)) or origin.lower() == self._public_origin


def _asker(message: protocol.Request) -> tuple[Caller, Context]:
    request = message.request
    assert isinstance(request, Request)
    # Repeated headers are joined, so two patients' ids name no one rather than the first.
    context = Context(",".join(request.headers.getlist("x-patient-id")))
    return request.state.caller.reading_from(request.headers.getlist), context
