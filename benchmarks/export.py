"""The ONE loads a simulation's exported contacts and movement, and must find each contact at the same time.

Usage: python benchmarks/export.py ONE_FOLDER
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from the_one import events, find_one, run_one

import hlwkit

WALKERS, SIDE, STEPS = 50, 150, 3600


def check(name: str, lines: list[str], expected: set[tuple[float, int, int, str]]) -> bool:
    found = [(float(time), int(a), int(b), state) for time, _, a, b, state in map(str.split, lines)]
    theirs, ours = (sum(event[-1] == "up" for event in each) for each in (found, expected))
    differing = len(set(found) ^ expected)
    print(f"{name}: the ONE counts {theirs:,} contacts and hlwkit {ours:,}; {differing} events differ")
    return theirs == ours and not differing


def agrees(one: Path, scratch: Path) -> bool:
    walk = hlwkit.simulate(walkers=WALKERS, side=SIDE, duration=STEPS)
    contacts, file = walk.contacts().to_numpy().tolist(), scratch / "trace.txt"
    common = {"Group.nrofHosts": WALKERS, "Scenario.endTime": STEPS - 1}

    hlwkit.export(walk, file, to="one")
    lines = run_one(one, scratch, "ConnectivityONEReport", common | events(file))[1]
    links = {event for a, b, start, end in contacts for event in ((start, a, b, "up"), (end, a, b, "down"))}
    same_links = check("Contact trace", lines, links)

    hlwkit.export(walk, file, to="one-movement")
    moving = {
        "Scenario.simulateConnections": "true",
        "Group.movementModel": "ExternalMovement",
        "ExternalMovement.file": file,
        "MovementModel.worldSize": f"{SIDE + 1},{SIDE + 1}",
    }
    lines = run_one(one, scratch, "ConnectivityONEReport", common | moving)[1]
    # The ONE first looks at step 1, and sees a link down at the first step out of range.
    links = {(max(start, 1), a, b, "up") for a, b, start, end in contacts if end}
    links |= {(end + 1, a, b, "down") for a, b, _, end in contacts if 0 < end < STEPS - 1}
    return check("Movement trace", lines, links) and same_links


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        sys.exit(not agrees(find_one(sys.argv[1:]), Path(folder)))
