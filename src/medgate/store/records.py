"""Writes one batch of imported records."""

import secrets
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Table, bindparam, delete, func, insert, select, update

from medgate.documents.attachments import Attachment
from medgate.fhir.identity import Identity, link_term
from medgate.fhir.merges import replacements
from medgate.fhir.references import (
    DIRECTORY_TYPES,
    LIBRARY_TYPES,
    UNNAMED_SUBJECT,
    likely_patient_key,
    literal_key,
    patient_reference,
)
from medgate.fhir.resource import Resource, decode
from medgate.fhir.versions import Stamp
from medgate.store.database import in_groups
from medgate.store.erased import was_anothers
from medgate.store.resolver import Shelf, resolve
from medgate.store.tables import (
    aliases,
    documents,
    patient_terms,
    patients,
    resources,
    sources,
    tombstones,
)

_SHARED_TYPES = DIRECTORY_TYPES | LIBRARY_TYPES
_IDS = select(patients.c.id).filter_by(tenant=bindparam("tenant"))
_ISSUED = _IDS.filter_by(source=bindparam("source"), fhir_id=bindparam("fhir_id"))
_TAKEN = _IDS.filter_by(id=bindparam("fhir_id"))
_FORGET_TERMS = delete(patient_terms).filter_by(
    tenant=bindparam("tenant"), patient_id=bindparam("patient_id")
)
_KNOWN_TERMS = (
    select(patient_terms.c.term)
    .filter_by(tenant=bindparam("tenant"))
    .where(patient_terms.c.term.in_(bindparam("values", expanding=True)))
    .distinct()
)


@dataclass(frozen=True)
class Record:
    """A resource, ready to be stored."""

    key: str
    subject: str | None
    digest: bytes
    stamp: Stamp
    subsetted: bool
    body: bytes
    aliases: frozenset[str]
    attachments: Sequence[tuple[Attachment, str | None]]
    """Each with its `url`."""


class Version(NamedTuple):
    subject: str | None
    digest: bytes
    stamp: Stamp
    subsetted: bool


class Tombstone(NamedTuple):
    digest: bytes | None
    """None if the record was deleted before it was ever stored."""
    stamp: Stamp


def stored_versions(shelf: Shelf, keys: Collection[str]) -> dict[str, Version]:
    rows = shelf.rows(resources, keys, "subject", "digest", "subsetted", *Stamp._fields)
    return {
        key: Version(subject, digest, Stamp(*stamp), subsetted)
        for key, subject, digest, subsetted, *stamp in rows
    }


def stored_tombstones(shelf: Shelf, keys: Collection[str]) -> dict[str, Tombstone]:
    rows = shelf.rows(tombstones, keys, "digest", *Stamp._fields)
    return {key: Tombstone(digest, Stamp(*stamp)) for key, digest, *stamp in rows}


def stored_matches(shelf: Shelf, name: str) -> set[str]:
    """The records that have a key, or an identifier."""
    rows = (
        shelf.matching(aliases, "alias", [name]) if "?" in name else shelf.rows(resources, [name])
    )
    return {row.key for row in rows}


def known_terms(shelf: Shelf, terms: Collection[str]) -> set[str]:
    """Those that some patient has, in any source."""
    return {term for (term,) in shelf.each(_KNOWN_TERMS, terms)}


def merge_term(source: str) -> str:
    """The term of every patient who has a link that declares a merge."""
    return link_term(source, "merged")


def stored_patients(shelf: Shelf, keys: Collection[str]) -> dict[str, Resource]:
    return {key: decode(body) for key, _, body in shelf.contents(keys)}


def write(shelf: Shelf, records: Sequence[Record], outdated: Collection[str]) -> None:
    """Delete the `outdated` keys with all that was derived from them, then add the records."""
    subjects = {(record.key, record.subject) for record in records}
    subjects |= {(key, subject) for key, subject in shelf.rows(resources, outdated, "subject")}
    former = {(key, alias) for key, alias in shelf.rows(aliases, outdated, "alias")}
    # A fullUrl still names its resource after an update that came without one.
    kept = {record.key for record in records}
    names = {(key, alias) for key, alias in former if key in kept and "?" not in alias}
    names |= {(record.key, alias) for record in records for alias in record.aliases}
    _delete(shelf, resources, outdated)
    _insert(shelf, resources, [(record.key, _resource_row(shelf, record)) for record in records])
    _insert(shelf, aliases, [(key, {"alias": alias}) for key, alias in names])
    if shelf.keeps_bodies:
        attached = [(record.key, row) for record in records for row in _documents(record)]
        _insert(shelf, documents, attached)
    for fhir_id in _patient_ids(outdated):
        row = {"tenant": shelf.tenant, "patient_id": issued_id(shelf, fhir_id)}
        shelf.connection.execute(_FORGET_TERMS, row)
    for record in records:
        if record.key.startswith("Patient/"):
            _index_patient(shelf, decode(record.body))
    _outdate_charts(
        shelf, subjects, {alias for key, alias in names ^ former if key.startswith("Patient/")}
    )


