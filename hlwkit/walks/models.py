"""The seven mobility models and their parameters."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

from hlwkit.errors import InputError

Model = Literal["hlw", "lw", "hlf", "rw", "hrw", "rwp", "hrwp"]
Boundary = Literal["redraw", "clip"]


class Traits(NamedTuple):
    title: str
    legs: Literal["levy", "exponential", "waypoint"]
    homesick: bool
    flies: bool = False


MODELS: dict[str, Traits] = {
    "hlw": Traits("Homesick Lévy Walk", "levy", homesick=True),
    "lw": Traits("Lévy Walk", "levy", homesick=False),
    "hlf": Traits("Homesick Lévy Flight", "levy", homesick=True, flies=True),
    "rw": Traits("Random Walk", "exponential", homesick=False),
    "hrw": Traits("Homesick Random Walk", "exponential", homesick=True),
    "rwp": Traits("Random Waypoint", "waypoint", homesick=False),
    "hrwp": Traits("Homesick Random Waypoint", "waypoint", homesick=True),
}
PAPER_SIDE = 1726.0
_DEFAULTS = {"alpha": 0.2, "beta": 0.4, "mean_leg": 50.0}
_LIMITS = {"alpha": (0, 1), "beta": (0, 10), "mean_leg": (1, 1e7), "side": (10, 1e7)}


def parameters_of(model: str) -> list[str]:
    """The parameters that a model has, besides the side."""
    if model not in MODELS:
        raise InputError(f"the model must be one of {', '.join(MODELS)}, not {model!r}")
    traits = MODELS[model]
    has = {"alpha": traits.homesick, "beta": traits.legs == "levy", "mean_leg": traits.legs == "exponential"}
    return [name for name in has if has[name]]


@dataclass(frozen=True)
class Walk:
    """How walkers move. A parameter left as None takes its default, or stays None if the model lacks it."""

    model: Model = "hlw"
    alpha: float | None = None
    """The chance of going home after a leg; 0.2 by default."""
    beta: float | None = None
    """The Lévy index: leg lengths have density ∝ r^−(1+β) from 1 m on; 0.4 by default."""
    side: float = PAPER_SIDE
    """Of the square, in metres."""
    boundary: Boundary = "redraw"
    mean_leg: float | None = None
    """Of `rw` and `hrw`, whose legs are 1 m plus an exponential; 50 m by default."""

    def __post_init__(self) -> None:
        own = parameters_of(self.model)
        for name, default in _DEFAULTS.items():
            value = getattr(self, name)
            if name in own:
                object.__setattr__(self, name, float(default if value is None else value))
            elif value is not None and (name, value) != ("alpha", 0):
                raise InputError(f"the {self.model} model has no {name}")
        for name, (low, high) in _LIMITS.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise InputError(f"{name} must be from {low} to {high:,.0f}, not {value}")
        if self.boundary not in ("redraw", "clip"):
            raise InputError(f"the boundary must be redraw or clip, not {self.boundary!r}")
        if self.beta == 0 and self.boundary == "clip":
            raise InputError("beta 0 needs --boundary redraw: with clip, every leg would be infinite")

    @property
    def traits(self) -> Traits:
        return MODELS[self.model]

    @property
    def longest_draw(self) -> float:
        """Under `redraw`, longer legs would all be refused, so they are not drawn."""
        return self.side * math.sqrt(2) if self.boundary == "redraw" else math.inf

    def parameters(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}
