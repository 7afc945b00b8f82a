"""`medgate search` and `medgate index`."""

import typer

app = typer.Typer()
