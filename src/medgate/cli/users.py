"""`medgate user`."""

import typer

app = typer.Typer()
