"""API keys."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field

from medgate.policy.caller import Caller, Destination
from medgate.server.portal.shapes import Asked, Id, Text
from medgate.server.services import WithCaller, WithServices

router = APIRouter(prefix="/keys")


class KeyWanted(Asked):
    subject: Text = Field(description="Who holds it, for the audit log.")
    role: Id
    purposes: list[Id] = Field(min_length=1, description="The first is the default.")
    destination: Destination
    patients: Annotated[list[Id], Field(min_length=1)] | None = None
    days: Annotated[float, Field(gt=0, le=36_500)] | None = Field(description="Null is for ever.")


class IssuedKey(BaseModel):
    secret: str = Field(description="It cannot be shown again.")


class KeyOnRecord(BaseModel):
    id: str
    subject: str
    role: str
    purposes: list[str]
    destination: Destination
    patient_count: int | None
    created: float
    expires: float | None
    revoked: float | None


@router.get("")
def list_keys(officer: WithCaller, services: WithServices) -> list[KeyOnRecord]:
    return [
        KeyOnRecord(
            **vars(key) | vars(key.caller),
            patient_count=None if key.caller.patients is None else len(key.caller.patients),
        )
        for key in reversed(services.office.credentials.keys(officer.tenant))
    ]


@router.post("")
def create_key(wanted: KeyWanted, officer: WithCaller, services: WithServices) -> IssuedKey:
    patients = None if wanted.patients is None else frozenset(wanted.patients)
    purposes = tuple(wanted.purposes)
    holder = Caller(
        officer.tenant, wanted.subject, wanted.role, purposes, wanted.destination, patients
    )
    return IssuedKey(
        secret=services.office.issue_key(officer, holder, wanted.days and wanted.days * 86400)
    )


@router.post("/{key_id}/revoke", status_code=204)
def revoke_key(key_id: Id, officer: WithCaller, services: WithServices) -> None:
    services.office.revoke_key(officer, key_id)
