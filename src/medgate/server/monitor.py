"""The outermost layer: counts and logs each request, answers probes, and ends replies cleanly."""

import asyncio
import hmac
import logging
import re
from collections.abc import Callable
from time import perf_counter

from fastapi.responses import JSONResponse, Response
from fastapi.sse import format_sse_event
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from medgate.chat.events import Failure
from medgate.errors import MedGateError
from medgate.server.metrics import Metrics

_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
_PROBES = {"/healthz", "/readyz", "/metrics"}
_QUESTIONS, _MCP = "/api/query", "/mcp"
_ENDING = re.compile(rb"event: (final_response|error)\n")
_STOPPING = "The server stopped before this was finished. Please try again."
_LAST_WORDS_SECONDS = 3

_log = logging.getLogger(__name__)


class Monitor:
    def __init__(
        self, app: ASGIApp, metrics: Metrics, token: str | None, check_ready: Callable[[], None]
    ) -> None:
        """Without a `token` there is no /metrics. `check_ready` raises if the node cannot serve."""
        self._app, self._metrics, self._token, self._check_ready = app, metrics, token, check_ready
        self._unfinished: set[asyncio.Future[None]] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, self._after_last_reply(receive), send)
        elif scope["path"] == "/readyz":
            await (await self._readiness())(scope, receive, send)
        elif scope["path"] == "/metrics" and self._token:
            await (await self._scrape(Headers(scope=scope)))(scope, receive, send)
        else:
            await self._serve(scope, receive, _Reply(scope, send))

    async def _serve(self, scope: Scope, receive: Receive, reply: "_Reply") -> None:
        began, finished = perf_counter(), asyncio.get_running_loop().create_future()
        self._unfinished.add(finished)
        try:
            await self._app(scope, receive, reply.send)
        except asyncio.CancelledError:
            # uvicorn cancels what is still running when the time allowed for stopping is up.
            await reply.end_early(receive)
        finally:
            self._unfinished.remove(finished)
            finished.set_result(None)
            self._record(scope, reply, perf_counter() - began)

    def _record(self, scope: Scope, reply: "_Reply", seconds: float) -> None:
        method = scope["method"] if scope["method"] in _METHODS else "other"
        route, status = _route(scope), reply.status or 500
        if route in _PROBES:
            return
        self._metrics.requests.labels(method, route, status).inc()
        self._metrics.seconds.labels(method, route).observe(seconds)
        fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
        if reply.is_answer:
            fields["ending"] = reply.ending or "abandoned"
            self._metrics.answers.labels(fields["ending"]).inc()
        _log.info("request", extra={"fields": fields})

    async def _readiness(self) -> Response:
        try:
            await asyncio.to_thread(self._check_ready)
        except MedGateError as error:
            # The cause names hosts and files, so it is for the log and not for whoever asks.
            _log.error("Not ready. %s", error)
            return JSONResponse({"status": "unavailable"}, 503)
        return JSONResponse({"status": "ok"})

    async def _scrape(self, headers: Headers) -> Response:
        given = headers.get("authorization", "").encode()
        if not hmac.compare_digest(given, f"Bearer {self._token}".encode()):
            refusal = {"detail": "Send MEDGATE_METRICS_TOKEN as `Authorization: Bearer TOKEN`."}
            return JSONResponse(refusal, 401, {"WWW-Authenticate": "Bearer"})
        body = await asyncio.to_thread(self._metrics.exposition)
        return Response(body, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    def _after_last_reply(self, receive: Receive) -> Receive:
        """uvicorn does not wait for the requests that it cancels, but it does for the lifespan."""

        async def receive_when_idle() -> Message:
            message = await receive()
            if message["type"] == "lifespan.shutdown" and self._unfinished:
                await asyncio.wait(self._unfinished, timeout=_LAST_WORDS_SECONDS)
            return message

        return receive_when_idle


class _Reply:
    """How far a reply has got."""

    def __init__(self, scope: Scope, send: Send) -> None:
        self._scope, self._send = scope, send
        self.status: int | None = None
        self.ending: str | None = None
        self._is_over = False

    @property
    def is_answer(self) -> bool:
        return self.status == 200 and _route(self._scope) == _QUESTIONS

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
        else:
            self._is_over = not message.get("more_body")
            if ending := _ENDING.match(message.get("body", b"")):
                self.ending = ending[1].decode()
        await self._send(message)

    async def end_early(self, receive: Receive) -> None:
        """Any other reply that has begun is cut off, so that it cannot pass for a whole one."""
        if self.status is None:
            await JSONResponse({"detail": _STOPPING}, 503)(self._scope, receive, self.send)
        elif self.is_answer and not self._is_over:
            failure = Failure(content=_STOPPING, phase="cloud_query").model_dump_json()
            last = b"" if self.ending else format_sse_event(data_str=failure, event="error")
            await self.send({"type": "http.response.body", "body": last})


def _route(scope: Scope) -> str:
    """The template that matched. The path itself may hold an id, or anything at all."""
    # The route alone lacks the prefixes of the routers above it, and a plain one is not noted.
    route = scope.get("fastapi", {}).get("effective_route_context") or scope.get("route")
    return str(getattr(route, "path", _MCP if scope["path"] == _MCP else "unmatched"))
