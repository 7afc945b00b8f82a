"""What the routes work with, and how a route gets it and its caller."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from threading import Lock
from typing import Annotated, NamedTuple, TypeVar
from weakref import WeakValueDictionary

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from medgate.chat.loop import Chat
from medgate.chat.transcripts import Transcripts
from medgate.errors import UnauthenticatedError
from medgate.fhir.chart import Chart
from medgate.gate.accounts.accounts import Accounts
from medgate.gate.finder import Finder
from medgate.gate.gate import Gate
from medgate.gate.identity import Authenticator
from medgate.gate.office import Office
from medgate.gate.oversight import Oversight
from medgate.gate.searching import Searcher
from medgate.policy.caller import Caller
from medgate.server.browsers import require_own_page

SESSION_COOKIE = "medgate_session"

Value = TypeVar("Value")

_reading: "WeakValueDictionary[tuple[Caller, str], Lock]" = WeakValueDictionary()


class Workspace(NamedTuple):
    finder: Finder
    transcripts: Transcripts


class Persona(NamedTuple):
    name: str
    caller: Caller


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
    workspace: Workspace
    personas: Mapping[str, Persona] = field(default_factory=dict)
    """Whom anyone who is signed in may become. Only the demo has any."""

    def view(
        self,
        caller: Caller,
        action: str,
        patient_id: str,
        view: Callable[[Chart], Value],
        needs: Collection[str] = (),
    ) -> Value:
        """A page asks for several views at once. They take turns, so a chart is read only once."""
        with _reading.setdefault((caller, patient_id), Lock()):
            return self.gate.read(caller, action, patient_id, view, needs).value


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


WithServices = Annotated[Services, Depends(_services)]
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def _caller(request: Request, services: WithServices, bearer: _Bearer) -> Caller:
    return _holder(request, services, bearer).reading_from(request.headers.getlist)


def _holder(request: Request, services: Services, bearer: _Bearer) -> Caller:
    if bearer is not None:
        return services.authenticator.caller(bearer.credentials)
    if (session := request.cookies.get(SESSION_COOKIE)) is None:
        raise UnauthenticatedError("Sign in, or send a key as `Authorization: Bearer KEY`.")
    require_own_page(request, services.public_url)
    return services.authenticator.counted(services.accounts.sessions.use(session).caller, session)


WithCaller = Annotated[Caller, Depends(_caller)]
