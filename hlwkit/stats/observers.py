"""The paper's tables: one row per observer and radio."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from hlwkit.durations import DAY, MICROS
from hlwkit.encounters import Encounters, find_encounters
from hlwkit.encounters.result import Track
from hlwkit.errors import TooShortError
from hlwkit.formats import Data
from hlwkit.formats.detections import KINDS, ROLES, Integers
from hlwkit.kernels import check_seed
from hlwkit.stats.frequency import Meetings, ccdf, least_squares_interval
from hlwkit.stats.tails import TailFit, fit_tail

if TYPE_CHECKING:
    import pandas as pd

_RESAMPLES = 1000


def describe(track: Track, seed: int) -> dict[str, Any]:
    """One observer's row."""
    meetings, listening = Meetings.of(track.encounters), track.listening
    tail = None
    with suppress(TooShortError):
        tail = fit_tail(meetings.frequency, _RESAMPLES, seed, jobs=1)
    return {
        "observer": track.observer,
        "radio": str(track.radio),
        **meetings.summary(listening.end),
        "k_lsq_interval": least_squares_interval(meetings.frequency, seed),
        "k_mle": tail and tail.k,
        "k_mle_interval": tail and tail.k_interval,
        "tail": tail and _tail_fields(tail),
        "days": (listening.end - listening.start) / MICROS / DAY,
        "scan_spacing": listening.spacing,
        "coverage": listening.coverage,
        "coverage_recorded": listening.has_coverage,
        "mount": str(track.mount),
        "synthetic": track.synthetic,
        "kinds": _tally(track.kinds, KINDS),
        "roles": _tally(track.roles, ROLES),
    }


def _tail_fields(tail: TailFit) -> dict[str, Any]:
    fields = {name: asdict(tail)[name] for name in ("xmin", "exponent", "tail_size", "p_value", "conclusion")}
    return fields | {"alternatives": {name: test._asdict() for name, test in tail.alternatives.items()}}


def _tally(codes: Integers, names: Sequence[str]) -> dict[str, int]:
    return {str(names[code]): int(count) for code, count in enumerate(np.bincount(codes)) if count}


@dataclass(frozen=True, repr=False)
class ContactStats:
    """The result of `contact_stats`."""

    tracks: list[Track]
    summary: dict[str, Any]
    """What `hlwkit stats --json` prints."""

    @property
    def table(self) -> "pd.DataFrame":
        """One row per observer and radio."""
        import pandas as pd

        return pd.DataFrame(self.summary["observers"])

    @property
    def once_curves(self) -> "pd.DataFrame":
        """R(t), at each time that it changes: observer, radio, time, once_share."""
        import pandas as pd

        curves = [Meetings.of(track.encounters).once_curve() for track in self.tracks]
        return self._stacked(
            [{"time": pd.to_datetime(t, unit="us", utc=True), "once_share": r} for t, r in curves]
        )

    @property
    def ccdfs(self) -> "pd.DataFrame":
        """P(X ≥ x) of contact frequency, at each distinct x: observer, radio, x, share."""
        curves = [ccdf(Meetings.of(track.encounters).frequency) for track in self.tracks]
        return self._stacked([{"x": x, "share": share} for x, share in curves])

    def _stacked(self, curves: list[dict[str, Any]]) -> "pd.DataFrame":
        import pandas as pd

        frames = [
            pd.DataFrame({"observer": track.observer, "radio": str(track.radio), **curve})
            for track, curve in zip(self.tracks, curves, strict=True)
        ]
        return pd.concat(frames, ignore_index=True)

    def __repr__(self) -> str:
        return f"<ContactStats: {len(self.tracks)} rows>"


def as_encounters(data: "Encounters | Data") -> Encounters:
    return data if isinstance(data, Encounters) else find_encounters(data)


def tracks_of(encounters: Encounters) -> list[Track]:
    tracks = list(encounters.tracks())
    if not tracks:
        reasons = "".join(
            f"; {count:,} had {reason}" for reason, count in encounters.account.left_out.items()
        )
        raise TooShortError(f"there are no detections to count{reasons}")
    return tracks


def contact_stats(data: "Encounters | Data" = "logs", *, seed: int = 0) -> ContactStats:
    """R, ⟨R⟩t, the CCDF of contact frequency and its exponents, per observer and radio.

    `data` is the result of `find_encounters`, or anything that it reads with its defaults.
    """
    check_seed(seed)
    encounters = as_encounters(data)
    tracks = tracks_of(encounters)
    rows = [describe(track, seed) for track in tracks]
    return ContactStats(tracks, {"observers": rows, **encounters.provenance, "seed": seed})
