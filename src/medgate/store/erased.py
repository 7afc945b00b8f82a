"""What is remembered of an erased patient: hashes of what they went by, and nothing else."""

from collections.abc import Callable
from hashlib import sha256

from sqlalchemy import delete, insert, select

from medgate.fhir.references import likely_patient_key
from medgate.store.resolver import Shelf
from medgate.store.tables import erased_patients


def remember_erased(shelf: Shelf, subject: str, patient_id: str) -> None:
    row = {"tenant": shelf.tenant, "source": shelf.source, "fhir_digest": _of_subject(subject)}
    shelf.connection.execute(delete(erased_patients).filter_by(**row))
    shelf.connection.execute(insert(erased_patients), row | {"id_digest": _digest(patient_id)})


def was_anothers(shelf: Shelf, fhir_id: str) -> bool:
    """Whether, in the audit log, this id means an erased patient of some other source."""
    query = select(erased_patients.c.source).filter_by(
        tenant=shelf.tenant, id_digest=_digest(fhir_id)
    )
    return any(source != shelf.source for source in shelf.connection.scalars(query).all())


def erased_subjects(shelf: Shelf) -> Callable[[str | None], bool]:
    """Tells whether a record's subject was erased, so that a sync does not bring them back."""
    query = select(erased_patients.c.fhir_digest).where(shelf.holds(erased_patients))
    digests = set(shelf.connection.scalars(query))
    return lambda subject: bool(digests and subject and _of_subject(subject) in digests)


def _of_subject(subject: str) -> str:
    return _digest(likely_patient_key(subject).partition("/")[2])


def _digest(identifier: str) -> str:
    return sha256(identifier.encode()).hexdigest()
