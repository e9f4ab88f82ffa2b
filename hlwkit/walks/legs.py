"""Walkers and their legs. A walker's whole state is one small record, so a run can resume from any step."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hlwkit.formats.detections import Integers
from hlwkit.kernels import inlined, kernel
from hlwkit.stats.frequency import Floats
from hlwkit.walks.models import Walk

Walkers = NDArray[Any]
"""Records of `_WALKER`."""

# A leg leaves (x, y) at step `left`, and covers the share `pace` of its way to (to_x, to_y) each step.
# The walker arrives at step `until` − 1, waits, and leaves again at `until`.
_WALKER = np.dtype(
    [("random", "u8"), ("left", "i8"), ("until", "i8"), ("homeward", "i8")]
    + [(name, "f8") for name in ("home_x", "home_y", "x", "y", "to_x", "to_y", "pace")]
)
_LEVY, _EXPONENTIAL, _WAYPOINT = range(3)
STRIDE = 32
_UNIT = 2.0**-32
_LENGTHS, _EXACT_FROM, _ANGLES = 2048, 2016, 512
_ARC = 2 * math.pi / _ANGLES
_COSINES, _SINES = np.cos(_ARC * np.arange(_ANGLES)), np.sin(_ARC * np.arange(_ANGLES))


class Rules(NamedTuple):
    """A `Walk` as the kernels take it."""

    legs: int
    alpha: float
    shape: float
    """β, or the mean of the exponential."""
    drawn: float
    """The share of all lengths that is drawn; for β = 0, the logarithm of the longest."""
    side: float
    clips: bool
    flies: bool


class Motion(NamedTuple):
    rules: Rules
    lengths: Floats
    """Evenly spaced quantiles of the leg length. Between them a straight line stands in for a slow power."""


def motion_of(walk: Walk) -> Motion:
    legs, shape, drawn = _WAYPOINT, 0.0, 0.0
    if walk.beta is not None:
        legs, shape, reach = _LEVY, walk.beta, math.log(walk.longest_draw)
        drawn = -math.expm1(-shape * reach) if shape else reach
    elif walk.mean_leg is not None:
        legs, shape = _EXPONENTIAL, walk.mean_leg - 1
        drawn = -math.expm1(-(walk.longest_draw - 1) / shape) if shape else 1.0
    alpha, clips = float(walk.alpha or 0), walk.boundary == "clip"
    rules = Rules(legs, alpha, shape, drawn, float(walk.side), clips, walk.traits.flies)
    return Motion(rules, _tabulate(rules))


def start_walkers(count: int, side: float, stream: tuple[int, ...]) -> Walkers:
    """Walkers at their uniformly placed homes. Each one's draws depend only on `stream` and its number."""
    draws = np.random.default_rng(stream).integers(0, 2**64, (count, 3), np.uint64)
    walkers = np.zeros(count, _WALKER)
    walkers["random"] = draws[:, 0]
    walkers["homeward"] = True
    set_homes(walkers, draws[:, 1:] * (side / 2.0**64))
    return walkers


def set_homes(walkers: Walkers, homes: Floats) -> None:
    for axis, column in zip("xy", homes.T, strict=True):
        walkers[f"home_{axis}"] = walkers[f"to_{axis}"] = walkers[axis] = column


@inlined
def _length_at(rules: Rules, quantile: float) -> float:
    if rules.legs == _LEVY and rules.shape == 0:
        return math.exp(quantile * rules.drawn)
    rarity = -math.log1p(-quantile * rules.drawn)
    length = math.exp(rarity / rules.shape) if rules.legs == _LEVY else 1 + rarity * rules.shape
    return min(length, 1e12)


@kernel
def _tabulate(rules: Rules) -> Floats:
    lengths = np.empty(_EXACT_FROM + 1)
    for i in range(len(lengths)):
        lengths[i] = _length_at(rules, i / _LENGTHS)
    return lengths


