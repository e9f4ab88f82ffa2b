"""How long small jobs take, which is mostly imports. Usage: python benchmarks/startup.py"""

import tempfile
from pathlib import Path

from measure import HLWKIT, run, show

SAMPLE = Path(__file__).parents[1] / "sample_logs"

print("Small jobs")
show("--help", run(*HLWKIT, "--help", repeats=5))
show("encounters", run(*HLWKIT, "encounters", SAMPLE, repeats=5))
show("stats", run(*HLWKIT, "stats", SAMPLE, repeats=3))
show("simulate", run(*HLWKIT, "simulate", repeats=3))
with tempfile.TemporaryDirectory() as folder:
    show(
        "compare --sim", run(*HLWKIT, "compare", "--sim", SAMPLE, "--out", Path(folder, "r.html"), repeats=2)
    )
