"""Imports files: each is checked whole, and its patients too, before anything is stored."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Protocol

from medgate.documents.formats import TYPE_BY_SUFFIX
from medgate.errors import InvalidInputError
from medgate.fhir.dates import moment
from medgate.fhir.elements import DATE_TYPES, elements_of
from medgate.fhir.resource import Resource, encode
from medgate.fhir.versions import Stamp
from medgate.ingest.destination import check_destination
from medgate.ingest.impostors import Impostors, Traits
from medgate.ingest.loader import Loader
from medgate.ingest.manifests import Export
from medgate.ingest.pages import partial_files
from medgate.ingest.preparation import prepare
from medgate.ingest.report import Progress, Report, no_progress
from medgate.sources.bundles import Deletion, Entry, Item, Page, Problem
from medgate.sources.files import JSON_SUFFIXES, SAMPLED, FhirFile, NotFhirError
from medgate.sources.folders import File, find_files
from medgate.sources.other_versions import require_r4
from medgate.store.database import Database
from medgate.store.records import Record, stored_patients

_ITEMS_PER_PROGRESS = 1000
_UNDATED = Stamp()


class _Reader(Protocol):
    def position(self) -> int: ...

    def items(self, mentioning: str = "") -> Iterator[Item]: ...


def import_files(
    database: Database,
    tenant: str,
    source: str,
    paths: Iterable[Path],
    progress: Progress = no_progress,
) -> Report:
    check_destination(database, tenant, source)
    report = Report()
    run = _Import(database, Loader(database, tenant, source, report), report, progress)
    files = find_files(paths, report.problems)
    report.skipped = [str(file.path) for file in files if not _is_wanted(file)]
    run.each("Checking", run.check, list(filter(_is_wanted, files)))
    with run.loader.marked({_marker_of(file.path): file.size for file in run.readers}):
        run.each("Importing", run.load, list(run.readers))
    report.partial = partial_files(run.pages)
    return report


class _Import:
    def __init__(
        self, database: Database, loader: Loader, report: Report, progress: Progress
    ) -> None:
        self.database, self.loader, self.report, self.progress = database, loader, report, progress
        self.impostors = Impostors()
        self.readers: dict[File, _Reader] = {}
        self.pages: list[tuple[str, Page]] = []
        self.exports: dict[Path, Export] = {}
        """By the folder of each bulk export."""

    def each(self, stage: str, step: Callable[[File], Iterator[int]], files: list[File]) -> None:
        """Run a step, which yields its position in the file, over every file."""
        done, total = 0, sum(file.size for file in files)
        for file in files:
            try:
                for position in step(file):
                    self.progress(stage, done + position, total)
            except InvalidInputError as error:
                self.report.problems.append(f"{file.path}: {error}")
            done += file.size
            self.progress(stage, done, total)

    def check(self, file: File) -> Iterator[int]:
        file.check_expansion()
        reader = FhirFile(file, self.loader.find)
        if file.suffix in TYPE_BY_SUFFIX and not reader.begins_as_json():
            raise InvalidInputError("it is not FHIR JSON. For a document, give --patient ID")
        is_stray = reader.is_export_log() or (not file.is_named and reader.is_other_json())
        try:
            if not is_stray:
                yield from self._check(file, reader)
                return
            next(reader.items(), None)
        except NotFhirError as error:
            if {"transactionTime", "output"} <= error.content.keys():
                self.exports[file.path.parent] = Export.of(error.content)
            elif {"nodes", "edges"} <= error.content.keys():
                yield from self._check_graph(file)
                return
            elif not is_stray:
                raise
        self.report.skipped.append(str(file.path))

    def _check_graph(self, file: File) -> Iterator[int]:
        from medgate.ingest.graph_json.reader import GraphFile

        if file.is_member:
            raise InvalidInputError("a graph.json is not read from a zip: unzip it first")
        yield from self._check(file, GraphFile(file.path))
        own = (file.path.parent, file.path.parent / "pdfs")
        self.report.skipped = [
            name
            for name in self.report.skipped
            if not (name.lower().endswith(".pdf") and Path(name).parent in own)
        ]

    def _check(self, file: File, reader: _Reader) -> Iterator[int]:
        patients = []
        for count, item in enumerate(_of_r4(reader.items(mentioning='"Patient"'))):
            if isinstance(item, Entry) and item.resource["resourceType"] == "Patient":
                # A Patient that is not sound is reported when the file is loaded.
                with suppress(InvalidInputError):
                    record, traits = prepare(item), Traits.of(item.resource)
                    # A summary that leaves out the name says nothing of who it is.
                    if traits.names or not record.subsetted:
                        patients.append((record, traits))
            if count % _ITEMS_PER_PROGRESS == 0:
                yield reader.position()
        if patients:
            with self.loader.shelf(self.database.reading()) as shelf:
                stored = stored_patients(shelf, {record.key for record, _ in patients})
            self.impostors.admit_stored({key: Traits.of(found) for key, found in stored.items()})
        for record, traits in patients:
            self.impostors.claim(file.path, record, traits)
        self.readers[file] = reader

    def load(self, file: File) -> Iterator[int]:
        reader, path = self.readers[file], file.path
        export = next(filter(None, map(self.exports.get, path.parents)), Export())
        refused, failed = 0, False
        for count, item in enumerate(reader.items()):
            if not isinstance(item, Entry):
                self._note(path, item, export.made)
            elif item.resource["resourceType"] == "OperationOutcome":
                failed |= _tells_of_failure(item.resource)
            elif record := self._prepared(path, export.addressed(item)):
                if self.impostors.refuses(path, record):
                    refused += 1
                else:
                    self.report.types[item.resource["resourceType"]] += 1
                    self._note_dates(item.resource)
                    self.loader.add(record, item.intent)
            if count % _ITEMS_PER_PROGRESS == 0:
                yield reader.position()
        self.report.files += 1
        if failed:
            self.report.server_errors.append(str(path))
        if refused:
            self.report.problems.append(
                f"{path}: {refused} refused, as their Patient id belongs to someone else. "
                "Import each system's records under a --source of its own."
            )

    def _note_dates(self, resource: Resource) -> None:
        """1/2/2024 could be either of two days, so no other form of date is guessed at."""
        kind = resource["resourceType"]
        for name in _dates_of(kind):
            if resource.get(name) and not moment(resource[name]):
                self.report.misdated[f"{kind}.{name}"] += 1

    def _prepared(self, path: Path, entry: Entry) -> Record | None:
        try:
            return prepare(entry)
        except InvalidInputError as error:
            self._note(path, Problem(entry.where, str(error)))
            return None

    def _note(self, path: Path, item: Item, exported: Stamp = _UNDATED) -> None:
        match item:
            case Deletion(key, intent):
                self.loader.delete(key, replace(intent, stamp=intent.stamp.or_else(exported)))
            case Page():
                self.pages.append((str(path), item))
            case Problem(where, cause):
                self.report.problems.append(
                    f"{path}, {where}: {cause}" if where else f"{path}: {cause}"
                )


@lru_cache(maxsize=512)
def _dates_of(kind: str) -> list[str]:
    return [name for name, its_type in elements_of(kind).items() if its_type in DATE_TYPES]


def _marker_of(path: Path) -> str:
    # A name may hold bytes that are no text.
    return str(path.resolve()).encode(errors="replace").decode()


def _is_wanted(file: File) -> bool:
    return file.is_named or file.suffix in JSON_SUFFIXES


def _of_r4(items: Iterator[Item]) -> Iterator[Item]:
    first = list(islice(items, SAMPLED))
    require_r4([item.resource for item in first if isinstance(item, Entry)])
    yield from first
    yield from items


def _tells_of_failure(outcome: Resource) -> bool:
    return bool(re.search(rb'"severity":"(?!information")', encode(outcome)))
