"""Commands that record a log and look after it."""

import typer

app = typer.Typer()
