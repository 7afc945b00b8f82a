"""Stores records in short transactions, so that an import never stalls a release."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager

from sqlalchemy import Connection, select

from medgate.fhir.references import UNNAMED_SUBJECT, references_in
from medgate.fhir.versions import Stamp
from medgate.ingest.ledger import Ledger
from medgate.ingest.loose_ends import note_unread, report_loose_ends
from medgate.ingest.personal import personal_among
from medgate.ingest.precedence import comes_back, is_outdated, tombstone_for
from medgate.ingest.preparation import set_apart
from medgate.ingest.report import Report
from medgate.sources.requests import Intent
from medgate.store.assembly import library_keys
from medgate.store.database import Database, in_groups
from medgate.store.imports import begin_run, end_import
from medgate.store.merges import settle_merges
from medgate.store.records import (
    Record,
    Tombstone,
    Version,
    bury,
    hold_back,
    stored_matches,
    stored_tombstones,
    stored_versions,
    write,
)
from medgate.store.resolver import Shelf, resolve
from medgate.store.tables import documents, sources

_BATCH_RECORDS = 2000
_BATCH_BYTES = 16 * 2**20
_NOBODY = (None, UNNAMED_SUBJECT)


class Loader:
    def __init__(self, database: Database, tenant: str, source: str, report: Report) -> None:
        self._database, self._tenant, self._source = database, tenant, source
        self._report = report
        self._ledger = Ledger()
        self._batch: dict[str, tuple[Record, Intent]] = {}
        self._batch_names: dict[str, set[str]] = defaultdict(set)
        self._deletions: dict[str, Stamp] = {}
        self._bytes = 0

    @contextmanager
    def marked(self, sizes: Mapping[str, int]) -> Iterator[None]:
        """The source's charts are marked incomplete from now on, unless the block ends well.

        `sizes` are of what is being imported, by names that are stored until then.
        """
        if not sizes:
            yield
            return
        with self._ledger.in_use():
            with self.shelf(self._database.writing()) as shelf:
                run = begin_run(shelf, sizes)
            yield
            self.flush()
            # These may show that a document which was stored before them is about someone.
            if self._report.types.keys() & {"Patient", "Binary"}:
                self._review_library()
            with self.shelf(self._database.writing()) as shelf:
                replaced = settle_merges(shelf)
                self._report.unfinished = end_import(shelf, run)
            with self.shelf(self._database.reading()) as shelf:
                report_loose_ends(shelf, self._ledger, replaced, self._report)

    def add(self, record: Record, intent: Intent) -> None:
        note_unread(record, self._ledger, self._report)
        self._bytes += sum(len(body or b"") for (_, body), _ in record.attachments)
        if intent.in_history and self._is_behind(record.key, record.stamp, if_unsure=True):
            return
        if record.key in self._batch or record.key in self._deletions:
            self.flush()
        self._batch[record.key] = record, intent
        for name in (record.key, *record.aliases):
            self._batch_names[name].add(record.key)
        self._bytes += len(record.body)
        if len(self._batch) >= _BATCH_RECORDS or self._bytes >= _BATCH_BYTES:
            self.flush()

    def delete(self, key: str, intent: Intent) -> None:
        if intent.in_history and self._is_behind(key, intent.stamp, if_unsure=False):
            return
        if key in self._batch or key in self._deletions or len(self._deletions) >= _BATCH_RECORDS:
            self.flush()
        self._deletions[key] = intent.stamp

    def find(self, name: str) -> set[str]:
        """The records that have a key or an identifier, as if the batch were stored already."""
        with self.shelf(self._database.reading()) as shelf:
            stored = stored_matches(shelf, name)
        kept = {key for key in stored if key not in self._deletions and not self._replaces(key)}
        return kept | self._batch_names.get(name, set())

    @contextmanager
    def shelf(self, transaction: AbstractContextManager[Connection]) -> Iterator[Shelf]:
        with transaction as connection:
            yield Shelf(connection, self._tenant, self._source)

    def _replaces(self, key: str) -> bool:
        return key in self._batch and not self._batch[key][1].only_if_absent

    def _is_behind(self, key: str, stamp: Stamp, if_unsure: bool) -> bool:
        """Whether another page of a history has given a later version."""
        met = self._ledger.in_history(key)
        if met is not None and (stamp.is_before(met) if stamp.leads(met) else if_unsure):
            self._report.outdated += 1
            return True
        self._ledger.note_history(key, stamp)
        return False

    def flush(self) -> None:
        if not self._batch and not self._deletions:
            return
        with self.shelf(self._database.writing()) as shelf:
            stored = stored_versions(shelf, [*self._batch, *self._deletions])
            placed = [
                (self._placed(shelf, *sent, stored), sent[1]) for sent in self._batch.values()
            ]
            absent = [record.key for record, _ in placed if record.key not in stored]
            tombstones = stored_tombstones(shelf, [*absent, *self._deletions])
            for key in _read_better(shelf, [record for record, _ in placed], stored):
                stored[key] = stored[key]._replace(digest=b"")
            changed = [
                record
                for record, intent in placed
                if self._changes(
                    record, intent, stored.get(record.key) or tombstones.get(record.key)
                )
            ]
            deleted = self._bury(shelf, stored, tombstones)
            if changed or deleted:
                write(shelf, changed, {record.key for record in changed} & stored.keys() | deleted)
            hold_back(shelf, _not_for_library(shelf, changed, stored))
        buried = tombstones.keys() - {record.key for record in changed}
        records = [record for record, _ in placed if record.key not in buried]
        references = references_in(b"".join(record.body for record in records))
        self._ledger.note(((record.key, record.subject) for record in records), references)
        self._batch, self._deletions, self._bytes = {}, {}, 0
        self._batch_names.clear()

    def _bury(
        self, shelf: Shelf, stored: dict[str, Version], tombstones: dict[str, Tombstone]
    ) -> set[str]:
        """Leave a tombstone for each deletion. Returns the stored records that are to go."""
        new = {}
        for key, stamp in self._deletions.items():
            if key in stored and stamp.is_before(stored[key].stamp):
                self._report.outdated += 1
                continue
            new[key] = tombstone_for(stamp, stored.get(key) or tombstones.get(key))
            self._ledger.note_deletion(key, had_come_back=key in stored and key in tombstones)
            self._report.deleted += key in stored
        bury(shelf, new)
        return new.keys() & stored.keys()

    def _placed(
        self, shelf: Shelf, record: Record, intent: Intent, stored: dict[str, Version]
    ) -> Record:
        """Tell a record that moved to another chart from two records that share an id."""
        earlier = stored.get(record.key)
        if not earlier or not earlier.subject or record.subject in (None, earlier.subject):
            return record
        subjects = {earlier.subject, str(record.subject)}
        targets = resolve(shelf, subjects)
        is_moved = len({targets.get(subject, subject) for subject in subjects}) > 1
        if not is_moved or intent.only_if_absent or (record.subsetted and not earlier.subsetted):
            return record
        apart = set_apart(record)
        stored |= stored_versions(shelf, [apart.key])
        # The sender of a POST expects the server to choose the id, so its own may not be unique.
        both_meant = intent.method == "POST" or self._ledger.has(record.key)
        if apart.key in stored or (both_meant and not record.stamp.leads(earlier.stamp)):
            self._report.set_apart += 1
            return apart
        self._report.moved += not is_outdated(record, earlier)
        return record

    def _changes(self, record: Record, intent: Intent, earlier: Version | Tombstone | None) -> bool:
        if isinstance(earlier, Tombstone):
            is_resent = self._ledger.is_resent(record.key, intent.is_write)
            if not comes_back(record, intent, earlier, is_resent):
                self._report.outdated += 1
                return False
        if not isinstance(earlier, Version):
            self._report.added += 1
        elif earlier.digest == record.digest or intent.only_if_absent:
            self._report.unchanged += 1
            return False
        elif is_outdated(record, earlier):
            self._report.outdated += 1
            return False
        else:
            self._report.updated += 1
        return True

    def _review_library(self) -> None:
        with self._database.reading() as connection:
            names = connection.scalars(select(sources.c.name).filter_by(tenant=self._tenant)).all()
            library = {
                name: library_keys(Shelf(connection, self._tenant, name), ["DocumentReference"])
                for name in names
            }
        for name, keys in library.items():
            for group in in_groups(keys):
                with self._database.reading() as connection:
                    personal = personal_among(Shelf(connection, self._tenant, name), group)
                if personal:
                    with self._database.writing() as connection:
                        hold_back(Shelf(connection, self._tenant, name), personal)


def _read_better(shelf: Shelf, records: list[Record], stored: dict[str, Version]) -> set[str]:
    """Unchanged records whose attachments now give other text, as when Tesseract is installed."""
    read = {
        (record.key, position): document
        for record in records
        if record.key in stored and stored[record.key].digest == record.digest
        for position, ((document, _), _) in enumerate(record.attachments)
        if document.pages and not document.unread
    }
    rows = shelf.rows(documents, {key for key, _ in read}, "position", "pages", "unread")
    return {
        key
        for key, position, pages, unread in rows
        if (key, position) in read and (unread or tuple(pages) != read[key, position].pages)
    }


def _not_for_library(shelf: Shelf, records: list[Record], stored: dict[str, Version]) -> list[str]:
    """Of the documents with no subject, those that had one, or show that they are about someone."""
    subjectless = (record.key for record in records if record.subject is None)
    keys = [key for key in subjectless if key.startswith("DocumentReference/")]
    had_subject = [key for key in keys if key in stored and stored[key].subject not in _NOBODY]
    return had_subject + personal_among(shelf, keys)
