"""Syncs an overlay: notes where each of a repository's records is, and whose it is."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace

import msgspec
from sqlalchemy import select

from medgate.errors import InvalidInputError
from medgate.fhir.references import LIBRARY_TYPES, UNNAMED_SUBJECT, references_in
from medgate.fhir.resource import decode
from medgate.ingest.ledger import Ledger
from medgate.ingest.loose_ends import note_unread, report_loose_ends
from medgate.ingest.preparation import prepare
from medgate.ingest.report import Report
from medgate.sources.bundles import Entry
from medgate.sources.sql_table import Row, SqlTable
from medgate.store.connections import Connected, Run
from medgate.store.database import Database, in_groups
from medgate.store.erased import erased_subjects
from medgate.store.imports import begin_run, end_import
from medgate.store.merges import settle_merges
from medgate.store.overlay import OverlayShelf, Repository, table_of
from medgate.store.records import Record, stored_versions, write
from medgate.store.resolver import Shelf
from medgate.store.tables import overlay_rows

_ROWS_PER_CHECK = 900


def sync_overlay(database: Database, source: Connected, run: Run) -> Report:
    """Every row is read and hashed, since a repository need not say when one changed."""
    with closing(table_of(source.settings)) as table, Ledger().in_use() as ledger:
        table.check()
        sync = _Sync(database, run.tenant, source.name, table, ledger)
        with sync.writing() as shelf:
            marker = begin_run(shelf, {"sync": 0})
        sync.drop_deleted()
        last, new_patients = None, []
        for page in table.pages():
            new_patients += sync.take(page, but_patients=True)
            last = page[-1].locator
        # No chart may exist before its consents, which may be in any row.
        for group in in_groups(new_patients):
            sync.take(table.rows(group))
        with sync.writing() as shelf:
            replaced = settle_merges(shelf)
            end_import(shelf, marker)
        with database.reading() as connection:
            shelf_now = Shelf(connection, run.tenant, source.name)
            report_loose_ends(shelf_now, ledger, replaced, sync.report)
    run.save({"synced_to": last})
    return sync.report


class _Sync:
    def __init__(
        self, database: Database, tenant: str, source: str, table: SqlTable, ledger: Ledger
    ) -> None:
        self._database, self._tenant, self._source, self._table = database, tenant, source, table
        self._ledger, self.report = ledger, Report()

    @contextmanager
    def writing(self) -> Iterator[OverlayShelf]:
        with self._database.writing() as connection:
            repository = Repository(self._table, None)
            yield OverlayShelf(connection, self._tenant, self._source, repository)

    def drop_deleted(self) -> None:
        """A row may have been flagged, or really deleted."""
        locator, last = overlay_rows.c.locator, ""
        query = select(locator, overlay_rows.c.type + "/" + overlay_rows.c.id).order_by(locator)
        query = query.filter_by(tenant=self._tenant, source=self._source).limit(_ROWS_PER_CHECK)
        while True:
            with self._database.reading() as connection:
                keys = dict(connection.execute(query.where(locator > last)).all())
            if not keys:
                return
            if gone := keys.keys() - self._table.present(keys):
                with self.writing() as shelf:
                    write(shelf, [], [keys[one] for one in gone])
                self.report.deleted += len(gone)
            *_, last = keys

    def take(self, page: Sequence[Row], but_patients: bool = False) -> list[str]:
        """Returns the locators of the new Patients, if they were left out."""
        with self._database.reading() as connection:
            shelf = Shelf(connection, self._tenant, self._source)
            locators = [row.locator for row in page]
            found = shelf.matching(overlay_rows, "locator", locators, "locator", "digest")
            known = {locator: (key, digest) for key, locator, digest in found}
        changed = [row for row in page if known.get(row.locator, ("", b""))[1] != row.digest]
        self.report.unchanged += len(page) - len(changed)
        records, left_out = [], []
        for row in changed:
            # One that can no longer be read stays, so that its chart fails and does not lack it.
            if (record := self._prepared(row)) is None:
                continue
            if but_patients and record.key.startswith("Patient/") and row.locator not in known:
                left_out.append(row.locator)
            else:
                records.append((row, record))
        if records:
            outdated = {known[row.locator][0] for row, _ in records if row.locator in known}
            with self.writing() as shelf:
                self._store(shelf, records, outdated)
        return left_out

    def _store(
        self, shelf: OverlayShelf, records: list[tuple[Row, Record]], outdated: set[str]
    ) -> None:
        stored = stored_versions(shelf, [record.key for _, record in records])
        stamps = {key: version.stamp for key, version in stored.items() if key not in outdated}
        taken: dict[str, tuple[Row, Record]] = {}
        is_erased = erased_subjects(shelf)
        for row, record in records:
            if is_erased(record.subject):
                continue
            if record.key not in stamps or stamps[record.key].is_before(record.stamp):
                taken[record.key], stamps[record.key] = (row, record), record.stamp
            elif record.stamp.is_before(stamps[record.key]):
                self.report.outdated += 1
            else:
                self._problem(row, "another row holds the same resource, and neither is later")
        kept = [record for _, record in taken.values()]
        write(shelf, kept, outdated | taken.keys() & stored.keys())
        references = references_in(b"".join(record.body for record in kept))
        self._ledger.note(((record.key, record.subject) for record in kept), references)
        for record in kept:
            note_unread(record, self._ledger, self.report)
        shelf.locate({key: row for key, (row, _) in taken.items()})
        self.report.types.update(key.partition("/")[0] for key in taken)
        self.report.updated += len(taken.keys() & stored.keys())
        self.report.added += len(taken.keys() - stored.keys())

    def _prepared(self, row: Row) -> Record | None:
        try:
            resource = decode(row.json)
            if not isinstance(resource, dict) or not {"resourceType", "id"} <= resource.keys():
                raise InvalidInputError("it has no resourceType or no id")
            record = prepare(Entry("", resource))
        except (msgspec.DecodeError, RecursionError):
            self._problem(row, "it is not JSON")
            return None
        except InvalidInputError as error:
            self._problem(row, str(error))
            return None
        if record.subject is None and resource["resourceType"] in LIBRARY_TYPES:
            # Nothing would check that a later edit left it fit for every reader.
            return replace(record, subject=UNNAMED_SUBJECT)
        return record

    def _problem(self, row: Row, cause: str) -> None:
        self.report.problems.append(f"row {row.locator}: {cause}")
