"""Stays and places beside infostop and trackintel, on synthetic fixes.

    python benchmarks/stops.py [--peers PYTHON]

PYTHON is an interpreter that has infostop and trackintel. infostop pins an old infomap, so it needs an
environment of its own. Peers that it lacks are skipped.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import HLWKIT, run, show

import hlwkit

# Each defines `call`, which returns the number of places. All use 30 m, 10 minutes and gaps of up to 24 h.
SCRIPTS = {
    "hlwkit": """
import hlwkit
def call():
    return hlwkit.find_stops(fixes).summary["places"]
""",
    "infostop": """
import infostop
array = fixes[["lat", "lon", "time"]].to_numpy()
def call():
    return infostop.Infostop(r1=30, r2=30, min_staying_time=600).fit_predict(array).max() + 1
""",
    "trackintel": """
import geopandas, trackintel, warnings
warnings.simplefilter("ignore")
table = pd.DataFrame({"user_id": 0, "tracked_at": pd.to_datetime(fixes.time, unit="s", utc=True)})
points = geopandas.points_from_xy(fixes.lon, fixes.lat)
table = trackintel.Positionfixes(geopandas.GeoDataFrame(table, geometry=points, crs=4326))
def call():
    _, stays = table.generate_staypoints(dist_threshold=30, time_threshold=10, gap_threshold=1440)
    return len(stays.generate_locations(epsilon=30)[1])
""",
}
LOAD = "import sys, time, pandas as pd\nfixes = pd.read_csv(sys.argv[1])\n"
TIME_CALLS = """
seconds = []
for _ in range(int(sys.argv[2])):
    began = time.process_time()
    places = call()
    seconds.append(time.process_time() - began)
print(min(seconds), places)
"""


def synthetic_fixes(count, spacing):
    """Half-hour stays with 5 m of noise, joined by straight trips of a quarter of an hour."""
    visits = hlwkit.generate_epr(count * spacing // 2700 + 1, longest=20_000).visits
    knots = (2700 * np.arange(len(visits))[:, None] + [0, 1800]).ravel()
    seconds, noise = spacing * np.arange(count), np.random.default_rng(0).normal(0, 4.5e-5, (2, count))
    lat, lon = noise + [np.interp(seconds, knots, visits[axis].repeat(2)) for axis in ("lat", "lon")]
    return pd.DataFrame({"time": 1_600_000_000 + seconds, "lat": 40 + lat, "lon": 116 + lon}).round(7)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", default=sys.executable)
    peers = parser.parse_args().peers
    pythons = {"hlwkit": sys.executable}
    for name in ("infostop", "trackintel"):
        probe = f"import importlib.util, sys; sys.exit(not importlib.util.find_spec({name!r}))"
        if subprocess.run([peers, "-c", probe]).returncode:
            print(f"{name} is not installed: skipped")
        else:
            pythons[name] = peers
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "fixes.csv")
        for count, spacing in ((5_000, 300), (200_000, 5), (200_000, 60)):
            synthetic_fixes(count, spacing).to_csv(path, index=False)
            print(f"{count:,} synthetic fixes, {spacing} s apart")
            for name, python in pythons.items():
                repeats = 1 if name == "trackintel" else 5
                seconds, places = run(
                    python, "-c", LOAD + SCRIPTS[name] + TIME_CALLS, path, repeats
                ).output.split()
                print(f"  {name + ', call':<22}{float(seconds):7.3f} CPU s  {places} places", flush=True)
            show("hlwkit stops", run(*HLWKIT, "stops", path, repeats=3))
            if "infostop" in pythons:
                show(
                    "infostop script",
                    run(peers, "-c", LOAD + SCRIPTS["infostop"] + "call()", path, repeats=3),
                )


if __name__ == "__main__":
    main()
