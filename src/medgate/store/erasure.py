"""Removes a patient from every table but the audit log's."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from sqlalchemy import Connection, delete, func, select, update

from medgate.fhir.references import UNNAMED_SUBJECT, references_in
from medgate.store.assembly import own_records
from medgate.store.erased import remember_erased
from medgate.store.records import write
from medgate.store.resolver import Shelf, resolve
from medgate.store.schema import metadata
from medgate.store.tables import (
    audit_patients,
    audit_payloads,
    consents,
    credentials,
    documents,
    patients,
    resources,
    sources,
    tombstones,
)

_URL = re.compile(rb'"(?:url|reference)":"([^"\\#][^"\\]*)"')
_ROWS_PER_READ = 500


@dataclass(frozen=True)
class Person:
    """A stored patient, with the records that were merged into theirs."""

    source: str
    fhir_ids: dict[str, str]
    """By issued id."""


def stored_person(connection: Connection, tenant: str, patient_id: str) -> Person | None:
    """None too for a live source's patient, who has an id here and no records."""
    holder = func.coalesce(patients.c.survivor, patients.c.fhir_id)
    of_tenant = select(patients.c.source, holder).filter_by(tenant=tenant)
    is_stored = patients.c.source.in_(select(sources.c.name).filter_by(tenant=tenant))
    if not (
        asked := connection.execute(of_tenant.filter_by(id=patient_id).where(is_stored)).first()
    ):
        return None
    source, fhir_id = asked
    same = select(patients.c.id, patients.c.fhir_id).filter_by(tenant=tenant, source=source)
    return Person(source, dict(connection.execute(same.where(holder == fhir_id)).all()))


def is_audited(connection: Connection, tenant: str, patient_id: str) -> bool:
    rows = select(audit_patients.c.sequence).filter_by(tenant=tenant, patient_id=patient_id)
    return connection.scalar(rows.limit(1)) is not None


def records_of(shelf: Shelf, person: Person) -> set[str]:
    """Their chart, the files that only it holds, and whatever is in no chart and refers to it."""
    patient_keys = {f"Patient/{fhir_id}" for fhir_id in person.fhir_ids.values()}
    own = own_records(shelf, patient_keys)
    keys = patient_keys | {row.key for row in own}
    urls = {url.decode() for row in own for url in _URL.findall(row.body)}
    binaries = {key for key in resolve(shelf, urls).values() if key.startswith("Binary/")}
    return keys | unattached(shelf, binaries, but_to=keys) | set(_referring(shelf, keys))


def unattached(shelf: Shelf, binaries: set[str], but_to: Collection[str] = ()) -> set[str]:
    """Those of the Binaries that no document names."""
    if not binaries:
        return binaries
    attached = select(documents.c.type + "/" + documents.c.id, documents.c.url).where(
        shelf.holds(documents), documents.c.url.is_not(None)
    )
    urls = {url for key, url in shelf.connection.execute(attached) if key not in but_to}
    return binaries - set(resolve(shelf, urls).values())


def erase_records(shelf: Shelf, person: Person, keys: Collection[str]) -> None:
    """What was derived from the records goes with them."""
    # Records may name them by a number or a `urn:uuid:`, which will lead to nobody from now on.
    subjects = {row.subject for row in shelf.rows(resources, keys, "subject") if row.subject}
    for subject in resolve(shelf, subjects):
        remember_erased(shelf, subject, min(person.fhir_ids))
    write(shelf, [], keys)
    for patient_id, fhir_id in person.fhir_ids.items():
        remember_erased(shelf, f"Patient/{fhir_id}", patient_id)
        execute = shelf.connection.execute
        execute(delete(patients).filter_by(tenant=shelf.tenant, id=patient_id))
        execute(
            delete(tombstones).where(shelf.holds(tombstones)).filter_by(type="Patient", id=fhir_id)
        )


def erase_traces(
    connection: Connection, tenant: str, ids: Collection[str], keep_consents: bool
) -> None:
    """Delete the payloads sent about these patients, and each row that has one's `patient_id`."""
    sent = select(audit_patients.c.sequence).where(
        audit_patients.c.tenant == tenant, audit_patients.c.patient_id.in_(ids)
    )
    payloads = delete(audit_payloads).filter_by(tenant=tenant)
    connection.execute(payloads.where(audit_payloads.c.sequence.in_(sent)))
    kept = [audit_patients, consents] if keep_consents else [audit_patients]
    for table in metadata.tables.values():
        if "patient_id" in table.c and table not in kept:
            connection.execute(
                delete(table).where(table.c.tenant == tenant, table.c.patient_id.in_(ids))
            )
    issued = select(credentials.c.id, credentials.c.caller).filter_by(tenant=tenant)
    for credential_id, caller in connection.execute(issued).all():
        if set(ids) & set(caller.get("patients") or ()):
            narrowed = caller | {"patients": sorted(set(caller["patients"]) - set(ids))}
            statement = update(credentials).filter_by(tenant=tenant, id=credential_id)
            connection.execute(statement.values(caller=narrowed))


def _referring(shelf: Shelf, keys: set[str]) -> Iterator[str]:
    """Such as a Provenance, a Group, or a note that names its visit and no subject."""
    query = select(resources.c.type + "/" + resources.c.id, resources.c.body).where(
        shelf.holds(resources), resources.c.owner.in_(["", UNNAMED_SUBJECT])
    )
    for rows in shelf.connection.execute(query).partitions(_ROWS_PER_READ):
        references = {key: references_in(body) for key, body in rows}
        targets = resolve(shelf, set().union(*references.values()))
        yield from (
            key
            for key, names in references.items()
            if any(targets.get(name, name) in keys for name in names)
        )
