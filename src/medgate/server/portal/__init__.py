"""The compliance portal's API. One guard covers every route."""

from collections.abc import AsyncIterator

from fastapi import APIRouter, Depends, HTTPException

from medgate.gate.oversight import require_officer
from medgate.policy.repositories import StaleChangeError
from medgate.server.portal import audit, emergencies, keys, patients, rules, sources, users
from medgate.server.services import WithCaller, WithServices


def _officers_only(caller: WithCaller, services: WithServices) -> None:
    require_officer(caller, services.oversight.audit)


async def _conflicts() -> AsyncIterator[None]:
    try:
        yield
    except StaleChangeError as error:
        raise HTTPException(409, str(error)) from None


router = APIRouter(
    prefix="/api/portal",
    tags=["portal"],
    dependencies=[Depends(_officers_only), Depends(_conflicts, scope="function")],
)
for part in (rules, patients, audit, emergencies, users, keys, sources):
    router.include_router(part.router)
