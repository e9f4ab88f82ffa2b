"""`hlwkit.fit_tail` beside igraph's `power_law_fit`, each with 2,500 resamples.

Usage: python benchmarks/tails.py [FILE ...], with one value per line; by default a Zipf sample.
"""

import sys
import time

import igraph
import numpy as np

import hlwkit

samples = {path: np.loadtxt(path) for path in sys.argv[1:]}
hlwkit.fit_tail(range(1, 100), resamples=1)  # Loads the compiled kernels.
for name, values in (samples or {"Zipf(2), 50,000": np.random.default_rng(0).zipf(2, 50_000)}).items():
    began = time.process_time()
    ours = hlwkit.fit_tail(values)
    between = time.process_time()
    # igraph takes 0.25 / precision² resamples.
    theirs = igraph.power_law_fit(values.tolist(), method="discrete", p_precision=0.01)
    seconds = between - began, time.process_time() - between
    print(name)
    print(f"  hlwkit {seconds[0]:6.2f} CPU s  xmin {ours.xmin}, {ours.exponent:.3f}, p {ours.p_value:.2f}")
    print(f"  igraph {seconds[1]:6.2f} CPU s  xmin {theirs.xmin:.0f}, {theirs.alpha:.3f}, p {theirs.p:.2f}")
    print(f"  {seconds[1] / seconds[0]:.0f} times")
