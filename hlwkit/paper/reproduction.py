"""Running everything that the paper simulated."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hlwkit.durations import DAY, HOUR
from hlwkit.kernels import Jobs, Progress, check_seed, map_in_order, no_progress
from hlwkit.paper.claims import Claim, judge_claims
from hlwkit.paper.delivery import deliver, judge_delivery
from hlwkit.paper.runs import Outcome, run
from hlwkit.stats.frequency import Floats
from hlwkit.version import __version__
from hlwkit.walks.legs import motion_of, positions_at, set_homes, start_walkers
from hlwkit.walks.models import PAPER_SIDE, Boundary, Walk
from hlwkit.walks.simulation import Population

TYPICAL_BETA = 0.6
TRACE_HOURS = 6
_BOUNDARIES: tuple[Boundary, ...] = ("redraw", "clip")


class Plan(NamedTuple):
    walkers: int
    days: tuple[float, ...]
    alphas: tuple[float, ...]
    betas: tuple[float, ...]


_FULL = Plan(1000, (1, 3, 10), (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9), (0, 0.2, 0.4, 0.6, 0.8, 1))
_QUICK = Plan(500, (1, 3), (0, 0.2, 0.5, 0.9), (0.2, 0.6, 1))


@dataclass(frozen=True, repr=False)
class Reproduction:
    """The result of `reproduce`. All of it is synthetic."""

    plan: Plan
    outcomes: list[Outcome]
    table: pd.DataFrame
    """One row per run and length."""
    delivery: pd.DataFrame
    """One row per routing run and protocol."""
    traces: dict[str, Floats]
    claims: list[Claim]
    seed: int

    @property
    def summary(self) -> dict[str, Any]:
        """What `hlwkit reproduce --json` prints."""
        return {
            "claims": [claim._asdict() for claim in self.claims],
            "parameters": self.plan._asdict() | {"side": PAPER_SIDE, "range": 1.0, "theta": HOUR},
            "seed": self.seed,
            "synthetic": True,
            "version": __version__,
        }


def reproduce(
    *, quick: bool = False, seed: int = 0, jobs: Jobs = None, progress: Progress = no_progress
) -> Reproduction:
    """Run the paper's simulations and test its claims. `quick` takes a coarser grid and shorter runs."""
    check_seed(seed)
    plan = _QUICK if quick else _FULL
    walks = [
        walk
        for boundary in _BOUNDARIES
        for walk in (
            *(
                Walk("hlw", a, b, boundary=boundary)
                for a in plan.alphas
                for b in plan.betas
                if b or boundary != "clip"
            ),
            *(Walk(model, a, boundary=boundary) for model in ("hrw", "hrwp") for a in (0.2, 0.5, 0.9)),
        )
    ]
    steps = round(plan.days[-1] * DAY)
    populations = [
        Population(walk, plan.walkers, 1.0, steps, seed, number) for number, walk in enumerate(walks)
    ]
    carriers = [
        replace(population, steps=round(days * DAY))
        for population in populations
        if population.walk.beta == TYPICAL_BETA
        for days in plan.days[-2:]
    ]
    total = len(populations) + len(carriers)
    outcomes: list[Outcome] = []
    for done, own in enumerate(map_in_order(partial(run, cuts=plan.days), populations, jobs), start=1):
        outcomes += own
        progress(done / total)
    deliveries = []
    for done, rows in enumerate(map_in_order(deliver, carriers, jobs), start=len(populations) + 1):
        deliveries.append(rows)
        progress(done / total)
    delivery = pd.concat(deliveries, ignore_index=True)
    table = pd.DataFrame([each.walk.parameters() | {"days": each.days} | each.figures for each in outcomes])
    traces = {model: _trace(Walk(model, beta=TYPICAL_BETA), seed) for model in ("lw", "hlw")}
    claims = judge_claims(table) + judge_delivery(delivery)
    return Reproduction(plan, outcomes, table, delivery, traces, claims, seed)


def _trace(walk: Walk, seed: int) -> Floats:
    """The path of a walker who lives in the middle of the square."""
    walker = start_walkers(1, walk.side, (seed,))
    set_homes(walker, np.full((1, 2), walk.side / 2))
    return positions_at(walker, *motion_of(walk), np.arange(0, TRACE_HOURS * HOUR, 2))[:, 0]
