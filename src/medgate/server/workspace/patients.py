"""Patient search."""

from collections import Counter

from fastapi import APIRouter
from pydantic import BaseModel, Field

from medgate.chat.events import Candidate
from medgate.fhir.identity import name_words
from medgate.server.services import WithCaller, WithServices

router = APIRouter()


class PatientQuery(BaseModel):
    query: str = Field(
        "", max_length=200, description="Parts of a name, a birth date, an MRN. Empty for anyone."
    )
    limit: int = Field(10, ge=1, le=50)


class FoundPatient(Candidate):
    namesake: bool = Field(description="Another who fits the query has this name.")


class FoundPatients(BaseModel):
    patients: list[FoundPatient]
    more: bool = Field(description="Others fit too.")


@router.post("/patients/search")
def find_patients(asked: PatientQuery, caller: WithCaller, services: WithServices) -> FoundPatients:
    # One more is sought, since the last of a page may be the first of two namesakes.
    found = services.workspace.finder.find(caller, asked.query, asked.limit + 1).value
    names = [tuple(words[:1] + words[-1:]) for words in (name_words(one.name) for one in found)]
    bearers = Counter(names)
    patients = [
        FoundPatient.model_validate(vars(one) | {"namesake": bearers[name] > 1})
        for one, name in zip(found[: asked.limit], names, strict=False)
    ]
    return FoundPatients(patients=patients, more=len(found) > asked.limit)