@inlined
def _draw(walker: Any) -> tuple[float, float]:
    """Two uniforms in (0, 1), from one step of SplitMix64."""
    walker.random += np.uint64(0x9E3779B97F4A7C15)
    bits = (walker.random ^ walker.random >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    high, low = np.int64(bits >> np.uint64(32)), np.int64(bits & np.uint64(0xFFFFFFFF))
    return float((high + 0.5) * _UNIT), float((low + 0.5) * _UNIT)


@inlined
def _direction(turn: float) -> tuple[float, float]:
    """A tabulated direction, turned by the small remaining angle. Good to 1e-9."""
    index = np.uint32(turn * _ANGLES)
    angle = (turn * _ANGLES - index - 0.5) * _ARC
    cosine, sine = 1 - angle * angle * 0.5, angle - angle * angle * angle * (1 / 6)
    return _COSINES[index] * cosine - _SINES[index] * sine, _SINES[index] * cosine + _COSINES[index] * sine


@inlined
def _next_leg(walker: Any, rules: Rules, lengths: Floats) -> None:
    x, y, side = walker.to_x, walker.to_y, rules.side
    walker.homeward = (_draw(walker)[0] < rules.alpha) & (walker.homeward == 0)
    if walker.homeward or rules.legs == _WAYPOINT:
        to_x, to_y = walker.home_x, walker.home_y
        if not walker.homeward:
            across, up = _draw(walker)
            to_x, to_y = across * side, up * side
        length = math.sqrt((to_x - x) ** 2 + (to_y - y) ** 2)
    else:
        while True:
            quantile, turn = _draw(walker)
            index = np.uint32(quantile * _LENGTHS)
            if index < _EXACT_FROM:
                low = lengths[index]
                length = low + (quantile * _LENGTHS - index) * (lengths[index + np.uint32(1)] - low)
            else:
                length = _length_at(rules, quantile)
            east, north = _direction(turn)
            to_x, to_y = x + length * east, y + length * north
            if (to_x >= 0) & (to_x <= side) & (to_y >= 0) & (to_y <= side):
                break
            if rules.clips:
                length = min((side * (east > 0) - x) / east, (side * (north > 0) - y) / north)
                to_x, to_y = min(max(x + length * east, 0.0), side), min(max(y + length * north, 0.0), side)
                break
    # A way home along a single leg must take as long as the way out, whatever the rounding.
    steps = 1.0 if rules.flies else max(length - 1e-6, 1.0)
    walker.x, walker.y, walker.to_x, walker.to_y, walker.pace = x, y, to_x, to_y, 1 / steps
    walker.left = walker.until
    walker.until += math.ceil(steps) + 1


@inlined
def _position(elapsed: float, pace: float, start: float, goal: float) -> float:
    return start + (goal - start) * min(elapsed * pace, 1.0)


@kernel
def advance(walkers: Walkers, rules: Rules, lengths: Floats, step: int) -> None:
    """Bring every walker to the leg that it is on at `step`."""
    for i in range(len(walkers)):
        walker = walkers[i]
        while walker.until <= step:
            _next_leg(walker, rules, lengths)


@kernel
def positions_at(walkers: Walkers, rules: Rules, lengths: Floats, steps: Integers) -> Floats:
    """Advance through ascending `steps`, and return the positions by step, walker and axis."""
    positions = np.empty((len(steps), len(walkers), 2))
    for i in range(len(walkers)):
        walker = walkers[i]
        for at in range(len(steps)):
            step = steps[at]
            while walker.until <= step:
                _next_leg(walker, rules, lengths)
            positions[at, i, 0] = _position(step - walker.left, walker.pace, walker.x, walker.to_x)
            positions[at, i, 1] = _position(step - walker.left, walker.pace, walker.y, walker.to_y)
    return positions


@kernel
def trace_block(
    walkers: Walkers, rules: Rules, lengths: Floats, first: int, block: int, paths: Floats, boxes: Floats
) -> None:
    """Trace `block` steps from `first` into paths[axis, walker * block + step], and bounds into `boxes`.

    Each leg writes whole strides, which compile to vector stores. What it writes too far is overwritten
    by the next leg or walker, so `paths` needs a stride to spare.
    """
    last = first + block - 1
    for i in range(len(walkers)):
        walker = walkers[i]
        step = first
        west = south = np.inf
        east = north = -np.inf
        while step <= last:
            while walker.until <= step:
                _next_leg(walker, rules, lengths)
            left, pace, x, y, to_x, to_y = (
                walker.left,
                walker.pace,
                walker.x,
                walker.y,
                walker.to_x,
                walker.to_y,
            )
            end = min(walker.until - 1, last)
            for at in (step, end):
                here, there = _position(at - left, pace, x, to_x), _position(at - left, pace, y, to_y)
                west, east, south, north = (
                    min(west, here),
                    max(east, here),
                    min(south, there),
                    max(north, there),
                )
            for stride in range(step, end + 1, STRIDE):
                offset, elapsed = np.uint64(i * block + stride - first), float(stride - left)
                for k in range(STRIDE):
                    paths[0, offset + np.uint64(k)] = _position(elapsed + k, pace, x, to_x)
                for k in range(STRIDE):
                    paths[1, offset + np.uint64(k)] = _position(elapsed + k, pace, y, to_y)
            step = end + 1
        boxes[i, 0], boxes[i, 1], boxes[i, 2], boxes[i, 3] = west, south, east, north
