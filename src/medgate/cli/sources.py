"""`medgate source` and `medgate sync`."""

import typer

app = typer.Typer()
