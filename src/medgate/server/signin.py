"""Signing in and out."""

import logging
from contextlib import suppress
from typing import Literal
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse
from pydantic import BaseModel, Field

from medgate.errors import DeniedError, MedGateError, NotFoundError, UnauthenticatedError
from medgate.gate.accounts.accounts import has_password
from medgate.gate.accounts.oidc import PENDING_SECONDS, Provider
from medgate.gate.accounts.passwords import MAX_CHARACTERS
from medgate.gate.accounts.sessions import Standing
from medgate.server.browsers import require_own_page
from medgate.server.metadata import public_url
from medgate.server.services import SESSION_COOKIE, Services, WithCaller, WithServices

_PENDING_COOKIE = "medgate_pending"
_CALLBACK = "/signin/callback"

_log = logging.getLogger(__name__)


async def _own_page(request: Request, services: WithServices) -> None:
    require_own_page(request, services.public_url)


router = APIRouter()
_api = APIRouter(prefix="/api/session", dependencies=[Depends(_own_page)])


class SignedIn(BaseModel):
    name: str
    subject: str
    tenant: str
    role: str
    purpose: str
    workspace: bool = Field(description="May find patients by name, and ask about them.")
    portal: bool = Field(description="Is a privacy officer.")
    may_break_glass: bool
    has_password: bool
    persona: str | None = Field(description="In the demo, `clinician` or `officer`.")


class Session(BaseModel):
    user: SignedIn | None
    idle_seconds: float = Field(description="A session ends so long after its last request.")
    has_accounts: bool = Field(description="Whether anyone can sign in with a password.")
    provider: str | None = Field(description="The name of the one at `/signin/oidc`, if any.")
    demo: bool


class SignIn(BaseModel):
    name: str = Field(max_length=400)
    password: str = Field(max_length=MAX_CHARACTERS)


class PasswordChange(BaseModel):
    current: str = Field(max_length=MAX_CHARACTERS)
    new: str


class PersonaChoice(BaseModel):
    persona: Literal["clinician", "officer"]


@_api.get("")
def session(request: Request, services: WithServices) -> Session:
    """Who is signed in, if anyone, and the ways to sign in. It counts as activity."""
    return _session(services, request.cookies.get(SESSION_COOKIE))


@_api.post("")
def sign_in(who: SignIn, request: Request, response: Response, services: WithServices) -> Session:
    secret = services.accounts.sign_in(who.name, who.password, _address(request))
    _hand_over(secret, request, response, services)
    return _session(services, secret)


@_api.delete("")
def sign_out(request: Request, response: Response, services: WithServices) -> Session:
    _hand_over("", request, response, services)
    return _session(services, None)


@_api.post("/password")
def change_password(
    change: PasswordChange,
    request: Request,
    response: Response,
    caller: WithCaller,
    services: WithServices,
) -> Session:
    """Change your own. Your other sessions end."""
    _signed_in(request)
    secret = services.accounts.change_password(
        caller, change.current, change.new, _address(request)
    )
    _hand_over(secret, request, response, services)
    return _session(services, secret)


@_api.post("/persona")
def switch_persona(
    choice: PersonaChoice,
    request: Request,
    response: Response,
    _: WithCaller,
    services: WithServices,
) -> Session:
    """Become the demo's clinician or its officer. Any other server answers 404."""
    if not (persona := services.personas.get(choice.persona)):
        raise NotFoundError("Only the demo has personas.")
    _signed_in(request)
    secret = services.accounts.sessions.start(persona.caller, persona.name, "demo")
    _hand_over(secret, request, response, services)
    return _session(services, secret)


@router.get("/signin", include_in_schema=False)
def follow_link(token: str, request: Request, services: WithServices) -> Response:
    is_browser = "text/html" in request.headers.get("accept", "")
    try:
        secret = services.accounts.sign_in_by_link(token)
    except UnauthenticatedError:
        if not is_browser:
            raise
        is_in = _session(services, request.cookies.get(SESSION_COOKIE)).user
        return _to_the_app(services, "" if is_in else "link")
    response = _to_the_app(services) if is_browser else PlainTextResponse("Signed in.\n")
    _hand_over(secret, request, response, services)
    return response


