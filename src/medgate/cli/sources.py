"""`medgate source` and `medgate sync`."""

from typing import Annotated

import typer

from medgate.cli.terminal import show_json_lines

app = typer.Typer()
source = typer.Typer(help="Connect, list and remove sources of records.", no_args_is_help=True)
app.add_typer(source, name="source")

Name = Annotated[str, typer.Argument(help="The source's name.")]


@source.command("list")
def list_sources() -> None:
    """Print each source's kind, address and state of sync as a line of JSON."""
    from medgate.cli.sources_wiring import connections
    from medgate.cli.wiring import Site

    site = Site()
    show_json_lines(connections(site).statuses(site.tenant))


@source.command()
def remove(name: Name) -> None:
    """Disconnect a source and forget its secrets. Records that were synced stay."""
    from medgate.audit.event import Event
    from medgate.cli.sources_wiring import connections
    from medgate.cli.wiring import Site

    site = Site()
    connections(site).remove(site.tenant, name)
    site.audit.record(Event.by(site.administrator(), "source.remove"))
