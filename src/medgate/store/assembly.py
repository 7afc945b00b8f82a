"""Gathers a chart's rows, follows its references, and makes a Chart of them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from sqlalchemy import select

from medgate.documents.attachments import MARKUP_TYPES
from medgate.fhir.chart import Chart, Document
from medgate.fhir.merges import folded
from medgate.fhir.references import (
    APART,
    DIRECTORY_TYPES,
    LIBRARY_TYPES,
    UUID_PREFIX,
    literal_key,
    references_in,
    rewrite,
)
from medgate.fhir.resource import Resource, decode
from medgate.store.resolver import Content, Shelf, resolve
from medgate.store.tables import aliases, resources

_TYPES_WITH_DOCUMENTS = ("DocumentReference/", "DiagnosticReport/", "Media/", "Binary/")


def patient_chart(
    shelf: Shelf, patient_id: str, fhir_ids: Sequence[str], handle: str, types: Collection[str] = ()
) -> Chart | None:
    """`fhir_ids` are the patient's own, then those of the records that were merged into it."""
    survivor, *replaced = keys = [f"Patient/{fhir_id}" for fhir_id in fhir_ids]
    bodies = {row.key: row.body for row in own_records(shelf, keys, types)}
    if survivor not in bodies:
        return None
    parsed = _parsed(shelf, bodies, dict.fromkeys(replaced, survivor))
    if replaced:
        former = [parsed.pop(key, {"id": key.partition("/")[2]}) for key in replaced]
        parsed[survivor] = folded(parsed[survivor], former)
    return Chart(patient_id, shelf.source, handle, parsed, documents_of(shelf, list(parsed)))


def own_records(
    shelf: Shelf, patient_keys: Collection[str], types: Collection[str] = ()
) -> list[Content]:
    names = {
        *patient_keys,
        *(UUID_PREFIX + key.partition("/")[2] for key in patient_keys),
        *(row.alias for row in shelf.rows(aliases, patient_keys, "alias")),
    }
    rows = shelf.owned(names, types)
    # The index finds candidates. Only a subject that resolves to this very patient counts.
    subjects = resolve(shelf, {row.subject or "" for row in rows}.difference(patient_keys))
    own = {*patient_keys, *(subject for subject, key in subjects.items() if key in patient_keys)}
    return [row for row in rows if row.subject in own]


def library_chart(shelf: Shelf, handle: str) -> Chart:
    rows = shelf.contents(library_keys(shelf, LIBRARY_TYPES))
    parsed = _parsed(shelf, {row.key: row.body for row in rows}, {})
    return Chart(None, shelf.source, handle, parsed, documents_of(shelf, list(parsed)))


def library_keys(shelf: Shelf, types: Collection[str]) -> list[str]:
    query = select(resources.c.type + "/" + resources.c.id).where(
        shelf.holds(resources), resources.c.owner == "", resources.c.type.in_(types)
    )
    return list(shelf.connection.scalars(query))


def _parsed(shelf: Shelf, bodies: dict[str, bytes], merged: dict[str, str]) -> dict[str, Resource]:
    targets = {name: merged.get(key, key) for name, key in _add_directory(shelf, bodies).items()}
    renamed = {
        name.encode(): key.encode() for name, key in (targets | merged).items() if name != key
    }
    keys = sorted(bodies)
    encoded = b"[" + b",".join(bodies[key] for key in keys) + b"]"
    if renamed:
        encoded = rewrite(encoded, lambda reference: renamed.get(reference, reference))
    return dict(zip(keys, decode(encoded), strict=True))


def _add_directory(shelf: Shelf, bodies: dict[str, bytes]) -> dict[str, str]:
    """Add the staff, places and drugs that `bodies` lead to. Returns what each reference means."""
    # A record that was given a new id, because another patient's had its own, answers to the old.
    targets = {
        alias: key
        for key, alias in shelf.rows(aliases, [key for key in bodies if APART in key], "alias")
        if literal_key(alias) == alias
    }
    asked = {*bodies, *targets}
    added = dict(bodies)
    while added:
        references = references_in(b"".join(added.values())) - asked
        asked |= references
        found = resolve(shelf, references)
        targets |= found
        wanted = {key for key in found.values() if key.partition("/")[0] in DIRECTORY_TYPES}
        rows = shelf.contents(wanted - bodies.keys())
        added = {key: body for key, subject, body in rows if subject is None}
        bodies |= added
    return targets


def documents_of(shelf: Shelf, keys: list[str]) -> dict[str, tuple[Document, ...]]:
    found, urls = _stored_documents(
        shelf, [key for key in keys if key.startswith(_TYPES_WITH_DOCUMENTS)]
    )
    targets = resolve(shelf, set(urls.values()))
    binaries, _ = _stored_documents(
        shelf, [key for key in targets.values() if key.startswith("Binary/")]
    )
    for (key, position), url in urls.items():
        if binary := binaries.get(targets.get(url, "")):
            found[key][position] = binary[0]
    return {key: tuple(found[key]) for key in keys if key in found}


def _stored_documents(
    shelf: Shelf, keys: list[str]
) -> tuple[dict[str, list[Document]], dict[tuple[str, int], str]]:
    """Each resource's documents, and the addresses of those that came without a body."""
    found: dict[str, list[Document]] = defaultdict(list)
    urls = {}
    for key, document, url in shelf.attached(keys):
        if document.original is None and url:
            urls[key, len(found[key])] = url
        # Markup holds more than its text, such as comments and codes, which nothing has labelled.
        if document.content_type in MARKUP_TYPES and not document.unread:
            document = replace(document, original=None)
        found[key].append(document)
    return found, urls
