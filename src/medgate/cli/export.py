"""`medgate export` and `medgate graph export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from medgate.cli.terminal import show_json_lines, tell

graph = typer.Typer(help="Work with the chart graph.", no_args_is_help=True)

Patient = Annotated[str | None, typer.Option(help="Only the patient with this id.")]

_NOT_LIVE = "Patients of live sources are left out: give --patient, or sync the source."


def export(
    role: Annotated[str, typer.Option()],
    purpose: Annotated[str, typer.Option()],
    patient: Patient = None,
    destination: Annotated[Literal["trusted", "external"], typer.Option()] = "trusted",
) -> None:
    """Print, as FHIR NDJSON, all that such a caller may have."""
    from dataclasses import replace

    from medgate.cli.wiring import Site
    from medgate.errors import NotFoundError

    site = Site()
    site.office.check_names(site.tenant, roles=(role,), purposes=(purpose,))
    caller = site.administrator(role, purpose, destination)
    caller = replace(caller, patients=frozenset([patient])) if patient else caller
    charts = 0
    for release in site.gate.export(caller):
        show_json_lines(release.value)
        charts += 1
    if patient and not charts:
        raise NotFoundError("There is no such patient, or none that this role may see.")
    tell(f"Exported {charts:,} charts.")
    if site.gate.leaves_out_live(caller):
        tell(_NOT_LIVE)


@graph.command("export")
def export_graph(
    folder: Annotated[Path, typer.Argument(help="Gets graph.json and pdfs/.")],
    patient: Patient = None,
) -> None:
    """Write the graph, with identifiers, and every PDF that it cites."""
    from medgate.cli.wiring import Site
    from medgate.graph import build_graph
    from medgate.graph.export import write_graph

    site = Site()
    gate, caller, action = site.gate, site.physician, "graph.export"
    if patient:
        charts = [gate.read(caller, action, patient, lambda chart: chart).value]
    else:
        charts = gate.select(caller, action, lambda chart: chart).value
        charts += gate.library(caller, action).value
        if gate.leaves_out_live(caller):
            tell(_NOT_LIVE)
    built = build_graph(*charts)
    write_graph(folder, built, lambda name: gate.pdf(caller, name).value.body)
    tell(f"Exported {len(built.nodes):,} nodes and {len(built.edges):,} edges.")
