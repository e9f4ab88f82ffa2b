"""Numbers and sentences, shared by the terminal and the pages."""

from collections.abc import Mapping, Sequence
from typing import Any

from hlwkit.durations import spell

NONE = "–"
SYMBOLS = {"alpha": "α", "beta": "β", "mean_leg": "mean leg", "side": "side"}
_IN_METRES = ("mean_leg", "side", "range")


def share(value: float | None) -> str:
    return NONE if value is None else f"{value:.4f}"


def estimate(value: float | None, interval: Sequence[float] | None, form: str = ".2f") -> str:
    if value is None:
        return NONE
    return f"{value:{form}} ({interval[0]:{form}} to {interval[1]:{form}})" if interval else f"{value:{form}}"


def setting(name: str, value: float) -> str:
    return f"{value:,.0f} m" if name in _IN_METRES else f"{round(value, 3):g}"


def settings(parameters: Mapping[str, Any]) -> str:
    known = (name for name in SYMBOLS if parameters.get(name) is not None)
    return ", ".join(f"{SYMBOLS[name]} {setting(name, parameters[name])}" for name in known)


def remarks(summary: Mapping[str, Any]) -> list[str]:
    """What was left out and what was assumed."""
    left_out = [
        f"Left out: {count:,} row{'s' * (count != 1)} with {reason}."
        for reason, count in summary["left_out"].items()
    ]
    return [*left_out, *summary["notes"]]


def observers_table(rows: Sequence[Mapping[str, Any]]) -> list[list[str]]:
    header = ["observer", "radio", "days", "coverage", "scan", "devices", "encounters", "R", "⟨R⟩t"]
    return [[*header, "k_lsq (95%)", "k_mle (95%)"]] + [
        [
            row["observer"],
            row["radio"],
            f"{row['days']:.1f}",
            NONE
            if row["coverage"] is None
            else f"{'' if row['coverage_recorded'] else '~'}{row['coverage']:.0%}",
            NONE if row["scan_spacing"] is None else spell(row["scan_spacing"]),
            f"{row['devices']:,}",
            f"{row['encounters']:,}",
            share(row["once_share"]),
            share(row["mean_once_share"]),
            estimate(row["k_lsq"], row["k_lsq_interval"], ".3f"),
            estimate(row["k_mle"], row["k_mle_interval"]),
        ]
        for row in rows
    ]
