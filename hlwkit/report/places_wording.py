"""Sentences and tables about stays and scales, shared by the terminal and the pages."""

from hlwkit.report.wording import NONE, Row


def length(metres: float) -> str:
    value, unit = (metres / 1000, "km") if metres >= 999.5 else (metres, "m")
    return f"{float(f'{value:.3g}'):,g} {unit}"


def people_table(summary: Row) -> list[list[str]]:
    names = ["fixes", "stays", "places"]
    return [["person", *names]] + [
        [row["person"], *(f"{row[n]:,}" for n in names)] for row in summary["people"]
    ]


def _figure(value: float | None, form: str) -> str:
    return NONE if value is None else f"{value:{form}}"


def cohort_table(summary: Row) -> list[list[str]]:
    return [["person", "places", "moves", "levels", "p", "α", "β", "sizes"]] + [
        [
            row["person"],
            *(f"{row[name]:,}" for name in ("places", "moves", "levels")),
            _figure(row["p_value"], ".3g"),
            *(_figure(row["walk"][name], ".2f") for name in ("alpha", "beta")),
            ", ".join(length(level["size"]) for level in row["hierarchy"]) or NONE,
        ]
        for row in summary["people"]
    ]


def finding(row: Row, parameters: Row) -> str:
    trace = f"{row['moves']:,} moves among {row['places']:,} places"
    evidence = "" if row["p_value"] is None else f" (p = {row['p_value']:.3g})"
    if parameters["levels"]:
        return f"{row['levels']} level{'s' * (row['levels'] > 1)} in {trace}: asked for, not found."
    if row["levels"] == 1:
        return (
            f"No scales found in {trace}, at the {parameters['significance'] * 100:g}% level{evidence}. "
            "A short trace can hide them; --levels 3 fits the likeliest containers anyway."
        )
    return f"{row['levels']} levels, the places included, in {trace}{evidence}."


def levels_table(row: Row) -> list[list[str]]:
    header = ["level", "containers", "size", "median", "gain", "layer gain", "surrogates", "p"]
    return [header] + [
        [
            str(cut.get("level", "refused")),
            f"{cut['containers']:,}",
            length(cut["size"]),
            length(cut["median_diameter"]),
            *(_figure(cut[name], ",.1f") for name in ("gain", "layer_gain", "surrogate_gain")),
            _figure(cut["p_value"], ".3g"),
        ]
        for cut in [*row["hierarchy"], *row["refused"]]
    ]


def power_law(law: Row) -> str:
    return (
        f"The {law['moves']:,} moves from {length(law['start'])} to {length(law['end'])} give "
        f"β = {law['beta']:.2f}, and lie up to {law['distance']:.0%} off that power law"
        f"{', which is a poor fit' * law['poor']}."
    )


def walk(row: Row) -> str:
    suggested = row["walk"]
    share, alpha = suggested["home_share"], suggested["alpha"]
    home = f"{share:.0%} of all moves go home, or α = {alpha:.2f} of those that start elsewhere."
    if suggested["legs"] is None:
        return f"{home} Too few other moves differ in length to give β."
    return f"{home} The rest are legs. {power_law(suggested['legs'])}"


def simulate_command(row: Row) -> str:
    alpha, beta = row["walk"]["alpha"], row["walk"]["beta"]
    return f"hlwkit simulate --alpha {alpha:.2f}" + ("" if beta is None else f" --beta {beta:.2f}")
