"""How long small jobs take, which is mostly imports, and how long their first use takes.

Usage: python benchmarks/startup.py
"""

import os
import tempfile
from pathlib import Path

from measure import HLWKIT, compile_hlwkit, run, show

SAMPLE, ROUTINE = (Path(__file__).parents[1] / name for name in ("sample_logs", "sample_routine"))


def first_and_later(command: str, *arguments: object) -> None:
    """`{}` among the arguments stands for a new path."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NUMBA_CACHE_DIR"] = folder
        runs = [
            run(
                *HLWKIT,
                command,
                *(word.format(f"{folder}/{n}") if isinstance(word, str) else word for word in arguments),
            )
            for n in range(3)
        ]
    show(command, min(runs[1:]), f"first use: {runs[0].wall:.1f} s")


compile_hlwkit()
print("Small jobs")
show("--help", run(*HLWKIT, "--help", repeats=5))
show("encounters", run(*HLWKIT, "encounters", SAMPLE, repeats=5))
first_and_later("stats", SAMPLE)
first_and_later("simulate")
first_and_later("network", SAMPLE)
first_and_later("route", SAMPLE)
first_and_later("twin", ROUTINE, "--out", "{}")
first_and_later("compare", "--sim", ROUTINE, "--effort", 0.5, "--out", "{}.html")
