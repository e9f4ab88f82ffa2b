"""Some tools keep only part of a device's sightings, and then how often it was met cannot be known."""

import math
from collections import Counter
from typing import NamedTuple

from hlwkit.core.durations import MICROS
from hlwkit.core.provenance import Note, note
from hlwkit.io.account import FIRST_AND_LAST, REPEATS_DROPPED, Reading


class Thinning(NamedTuple):
    way: str
    hidden: float
    """The longest gap that the files could hide, in seconds. A longer θm loses no encounter."""

    @property
    def cause(self) -> Note:
        return note("repeats_dropped" if self.way == REPEATS_DROPPED else "first_and_last")


def thinning_of(readings: list[Reading]) -> dict[str, Thinning]:
    """Return the observers whose files are thinned, as those files spell them."""
    files = Counter(name for reading in readings for name in reading.observers)
    found = {}
    for reading in sorted((each for each in readings if each.thinned), key=lambda each: each.longest):
        for name in reading.observers:
            if reading.thinned == REPEATS_DROPPED:
                found[name] = Thinning(REPEATS_DROPPED, math.inf)
            elif name not in found or found[name].hidden < math.inf:
                hidden = math.inf if files[name] == 1 else reading.longest / MICROS
                found[name] = Thinning(FIRST_AND_LAST, hidden)
    return found
