"""What several of the portal's routes take and give."""

from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints

from medgate.fhir.identity import Identity

# PostgreSQL's text holds no NUL.
Text = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=300, pattern=r"^[^\x00]*$")
]
Id = Annotated[str, StringConstraints(min_length=1, max_length=300, pattern=r"^[^\x00]*$")]
Moment = Annotated[datetime, AfterValidator(lambda at: at if at.tzinfo else at.replace(tzinfo=UTC))]


class Asked(BaseModel):
    """A misspelt key is refused: a filter or a limit that was ignored would mislead."""

    model_config = ConfigDict(extra="forbid")


class OfPatient(Asked):
    patient_id: Id


class Person(BaseModel):
    patient_id: str
    name: str | None
    """None for a patient who has been deleted, or whose chart is not kept here."""
    birth_date: str | None
    mrn: str | None

    @classmethod
    def of(cls, patient_id: str, identity: Identity | None) -> Self:
        return cls(
            patient_id=patient_id,
            name=identity.name if identity else None,
            birth_date=identity.birth_date if identity else None,
            mrn=identity.mrn if identity else None,
        )
