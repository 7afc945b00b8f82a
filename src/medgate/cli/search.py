"""`medgate search`, `medgate entities` and `medgate index`."""

from __future__ import annotations

from collections.abc import Iterator
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer

from medgate.cli.terminal import listed, show, show_json_lines, tell
from medgate.errors import InvalidInputError

if TYPE_CHECKING:
    from medgate.search.model import Result, Subgraph

AsJson = Annotated[bool, typer.Option("--json", help="Print what the REST API gives.")]
Types = list[str] | None

app = typer.Typer()


@app.command()
def search(
    query: str,
    patient: Annotated[str | None, typer.Option(help="A patient's id. Default: everyone.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=100)] = 10,
    since: Annotated[str | None, typer.Option(help="The first day, month or year.")] = None,
    until: Annotated[str | None, typer.Option(help="The last day, month or year.")] = None,
    types: Annotated[Types, typer.Option("--type", help="Only documents of this type.")] = None,
    as_json: AsJson = False,
) -> None:
    """Search notes and reference material by meaning, words and entities."""
    from medgate.cli.validation import validated
    from medgate.cli.wiring import Site
    from medgate.search.model import NO_WORDS, Filters

    given = {"since": since, "until": until, "types": types or ()}
    filters, site = validated(Filters, given, "A filter"), Site()
    found = site.searcher.search(site.physician, query, patient, limit, filters).value
    if as_json:
        show_json_lines([found])
    else:
        show("\n\n".join(map(_result, found.results)) or "Nothing was found.")
    if found.is_by_meaning_alone:
        tell(NO_WORDS)
    if found.unread:
        tell(f"{found.unread:,} attachments could not be read, and were not searched.")
    if found.vectors_pending or found.charts_pending:
        tell("Some records are not fully indexed: `medgate index` finishes them.")


@app.command()
def entities(
    patient: Annotated[str, typer.Argument(help="A patient's id.")],
    about: Annotated[str | None, typer.Option(help="Only those related to these words.")] = None,
    start: Annotated[str | None, typer.Option("--from", help="Walk from this entity id.")] = None,
    end: Annotated[str | None, typer.Option("--to", help="With --from, find a path.")] = None,
    types: Annotated[
        Types, typer.Option("--type", help="An entity type; with --from, a relationship type.")
    ] = None,
    depth: Annotated[int, typer.Option(min=1, max=6, help="The longest walk.")] = 3,
    as_json: AsJson = False,
) -> None:
    """List or walk the entities and relationships in a patient's notes."""
    from medgate.cli.wiring import Site

    if (end and not start) or (about and start) or (types and (about or end)):
        raise InvalidInputError(
            "Give --about, or --from and --to, or --type with or without --from."
        )
    site = Site()
    searcher, caller = site.searcher, site.physician
    if about:
        found = searcher.related(caller, patient, about, max_depth=depth)
    elif start and end:
        found = searcher.path(caller, patient, start, end, depth)
    elif start:
        found = searcher.traverse(caller, patient, start, listed(types), depth)
    else:
        found = searcher.entities(caller, patient, listed(types))
    if as_json:
        show_json_lines([found.value])
    else:
        show("\n".join(_subgraph(found.value)) or "Nothing was found.")


@app.command()
def index(
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Compute everything anew.")] = False,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to do the work.")
    ] = None,
) -> None:
    """Finish the search indexes and their vectors. It is safe to stop it and run it again."""
    from medgate.cli.indexing import update_indexes
    from medgate.cli.search_wiring import stored_index
    from medgate.cli.wiring import Site

    site = Site()
    update_indexes(site, embed=True, cluster=cluster, must_embed=True, rebuild=rebuild)
    done = stored_index(site, site.tenant).progress(None)
    show(f"{done.documents:,} documents are indexed.")
    if done.charts_pending or done.vectors_pending:
        tell("Some charts changed meanwhile, and are pending.")


def _result(result: Result) -> str:
    about, passage = result.metadata, result.passage
    whose = "reference material" if about.reference_material else about.patient_name
    heading = ", ".join(filter(None, [passage.title, whose, about.patient_id]))
    copies = f", and {len(result.copies)} earlier" if result.copies else ""
    found_by = f"{result.document_id}{copies}; by {', '.join(result.source_methods)}"
    return f"{heading} ({found_by})\n{indent(passage.text, '    ')}"


def _subgraph(found: Subgraph) -> Iterator[str]:
    for one in found.entities:
        stance = "" if one.affirmed else " (denied)" if one.denied else " (of someone else)"
        yield f"{one.entity_id}  {one.type:<10}  {one.concept}{stance}"
    yield from (f"{one.source} {one.type} {one.target}" for one in found.relationships)
    if found.truncated:
        yield "There are more."
