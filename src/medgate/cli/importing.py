"""`medgate import`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from medgate.cli.terminal import progress_bar, show, show_json_lines, tell
from medgate.errors import InvalidInputError

if TYPE_CHECKING:
    from medgate.cli.wiring import Site
    from medgate.ingest.report import Progress, Report

_MOST_LISTED = 20
_NO_FHIR = "There is no FHIR .json or .ndjson file there. For documents, give --patient ID."


def import_records(
    paths: Annotated[list[Path], typer.Argument(help="Files, folders or zips.")],
    source: Annotated[str, typer.Option(help="The system that they come from.")] = "files",
    patient: Annotated[str | None, typer.Option(help="They are this patient's documents.")] = None,
    reference: Annotated[
        bool, typer.Option("--reference", help="They are documents about no patient.")
    ] = False,
    charset: Annotated[str | None, typer.Option(help="Of text documents, if not Unicode.")] = None,
    no_embed: Annotated[bool, typer.Option("--no-embed", help="Compute no vectors.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole report.")] = False,
) -> None:
    """Import FHIR R4 JSON, a graph.json, or documents. Importing again is safe."""
    from medgate.cli.search_wiring import index_new
    from medgate.cli.wiring import Site

    are_documents = patient is not None or reference
    if patient is not None and (reference or source != "files"):
        raise InvalidInputError("--patient takes no --reference or --source: the patient has one.")
    if charset and not are_documents:
        raise InvalidInputError("--charset needs --patient or --reference. FHIR JSON is Unicode.")
    site = Site()
    site.record("store.import")
    if are_documents:
        report = _import_documents(site, source, patient, paths, charset)
    else:
        report = run_import(site, source, paths)
    index_new(site, embed=not no_embed)
    if as_json:
        show_json_lines([{field.name: getattr(report, field.name) for field in fields(report)}])
    else:
        show("\n".join(summary(report)))
    for line in _some(report.problems):
        tell(line)
    if report.problems:
        rest = " The rest was." if report.types or report.deleted else ""
        raise InvalidInputError(f"{len(report.problems):,} not imported, as listed.{rest}")
    if not report.files:
        raise InvalidInputError("There is no document there." if are_documents else _NO_FHIR)


def run_import(site: Site, source: str, paths: list[Path]) -> Report:
    from medgate.ingest.importer import import_files

    with _progress() as progress:
        return import_files(site.database, site.tenant, source, paths, progress)


def _import_documents(
    site: Site, source: str, patient: str | None, paths: list[Path], charset: str | None
) -> Report:
    from medgate.ingest.documents import import_documents, import_reference_material

    with _progress() as progress:
        if patient is not None:
            return import_documents(site.database, site.tenant, patient, paths, charset, progress)
        return import_reference_material(
            site.database, site.tenant, source, paths, charset, progress
        )


@contextmanager
def _progress() -> Iterator[Progress]:
    with progress_bar() as bar:
        task = bar.add_task("Checking", total=None)
        yield lambda stage, done, total: bar.update(
            task, description=stage, completed=done, total=total
        )


def summary(report: Report) -> Iterator[str]:
    origin = f" from {report.files:,} files" if report.files else ""
    yield (
        f"Read {report.types.total():,} resources{origin}: "
        f"{report.added:,} added, {report.updated:,} updated, {report.unchanged:,} unchanged."
    )
    if report.types:
        yield "  " + ", ".join(f"{count:,} {kind}" for kind, count in report.types.most_common())
    counts = {
        "deleted": report.deleted,
        "passed over, as a later or fuller version, or a deletion, is stored": report.outdated,
        "moved to another patient's chart": report.moved,
        "given a new id, as another patient's record has theirs": report.set_apart,
        "held back from every chart, as their subject is no imported Patient": report.held_back,
        "documents are about nobody, and became reference material": report.reference_material,
    } | {
        f"attachments not read in full, as {cause}": count for cause, count in report.unread.items()
    }
    counts |= {
        f"values of {name} are not written YYYY-MM-DD, and count as unknown": count
        for name, count in report.misdated.items()
    }
    yield from (f"{count:,} {what}." for what, count in counts.items() if count)
    lists = {
        "References that could not be resolved": report.unresolved,
        "Partial: search results of which a page is missing": report.partial,
        "Possibly incomplete: the server reported errors or warnings in": report.server_errors,
        "Unfinished imports, of which answers warn until they are run again": report.unfinished,
        "Stored, but not read in full": report.unread_files,
        "Skipped, as not FHIR JSON or, with --patient, not a document": report.skipped,
    }
    for heading, items in lists.items():
        if items:
            yield f"{heading} ({len(items):,}):"
            yield from (f"  {line}" for line in _some(items))


def _some(items: list[str]) -> list[str]:
    left_out = len(items) - _MOST_LISTED
    return items[:_MOST_LISTED] + [f"and {left_out:,} more, which --json lists"] * (left_out > 0)
