"""`hlwkit simulate` beside a numpy + cKDTree loop, in walker-steps per CPU second.

Usage: python benchmarks/simulate.py [corners]; `corners` adds the extremes of α and β, and a million walkers.
"""

import json
import sys
import time

import numpy as np
from measure import HLWKIT, run
from scipy.spatial import cKDTree

import hlwkit

WALKERS, SIDE, DAY = 1000, 1726, 86_400


def tree_loop(alpha: float, beta: float, steps: int) -> int:
    """The same walk, a step at a time. Returns the pair-steps in contact."""
    random = np.random.default_rng(0)
    home = random.uniform(0, SIDE, (WALKERS, 2))
    position, goal, velocity = home.copy(), home.copy(), np.zeros_like(home)
    arrival, homeward = np.full(WALKERS, -1), np.ones(WALKERS, bool)
    longest, contacts = np.log(SIDE * 2**0.5), 0
    for step in range(steps):
        ready = np.flatnonzero(arrival < step)
        homeward[ready] = ~homeward[ready] & (random.random(len(ready)) < alpha)
        goal[ready] = home[ready]
        drawing = ready[~homeward[ready]]
        while len(drawing):
            quantile, turn = random.random((2, len(drawing)))
            length = (
                (1 + quantile * np.expm1(-beta * longest)) ** (-1 / beta)
                if beta
                else np.exp(quantile * longest)
            )
            goal[drawing] = position[drawing] + (length * np.exp(2j * np.pi * turn)).view(float).reshape(
                -1, 2
            )
            drawing = drawing[(np.abs(goal[drawing] - SIDE / 2) > SIDE / 2).any(axis=1)]
        length = np.maximum(np.hypot(*(goal[ready] - position[ready]).T), 1)
        velocity[ready] = (goal[ready] - position[ready]) / length[:, None]
        arrival[ready] = step + np.ceil(length)
        tree = cKDTree(position, balanced_tree=False, compact_nodes=False)
        contacts += len(tree.query_pairs(1.0, output_type="ndarray"))
        position += velocity
        arrived = np.flatnonzero(arrival == step + 1)
        position[arrived], velocity[arrived] = goal[arrived], 0
    return contacts


def least(clock, work) -> float:
    times = []
    for _ in range(3):
        began = clock()
        work()
        times.append(clock() - began)
    return min(times)


def compare(alpha: float, beta: float) -> None:
    theirs = WALKERS * 5000 / least(time.process_time, lambda: tree_loop(alpha, beta, 5000))
    spent = least(time.process_time, lambda: hlwkit.simulate(alpha=alpha, beta=beta, duration="3d"))
    api = WALKERS * 3 * DAY / spent
    whole = run(*HLWKIT, "simulate", "--alpha", alpha, "--beta", beta, "--duration", "30d")
    command = WALKERS * 30 * DAY / whole.cpu
    print(
        f"α {alpha}, β {beta}: loop {theirs / 1e6:.1f} M; "
        f"API, 3 days {api / 1e6:.0f} M ({api / theirs:.0f} times); "
        f"command, 30 days {command / 1e6:.0f} M ({command / theirs:.0f} times, {whole.peak_mb:.0f} MB)",
        flush=True,
    )


def compare_cores() -> None:
    walls = {
        "API, 60 days": lambda jobs: least(
            time.perf_counter, lambda: hlwkit.simulate(duration="60d", jobs=jobs)
        ),
        "Command, 60 days": lambda jobs: run(*HLWKIT, "simulate", "--duration", "60d", "--jobs", jobs).wall,
        "Command, a year": lambda jobs: run(*HLWKIT, "simulate", "--duration", "365d", "--jobs", jobs).wall,
    }
    for name, wall in walls.items():
        one, two = wall(1), wall(2)
        print(f"{name}: {one:.1f} s on one core, {two:.1f} s on two ({one / two:.2f} times)", flush=True)


if __name__ == "__main__":
    runs = hlwkit.simulate(duration=20_000).contacts()
    ours = (runs.end - runs.start + 1).sum()
    print(f"Pair-steps in contact: loop {tree_loop(0.2, 0.4, 20_000)}, hlwkit {ours}")
    compare(0.2, 0.4)
    compare_cores()
    if "corners" in sys.argv:
        for alpha, beta in ((0, 0), (0, 1), (0.95, 0), (0.95, 1)):
            compare(alpha, beta)
        crowd = run(
            *HLWKIT, "simulate", "--walkers", 10**6, "--side", SIDE * 1000**0.5, "--duration", "1h", "--json"
        )
        pairs = json.loads(crowd.output)["pairs"]
        print(f"A million walkers for an hour: {crowd.wall:.0f} s, {crowd.peak_mb:.0f} MB, {pairs:,} pairs")
