"""Timing whole processes, so that imports and loading count for hlwkit and its peers alike."""

import os
import subprocess
import sys
import time
from typing import NamedTuple

HLWKIT = [sys.executable, "-m", "hlwkit"]


class Run(NamedTuple):
    cpu: float
    wall: float
    peak_mb: float
    output: str


def run(*command: object, repeats: int = 1) -> Run:
    """The run with the least CPU time, since a shared machine only ever adds to it."""
    runs = []
    for _ in range(repeats):
        began = time.perf_counter()
        with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"failed: {command}")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        runs.append(Run(usage.ru_utime + usage.ru_stime, time.perf_counter() - began, peak, output))
    return min(runs)


def python(code: str, *arguments: object, repeats: int = 1) -> Run:
    return run(sys.executable, "-c", code, *arguments, repeats=repeats)


def show(name: str, result: Run, note: str = "") -> None:
    print(
        f"  {name:<22}{result.cpu:7.2f} CPU s{result.wall:7.2f} s{result.peak_mb:7.0f} MB  {note}", flush=True
    )
