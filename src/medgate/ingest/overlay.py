"""Syncs an overlay: notes where each of a repository's records is, and whose it is."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace

import msgspec
from sqlalchemy import select

from medgate.errors import InvalidInputError
from medgate.fhir.references import LIBRARY_TYPES, UNNAMED_SUBJECT
from medgate.fhir.resource import decode
from medgate.ingest.preparation import prepare
from medgate.ingest.report import Report
from medgate.sources.bundles import Entry
from medgate.sources.sql_table import Row, SqlTable
from medgate.store.connections import Connected, Run
from medgate.store.database import Database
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
    with closing(table_of(source.settings)) as table:
        sync = _Sync(database, run.tenant, source.name, table)
        with sync.writing() as shelf:
            marker = begin_run(shelf, {"sync": 0})
        sync.drop_deleted()
        last = None
        for page in table.pages():
            sync.take(page)
            last = page[-1].locator
        with sync.writing() as shelf:
            settle_merges(shelf)
            end_import(shelf, marker)
    run.save({"synced_to": last})
    return sync.report


class _Sync:
    def __init__(self, database: Database, tenant: str, source: str, table: SqlTable) -> None:
        self._database, self._tenant, self._source, self._table = database, tenant, source, table
        self.report = Report()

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

    def take(self, page: Sequence[Row]) -> None:
        with self._database.reading() as connection:
            shelf = Shelf(connection, self._tenant, self._source)
            locators = [row.locator for row in page]
            found = shelf.matching(overlay_rows, "locator", locators, "locator", "digest")
            known = {locator: (key, digest) for key, locator, digest in found}
            is_erased = erased_subjects(shelf)
        changed = [row for row in page if known.get(row.locator, ("", b""))[1] != row.digest]
        self.report.unchanged += len(page) - len(changed)
        prepared = ((row, self._prepared(row)) for row in changed)
        records = [
            (row, record) for row, record in prepared if record and not is_erased(record.subject)
        ]
        # One that can no longer be read stays, so that its chart fails and does not lack it.
        outdated = {known[row.locator][0] for row, _ in records if row.locator in known}
        if records:
            with self.writing() as shelf:
                self._store(shelf, records, outdated)

    def _store(
        self, shelf: OverlayShelf, records: list[tuple[Row, Record]], outdated: set[str]
    ) -> None:
        stored = stored_versions(shelf, [record.key for _, record in records])
        stamps = {key: version.stamp for key, version in stored.items() if key not in outdated}
        taken: dict[str, tuple[Row, Record]] = {}
        for row, record in records:
            if record.key not in stamps or stamps[record.key].is_before(record.stamp):
                taken[record.key], stamps[record.key] = (row, record), record.stamp
            elif record.stamp.is_before(stamps[record.key]):
                self.report.outdated += 1
            else:
                self._problem(row, "another row holds the same resource, and neither is later")
        write(
            shelf, [record for _, record in taken.values()], outdated | taken.keys() & stored.keys()
        )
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
        self.report.unread.update(
            document.unread
            for (document, _), url in record.attachments
            if document.unread and not url
        )
        if record.subject is None and resource["resourceType"] in LIBRARY_TYPES:
            # Nothing would check that a later edit left it fit for every reader.
            self.report.held_back += 1
            return replace(record, subject=UNNAMED_SUBJECT)
        return record

    def _problem(self, row: Row, cause: str) -> None:
        self.report.problems.append(f"row {row.locator}: {cause}")
