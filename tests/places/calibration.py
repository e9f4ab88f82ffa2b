"""How often `scales` finds what is not there, and recovers what is. It takes a few CPU minutes.

python -m tests.places.calibration
"""

import numpy as np
import pandas as pd

import hlwkit
from tests.places import synthetic

FIRST_SEED = 1000
PLANTED = [
    ((4, 5, 5), 2000), ((5, 6, 10), 5000), ((10, 10, 10), 10_000),
    ((2, 2, 5, 5), 2000), ((3, 4, 5, 5), 5000), ((4, 5, 5, 10), 10_000),
    ((3, 8, 3, 3), 2000), ((3, 3, 4), 150),
]  # fmt: skip


def towns_in_turn(moves, seed, shuffled=False):
    """One true level: three distant towns, each explored as by `synthetic.epr`, for 25 moves at a time."""
    towns = [synthetic.epr(moves // 3, 3 * seed + town) for town in range(3)]
    towns = [
        each.assign(place=each.place + town * moves, lat=each.lat / 100, lon=each.lon / 100 + 20 * town)
        for town, each in enumerate(towns)
    ]
    random = np.random.default_rng(seed)
    turns = np.tile(range(3), moves // 75)
    turns = random.permutation(turns) if shuffled else turns
    firsts = 25 * pd.Series(turns).groupby(turns).cumcount()
    stints = (towns[town][first : first + 25] for town, first in zip(turns, firsts, strict=True))
    return pd.concat(stints).drop(columns="time")


def towns_at_random(moves, seed):
    return towns_in_turn(moves, seed, shuffled=True)


def levels_found(make, count):
    seeds = range(FIRST_SEED, FIRST_SEED + count)
    return np.array(
        [hlwkit.fit_scales(make(1000, seed), seed=seed, jobs=1).summary["levels"] for seed in seeds]
    )


def main():
    for make, count in (
        (synthetic.epr, 300),
        (synthetic.recency, 100),
        (synthetic.homesick, 100),
        (synthetic.routine, 100),
    ):
        print(f"{make.__name__}: scales in {(levels_found(make, count) > 1).sum()} of {count}", flush=True)
    for make in (towns_at_random, towns_in_turn):
        print(f"{make.__name__}: traces with 1, 2, ... levels: {np.bincount(levels_found(make, 40))[1:]}")
    for branching, moves in PLANTED:
        exact = counted = 0
        for seed in range(FIRST_SEED, FIRST_SEED + 10):
            visits, truth = synthetic.planted(branching, moves, seed)
            result = hlwkit.fit_scales(visits, seed=seed, jobs=1)
            exact += synthetic.is_exact(result.places, truth)
            counted += result.summary["levels"] == len(branching)
        print(
            f"planted {branching}, {moves} moves: of 10, {counted} right in number and {exact} exact",
            flush=True,
        )


if __name__ == "__main__":
    main()
