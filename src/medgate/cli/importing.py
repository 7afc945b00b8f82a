"""`medgate import`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from medgate.cli.terminal import show, show_json_lines, tell
from medgate.errors import InvalidInputError

if TYPE_CHECKING:
    from medgate.cli.wiring import Site
    from medgate.ingest.report import Report

_MOST_LISTED = 20


def import_records(
    paths: Annotated[list[Path], typer.Argument(help="Files or folders of FHIR R4 JSON.")],
    source: Annotated[str, typer.Option(help="The system that they come from.")] = "files",
    no_embed: Annotated[bool, typer.Option("--no-embed", help="Compute no vectors.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole report.")] = False,
) -> None:
    """Import FHIR Bundles, NDJSON, resources or a graph.json. Importing again is safe."""
    from medgate.cli.search_wiring import index_new
    from medgate.cli.wiring import Site

    site = Site()
    report = run_import(site, source, paths)
    index_new(site, embed=not no_embed)
    if as_json:
        show_json_lines([{field.name: getattr(report, field.name) for field in fields(report)}])
    else:
        show("\n".join(_summary(report)))
    for line in _some(report.problems):
        tell(line)
    if report.problems:
        raise InvalidInputError(f"{len(report.problems):,} not imported, as listed. The rest was.")
    if not report.files:
        raise InvalidInputError("There is no .json or .ndjson file there, plain or gzipped.")


def run_import(site: Site, source: str, paths: list[Path]) -> Report:
    from rich.console import Console
    from rich.progress import Progress

    from medgate.ingest.importer import import_files

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Checking", total=None)

        def progress(stage: str, done: int, total: int) -> None:
            bar.update(task, description=stage, completed=done, total=total)

        return import_files(site.database, site.tenant, source, paths, progress)


def _summary(report: Report) -> Iterator[str]:
    yield (
        f"Read {report.types.total():,} resources from {report.files:,} files: "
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
    } | {f"attachments not read, as {cause}": count for cause, count in report.unread.items()}
    yield from (f"{count:,} {what}." for what, count in counts.items() if count)
    lists = {
        "References that could not be resolved": report.unresolved,
        "Partial: search results of which a page is missing": report.partial,
        "Possibly incomplete: the server reported errors or warnings in": report.server_errors,
        "Unfinished imports, of which answers warn until they are run again": report.unfinished,
        "Skipped, as not FHIR JSON": report.skipped,
    }
    for heading, items in lists.items():
        if items:
            yield f"{heading} ({len(items):,}):"
            yield from (f"  {line}" for line in _some(items))


def _some(items: list[str]) -> list[str]:
    left_out = len(items) - _MOST_LISTED
    return items[:_MOST_LISTED] + [f"and {left_out:,} more, which --json lists"] * (left_out > 0)
