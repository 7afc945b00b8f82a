"""Copies a FHIR server into the store: everything at first, and from then on what has changed."""

import time
from collections.abc import Callable
from itertools import islice

import msgspec

from medgate.egress.failures import RefusedError, UpstreamError
from medgate.fhir.references import DIRECTORY_TYPES
from medgate.fhir.resource import key_of
from medgate.ingest.loader import Loader
from medgate.ingest.report import Report
from medgate.ingest.sync_bookmark import OVERLAP_SECONDS, Bookmark, How, Pass, Step
from medgate.ingest.sync_intake import Intake, wanted_types
from medgate.sources.bundles import Entry
from medgate.sources.fhir import bulk
from medgate.sources.fhir.replies import Page, is_identified, page_of, parsed, stamp_of
from medgate.sources.fhir.server import SYNCING, Link, Server, unreadable_consents
from medgate.sources.fhir.settings import ServerSettings
from medgate.store.connections import Connected, Run
from medgate.store.database import Database
from medgate.store.imports import begin_run

# No chart may exist before its consents, and a Binary is kept only if a document names it.
_RANKS = {"Consent": -2, "Patient": -1, "Binary": 1}
_LINES_AT_ONCE = 100
_SAVE_SECONDS = 2.0
_RUNNING, _PARTIAL = "sync", "partial sync"


def sync_server(
    database: Database,
    source: Connected,
    run: Run,
    full: bool = False,
    progress: Callable[[int], None] = lambda count: None,
) -> Report:
    """`progress` takes the number of resources read. What was given only in part is `partial`."""
    server = Server(Link(msgspec.convert(source.settings, ServerSettings)), patience=SYNCING)
    bookmark, report = msgspec.convert(run.bookmark, Bookmark), Report()
    if full:
        bookmark = Bookmark(sequence=bookmark.sequence)

    def one_pass() -> Pass:
        return _Pass(database, run, server, bookmark, report, progress).finish()

    is_resumed = bookmark.current is not None
    done = one_pass()
    if is_resumed or (done.since is None and time.time() - done.began > OVERLAP_SECONDS):
        one_pass()
    report.partial = sorted({step.kind or f"its {step.how}" for step in bookmark.owed})
    report.unfinished = [name for name in report.unfinished if name != _PARTIAL]
    return report