def bury(shelf: Shelf, deleted: Mapping[str, Tombstone]) -> None:
    _delete(shelf, tombstones, deleted)
    rows = [
        (key, {"digest": digest, **stamp._asdict()}) for key, (digest, stamp) in deleted.items()
    ]
    _insert(shelf, tombstones, rows)


def hold_back(shelf: Shelf, keys: Collection[str]) -> None:
    """Take DocumentReferences out of the reference material."""
    for group in in_groups([key.partition("/")[2] for key in keys]):
        shelf.connection.execute(
            update(resources)
            .where(shelf.holds(resources), resources.c.id.in_(group))
            .filter_by(type="DocumentReference")
            .values(subject=UNNAMED_SUBJECT, owner=UNNAMED_SUBJECT)
        )
        _raise_source_revision(shelf)


def raise_revisions(shelf: Shelf, fhir_ids: Collection[str]) -> None:
    """Outdate the charts that hold these Patients' records."""
    named = patients.alias()
    for group in in_groups(fhir_ids):
        holders = select(func.coalesce(named.c.survivor, named.c.fhir_id)).where(
            named.c.tenant == shelf.tenant,
            named.c.source == shelf.source,
            named.c.fhir_id.in_(group),
        )
        shelf.connection.execute(
            update(patients)
            .where(shelf.holds(patients), patients.c.fhir_id.in_(holders))
            .values(revision=patients.c.revision + 1)
        )


def _outdate_charts(shelf: Shelf, subjects: set[tuple[str, str | None]], names: set[str]) -> None:
    """`names` are aliases that Patients gained or lost, which changes what they mean for others."""
    if any(not subject and key.partition("/")[0] in _SHARED_TYPES for key, subject in subjects):
        _raise_source_revision(shelf)
    references = {subject for _, subject in subjects if subject}
    keys = {*references, *resolve(shelf, references).values()}
    keys |= {row.key for row in shelf.matching(aliases, "alias", names)}
    raise_revisions(shelf, _patient_ids(keys))


def _patient_ids(keys: Collection[str]) -> list[str]:
    return [key.removeprefix("Patient/") for key in keys if key.startswith("Patient/")]


def _resource_row(shelf: Shelf, record: Record) -> dict[str, Any]:
    return {
        "subject": record.subject,
        "owner": literal_key(record.subject) or record.subject if record.subject else "",
        "digest": record.digest,
        "last_updated": record.stamp.last_updated,
        "version": record.stamp.version,
        "subsetted": record.subsetted,
        "body": record.body if shelf.keeps_bodies else b"",
    }


def _documents(record: Record) -> list[dict[str, Any]]:
    return [
        {
            "position": position,
            "content_type": document.content_type,
            "url": url,
            "unread": document.unread,
            "pages": document.pages,
            "size": None if body is None else len(body),
            "body": body,
        }
        for position, ((document, body), url) in enumerate(record.attachments)
    ]


def _insert(shelf: Shelf, table: Table, rows: list[tuple[str, dict[str, Any]]]) -> None:
    for key, row in rows:
        row["tenant"], row["source"] = shelf.tenant, shelf.source
        row["type"], _, row["id"] = key.partition("/")
    if rows:
        shelf.connection.execute(insert(table), [row for _, row in rows])


def _delete(shelf: Shelf, table: Table, keys: Collection[str]) -> None:
    if not keys:
        return
    statement = delete(table).where(
        shelf.holds(table), table.c.type == bindparam("kind"), table.c.id == bindparam("name")
    )
    parts = [key.partition("/") for key in keys]
    shelf.connection.execute(statement, [{"kind": kind, "name": name} for kind, _, name in parts])


def _index_patient(shelf: Shelf, patient: Resource) -> None:
    patient_id = issued_id(shelf, patient["id"])
    terms = set(Identity.of(patient_id, patient).terms)
    if links := {patient_reference(link["other"]) for link in patient.get("link", ())}:
        # The other side of a link may not be stored yet.
        targets = {*resolve(shelf, links).values(), *map(likely_patient_key, links)}
        terms |= {link_term(shelf.source, key) for key in targets}
    if any(replacements(patient)):
        terms.add(merge_term(shelf.source))
    rows = [{"tenant": shelf.tenant, "term": term, "patient_id": patient_id} for term in terms]
    shelf.connection.execute(insert(patient_terms), rows)


def issued_id(shelf: Shelf, fhir_id: str) -> str:
    """The id issued for a Patient: its own, unless an earlier source had that one."""
    execute = shelf.connection.execute
    row = {"tenant": shelf.tenant, "source": shelf.source, "fhir_id": fhir_id}
    if issued := execute(_ISSUED, row).scalar():
        return str(issued)
    is_taken = execute(_TAKEN, row).first() or was_anothers(shelf, fhir_id)
    patient_id = f"{shelf.source}:{fhir_id}" if is_taken else fhir_id
    new = {"id": patient_id, "handle": secrets.token_hex(16), "revision": 0}
    execute(insert(patients), row | new)
    return patient_id


def _raise_source_revision(shelf: Shelf) -> None:
    source = update(sources).filter_by(tenant=shelf.tenant, name=shelf.source)
    shelf.connection.execute(source.values(revision=sources.c.revision + 1))
