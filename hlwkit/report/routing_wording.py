"""What is said about a routing run, in the terminal and on its page."""

from collections.abc import Callable
from typing import Any

from hlwkit.durations import spell
from hlwkit.report.wording import NONE, Row, settings
from hlwkit.routing.sizes import spell_bytes

_WHOLE, _TENTHS = "{:,}".format, "{:,.1f}".format
_FIGURES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "delivered": ("Delivered", _WHOLE),
    "delivery_ratio": ("Delivery ratio", "{:.3f}".format),
    "mean_latency": ("Mean latency, s", _TENTHS),
    "median_latency": ("Median latency, s", _TENTHS),
    "mean_hops": ("Mean hops", "{:.2f}".format),
    "relayed": ("Relayed", _WHOLE),
    "overhead": ("Overhead", _TENTHS),
    "aborted": ("Transfers aborted", _WHOLE),
    "dropped": ("Copies dropped", _WHOLE),
    "expired": ("Copies expired", _WHOLE),
    "peak_buffer": ("Fullest buffer", spell_bytes),
    "mean_table_size": ("Table entries a node", _TENTHS),
    "mean_met_once": ("Names of those met once", _TENTHS),
}


def side_by_side(summary: Row) -> list[list[str]]:
    rows = summary["protocols"]
    return [["", *(row["protocol"] for row in rows)]] + [
        [label, *(NONE if row[name] is None else spelt(row[name]) for row in rows)]
        for name, (label, spelt) in _FIGURES.items()
        if any(row[name] is not None for row in rows)
    ]


def set_up(summary: Row) -> list[str]:
    parameters = summary["parameters"]
    messages, walk = parameters["messages"], parameters.get("walk")
    contacts = (
        f"{summary['contacts']:,} {'synthetic ' * summary['synthetic']}contacts of {summary['nodes']:,} nodes"
    )
    if walk:
        contacts += f" ({walk['model'].upper()}, {settings(walk)}, for {spell(walk['duration'])})"
    for name, label in (("gap", "bridging gaps of up to"), ("min_contact", "each lasting at least")):
        if name in parameters:
            contacts += f", {label} {spell(parameters[name])}"
    traffic = f"from {messages.get('file')}"
    if "file" not in messages:
        traffic = (
            f"of {spell_bytes(messages['size'])} among {messages['among']:,} nodes, drawn over "
            f"{spell(messages['to'] - messages['from'])}"
        )
    limits = [
        label.format(spelt(parameters[name]))
        for name, label, spelt in (
            ("buffer", "buffers of {}", spell_bytes),
            ("bandwidth", "{}/s", spell_bytes),
            ("ttl", "a TTL of {}", spell),
            ("clock", "a clock step of {}", spell),
        )
        if parameters[name]
    ]
    return [
        f"{contacts}.",
        f"{summary['created']:,} messages {traffic}; seed {summary['seed']}.",
        f"Limits: {', '.join(limits) or 'none'}.",
    ]
