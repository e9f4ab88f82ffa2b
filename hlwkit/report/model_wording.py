"""Tables and sentences about a fitted model, shared by the terminal and the page."""

from collections import Counter
from collections.abc import Sequence

from hlwkit.compare.verdict import band_name
from hlwkit.report.wording import SYMBOLS, Row, estimate, setting, settings
from hlwkit.walks.models import MODELS

_STATISTICS = {
    "devices": ("Devices", ",.0f"),
    "encounters": ("Encounters", ",.0f"),
    "once_share": ("R, met once", ".3f"),
    "mean_once_share": ("⟨R⟩t", ".3f"),
    "k_lsq": ("k_lsq", ".2f"),
    "k_mle": ("k_mle", ".2f"),
}


def beside_table(row: Row) -> list[list[str]]:
    sides = row["observed"], row["simulated"]
    return [["", "observed (95%)", "HLW (95% of runs)"]] + [
        [label, *(estimate(side[name], side.get(f"{name}_interval"), form) for side in sides)]
        for name, (label, form) in _STATISTICS.items()
    ]


def _span(name: str, ends: Sequence[float] | None) -> str:
    return " to ".join(setting(name, end) for end in ends).replace(" m to", " to") if ends else ""


def fit_table(row: Row) -> list[list[str]]:
    fit = row["fit"]
    return [
        ["", "best", "90% interval", "searched"],
        *(
            [
                SYMBOLS[name],
                setting(name, fit[name]),
                _span(name, fit["intervals"].get(name)) or "held",
                _span(name, fit["bounds"].get(name)),
            ]
            for name in ("alpha", "beta", "side")
        ),
        ["range", f"{fit['range']:g} m", "assumed", ""],
        ["density", f"{fit['density']:,.0f} per km²", "", ""],
    ]


def bands_table(row: Row) -> list[list[str]]:
    return [["met", "observed", "HLW (95% of runs)"]] + [
        [
            band_name(band),
            f"{band['observed']:,}",
            estimate(band["simulated"], band["simulated_interval"], ","),
        ]
        for band in row["frequency_bands"]
    ]


def rivals_table(row: Row) -> list[list[str]]:
    return [["model", "best fit", "verdict", "p", "lead over HLW"]] + [
        [
            f"{rival['model'].upper()}, {MODELS[rival['model']].title}",
            settings(rival["fit"]) + " (at a bound)" * bool(rival["fit"]["at_bound"]),
            rival["verdict"],
            f"{rival['p_value']:.3f}",
            f"{rival['lead_over_hlw']:+.1f}",
        ]
        for rival in row["rivals"]
    ]


def assumptions(row: Row) -> list[str]:
    fit, observed, other = row["fit"], row["observed"], row["recorded_times_only"]
    said = [f"The side and the density hold for a radio range of {fit['range']:g} m; --range sets another."]
    said += [
        f"The best {SYMBOLS[name]} is at a search bound, so take it as a limit, not an estimate."
        for name in fit["at_bound"]
    ]
    if not observed["coverage_recorded"]:
        said.append(
            "The data record no empty scans, so listening was assumed at the local scan spacing, "
            "except in gaps over 24 h."
        )
    if other:
        said.append(
            f"Fitted again with listening only at the recorded times, HLW is {other['verdict']} "
            f"(p = {other['p_value']:.3f}; {settings(other['fit'])})."
        )
    if not observed["theta_meaningful"]:
        said.append("θm is under twice the scan spacing, so encounters here are little more than sightings.")
    return said


def cohort_verdict(rows: Sequence[Row]) -> str:
    tally = Counter(row["verdict"] for row in rows)
    counts = ", ".join(f"{count} {verdict}" for verdict, count in tally.most_common())
    return f"HLW on contact frequency, for {len(rows)} logs at the 5% level each: {counts}."


def cohort_table(rows: Sequence[Row]) -> list[list[str]]:
    def fitted(fit: Row, name: str, form: str) -> str:
        return estimate(fit[name], fit["intervals"].get(name), form)

    return [
        [
            "observer",
            "radio",
            "verdict",
            "p",
            "R",
            "R of HLW",
            "α (90%)",
            "β (90%)",
            "side, m (90%)",
            "beats LW",
        ]
    ] + [
        [
            row["observed"]["observer"],
            row["observed"]["radio"],
            row["verdict"],
            f"{row['p_value']:.3f}",
            f"{row['observed']['once_share']:.3f}",
            f"{row['simulated']['once_share']:.3f}",
            fitted(row["fit"], "alpha", ".2f"),
            fitted(row["fit"], "beta", ".2f"),
            fitted(row["fit"], "side", ",.0f"),
            {True: "yes", False: "no", None: ""}[row["homesickness"]],
        ]
        for row in rows
    ]
