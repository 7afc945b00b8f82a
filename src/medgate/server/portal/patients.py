"""One patient: finding them, their consents, and their chart as each role gets it."""

import uuid
from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field

from medgate.gate.comparison import Comparison, FieldRow, RecordPage, SideBySide, Viewer
from medgate.gate.consent_record import ChartConsent, RecordedConsent
from medgate.gate.oversight import MOST_PATIENTS_FOUND
from medgate.policy.consent import Consent, ConsentTerms
from medgate.server.portal.shapes import Asked, Id, OfPatient, Person, Text
from medgate.server.services import WithCaller, WithServices

MAX_VIEWERS = 6

router = APIRouter()


class PersonQuery(Asked):
    query: Text


class People(BaseModel):
    patients: list[Person]
    more: bool


class Consents(BaseModel):
    recorded: list[RecordedConsent]
    in_chart: list[ChartConsent]


class NewConsent(OfPatient):
    terms: ConsentTerms
    replaces: Id | None = Field(None, description="Revoked at the same moment; 409 if it was.")


class Comparing(OfPatient):
    viewers: Annotated[list[Viewer], Field(min_length=1, max_length=MAX_VIEWERS)]


class ComparingRecords(Comparing):
    resource_type: Id
    offset: int = Field(0, ge=0)


class ComparingFields(Comparing):
    key: Id


@router.post("/patients/find")
def find_people(asked: PersonQuery, officer: WithCaller, services: WithServices) -> People:
    """Also those whom a consent hides from everyone else."""
    found = services.oversight.find(officer, asked.query)
    patients = [Person.of(one.patient_id, one) for one in found]
    return People(patients=patients, more=len(found) == MOST_PATIENTS_FOUND)


@router.post("/patients/identify")
def identify_person(asked: OfPatient, officer: WithCaller, services: WithServices) -> Person:
    """With no name if there is no such chart: a deleted patient still has disclosures."""
    identity = services.oversight.identity(officer, asked.patient_id)
    return Person.of(identity.patient_id if identity else asked.patient_id, identity)


@router.post("/consents/list")
def list_consents(asked: OfPatient, officer: WithCaller, services: WithServices) -> Consents:
    recorded, in_chart = services.oversight.consents(officer, asked.patient_id)
    return Consents(recorded=recorded, in_chart=in_chart)


@router.post("/consents")
def add_consent(asked: NewConsent, officer: WithCaller, services: WithServices) -> Consent:
    """In force from the next request."""
    consent = Consent(id=str(uuid.uuid4()), patient_id=asked.patient_id, **dict(asked.terms))
    if asked.replaces:
        services.office.replace_consent(officer, asked.replaces, consent)
    else:
        services.office.add_consent(officer, consent)
    return consent


@router.post("/consents/{consent_id}/revoke", status_code=204)
def revoke_consent(consent_id: Id, officer: WithCaller, services: WithServices) -> None:
    """409 if it has been revoked or replaced already."""
    services.office.revoke_consent(officer, consent_id, must_stand=True)


@router.post("/compare")
def compare(asked: Comparing, officer: WithCaller, services: WithServices) -> SideBySide:
    """How much of each resource type each viewer gets, and why."""
    view = Comparison.side_by_side
    return services.oversight.compare(officer, asked.patient_id, asked.viewers, view)


@router.post("/compare/records")
def compare_records(
    asked: ComparingRecords, officer: WithCaller, services: WithServices
) -> RecordPage:
    return services.oversight.compare(
        officer,
        asked.patient_id,
        asked.viewers,
        lambda comparison: comparison.records(asked.resource_type, asked.offset),
    )


@router.post("/compare/fields")
def compare_fields(
    asked: ComparingFields, officer: WithCaller, services: WithServices
) -> list[FieldRow]:
    return services.oversight.compare(
        officer, asked.patient_id, asked.viewers, lambda comparison: comparison.fields(asked.key)
    )
