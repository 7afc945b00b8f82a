"""Reviewing the use of break-glass."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from medgate.server.portal.shapes import Id, Person
from medgate.server.services import WithCaller, WithServices

ACCESSES_PER_PAGE = 25

router = APIRouter(prefix="/emergencies")


class GlassBreakToReview(BaseModel):
    id: str
    patient: Person
    subject: str
    started: float
    expires: float
    reason: str
    reviewed_by: str | None


class GlassBreakCounts(BaseModel):
    waiting: int
    reviewed: int


@router.get("")
def list_emergencies(
    officer: WithCaller,
    services: WithServices,
    reviewed: bool = False,
    offset: Annotated[int, Query(ge=0, le=2**31)] = 0,
) -> list[GlassBreakToReview]:
    """Newest first."""
    accesses = services.office.glass_breaks(officer, reviewed, offset, ACCESSES_PER_PAGE)
    known = services.oversight.identities(officer, {one.patient_id for one in accesses})
    return [
        GlassBreakToReview(
            **vars(one), patient=Person.of(one.patient_id, known.get(one.patient_id))
        )
        for one in reversed(accesses)
    ]


@router.get("/counts")
def count_emergencies(officer: WithCaller, services: WithServices) -> GlassBreakCounts:
    waiting, reviewed = services.office.consents.count_glass_breaks(officer.tenant)
    return GlassBreakCounts(waiting=waiting, reviewed=reviewed)


@router.post("/{access_id}/review", status_code=204)
def review_emergency(access_id: Id, officer: WithCaller, services: WithServices) -> None:
    services.office.review_glass_break(officer, access_id)
