"""The page that redraws the paper's figures."""

import numpy as np
from matplotlib import colormaps

from hlwkit.paper.reproduction import TRACE_HOURS, TYPICAL_BETA, Reproduction
from hlwkit.paper.runs import DISTANCES, NEAR, RANKS, Outcome
from hlwkit.report.delivery import delivery_panels
from hlwkit.report.figures import INK, MODEL_COLOURS, Panel, drawing, log_scale
from hlwkit.walks.mean_field import predicted_k, rank_profile
from hlwkit.walks.models import MODELS, PAPER_SIDE


def _shade(alpha: float | None) -> object:
    return colormaps["viridis"](alpha) if alpha else MODEL_COLOURS["lw"]


def _label(outcome: Outcome) -> str:
    return f"α = {outcome.walk.alpha:g}" + " (LW)" * (outcome.walk.alpha == 0)


def sections_of(result: Reproduction) -> dict[str, list[Panel]]:
    """Figures by heading. They show the longest runs under the default boundary rule."""
    longest = [o for o in result.outcomes if (o.walk.boundary, o.days) == ("redraw", result.plan.days[-1])]
    grid = [outcome for outcome in longest if outcome.walk.model == "hlw"]
    typical = [o for o in grid if o.walk.beta == TYPICAL_BETA and o.walk.alpha in (0, 0.2, 0.5, 0.9)]
    return {
        "Sample traces": _traces(result),
        "Who is met once": _once(typical, grid),
        "Contact frequency": _frequency(typical, grid, longest),
        "Distance from home, and the mean-field theory": _mean_field(typical, grid),
        "Routing": delivery_panels(result.delivery, TYPICAL_BETA),
    }


def _traces(result: Reproduction) -> list[Panel]:
    panels: list[Panel] = []
    for model, path in result.traces.items():
        settings = f"{'α = 0.2, ' * (model == 'hlw')}β = {TYPICAL_BETA}"
        caption = f"Fig. 3. {MODELS[model].title}, {settings}, for {TRACE_HOURS} h. The dot is the start."
        with drawing(panels, caption, "x, m", "y, m") as axes:
            axes.plot(*path.T, color=MODEL_COLOURS[model], linewidth=0.6)
            axes.plot(*path[0], "o", color=INK, markersize=4)
            axes.set(xlim=(0, PAPER_SIDE), ylim=(0, PAPER_SIDE), aspect=1)
    return panels


def _over_beta(panels: list[Panel], grid: list[Outcome], name: str, label: str, caption: str) -> None:
    with drawing(panels, caption, "β", label) as axes:
        for alpha in dict.fromkeys(outcome.walk.alpha for outcome in grid):
            own = [outcome for outcome in grid if outcome.walk.alpha == alpha]
            betas, values = np.array([(o.walk.beta, o.figures[name]) for o in own]).T
            axes.plot(betas, values, "o-", color=_shade(alpha), markersize=3, label=_label(own[0]))
            if name == "k_lsq":
                ends = np.array([(o.figures["k_lsq_low"], o.figures["k_lsq_high"]) for o in own]).T
                axes.vlines(betas, *ends, color=_shade(alpha), linewidth=1)
        if name == "beta_tilde":
            axes.plot([0, 1], [0, 1], ":", color=INK, label="β̃ = β")
        if name == "k_lsq":
            axes.axhline(2, linestyle=":", color=INK, label="k = 2")
            log_scale(axes, "y")
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))


def _once(typical: list[Outcome], grid: list[Outcome]) -> list[Panel]:
    panels: list[Panel] = []
    with drawing(panels, f"Fig. 4a. R(t) of all pairs, at β = {TYPICAL_BETA}.", "Days", "R(t)") as axes:
        for outcome in typical:
            axes.plot(*outcome.once_curve, color=_shade(outcome.walk.alpha), label=_label(outcome))
    _over_beta(panels, grid, "mean_once_share", "⟨R⟩t", "Fig. 4b. ⟨R⟩t over α and β.")
    return panels


def _ccdfs(panels: list[Panel], outcomes: list[Outcome], caption: str, beside: Outcome | None = None) -> None:
    with drawing(panels, caption, "Encounters of one pair, x", "P(X ≥ x)") as axes:
        for outcome in outcomes:
            axes.plot(*outcome.frequency_ccdf, ".-", color=_shade(outcome.walk.alpha), label=_label(outcome))
        if beside:
            axes.plot(*beside.frequency_ccdf, ":", color=INK, label=f"HLW, {_label(beside)}")
        log_scale(axes, "xy")


def _frequency(typical: list[Outcome], grid: list[Outcome], longest: list[Outcome]) -> list[Panel]:
    panels: list[Panel] = []
    _ccdfs(panels, typical, f"Fig. 5a. HLW and LW, at β = {TYPICAL_BETA}.")
    _over_beta(panels, grid, "k_lsq", "k_lsq", "Fig. 5b. k over α and β, with 95% intervals.")
    for number, model, detail in ((6, "hrw", ", with legs of 50 m on average"), (7, "hrwp", "")):
        own = [outcome for outcome in longest if outcome.walk.model == model]
        _ccdfs(panels, own, f"Fig. {number}. {MODELS[model].title}{detail}.", typical[1])
    return panels


def _mean_field(typical: list[Outcome], grid: list[Outcome]) -> list[Panel]:
    panels: list[Panel] = []
    caption = f"Fig. 9a. Where encounters begin, at β = {TYPICAL_BETA}. β̃ is fitted in the shaded range."
    with drawing(panels, caption, "Distance from home r, m", "Share at r or beyond") as axes:
        axes.axvspan(*NEAR, color="#f0f1f3", zorder=0)
        for outcome in typical:
            label = f"{_label(outcome)}: β̃ = {outcome.figures['beta_tilde']:.2f}"
            axes.plot(DISTANCES, outcome.distance_ccdf, color=_shade(outcome.walk.alpha), label=label)
        axes.set_ylim(0.01, 1.2)
        log_scale(axes, "xy")
    _over_beta(panels, grid, "beta_tilde", "β̃", "Fig. 9b. β̃ against β.")

    caption = (
        "A walker's partners by rank, and (dashed) the concentric zones' prediction from the measured β̃."
    )
    with drawing(panels, caption, "Rank j", "Mean encounters") as axes:
        for outcome in typical[1:]:
            colour, measured = _shade(outcome.walk.alpha), outcome.rank_curve
            axes.plot(RANKS, np.where(measured >= 1, measured, np.nan), color=colour, label=_label(outcome))
            axes.plot(
                RANKS, measured[0] * rank_profile(RANKS, outcome.figures["beta_tilde"]), "--", color=colour
            )
        log_scale(axes, "xy")
    with drawing(panels, "Fig. 10. k against β̃, for every run with α > 0.", "β̃", "k_lsq") as axes:
        homesick = [outcome for outcome in grid if outcome.walk.alpha]
        x, k = np.array([(o.figures["beta_tilde"], o.figures["k_lsq"]) for o in homesick]).T
        for outcome, at in zip(homesick, zip(x, k, strict=True), strict=True):
            label = _label(outcome) if outcome.walk.beta == TYPICAL_BETA else ""
            axes.plot(*at, "o", color=_shade(outcome.walk.alpha), markersize=4, label=label)
        axes.plot(np.sort(x), predicted_k(np.sort(x)), "--", color=INK, label="k = 1/β̃")
        log_scale(axes, "xy")
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return panels
