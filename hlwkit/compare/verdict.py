"""From judged fits to a verdict, and to plain words on where the model fails."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from hlwkit.compare.curves import MEASURES
from hlwkit.compare.judging import Judgement
from hlwkit.compare.profiles import Bins, p_value
from hlwkit.durations import MICROS, spell
from hlwkit.encounters.merge import Intervals
from hlwkit.stats.frequency import interval

Verdict = Literal["consistent", "rejected", "inconclusive"]
LEVEL = 0.05
CLEAR_LEAD = 3.0
"""In log-likelihood: odds of 20 to 1."""
_FEWEST_REPEATS = 10


def verdict_of(p: float, sample_size: int) -> Verdict:
    if p <= LEVEL:
        return "rejected"
    return "consistent" if sample_size >= _FEWEST_REPEATS else "inconclusive"


def frequency_verdict(judgement: Judgement) -> Verdict:
    return verdict_of(judgement.p_value, int(np.sum(judgement.observed > 1)))


def overall_verdict(main: Judgement, recorded_only: Judgement | None) -> tuple[Verdict, str]:
    """The verdict on contact frequency, and its reason."""
    verdict = frequency_verdict(main)
    if recorded_only and (other := frequency_verdict(recorded_only)) != verdict:
        return "inconclusive", (
            f"The data record no empty scans, and the verdict turns on them: {verdict} if the scanner "
            f"listened between detections (p = {main.p_value:.3f}), {other} if it listened only when it "
            f"heard something (p = {recorded_only.p_value:.3f})."
        )
    if verdict == "inconclusive":
        return verdict, f"Fewer than {_FEWEST_REPEATS} devices were met again, too few to tell models apart."
    as_far = round(main.p_value * (len(main.logs) + 1)) - 1
    outcome = "does not reproduce" if verdict == "rejected" else "is not ruled out by"
    return verdict, (
        f"The best-fitting HLW {outcome} how often devices were met: {as_far} of {len(main.logs)} simulated "
        f"observers stray as far from the model as this log does (p = {main.p_value:.3f})."
        + " That is near the 5% line, so another --seed may tip it."
        * (LEVEL / 4 < main.p_value < 2 * LEVEL)
    )


def timing_checks(observed: Intervals, logs: list[Intervals], theta: int, spacing: int) -> dict[str, Any]:
    """Judge what the fit never saw. Bin edges fall between multiples of the scan spacing."""
    checks = {}
    for name, first_edge in (("inter_contact_times", 2 * theta + spacing / 2), ("durations", 1.5 * spacing)):
        own = MEASURES[name](observed)
        simulated = [sample for sample in map(MEASURES[name], logs) if len(sample)]
        if not len(own) or not simulated:
            continue
        bins = Bins.around(own, first_edge)
        p = p_value(bins.profiles([own])[0], bins.profiles(simulated))
        means = np.array([sample.mean() for sample in simulated]) / MICROS
        checks[name] = {
            "verdict": verdict_of(p, len(own)),
            "p_value": p,
            "observed_mean": float(own.mean()) / MICROS,
            "simulated_mean": float(np.median(means)),
            "simulated_mean_interval": interval(means),
        }
    return checks


def band_name(band: Mapping[str, Any]) -> str:
    low, high = band["from"], band["to"]
    if low == high:
        return {1: "once", 2: "twice"}[low]
    return f"{low} to {high} times" if high else f"{low} times or more"


def findings(row: Mapping[str, Any]) -> list[str]:
    """Where HLW fails, and how it stands against its rivals."""
    said = []
    most_met = [band for band in row["frequency_bands"] if band["observed"]][-1]
    for band in row["frequency_bands"] if row["p_value"] <= LEVEL else []:
        low, high = band["simulated_interval"]
        if not low <= band["observed"] <= high:
            said.append(
                f"HLW has too {'few' if band['observed'] > high else 'many'} devices met {band_name(band)}: "
                f"{f'{low} to {high}' if high else 'none'}, against {band['observed']} observed."
                + " They may be the observer's own."
                * (band is most_met and 3 >= band["observed"] > high)
            )
    (low, high), k = row["simulated"]["k_lsq_interval"] or (-np.inf, np.inf), row["observed"]["k_lsq"]
    if k is not None and not low <= k <= high:
        said.append(f"The observed tail is {'heavier' if k < low else 'lighter'} than HLW's, going by k_lsq.")
    subjects = {"inter_contact_times": "the time between encounters", "durations": "how long encounters last"}
    for name, subject in subjects.items():
        if check := row["timing"].get(name):
            outcome = {"rejected": "fails on", "consistent": "matches", "inconclusive": "cannot be tested on"}
            said.append(
                f"HLW {outcome[check['verdict']]} {subject} "
                f"(p = {check['p_value']:.3f}): on average {spell(check['observed_mean'])} observed, "
                f"{spell(check['simulated_mean'])} simulated."
            )
    if rivals := row["rivals"]:
        for outcome_wanted, opening in (
            ("worse", "HLW is clearly closer to the log than"),
            ("alike", "The log cannot tell HLW from"),
            ("better", "HLW is clearly further from the log than"),
        ):
            if names := [
                rival["model"].upper() for rival in rivals if rival["against_hlw"] == outcome_wanted
            ]:
                said.append(f"{opening} {', '.join(names)}.")
        said.append(
            "Homesickness helps to explain this log."
            if row["homesickness"]
            else "This log gives no clear evidence of homesickness."
        )
    return said
