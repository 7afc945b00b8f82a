"""What leads nowhere even now that the whole import is stored."""

import re

from medgate.documents.attachments import NO_BODY
from medgate.ingest.ledger import Ledger
from medgate.ingest.report import Report
from medgate.store.records import Record
from medgate.store.resolver import Shelf, resolve
from medgate.store.tables import resources

# The value in a search for a person is a record number or the like, which no report may hold.
_PERSONAL_SEARCH = re.compile(r"((?:Patient|RelatedPerson|Person|Coverage)\?[^=]*=(?:[^|&]*\|)?).*")


def note_unread(record: Record, ledger: Ledger, report: Report) -> None:
    """The body of an attachment that has only an address may yet come."""
    for (document, body), url in record.attachments:
        if body is None and url:
            ledger.note_awaited(url)
        elif document.unread:
            report.unread[document.unread] += 1


def report_loose_ends(shelf: Shelf, ledger: Ledger, replaced: set[str], report: Report) -> None:
    """`replaced` are Patients who were merged into others, and so need not be stored."""
    unresolved = set()
    for references in ledger.outside_references():
        missing = set(references) - resolve(shelf, references).keys() - replaced
        unresolved |= {_PERSONAL_SEARCH.sub(r"\1…", reference) for reference in missing}
    report.unresolved = sorted(unresolved)
    for counts in ledger.subjects():
        report.held_back += _count_astray(shelf, counts, "Patient/", replaced)
    for counts in ledger.awaited():
        if astray := _count_astray(shelf, counts, "Binary/", set()):
            report.unread[NO_BODY] += astray
    for keys in ledger.subjectless_documents():
        for _, subject in shelf.rows(resources, keys, "subject"):
            report.reference_material += subject is None
            report.held_back += subject is not None


def _count_astray(shelf: Shelf, counts: dict[str, int], prefix: str, excused: set[str]) -> int:
    found = {name for name, key in resolve(shelf, counts).items() if key.startswith(prefix)}
    return sum(counts[name] for name in counts.keys() - found - excused)
