"""Whom observers hear at their scan times."""

from typing import NamedTuple

import numpy as np

from hlwkit.formats.detections import Integers
from hlwkit.kernels import kernel
from hlwkit.stats.frequency import Floats


class Copies(NamedTuple):
    """How many devices each walker stands for. By default, itself alone."""

    images: int = 1
    """Up to the eight symmetries of the square."""
    across: int = 1
    """Each image stands for a lattice of across × across shifted copies, centred on it."""
    pitch: float = 1.0
    """The lattice's spacing. At least twice the range, so that one copy at most is in range at a time."""

    @property
    def each(self) -> int:
        return self.images * self.across**2


@kernel
def sightings(observers: Floats, walkers: Floats, side: float, reach: float, copies: Copies) -> Integers:
    """Rows of (scan, observer, device), from positions by scan, walker and axis.

    Walker w's copies are the devices from w * copies.each on.
    """
    images, across, pitch = copies
    middle = (across - 1) / 2
    within = middle * pitch + reach
    count = observers.shape[1]
    # Each observer is entered in the cells that its surroundings touch, so a walker looks in one cell only.
    per_metre = 1 / max(2.001 * within, side / (4 * np.sqrt(count)))
    cells = int(side * per_metre) + 3
    newest, older = np.full(cells * cells, -1), np.empty(4 * count, np.int64)
    corners = np.empty(count, np.uint64)
    around = (np.uint64(0), np.uint64(1), np.uint64(cells), np.uint64(cells + 1))
    near = np.empty((walkers.shape[1] * images + 1, 4))
    rows = [0]
    for scan in range(len(observers)):
        for o in range(count):
            x, y = observers[scan, o, 0], observers[scan, o, 1]
            corners[o] = int((y - within) * per_metre + 1) * cells + int((x - within) * per_metre + 1)
            for k in range(4):
                older[4 * o + k], newest[corners[o] + around[k]] = newest[corners[o] + around[k]], 4 * o + k
        found = np.uint64(0)
        for w in range(walkers.shape[1]):
            for image in range(images):
                x, y = walkers[scan, w, image >> 2], walkers[scan, w, 1 - (image >> 2)]
                x, y = side - x if image & 1 else x, side - y if image & 2 else y
                entry = newest[np.uint64(int(y * per_metre + 1) * cells + int(x * per_metre + 1))]
                near[found, 0], near[found, 1], near[found, 2], near[found, 3] = (
                    x,
                    y,
                    entry,
                    w * images + image,
                )
                found += np.uint64(entry >= 0)
        for n in range(found):
            entry = int(near[n, 2])
            while entry >= 0:
                east, north = (
                    observers[scan, entry >> 2, 0] - near[n, 0],
                    observers[scan, entry >> 2, 1] - near[n, 1],
                )
                column = min(max(np.rint(east / pitch + middle), 0.0), across - 1.0)
                row = min(max(np.rint(north / pitch + middle), 0.0), across - 1.0)
                if (east - (column - middle) * pitch) ** 2 + (
                    north - (row - middle) * pitch
                ) ** 2 <= reach**2:
                    rows.append(scan)
                    rows.append(entry >> 2)
                    rows.append(int((near[n, 3] * across + row) * across + column))
                entry = older[np.uint64(entry)]
        for o in range(count):
            for k in range(4):
                newest[corners[o] + around[k]] = -1
    return np.array(rows)[1:].reshape(-1, 3)
