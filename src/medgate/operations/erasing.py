"""Erases a patient: records, indexes, conversations and what was sent, but no audit row."""

from dataclasses import dataclass

from msgspec.structs import replace

from medgate.audit.event import AuditSink, Event
from medgate.errors import NotFoundError
from medgate.policy.caller import Caller
from medgate.store.database import Database
from medgate.store.erasure import erase_records, erase_traces, is_audited, records_of, stored_person
from medgate.store.index_writer import sweep
from medgate.store.resolver import Shelf
from medgate.store.vault import Vault


@dataclass(frozen=True)
class Erased:
    patient_ids: list[str]
    """The patient's, and those of the records that were merged into theirs."""
    records: int | None
    """None if no chart of theirs is stored, as when it is read live."""


def erase_patient(
    database: Database, audit: AuditSink, vault: Vault, officer: Caller, patient_id: str
) -> Erased:
    """The chart goes in one transaction, so an erasure that was cut off can be run again."""
    tenant = officer.tenant
    with database.reading() as connection:
        person = stored_person(connection, tenant, patient_id)
        if not person and not is_audited(connection, tenant, patient_id):
            raise NotFoundError("There is no patient with that id.")
    ids = sorted(person.fhir_ids) if person else [patient_id]
    audit.record(replace(Event.by(officer, "patient.delete"), patients=ids))
    for one in ids:
        vault.erase_patient(tenant, one)
    keys = None
    with database.writing() as connection:
        if person:
            shelf = Shelf(connection, tenant, person.source)
            erase_records(shelf, person, keys := records_of(shelf, person))
        # A live chart can still be read, so what its consents forbid must stay forbidden.
        erase_traces(connection, tenant, ids, keep_consents=not person)
    sweep(database, tenant)
    return Erased(ids, None if keys is None else len(keys))
