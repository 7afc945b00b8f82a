"""Stores what a FHIR server sends. The server's latest word on a record always stands."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import filterfalse

from sqlalchemy import exists, func, select

from medgate.errors import InvalidInputError
from medgate.fhir.references import DIRECTORY_TYPES
from medgate.fhir.resource import key_of
from medgate.fhir.versions import Stamp
from medgate.ingest.loader import Loader
from medgate.ingest.preparation import prepare
from medgate.ingest.report import Report
from medgate.ingest.sync_bookmark import Bookmark
from medgate.sources.bundles import Entry
from medgate.sources.fhir.capabilities import chart_types
from medgate.sources.fhir.lookups import attachment_keys, read_if_allowed
from medgate.sources.fhir.replies import stamp_of
from medgate.sources.fhir.server import Server, query
from medgate.sources.requests import Intent
from medgate.sources.together import together
from medgate.store.database import Database
from medgate.store.erased import erased_subjects
from medgate.store.erasure import unattached
from medgate.store.records import Record
from medgate.store.tables import aliases, documents, resources

_WRITE = Intent("PUT")
_READ_TOGETHER = 32
_FILED_HERE = "DocumentReference?identifier=content|"


def wanted_types(server: Server) -> set[str]:
    return {*(server.settings.types or chart_types()), "Patient", "Consent", *DIRECTORY_TYPES}


class Intake:
    def __init__(
        self, database: Database, loader: Loader, server: Server, bookmark: Bookmark, report: Report
    ) -> None:
        self._database, self._loader, self._server = database, loader, server
        self._bookmark, self._report = bookmark, report
        self._wanted = wanted_types(server)
        self.has_lost_consent = False
        self._is_erased: Callable[[str | None], bool]

    def take(self, entries: Iterable[Entry]) -> None:
        """A Binary is stored only for a document that names it, and before that document."""
        # A first load may take days, and a patient be erased meanwhile.
        with self._loader.shelf(self._database.reading()) as shelf:
            self._is_erased = erased_subjects(shelf)
        wanted = [entry for entry in entries if entry.resource["resourceType"] in self._wanted]
        sent = {key_of(one.resource): one for one in wanted if _is_binary(one)}
        records, named = [], set[str]()
        for entry in filterfalse(_is_binary, wanted):
            keys = [*attachment_keys(self._server, entry.resource)]
            if record := self._prepared(entry):
                records.append(record)
                named.update(keys)
        used = named | self._in_use(sent.keys() - named)
        self._add(self._prepared(entry) for key, entry in sent.items() if key in used)
        unsent = sorted(named - sent.keys())
        for start in range(0, len(unsent), _READ_TOGETHER):
            keys = unsent[start : start + _READ_TOGETHER]
            read = together(partial(read_if_allowed, self._server, key) for key in keys)
            self._add(self._prepared(entry) for results in read for entry in results.entries)
        self._add(records)

    def has_records(self) -> bool:
        with self._loader.shelf(self._database.reading()) as shelf:
            return bool(shelf.connection.scalar(select(exists().where(shelf.holds(resources)))))

    def delete(self, key: str) -> None:
        if key.partition("/")[0] in self._wanted:
            self._loader.delete(key, Intent("DELETE", stamp=self._stamp()))

    def drop_unnamed_binaries(self) -> None:
        """That of a document which was deleted or rewritten is in no chart, so none erases it."""
        self._loader.flush()
        if not (self._report.updated or self._report.deleted):
            return
        with self._loader.shelf(self._database.reading()) as shelf:
            stored = select("Binary/" + resources.c.id).where(
                shelf.holds(resources), resources.c.owner == "", resources.c.type == "Binary"
            )
            named = select(func.replace(documents.c.url, f"{self._server.url}/", ""))
            doubtful = shelf.connection.scalars(stored.except_(named.where(shelf.holds(documents))))
            unnamed = unattached(shelf, set(doubtful))
        for key in unnamed:
            self.delete(key)

    def compare(self, kind: str) -> bool:
        """Find by ids what was deleted or missed. False if the server did not list them all."""
        self._loader.flush()
        # With no name, SQLite uses a private file that it unlinks as soon as it is open.
        with closing(sqlite3.connect("")) as scratch:
            scratch.execute("CREATE TABLE ids (id TEXT PRIMARY KEY, sides INTEGER) WITHOUT ROWID")
            note = "INSERT INTO ids VALUES (?1, ?2) ON CONFLICT DO UPDATE SET sides = sides | ?2"
            total, is_flawed = 0, False
            for page in self._server.pages(query(kind, _elements="id")):
                listed = (one.resource for one in page.entries)
                scratch.executemany(
                    note, [(one["id"], 1) for one in listed if one["resourceType"] == kind]
                )
                total, is_flawed = page.total or total, is_flawed or page.is_flawed
            [count] = scratch.execute("SELECT count(*) FROM ids").fetchone()
            scratch.executemany(note, ((stored, 2) for stored in self._stored_ids(kind)))
            one_sided = scratch.execute("SELECT id FROM ids WHERE sides != 3")
            while rows := one_sided.fetchmany(_READ_TOGETHER):
                self._settle([f"{kind}/{name}" for (name,) in rows])
        return count >= total and not is_flawed

    def _settle(self, keys: list[str]) -> None:
        """Pages shift as records come and go, so only a read is taken as proof of a deletion."""
        found = together(partial(self._server.read, key) for key in keys)
        self.take(filter(None, found))
        for key, entry in zip(keys, found, strict=True):
            if entry is None:
                self.delete(key)

    def _stored_ids(self, kind: str) -> Iterator[str]:
        """Without the documents that were imported here as files, which the server never had."""
        is_filed = exists().where(
            *(aliases.c[name] == resources.c[name] for name in ("tenant", "source", "id", "type")),
            aliases.c.alias.startswith(_FILED_HERE),
        )
        ids = select(resources.c.id).where(resources.c.type == kind, ~is_filed)
        last = ""
        while True:
            with self._loader.shelf(self._database.reading()) as shelf:
                after = ids.where(shelf.holds(resources), resources.c.id > last)
                page = shelf.connection.scalars(after.order_by(resources.c.id).limit(5000)).all()
            if not page:
                return
            yield from page
            last = page[-1]

    def _in_use(self, binaries: set[str]) -> set[str]:
        if not binaries:
            return set()
        self._loader.flush()
        with self._loader.shelf(self._database.reading()) as shelf:
            stored = {row.key for row in shelf.rows(resources, binaries)}
            bases = ("", f"{self._server.url}/")
            urls = {base + key: key for key in binaries - stored for base in bases}
            return stored | {urls[row.url] for row in shelf.matching(documents, "url", urls, "url")}

    def _prepared(self, entry: Entry) -> Record | None:
        kind, key = entry.resource["resourceType"], key_of(entry.resource)
        self._bookmark.note_stamp(stamp_of(entry.resource).last_updated)
        try:
            record = prepare(entry)
        except InvalidInputError as error:
            self._report.problems.append(f"A {kind}: {error}")
            self.has_lost_consent |= kind == "Consent"
            return None
        # On a server, a List about no one is a list of patients, not reference material.
        is_list = record.subject is None and kind in ("List", "Basic")
        if not is_list and not self._is_erased(record.subject):
            return record
        # It may have been someone else's until now.
        if self._loader.find(key):
            self.delete(key)
        return None

    def _add(self, records: Iterable[Record | None]) -> None:
        for record in filter(None, records):
            self._report.types[record.key.partition("/")[0]] += 1
            self._loader.add(replace(record, stamp=self._stamp()), _WRITE)

    def _stamp(self) -> Stamp:
        """The order of arrival. By the server's own stamps, a clock set back would lose updates."""
        return Stamp(version=self._bookmark.next_in_sequence())


def _is_binary(entry: Entry) -> bool:
    return bool(entry.resource["resourceType"] == "Binary")
