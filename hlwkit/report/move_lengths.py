"""Figures of move lengths: by scale, and as pooling makes them look."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from hlwkit.places.lengths import PowerLaw, fit_lengths
from hlwkit.places.person import PersonScales
from hlwkit.places.sphere import Floats
from hlwkit.report.container_map import scale_colour
from hlwkit.report.figures import INK, Panel, drawing, log_scale
from hlwkit.report.places_wording import length, power_law

_MOST_CURVES = 100


def length_panels(people: Sequence[PersonScales]) -> list[Panel]:
    metres = np.concatenate([person.metres for person in people]).clip(1)
    scales = np.concatenate([person.model.scales for person in people])
    panels: list[Panel] = []

    edges = _edges(metres, bins=30)
    caption = "The container view. A move of scale d joins two containers of level d that share a parent."
    with drawing(panels, caption, "Length of a move", "Moves") as axes:
        for scale in np.unique(scales):
            counts, colour = np.histogram(metres[scales == scale], edges)[0], scale_colour(scale)
            label = f"Scale {scale}: median {length(float(np.median(metres[scales == scale])))}"
            axes.stairs(counts, edges, fill=True, color=colour, alpha=0.5, label=label)
        axes.margins(y=0.35)
        _length_axis(axes)

    edges, law = _edges(metres, bins=16), fit_lengths(metres)
    if law is None:
        return panels
    caption = (
        "The scale-free view of the same moves. Logarithmic axes can make a sum of humps look straight. "
    )
    with drawing(
        panels, caption + power_law(law.summary()), "Length of a move", "Density, per metre"
    ) as axes:
        if len(people) > 1:
            for number, person in enumerate(people[:_MOST_CURVES]):
                curve = _density(person.metres.clip(1), edges, len(person.metres))
                axes.plot(
                    *curve, color="#8c959f", alpha=0.5, linewidth=0.7, label=None if number else "People"
                )
        for scale in np.unique(scales):
            curve = _density(metres[scales == scale], edges, len(metres))
            axes.plot(*curve, ".-", color=scale_colour(scale), linewidth=1, label=f"Scale {scale}")
        axes.plot(*_density(metres, edges, len(metres)), "o", color=INK, markersize=4, label="Pooled")
        axes.plot(*_law_density(law, len(metres)), "--", color=INK, label=f"Power law, β = {law.beta:.2f}")
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.0e}".replace("e-0", "e-")))
        axes.tick_params(which="minor", labelleft=False)
        _length_axis(axes)
    return panels


def _edges(metres: Floats, bins: int) -> Floats:
    return np.geomspace(metres.min() / 1.1, metres.max() * 1.1, bins + 1)


def _density(metres: Floats, edges: Floats, total: int) -> tuple[Floats, Floats]:
    counts = np.histogram(metres, edges)[0]
    return np.sqrt(edges[:-1] * edges[1:]), np.where(counts, counts, np.nan) / np.diff(edges) / total


def _law_density(law: PowerLaw, total: int) -> tuple[Floats, Floats]:
    edges = np.geomspace(law.start, law.end, 50)
    return np.sqrt(edges[:-1] * edges[1:]), np.diff(law.share_below(edges)) / np.diff(
        edges
    ) * law.moves / total


def _length_axis(axes: Axes) -> None:
    log_scale(axes, "x")
    low, high = axes.get_xlim()
    if high / low > 30:
        axes.set_xticks(10.0 ** np.arange(np.ceil(np.log10(low)), np.log10(high), 1 + (high / low > 1e5)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda metres, _: length(metres)))
