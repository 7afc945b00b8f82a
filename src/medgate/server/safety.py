"""Keeps patient data out of caches, logs, error replies and other sites' pages."""

import json
import logging
import re
from contextlib import suppress

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.datastructures import MutableHeaders
from starlette.middleware import body_limit
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from medgate.egress import UpstreamError
from medgate.errors import (
    DeniedError,
    InvalidInputError,
    NotFoundError,
    RateLimitedError,
    UnauthenticatedError,
    unforeseen,
)
from medgate.server.browsers import UNKNOWN_HOST, may_be_rebound
from medgate.server.metadata import challenge
from medgate.server.services import Services

# For a response that does not set its own, as the web app's page and its assets do.
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; base-uri 'none'; frame-ancestors 'self'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "SAMEORIGIN",
}
_STATUSES = {
    InvalidInputError: 400,
    UnauthenticatedError: 401,
    DeniedError: 403,
    NotFoundError: 404,
    RateLimitedError: 429,
    UpstreamError: 502,
}
_SURROGATE = re.compile(r"[\ud800-\udfff]")

_log = logging.getLogger(__name__)


class Safety:
    """Sets the protective headers, and stops an unforeseen error before its message is logged."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started = False

        async def send_protected(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                if scope["path"].startswith(("/api/", "/mcp")):
                    # An event stream would otherwise say no-cache, which allows storing.
                    headers["Cache-Control"] = "no-store"
            await send(message)

        services: Services = scope["app"].state.services
        try:
            if may_be_rebound(
                Request(scope), services.public_url, services.accounts.settings.hosts
            ):
                await JSONResponse({"detail": UNKNOWN_HOST}, 403)(scope, receive, send_protected)
            else:
                await self._app(scope, receive, send_protected)
        except Exception as error:
            if type(error).__module__ == body_limit.__name__:
                # Starlette's own signal, to its outer layer, that it has refused a large body.
                raise
            _log.error(failure := unforeseen(error))
            if not started:
                await JSONResponse({"detail": failure}, 500)(scope, receive, send_protected)


async def require_unicode(request: Request) -> None:
    """JSON can escape half of a surrogate pair, which nothing can store or send (RFC 8259, 8.2)."""
    body = None
    # Whether the body must be JSON is for the route to say.
    with suppress(ValueError, RecursionError):
        body = json.dumps(await request.json(), ensure_ascii=False)
    if body and _SURROGATE.search(body):
        raise InvalidInputError("The request holds half of a surrogate pair, which is no text.")


async def refusal(request: Request, error: Exception) -> JSONResponse:
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 503)
    headers = {"WWW-Authenticate": challenge(request)} if status == 401 else {}
    if isinstance(error, RateLimitedError):
        headers["Retry-After"] = str(error.retry_after)
    return JSONResponse({"detail": str(error)}, status, headers)


async def invalid_request(_: Request, error: Exception) -> JSONResponse:
    """FastAPI's own reply quotes the input."""
    assert isinstance(error, RequestValidationError)
    faults = [{key: fault[key] for key in ("loc", "msg", "type")} for fault in error.errors()]
    return JSONResponse({"detail": faults}, 422)
