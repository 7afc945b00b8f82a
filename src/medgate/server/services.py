"""What the routes work with, and how a route gets it and its caller."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from medgate.chat.loop import Chat
from medgate.errors import DeniedError, UnauthenticatedError
from medgate.gate.accounts.accounts import Accounts
from medgate.gate.gate import Gate
from medgate.gate.identity import Authenticator
from medgate.gate.office import Office
from medgate.gate.oversight import Oversight
from medgate.gate.searching import Searcher
from medgate.policy.caller import Caller

SESSION_COOKIE = "medgate_session"


@dataclass(frozen=True)
class Services:
    gate: Gate
    office: Office
    oversight: Oversight
    searcher: Searcher
    chat: Chat
    authenticator: Authenticator
    accounts: Accounts
    public_url: str | None


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


WithServices = Annotated[Services, Depends(_services)]
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def _caller(request: Request, services: WithServices, bearer: _Bearer) -> Caller:
    if bearer is not None:
        return services.authenticator.caller(bearer.credentials)
    if (session := request.cookies.get(SESSION_COOKIE)) is None:
        raise UnauthenticatedError("Sign in, or send a key as `Authorization: Bearer KEY`.")
    # SameSite does not tell one port of a host from another. The browser's own word does.
    if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        raise DeniedError("A session works only from MedGate's own pages.")
    return services.authenticator.session_caller(session)


WithCaller = Annotated[Caller, Depends(_caller)]