class _Pass:
    def __init__(
        self,
        database: Database,
        run: Run,
        server: Server,
        bookmark: Bookmark,
        report: Report,
        progress: Callable[[int], None],
    ) -> None:
        self._database, self._run, self._server, self._bookmark = database, run, server, bookmark
        self._progress: Callable[[], None] = lambda: progress(report.types.total())
        self._loader = Loader(database, run.tenant, run.name, report)
        self._intake = Intake(database, self._loader, server, bookmark, report)
        began, self._able = time.time(), server.capabilities()
        self._saved = began
        wanted = wanted_types(server) & {*self._able.searchable, "Patient", "Consent"}
        self._kinds = sorted(wanted - {"Binary"}, key=_order)
        self._pass = bookmark.current or Pass(began, bookmark.since(server.clock_offset))
        # Links from before a kill may have expired. Fresh ones that fail are a fault.
        self._may_have_expired = bookmark.current is not None
        if bookmark.current is None:
            owed, bookmark.owed, bookmark.current = bookmark.owed, [], self._pass
            covered = {(step.how, step.kind) for step in owed}
            new = [
                step
                for step in self._plan(self._pass.since)
                if (step.how, step.kind) not in covered
            ]
            self._pass.pending = owed + new

    def finish(self) -> Pass:
        bookmark, pending = self._bookmark, self._pass.pending
        with self._loader.marked({_RUNNING: 0, _PARTIAL: 0}):
            while pending:
                pending[:1] = self._take(pending[0])
                self._save()
            self._intake.drop_unnamed_binaries()
            if bookmark.owed:
                with self._loader.shelf(self._database.writing()) as shelf:
                    begin_run(shelf, {_PARTIAL: 0})
        bookmark.finished, bookmark.current = self._pass, None
        bookmark.date_offset = self._server.clock_offset
        self._run.save(msgspec.to_builtins(bookmark))
        return self._pass

    def _plan(self, since: float | None, history: bool = True, export: bool = True) -> list[Step]:
        if history and since is not None and self._able.has_history:
            return [Step("history", since)]
        if export and self._able.export and self._server.settings.use_export:
            return [Step("export", since)]
        return [Step("search", since, kind) for kind in self._kinds] + self._comparisons()

    def _comparisons(self) -> list[Step]:
        has_any = self._intake.has_records()
        return [Step("compare", kind=kind) for kind in self._kinds if has_any]

    def _take(self, step: Step) -> list[Step]:
        """Returns the steps that take its place."""
        try:
            return self._attempt(step)
        except RefusedError as refusal:
            if refusal.status == 401:
                raise
            if step.url and self._may_have_expired:
                self._may_have_expired = False
                return self._again(step)
            if step.how in ("history", "export"):
                return self._plan(step.since, history=False, export=step.how == "history")
            if step.how not in ("search", "compare"):
                raise
            if step.kind == "Consent":
                is_unknown = self._server.lacks_consents(refusal)
            else:
                is_unknown = refusal.status == 404 and not self._able.is_stated
            if not is_unknown:
                self._owe(step, str(refusal))
            return []

    def _attempt(self, step: Step) -> list[Step]:
        match step.how:
            case "export":
                path = f"{self._able.export}?{step.first_url}".rstrip("?")
                return [Step("status", step.since, url=bulk.kick_off(self._server, path))]
            case "status":
                return self._exported(step)
            case "file" | "deletions":
                self._read_file(step)
            case "release":
                bulk.release(self._server, step.url)
            case "search":
                return self._search(step)
            case "history":
                self._history(step)
            case "compare":
                if not self._intake.compare(step.kind):
                    self._owe(step)
        return []

    def _again(self, step: Step) -> list[Step]:
        pending = self._pass.pending
        pending[1:] = [one for one in pending[1:] if not one.is_of_export]
        return [step.afresh()]

    def _exported(self, step: Step) -> list[Step]:
        try:
            manifest = bulk.manifest(self._server, step.url, self._progress)
        except UpstreamError as error:
            if error.status == 500:
                # The job itself has failed, so asking after it again would never help.
                self._pass.pending[0] = step.afresh()
                self._save()
            raise
        self._pass.exported = min(filter(None, [manifest.made, self._pass.exported]), default=None)
        wanted = wanted_types(self._server)
        output = sorted(
            (one for one in manifest.output if one.kind in wanted), key=lambda one: _order(one.kind)
        )
        groups: dict[How, list[bulk.File]] = {"file": output, "deletions": manifest.deleted or []}
        steps = [
            Step(how, step.since, file.kind, file.url, 0, file.lines, manifest.with_token)
            for how, files in groups.items()
            for file in files
        ]
        if manifest.has_gaps:
            self._owe(step)
        # An export leaves out in silence a type that the token may not read.
        if manifest.has_gaps or "Consent" not in {file.kind for file in output}:
            steps.insert(0, Step("search", kind="Consent"))
        steps.append(Step("release", url=step.url))
        if self._able.export != "$export":
            # An export of patients need not hold the staff, places and drugs that it refers to.
            absent = DIRECTORY_TYPES - {file.kind for file in output}
            steps += [Step("search", step.since, kind) for kind in self._kinds if kind in absent]
        tells_deletions = manifest.deleted is not None and step.since is not None
        return steps if tells_deletions else steps + self._comparisons()

    def _read_file(self, step: Step) -> None:
        lines = islice(bulk.lines(self._server, step.url, step.with_token), step.done, None)
        is_whole = True
        while resources := list(map(parsed, islice(lines, _LINES_AT_ONCE))):
            if step.how == "deletions":
                for _, key, _ in (one for bundle in resources for one in page_of(bundle).deleted):
                    self._intake.delete(key)
            else:
                entries = [Entry("", one) for one in resources if is_identified(one)]
                self._intake.take(entries)
                is_whole &= len(entries) == len(resources)
            step.done += len(resources)
            self._check(step, is_whole)
        self._check(step, step.done >= step.total)

    def _search(self, step: Step) -> list[Step]:
        for page in self._server.pages(step.url or step.first_url):
            self._intake.take(page.entries)
            step.done += sum(one.resource["resourceType"] == step.kind for one in page.entries)
            step.total = page.total or step.total
            if page.next is None:
                self._check(step, not page.is_flawed and step.done >= step.total, may_save=False)
            else:
                step.url = page.next
                self._check(step, not page.is_flawed)
        # A deletion between two pages can shift a record out of sight.
        comparison = Step("compare", kind=step.kind)
        return [comparison] if step.url and comparison not in self._pass.pending else []

    def _history(self, step: Step) -> None:
        """It lists the newest first, so after a kill it is read again from the top."""
        versions: dict[str, int] = {}
        count = 0
        for page in self._server.pages(step.first_url):
            stamps = self._apply_history(page, versions)
            count += len(stamps)
            self._check(step, not page.is_flawed and (bool(page.next) or count >= page.total))
            # Some servers drop `_since` from their `next` links.
            if stamps and all(when and when < (step.since or 0) for when in stamps):
                return

    def _apply_history(self, page: Page, versions: dict[str, int]) -> list[float | None]:
        listed = [
            (position, 1, key_of(entry.resource), stamp_of(entry.resource), entry)
            for position, entry in enumerate(page.entries)
        ]
        changes = [*listed, *((at, 0, key, stamp, None) for at, key, stamp in page.deleted)]
        latest: dict[str, Entry | None] = {}
        for _, _, key, stamp, entry in sorted(changes, key=lambda change: change[:2]):
            self._bookmark.note_stamp(stamp.last_updated)
            if key not in versions or 0 < versions[key] < (stamp.version or 0):
                versions[key], latest[key] = stamp.version or 0, entry
        self._intake.take(filter(None, latest.values()))
        for key in (key for key, entry in latest.items() if entry is None):
            self._intake.delete(key)
        return [stamp.last_updated for _, _, _, stamp, _ in changes]

    def _check(self, step: Step, is_whole: bool, may_save: bool = True) -> None:
        if not is_whole or self._intake.has_lost_consent:
            self._intake.has_lost_consent = False
            self._owe(step)
        self._progress()
        if may_save and time.time() > self._saved + _SAVE_SECONDS:
            self._save()

    def _owe(
        self, step: Step, cause: str = "The FHIR server sent only some, or a malformed one."
    ) -> None:
        # Were the sync to go on, it would store new patients without theirs.
        if step.kind == "Consent":
            self._pass.pending[:1] = self._again(step) if step.is_of_export else [step.afresh()]
            self._save()
            raise unreadable_consents(cause)
        if step.afresh() not in self._bookmark.owed:
            self._bookmark.owed.append(step.afresh())

    def _save(self) -> None:
        self._loader.flush()
        self._run.save(msgspec.to_builtins(self._bookmark))
        self._saved = time.time()


def _order(kind: str) -> tuple[int, str]:
    return _RANKS.get(kind, 0), kind
