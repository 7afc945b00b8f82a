"""The `medgate` command. Commands import what they need when they run, so that it starts fast."""

import gc
import sys
from io import TextIOWrapper
from typing import Annotated

import typer

from medgate.cli import (
    ask,
    audit,
    consent,
    deid,
    export,
    extract,
    importing,
    keys,
    mcp,
    operations,
    patient,
    policy,
    search,
    serve,
    sources,
    users,
)
from medgate.cli.terminal import show, tell
from medgate.errors import MedGateError, unforeseen

app = typer.Typer(
    help="A privacy gateway between AI and patient records.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(serve.demo)
app.command("import")(importing.import_records)
app.command()(ask.ask)
app.command()(serve.serve)
app.command()(mcp.mcp)
app.command()(export.export)
app.command()(deid.deid)
app.command()(extract.extract)
app.command()(policy.label)
app.add_typer(search.app)
app.add_typer(sources.app)
app.add_typer(operations.app)
app.add_typer(users.app, name="user")
app.add_typer(patient.app, name="patient")
app.add_typer(keys.app, name="key")
app.add_typer(audit.app, name="audit")
app.add_typer(consent.app, name="consent")
app.add_typer(consent.emergencies, name="break-glass")
app.add_typer(policy.app, name="policy")
app.add_typer(policy.categories, name="categories")
app.add_typer(export.graph, name="graph")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        show(f"medgate {version('medgate')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Output is read back by other commands, whatever the locale.
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Charts are millions of small objects with no cycles, which the default rescans too often.
    gc.set_threshold(50_000, 20, 100)
    try:
        app(prog_name="medgate")
    except MedGateError as error:
        tell(f"medgate: {error}")
    except OSError as error:
        tell(
            f"medgate: {error.strerror}: {error.filename}"
            if error.filename
            else f"medgate: {error}"
        )
    except Exception as error:
        tell(f"medgate: {unforeseen(error)}")
    sys.exit(1)
