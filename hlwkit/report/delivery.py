"""The figures of the paper's two claims about routing."""

import pandas as pd

from hlwkit.durations import DAY, spell
from hlwkit.paper.delivery import FORGETFUL, MESSAGES, PROTOCOLS, TTL
from hlwkit.report.figures import COLOURS, Panel, drawing, log_scale


def delivery_panels(runs: pd.DataFrame, beta: float) -> list[Panel]:
    panels: list[Panel] = []
    runs = runs[(runs.boundary == "redraw") & (runs.days == runs.days.max())].sort_values("alpha")
    labels = {name: name for name in PROTOCOLS} | {
        name: f"prophet, {mode}" for mode, name in FORGETFUL.items()
    }
    figures = {
        "delivery_ratio": (
            "Delivery ratio",
            f"{MESSAGES:,} messages with a TTL of {spell(TTL)} and no other limit, in the second half of "
            f"{spell(runs.days.max() * DAY)} at β = {beta}. Dashed: PRoPHET without the nodes met once.",
        ),
        "mean_table_size": (
            "Table entries a node",
            "PRoPHET's memory. “repeated” stores nothing from a first encounter; “repeated-only” also drops "
            "what it hears of nodes that it has not met twice. Both must still recognise a second encounter.",
        ),
    }
    for column, (label, caption) in figures.items():
        with drawing(panels, caption, "α", label) as axes:
            for (name, shown), colour in zip(labels.items(), COLOURS, strict=False):
                own = runs[runs.protocol == name]
                if own[column].any() or column == "delivery_ratio":
                    style = "o-" if name in PROTOCOLS else "o--"
                    axes.plot(own.alpha, own[column], style, color=colour, markersize=3, label=shown)
            if column == "mean_table_size":
                axes.plot(
                    own.alpha, own.mean_met_once, ":", color=COLOURS[-1], label="names of those met once"
                )
                axes.set_ylim(0.8, 2 * runs[column].max())
                log_scale(axes, "y")
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2)
    return panels
