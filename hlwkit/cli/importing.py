"""The command that turns other tools' files into a log."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from hlwkit.cli import common
from hlwkit.cli.common import Json, print_json, print_table, say
from hlwkit.report import wording

app = typer.Typer()


@app.command("import", epilog="Example: hlwkit import captures/ --out logs/ --fixed")
def import_(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Files or folders.")],
    out: Annotated[Path, Option(metavar="DIR", help="The log, new or existing.")],
    fixed: Annotated[bool, Option("--fixed", help="The observers stayed in one place.")] = False,
    format: common.Format = None,
    as_observer: common.AsObserver = None,
    column: common.Column = None,
    timezone: common.Timezone = None,
    date_order: common.DateOrder = None,
    time_unit: common.TimeUnit = None,
    keep_addresses: common.KeepAddresses = False,
    key: common.Key = None,
    json: Json = False,
) -> None:
    """Add other tools' files to a log, pseudonymised. A file that it already holds adds nothing."""
    from hlwkit.importing import import_files

    summary = import_files(
        files,
        out,
        fixed=fixed,
        format=format,
        as_observer=as_observer,
        columns=common.parse_columns(column or []),
        timezone=timezone,
        date_order=date_order,
        time_unit=time_unit,
        keep_addresses=keep_addresses,
        key=key,
    )
    if json:
        return print_json(summary)
    labels = {
        "files": "Files added",
        "already_imported": "Files already in the log",
        "detections": "Detections added",
        "observers": "Their observers",
    }
    print_table([[label, f"{summary[name]:,}"] for name, label in labels.items()])
    say(*wording.remarks(summary), f"Log: {out}")