@router.get("/signin/oidc", include_in_schema=False)
def go_to_provider(request: Request, services: WithServices) -> Response:
    provider = _provider(services)
    try:
        address, pending = provider.begin(public_url(request) + _CALLBACK)
    except MedGateError as error:
        return _failed(services, error)
    response = RedirectResponse(address, 303)
    # Lax, since the browser comes back from another site.
    _set_cookie(request, response, _PENDING_COOKIE, pending, PENDING_SECONDS, "lax")
    return response


@router.get(_CALLBACK, include_in_schema=False)
def return_from_provider(request: Request, services: WithServices) -> Response:
    _provider(services)
    pending, reply = request.cookies.get(_PENDING_COOKIE, ""), dict(request.query_params)
    try:
        secret = services.accounts.sign_in_by_provider(
            pending, reply, public_url(request) + _CALLBACK
        )
    except MedGateError as error:
        response = _failed(services, error)
    else:
        response = _to_the_app(services)
        _hand_over(secret, request, response, services)
    _set_cookie(request, response, _PENDING_COOKIE, "", 0, "lax")
    return response


router.include_router(_api)


def _session(services: Services, secret: str | None) -> Session:
    accounts, user = services.accounts, None
    with suppress(UnauthenticatedError):
        holder = accounts.sessions.use(secret or "")
        caller = holder.caller
        standing = Standing.of(services.gate.policy_for(caller), caller)
        personas = (name for name, one in services.personas.items() if one.caller == caller)
        user = SignedIn(
            name=holder.name,
            subject=caller.subject,
            tenant=caller.tenant,
            role=caller.role,
            purpose=caller.purpose,
            has_password=has_password(caller),
            persona=next(personas, None),
            **standing._asdict(),
        )
    return Session(
        user=user,
        idle_seconds=accounts.sessions.idle_seconds,
        has_accounts=accounts.users.stored.any(),
        provider=accounts.provider.settings.name if accounts.provider else None,
        demo=bool(services.personas),
    )


def _signed_in(request: Request) -> None:
    """A key must not be traded for a session."""
    if "bearer" in request.headers.get("authorization", "").lower():
        raise DeniedError("This needs a session, and not a key.")


def _hand_over(secret: str, request: Request, response: Response, services: Services) -> None:
    """End the browser's session, and give it this one. The cookie goes when the browser closes."""
    if earlier := request.cookies.get(SESSION_COOKIE):
        services.accounts.sessions.end(earlier)
    _set_cookie(request, response, SESSION_COOKIE, secret, None if secret else 0, "strict")


def _set_cookie(
    request: Request,
    response: Response,
    name: str,
    value: str,
    seconds: int | None,
    same_site: Literal["lax", "strict"],
) -> None:
    # Behind a proxy that says nothing of TLS, the page's own origin still does.
    addresses = (public_url(request), request.headers.get("origin", ""))
    secure = any(address.startswith("https:") for address in addresses)
    response.set_cookie(name, value, seconds, httponly=True, samesite=same_site, secure=secure)


def _provider(services: Services) -> Provider:
    if not services.accounts.provider:
        raise NotFoundError("No identity provider is set up: see [sign_in.oidc] in config.toml.")
    return services.accounts.provider


def _failed(services: Services, error: MedGateError) -> Response:
    """The person gets the kind of failure, and the operator its cause."""
    _log.warning("Single sign-on failed: %s", error)
    kinds = {DeniedError: "no-role", UnauthenticatedError: "refused"}
    return _to_the_app(services, kinds.get(type(error), "provider"))


def _to_the_app(services: Services, failure: str = "") -> Response:
    home = urlsplit(services.public_url or "").path + "/"
    return RedirectResponse(home + (failure and f"#/signin/{failure}"), 303)


def _address(request: Request) -> str:
    return request.client.host if request.client else ""
