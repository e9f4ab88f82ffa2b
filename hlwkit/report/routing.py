"""The figures that set routing protocols side by side."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from hlwkit.report.figures import COLOURS, Panel, drawing, log_scale
from hlwkit.routing.results import Routing

_LATENCIES_DRAWN = 300


def panels_of(result: Routing) -> list[Panel]:
    """Protocols take `COLOURS` in turn."""
    panels: list[Panel] = []
    table, messages = result.table, result.messages.dropna()
    colours = [COLOURS[at % len(COLOURS)] for at in range(len(table))]
    # Protocols often coincide, so each is drawn thinner than those beneath it.
    widths = np.linspace(1.2, 3.6, len(table))[::-1]
    own = [messages[messages.protocol == name] for name in table.protocol]

    caption = "Delivery over time. Each curve ends at the protocol's delivery ratio."
    with drawing(panels, caption, "Time since the message was created", "Share delivered") as axes:
        waits = messages.latency[messages.latency > 0]
        if len(waits):
            times = np.geomspace(min(waits.quantile(0.01), waits.max() / 10), waits.max(), _LATENCIES_DRAWN)
            for rows, colour, width in zip(own, colours, widths, strict=True):
                shares = np.searchsorted(np.sort(rows.latency), times, "right") / result.summary["created"]
                axes.plot(times, shares, color=colour, linewidth=width, drawstyle="steps-post")
            axes.set_ylim(0, 1.02)
            log_scale(axes, "x", of_time=True)

    with drawing(panels, "What delivery costs.", "Transfers per message created", "Delivery ratio") as axes:
        for row, colour in zip(result.summary["protocols"], colours, strict=True):
            if row["relayed"]:
                axes.plot(
                    row["relayed"] / row["created"], row["delivery_ratio"], "o", color=colour, alpha=0.8
                )
        if axes.has_data():
            axes.set_ylim(0, 1.04)
            log_scale(axes, "x")

    with drawing(panels, "The hops of the copy that arrived first.", "Hops", "Messages delivered") as axes:
        for rows, colour, width in zip(own, colours, widths, strict=True):
            if len(rows):
                counts = np.bincount(rows.hops.astype(int))[1:]
                axes.plot(
                    np.arange(1, len(counts) + 1), counts, "o-", color=colour, linewidth=width, markersize=4
                )
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.set_ylim(0, None)

    caption = "Routing tables at the end, for the protocols that keep one."
    with drawing(panels, caption, "Nodes, from the largest table down (share)", "Entries") as axes:
        nodes, shares = result.nodes, np.linspace(0, 1, 201)
        for name, colour, width in zip(table.protocol, colours, widths, strict=True):
            sizes = np.quantile(nodes.table_size[nodes.protocol == name], 1 - shares, method="nearest")
            if sizes.any():
                axes.plot(shares, np.where(sizes > 0, sizes, np.nan), color=colour, linewidth=width)
        if axes.has_data():
            axes.set(xlim=(0, 1), ylim=(0.8, 2 * nodes.table_size.max()))
            log_scale(axes, "y")
    return panels
