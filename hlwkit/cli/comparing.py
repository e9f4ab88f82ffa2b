"""The command that compares a log with the walk, or with another log."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from hlwkit.cli.common import (
    Input,
    Jobs,
    Json,
    Seed,
    print_json,
    print_table,
    progress_bar,
    reads_detections,
    say,
)
from hlwkit.cli.workers import Scheduler, workers
from hlwkit.errors import InputError
from hlwkit.report import wording
from hlwkit.walks.models import Boundary

app = typer.Typer()


def _fitting(help: str, *names: str, default: str | bool = True) -> Any:
    return Option(*names, help=help, rich_help_panel="With --sim", show_default=default)


@app.command(epilog="Examples: hlwkit compare --sim logs/\n\nhlwkit compare spring/ autumn/")
@reads_detections
def compare(
    data: Input,
    sim: Annotated[bool, Option("--sim", help="Compare with the Homesick Lévy Walk.")] = False,
    out: Annotated[Path, Option(help="The HTML report.")] = Path("report.html"),
    alpha: Annotated[float | None, _fitting("Hold α at this value.", default="fitted")] = None,
    beta: Annotated[float | None, _fitting("Hold β at this value.", default="fitted")] = None,
    side: Annotated[float | None, _fitting("Hold the side, in metres.", default="fitted")] = None,
    range: Annotated[float | None, _fitting("The radio's, in metres.", default="10; Wi-Fi 50")] = None,
    boundary: Annotated[Boundary, _fitting("The walk's boundary rule.")] = "redraw",
    fixed: Annotated[bool, _fitting("The observer stood still.", "--fixed")] = False,
    rivals: Annotated[bool, _fitting("Fit LW, HRW and HRWP too.")] = True,
    effort: Annotated[float, _fitting("Multiplies the simulations of each fit.")] = 1.0,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Fit and judge the Homesick Lévy Walk against logs (--sim), or compare two logs."""
    if not sim and (len(data.sources) != 2 or fixed or {alpha, beta, side, range} != {None}):
        raise InputError("give --sim to compare with the walk, or just two paths to compare with each other")
    from hlwkit.compare.two_logs import compare_logs
    from hlwkit.compare.with_model import compare_sim
    from hlwkit.report.pages import check_report_name, write_report

    check_report_name(out)
    data.check_output(out)
    if sim:
        with workers(jobs, scheduler) as where, progress_bar("Fitting") as progress:
            fitted = compare_sim(
                data.read(), alpha=alpha, beta=beta, side=side, range=range, boundary=boundary, fixed=fixed,
                rivals=rivals, effort=effort, seed=seed, jobs=where, progress=progress,
            )  # fmt: skip
        write_report(fitted, out)
        summary = fitted.summary
    else:
        # With two names, the first is for A and the second for B.
        chosen = (
            [[name] for name in data.observer] if data.observer and data.observer[1:] else [data.observer] * 2
        )
        if len(chosen) != 2:
            raise InputError("give --observer once for both logs, or once for each")
        a, b = (
            replace(data, paths=[path], observer=names).read()
            for path, names in zip(data.sources, chosen, strict=True)
        )
        compared = compare_logs(a, b, seed=seed)
        write_report(compared, out)
        summary = compared.summary
    if json:
        return print_json(summary | {"report": str(out)})
    (_print_fits if sim else _print_differences)(summary["comparisons"])
    say(*wording.remarks(summary), f"Report: {out}")


def _print_fits(rows: list[wording.Row]) -> None:
    from hlwkit.report import model_wording

    if len(rows) > 1:
        print_table(model_wording.cohort_table(rows), text_columns=3)
        return say("", model_wording.cohort_verdict(rows))
    [row] = rows
    say(f"{wording.track_name(row['observed'])}: {wording.log_described(row['observed'])}", "")
    for table in (model_wording.beside_table(row), model_wording.fit_table(row)):
        print_table(table)
        say("")
    say(f"Verdict: {row['verdict']}. {row['reason']}", *(f"- {finding}" for finding in row["findings"]))
    say("", *model_wording.assumptions(row))


def _print_differences(rows: list[wording.Row]) -> None:
    for row in rows:
        sides = [row["a"], row["b"]]
        print_table(wording.observers_table(sides), text_columns=2)
        say("", row["reason"], wording.difference(row), *row["cautions"], *wording.table_notes(sides))
