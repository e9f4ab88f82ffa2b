"""The parameters that a fit searches, as a unit cube. Uniform in the cube is the prior."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from hlwkit.stats.frequency import Floats
from hlwkit.walks.models import Boundary, Model, Walk, parameters_of


class Axis(NamedTuple):
    low: float
    high: float
    scale: Literal["linear", "root", "log"]

    def value(self, unit: float) -> float:
        if self.scale == "log":
            return float(self.low * (self.high / self.low) ** unit)
        return float(self.low + (self.high - self.low) * (unit**2 if self.scale == "root" else unit))


@dataclass(frozen=True)
class Space:
    model: Model
    reach: float
    boundary: Boundary
    held: Mapping[str, float]
    """Parameters that the user gave; those that the model lacks are ignored."""

    @property
    def names(self) -> list[str]:
        return [*parameters_of(self.model), "side"]

    @property
    def axes(self) -> dict[str, Axis]:
        every = {
            # A little homesickness changes much, so small α gets more of the axis.
            "alpha": Axis(0.0, 0.95, "root"),
            # The paper goes up to 1. Past 1.5 most legs take a step or two, which makes them slow to run.
            "beta": Axis(0.0 if self.boundary == "redraw" else 0.05, 1.5, "linear"),
            "mean_leg": Axis(5.0, 5000.0, "log"),
            "side": Axis(max(20 * self.reach, 10), max(3000 * self.reach, 1500), "log"),
        }
        return {name: every[name] for name in self.names if name not in self.held}

    def walk(self, point: Floats) -> Walk:
        values = {name: self.held[name] for name in self.names if name in self.held}
        values |= {
            name: axis.value(unit) for (name, axis), unit in zip(self.axes.items(), point, strict=True)
        }
        return Walk(self.model, boundary=self.boundary, **values)

    def spread(self, count: int, random: np.random.Generator) -> Floats:
        """Points that fill the cube evenly: Roberts's additive sequence, from a random start."""
        size, ratio = len(self.axes), 2.0
        for _ in range(30):
            ratio = (1 + ratio) ** (1 / (size + 1))
        return (random.random(size) + np.outer(np.arange(count), ratio ** -np.arange(1.0, size + 1))) % 1
