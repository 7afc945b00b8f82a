"""Checks one resource, and turns it into a record for the store."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from hashlib import blake2b
from itertools import accumulate

from medgate.documents.attachments import Attachment, attachments_of, detach
from medgate.errors import InvalidInputError
from medgate.fhir.elements import resource_types
from medgate.fhir.identity import Identity
from medgate.fhir.references import (
    APART,
    LIBRARY_TYPES,
    UNNAMED_SUBJECT,
    UUID_PREFIX,
    normalise,
    patient_reference,
    rewrite,
    searches_for,
    subject_of,
)
from medgate.fhir.resource import decode, encode, key_of
from medgate.fhir.versions import Stamp, is_subsetted
from medgate.sources.bundles import Entry
from medgate.store.records import Record

MAX_DEPTH = 100

_TYPE = re.compile(r"[A-Z][A-Za-z]{1,63}")
# Wider than FHIR's rule, which real servers break with underscores and long ids.
_ID = re.compile(r"[\w.\-]{1,128}", re.ASCII)
_STRING = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"')
_STEP = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))


def prepare(entry: Entry, read: Sequence[Attachment] = ()) -> Record:
    """`read` are its attachments, if they came apart from it and have been read."""
    resource = entry.resource
    if isinstance(resource["id"], int):
        resource["id"] = str(resource["id"])
    if not _is_type(resource["resourceType"]):
        raise InvalidInputError("its resourceType is not the name of a FHIR resource")
    if not isinstance(resource["id"], str) or not _ID.fullmatch(resource["id"]):
        raise InvalidInputError("its id is not 1 to 128 letters, digits, '-', '.' or '_'")
    try:
        return _record(entry, read)
    except (AttributeError, TypeError, KeyError):
        kind = resource["resourceType"]
        raise InvalidInputError(f"an element of this {kind} does not have its R4 shape") from None


@lru_cache(maxsize=512)
def _is_type(name: str) -> bool:
    """A type that R4 lacks is kept, but one of its own in other capitals would be misread."""
    alike = [known for known in resource_types() if known.lower() == name.lower()]
    return name in alike if alike else bool(_TYPE.fullmatch(name))


def set_apart(record: Record) -> Record:
    """The same record under an id of its own, since another patient's record has this one."""
    suffix = APART + blake2b(str(record.subject).encode(), digest_size=4).hexdigest()
    resource = decode(record.body)
    resource["id"] += suffix
    aliases = record.aliases | {record.key}
    return replace(record, key=record.key + suffix, body=encode(resource), aliases=aliases)


def _record(entry: Entry, read: Sequence[Attachment]) -> Record:
    resource, siblings = entry.resource, entry.siblings
    key = key_of(resource)
    urls = [attachment.get("url") for attachment in attachments_of(resource)]
    attachments = read or detach(resource)
    body = encode(resource)
    if _is_too_deep(body) and _is_too_deep(_STRING.sub(b"", body)):
        raise InvalidInputError(f"it is nested more than {MAX_DEPTH} levels deep")
    if siblings:
        body = rewrite(body, lambda reference: siblings.get(reference, reference))
    if resource["resourceType"] == "Patient":
        Identity.of(resource["id"], resource)
        [patient_reference(link["other"]) for link in resource.get("link", ())]

    def local(reference: str | None) -> str | None:
        encoded = reference and normalise(reference).encode()
        return siblings.get(encoded, encoded).decode() if encoded else None

    digest = blake2b(body, digest_size=16)
    for attachment in attachments:
        digest.update(attachment.body or b"")
    meta, subject = resource.get("meta", {}), local(subject_of(resource))
    stamp = entry.intent.stamp
    if meta.get("lastUpdated") or meta.get("versionId"):
        stamp = Stamp.of(meta.get("lastUpdated"), meta.get("versionId")).or_else(stamp)
    subsetted = is_subsetted(resource)
    if subsetted and resource["resourceType"] in LIBRARY_TYPES:
        # The subject may be among what was left out.
        subject = subject or UNNAMED_SUBJECT
    return Record(
        key=key,
        subject=subject,
        digest=digest.digest(),
        stamp=stamp,
        subsetted=subsetted,
        body=body,
        aliases=_aliases(entry) - {key, UUID_PREFIX + resource["id"]},
        attachments=list(zip(attachments, map(local, urls), strict=True)),
    )


def _aliases(entry: Entry) -> frozenset[str]:
    kind, identifiers = entry.resource["resourceType"], entry.resource.get("identifier", ())
    listed = [identifiers] if isinstance(identifiers, dict) else identifiers
    searches = [search for identifier in listed for search in searches_for(kind, identifier)]
    return frozenset([*searches, entry.full_url] if entry.full_url else searches)


def _is_too_deep(encoded: bytes) -> bool:
    steps = encoded.translate(_STEP, _NOT_BRACKETS)
    return len(steps) > MAX_DEPTH and max(accumulate(memoryview(steps).cast("b"))) > MAX_DEPTH
