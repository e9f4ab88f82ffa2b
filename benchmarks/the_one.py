"""Running a compiled copy of the ONE simulator (github.com/akeranen/the-one) in a scratch folder."""

import os
import sys
from contextlib import chdir
from pathlib import Path

from measure import Run, run

_COMMON = {
    "Scenario.name": "run",
    "Scenario.simulateConnections": "false",
    "Scenario.updateInterval": 1,
    "Scenario.nrofHostGroups": 1,
    "radio.type": "SimpleBroadcastInterface",
    "radio.transmitSpeed": "250k",
    "radio.transmitRange": 1,
    "Group.groupID": "n",
    "Group.nrofInterfaces": 1,
    "Group.interface1": "radio",
    "Group.movementModel": "StationaryMovement",
    "Group.nodeLocation": "0,0",
    "Group.router": "PassiveRouter",
    "Group.sendQueue": 2,
    "MovementModel.worldSize": "10,10",
    "Report.nrofReports": 1,
    "Report.reportDir": ".",
    "Events.nrof": 0,
}


def find_one(arguments: list[str]) -> Path:
    """The folder named first on the command line. Without a compiled ONE there, the benchmark ends."""
    if not arguments or not Path(arguments[0], "target", "core", "DTNSim.class").is_file():
        print("Skipped: give the folder of a compiled copy of the ONE.")
        sys.exit()
    return Path(arguments[0]).resolve()


def events(*files: Path) -> dict[str, object]:
    return {"Events.nrof": len(files)} | {f"Events{n}.filePath": file for n, file in enumerate(files, 1)}


def run_one(one: Path, scratch: Path, report: str, settings: dict[str, object]) -> tuple[Run, list[str]]:
    """Return the timing and the lines of the report."""
    chosen = _COMMON | {"Report.report1": report} | settings
    (scratch / "default_settings.txt").write_text("".join(f"{k} = {v}\n" for k, v in chosen.items()))
    classes = os.pathsep.join([str(one / "target"), str(one / "lib" / "*")])
    with chdir(scratch):
        timing = run("java", "-Xmx2G", "-XX:+UseSerialGC", "-cp", classes, "core.DTNSim", "-b", 1)
    return timing, (scratch / f"run_{report}.txt").read_text().splitlines()
