"""The command line. Commands parse, call the API and print; each imports its heavy modules only when run."""

import sys
from typing import Annotated

import typer

from hlwkit.cli import comparing, counting, importing, places, routing, scanning, walking
from hlwkit.errors import HlwkitError
from hlwkit.version import __version__

app = typer.Typer(
    help="Log human encounters by radio, measure them, and test the Homesick Lévy Walk against them.",
    no_args_is_help=True,
    # Typer's own tracebacks can show local variables, which may hold addresses.
    pretty_exceptions_enable=False,
)
for commands in (scanning, importing, counting, walking, comparing, routing, places):
    app.add_typer(commands.app)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"hlwkit {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        app(prog_name="hlwkit")
    except HlwkitError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
