"""Commands that run the walk."""

from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from hlwkit.cli.common import Jobs, Json, Seed, Theta, print_json, print_table, progress_bar, say
from hlwkit.cli.workers import Scheduler, workers
from hlwkit.durations import spell
from hlwkit.errors import InputError
from hlwkit.report import wording
from hlwkit.walks.models import PAPER_SIDE, Boundary, Model

app = typer.Typer()


@app.command(epilog="Example: hlwkit simulate --alpha 0.2 --beta 0.6 --duration 3d")
def simulate(
    model: Annotated[
        Model, Option(help="h: homesick; lw, lf: Lévy walk, flight; rw(p): random walk, waypoint.")
    ] = "hlw",
    walkers: Annotated[int, Option(help="How many.")] = 1000,
    side: Annotated[float, Option(help="Of the square, in metres.")] = PAPER_SIDE,
    range: Annotated[float, Option(help="Of contact, in metres.")] = 1.0,
    alpha: Annotated[
        float | None, Option(help="Chance of going home after a leg.", show_default="0.2")
    ] = None,
    beta: Annotated[float | None, Option(help="Lévy index of leg lengths.", show_default="0.4")] = None,
    mean_leg: Annotated[float | None, Option(help="Of rw and hrw, in metres.", show_default="50")] = None,
    boundary: Annotated[
        Boundary, Option(help="A leg past the wall is drawn again, or ends there.")
    ] = "redraw",
    duration: Annotated[str, Option(help="Such as 90s, 20m, 1h or 3d.")] = "1d",
    theta: Theta = "1h",
    seed: Seed = 0,
    jobs: Jobs = None,
    out: Annotated[Path | None, Option(help="Write the encounters to a .parquet or .csv file.")] = None,
    as_log: Annotated[Path | None, Option(help="Write a synthetic log to this new folder.")] = None,
    observers: Annotated[int, Option(help="Walkers that carry a scanner, for --as-log.")] = 1,
    interval: Annotated[str, Option(help="Between scans, for --as-log.")] = "20s",
    json: Json = False,
) -> None:
    """Run walkers in a square and count their encounters."""
    from hlwkit.walks import simulation

    with progress_bar("Walking") as progress:
        result = simulation.simulate(
            model, walkers=walkers, side=side, range=range, alpha=alpha, beta=beta, mean_leg=mean_leg,
            boundary=boundary, duration=duration, theta=theta, seed=seed, jobs=jobs, out=out, as_log=as_log,
            observers=observers, interval=interval, progress=progress,
        )  # fmt: skip
    summary, walk = result.summary, result.population.walk
    if json:
        return print_json(summary)
    say(f"Synthetic: {walk.traits.title}, {wording.settings(walk.parameters())}")
    say(f"{walkers:,} walkers for {spell(result.population.steps)}, range {range:g} m, seed {seed}\n")
    print_table(
        [
            ["Pairs that met", f"{summary['pairs']:,}"],
            ["Encounters", f"{summary['encounters']:,}"],
            ["R, share met once", wording.share(summary["once_share"])],
            ["⟨R⟩t", wording.share(summary["mean_once_share"])],
            ["k_lsq (95%)", wording.estimate(summary["k_lsq"], summary["k_lsq_interval"])],
        ]
    )
    for written in filter(None, (out, as_log)):
        say(f"Wrote {written}")


Values = Annotated[list[str] | None, Option(help="As for simulate, or several.", rich_help_panel="The grid")]
_MOST_VALUES = 10_000


def _grid(name: str, texts: list[str]) -> list[Any]:
    """Values as typed: `a,b,c`, or `first:last:step` with both ends included."""
    items = [item.strip() for text in texts for item in text.split(",")]
    if name in ("model", "boundary", "duration", "theta"):
        return items
    values: list[Any] = []
    for item in items:
        try:
            numbers = [Decimal(part) for part in item.split(":")]
            first, last, step = numbers if len(numbers) > 1 else (numbers[0], numbers[0], Decimal(1))
            count = int((last - first) / step) + 1
        except (ArithmeticError, ValueError):
            count = 0
        if not 1 <= count <= _MOST_VALUES:
            raise InputError(f"--{name} takes numbers such as 0.1,0.2 or first:last:step, not {item!r}")
        values += [float(first + number * step) for number in range(count)]
    return values


@app.command(epilog="Example: hlwkit sweep --alpha 0.1,0.5 --beta 0:1:0.25 --replicates 3")
def sweep(
    out: Annotated[Path, Option(help="The parquet table; run again to resume.")] = Path("sweep.parquet"),
    model: Values = None,
    alpha: Values = None,
    beta: Values = None,
    mean_leg: Values = None,
    side: Values = None,
    boundary: Values = None,
    walkers: Values = None,
    range: Values = None,
    duration: Values = None,
    theta: Values = None,
    replicates: Annotated[int, Option(help="Runs of each combination.")] = 1,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Simulate every combination of values, given as a,b,c or first:last:step."""
    from hlwkit.version import __version__
    from hlwkit.walks import sweeps

    typed = {
        "model": model, "alpha": alpha, "beta": beta, "mean_leg": mean_leg, "side": side,
        "boundary": boundary, "walkers": walkers, "range": range, "duration": duration, "theta": theta,
    }  # fmt: skip
    grid: dict[str, Any] = {name: _grid(name, texts) for name, texts in typed.items() if texts}
    with workers(jobs, scheduler) as where, progress_bar("Sweeping") as progress:
        table = sweeps.sweep(out, **grid, replicates=replicates, seed=seed, jobs=where, progress=progress)
    if json:
        parameters = grid | {"replicates": replicates}
        return print_json(
            {
                "runs": len(table),
                "out": str(out),
                "parameters": parameters,
                "seed": seed,
                "version": __version__,
            }
        )
    say(f"Wrote {len(table):,} synthetic runs to {out}")


@app.command(epilog="Example: hlwkit reproduce --quick")
def reproduce(
    out: Annotated[Path, Option(help="The HTML report.")] = Path("paper.html"),
    quick: Annotated[bool, Option("--quick", help="A coarser grid and shorter runs.")] = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Redraw the simulated figures of the Homesick Lévy Walk paper, and test its claims."""
    from hlwkit.paper import reproduction
    from hlwkit.report.pages import check_report_name, write_report

    check_report_name(out)
    with workers(jobs, scheduler) as where, progress_bar("Simulating") as progress:
        result = reproduction.reproduce(quick=quick, seed=seed, jobs=where, progress=progress)
    write_report(result, out)
    if json:
        return print_json(result.summary | {"report": str(out)})
    for claim in result.claims:
        settings = f": {'; '.join(claim.settings)}" if claim.status.endswith("settings") else ""
        say(claim.claim, f"    {claim.status}{settings}")
    say(f"Report: {out}")
