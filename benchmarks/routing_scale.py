"""Spray-and-wait over 10 million synthetic contacts of 10,000 nodes, from parquet and from ONE events.

Usage: python benchmarks/routing_scale.py
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import HLWKIT, python, run, show

MAKE = """
import sys, numpy as np, pyarrow as pa, pyarrow.parquet as pq
random, nodes, count = np.random.default_rng(0), 10_000, 10_000_000
a, start = random.integers(nodes, size=count), np.sort(random.integers(30 * 86_400, size=count))
b, end = (a + random.integers(1, nodes, count)) % nodes, start + random.integers(1, 60, count)
pq.write_table(pa.table({"a": a, "b": b, "start": start, "end": end}), sys.argv[1])
"""
OPTIONS = [
    "--protocol",
    "spray-and-wait",
    "--messages",
    10_000,
    "--buffer",
    "5M",
    "--bandwidth",
    "250k",
    "--json",
]

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        table, trace = Path(folder, "contacts.parquet"), Path(folder, "contacts.txt")
        python(MAKE, table)
        show("export --to one", run(*HLWKIT, "export", table, "--to", "one", "--out", trace))
        for source in (table, trace):
            result = run(*HLWKIT, "route", source, *OPTIONS)
            note = "{contacts:,} contacts, {delivered:,} of {created:,} delivered".format(
                **json.loads(result.output)
            )
            show(f"route {source.name}", result, note)
