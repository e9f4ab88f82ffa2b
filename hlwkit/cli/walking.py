"""Commands that run the walk."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from hlwkit.cli.common import Jobs, Json, Seed, Theta, print_json, print_table, progress_bar, say
from hlwkit.durations import spell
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
