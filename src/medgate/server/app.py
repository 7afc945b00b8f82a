"""The HTTP application."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from medgate.errors import MedGateError
from medgate.server import metadata, pages, portal, routes, search, signin, workspace
from medgate.server.safety import Safety, invalid_request, refusal, require_unicode
from medgate.server.services import Services

MAX_BODY_BYTES = 2**20
_PURGE_SECONDS = 600


@dataclass(frozen=True)
class Mounted:
    """An application that answers at one path, and what must be running while it does."""

    app: ASGIApp
    running: Callable[[], AbstractAsyncContextManager[None]]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.app(scope, receive, send)


def create_app(services: Services, mcp: Mounted | None = None) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        upkeep = asyncio.create_task(_keep_up(services))
        async with mcp.running() if mcp else nullcontext():
            yield
        upkeep.cancel()
        await services.chat.aclose()

    app = FastAPI(
        title="MedGate",
        version=version("medgate"),
        lifespan=lifespan,
        max_body_size=MAX_BODY_BYTES,
        dependencies=[Depends(require_unicode)],
        # Both documentation pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={MedGateError: refusal, RequestValidationError: invalid_request},
    )
    app.state.services = services
    app.add_middleware(Safety)
    for part in (routes, search, workspace, portal, signin, metadata, pages):
        app.include_router(part.router)
    if mcp:
        # A mount would redirect to `/mcp/`, which many clients do not follow.
        app.router.routes.append(Route("/mcp", mcp))

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    return app


async def _keep_up(services: Services) -> None:
    """Get ready for the first question, then erase conversations as they expire."""
    # Whatever fails here fails again for a request, which reports it.
    with suppress(Exception):
        await asyncio.to_thread(services.chat.warm_up)
    while True:
        with suppress(MedGateError):
            await asyncio.to_thread(services.chat.vault.purge)
        await asyncio.sleep(_PURGE_SECONDS)
