"""Backups, keys and health."""

import typer

app = typer.Typer()
