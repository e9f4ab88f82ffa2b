"""The installed hlwkit on the real Linux stack. This runs inside the guest, in order, as root."""

import ctypes
import json
import re
import shlex
import subprocess
import time
from itertools import pairwise
from pathlib import Path

import pytest

from hlwkit.log.pseudonyms import load_key
from hlwkit.log.reader import read_rows
from hlwkit_scanner.radios.monitor import open_capture
from hlwkit_scanner.source import Unavailable

WINDOW = 20
HOME = Path("/home/ann")
# Awkward on purpose: it passes through a unit file.
LOG = HOME / 'study "A" 100%h $HOME'
IN_RANGE = {
    ("ble", "4C:11:22:00:00:01", "public", "unknown"),
    ("ble", "C3:11:22:00:00:02", "static", "unknown"),
    ("ble", "5A:11:22:00:00:03", "rotating", "unknown"),
    ("ble", "00:1A:7D:00:00:08", "public", "audio-video"),
    ("classic", "00:1A:7D:00:00:07", "public", "phone"),
    ("classic", "00:1A:7D:00:00:08", "public", "audio-video"),
    ("wifi-ap", "00:11:22:00:00:06", "public", "access-point"),
    ("wifi-station", "00:11:22:00:00:04", "public", "station"),
    ("wifi-station", "DA:A1:19:00:00:05", "rotating", "station"),
}
BLUETOOTH, WIFI = {"ble", "classic"}, {"wifi-ap", "wifi-station"}


def sh(command, fails=False):
    result = subprocess.run(
        command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=300
    )
    assert (result.returncode != 0) == fails, f"{command}\n{result.stdout}"
    return result.stdout


def as_ann(*arguments, fails=False):
    command = shlex.join(["hlwkit", *map(str, arguments)])
    output = sh(f"cd {HOME} && runuser -u ann -- {command}", fails)
    print(f"\n$ {command}\n{output}")
    assert "Traceback" not in output
    return output


def wait_for(condition, seconds=6 * WINDOW):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out\n" + sh("journalctl -u hlwkit -n 20")
        time.sleep(3)
    return result


def rows(table, folder=LOG, since=0):
    """The rows that end after `since`, with times in seconds."""
    found = [row for chunk in read_rows(folder) for row in getattr(chunk, table).to_pylist()]
    found = [row | {name: row[name].timestamp() for name in ("start", "end")} for row in found]
    return [row for row in found if row["end"] > since]


def seen(folder, since=0):
    return {(r["radio"], r["device"], r["kind"], r["role"]) for r in rows("detections", folder, since)}


def in_range(radios):
    key = load_key(HOME / ".config/hlwkit/key")
    return {(radio, key.pseudonym(address), *rest) for radio, address, *rest in IN_RANGE if radio in radios}


def heard_since(moment, radios):
    """When each radio first heard something after `moment`; None until all have."""
    later = [row for row in rows("detections", since=moment) if row["start"] > moment]
    first = {row["radio"]: row["start"] for row in sorted(later, key=lambda row: -row["start"])}
    return {radio: first[radio] for radio in sorted(radios)} if radios <= first.keys() else None


def service_property(name):
    return sh(f"systemctl show hlwkit --value -p {name}").strip()


@pytest.fixture(autouse=True, scope="session")
def machine():
    sh("systemctl mask --now NetworkManager")
    wait_for(lambda: "Powered: yes" in sh("timeout 5 bluetoothctl show || true"))


def test_with_no_options_and_no_privileges_it_uses_bluetooth_and_says_what_it_skipped():
    assert re.search(r"warning +wifi-ap .*\n +to mend: +hlwkit service install", as_ann("doctor"))
    output = as_ann("scan", "--duration", "60s")
    assert "wifi-ap: skipped" in output
    assert "wifi-station: skipped" in output
    assert seen(HOME / "logs") >= in_range(BLUETOOTH)
    assert {row["radio"] for row in rows("coverage", HOME / "logs")} == BLUETOOTH


def test_the_cure_for_the_cache_of_bluetoothd_keeps_addresses_off_the_disk():
    on_disk = "find /var/lib/bluetooth -xdev -name '4C:11*'"
    assert sh(on_disk)
    sh("rm /var/lib/bluetooth/*/cache/*")
    sh(re.search(r"privacy .*\n +to mend: +(.*)", as_ann("doctor", "--radio", "ble"))[1])
    assert re.search("ok +privacy", as_ann("doctor", "--radio", "ble"))
    wait_for(
        lambda: as_ann("scan", "--radio", "ble", "--duration", "15s") and sh("ls /var/lib/bluetooth/*/cache")
    )
    assert not sh(on_disk)


def test_a_capture_on_another_link_type_is_refused():
    with pytest.raises(Unavailable, match="radiotap"):
        open_capture("lo")


def test_a_full_disk_loses_nothing_once_there_is_room_again():
    folder = Path("/mnt/log")
    sh("mount -t tmpfs -o size=1m none /mnt")
    command = ["hlwkit", "scan", folder, "--radio", "ble", "--interval", "2s"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as scan:
        try:
            wait_for(lambda: any(folder.glob("_journal*")))
            sh("cat /dev/zero > /mnt/ballast", fails=True)
            assert any("No space left" in line for line in scan.stderr)
            time.sleep(6)
            sh("rm /mnt/ballast")
            assert any("again" in line for line in scan.stderr)
        finally:
            scan.terminate()
    assert scan.returncode == 0
    assert all(row["end"] == following["start"] for row, following in pairwise(rows("coverage", folder)))


class TestService:
    @pytest.fixture(autouse=True, scope="class")
    @staticmethod
    def service():
        # The stations are on channel 11, so only hopping finds them.
        sh("iw dev wlan1 set type monitor && ip link set wlan1 up && iw dev wlan1 set channel 1")
        as_ann("service", "install", LOG)
        wait_for(lambda: heard_since(0, BLUETOOTH | WIFI))
        yield
        as_ann("status", LOG)
        as_ann("service", "remove")
        print(sh("journalctl -u hlwkit -o cat"))
        sh("ip link set wlan1 down && iw dev wlan1 set type managed")
        assert service_property("LoadState") == "not-found"
        assert not list(LOG.glob("_journal*"))
        assert not re.search("(?i)(:[0-9a-f]{2}){5}", sh("journalctl -u hlwkit -o cat"))

    def test_every_radio_is_in_the_log_with_the_right_kind(self):
        settled = time.time() + 2 * WINDOW
        wait_for(lambda: len(rows("coverage", since=settled)) >= 8)
        assert seen(LOG, settled) == in_range(BLUETOOTH | WIFI)
        latest = rows("coverage")[-4:]
        print(*latest, sep="\n")
        assert all(row["state"] == "listening" and row["listened"] > 0.8 * WINDOW for row in latest)
        # Nothing in range ever changes, yet each device is in each window.
        assert sum(row["window"] == latest[0]["window"] for row in rows("detections")) == len(IN_RANGE)

    def test_it_runs_as_the_user_with_two_capabilities(self):
        status = Path(f"/proc/{service_property('MainPID')}/status").read_text()
        print(*re.findall("VmHWM.*", status))
        assert re.search(r"Uid:\s+1000\s+1000", status)
        assert re.findall(r"Cap(?:Eff|Bnd):\s+0*(\w+)", status) == [f"{1 << 12 | 1 << 13:x}"] * 2

    @pytest.mark.parametrize(
        ("harm", "mend", "radios", "state"),
        [
            pytest.param(
                "systemctl mask bluetooth && systemctl kill -s KILL bluetooth",
                "systemctl unmask bluetooth && systemctl start bluetooth",
                BLUETOOTH,
                "missing",
                id="bluetoothd killed",
            ),
            pytest.param(
                "bluetoothctl power off", "bluetoothctl power on", BLUETOOTH, "off", id="power cycle"
            ),
            pytest.param(
                "ip link set wlan0 down && ip link set wlan1 down",
                "ip link set wlan0 up && ip link set wlan1 up",
                WIFI,
                "off",
                id="interfaces dropped",
            ),
            pytest.param(
                "systemctl stop controller",
                "systemctl start controller",
                BLUETOOTH,
                "missing",
                id="adapter unplugged",
            ),
            pytest.param(
                "systemctl kill -s STOP bluetooth",
                "systemctl kill -s CONT bluetooth",
                BLUETOOTH,
                "hung",
                id="bluetoothd hung",
            ),
            pytest.param(
                # Not "all", which would also silence the access point and the stations.
                "rfkill block bluetooth $(cat /sys/class/net/wlan[01]/phy80211/rfkill*/index)",
                "rfkill unblock all && sleep 2 && ip link set wlan0 up && ip link set wlan1 up",
                BLUETOOTH | WIFI,
                "off",
                id="flight mode",
            ),
        ],
    )
    def test_a_radio_is_heard_again_within_two_windows_and_the_gap_is_in_coverage(
        self, harm, mend, radios, state
    ):
        def windows_inside(start):
            return [row for row in rows("coverage", since=start) if row["start"] > start]

        scanner = service_property("MainPID")
        sh(harm)
        harmed = time.time()
        gap = wait_for(lambda: windows_inside(harmed + 2))
        heard_meanwhile = {row["radio"] for row in rows("detections", since=harmed + 2)}
        mended = time.time()
        sh(mend)
        print(*((row["radio"], round(row["listened"], 1), row["state"]) for row in gap))
        for row in gap:
            if row["radio"] in radios:
                assert (row["listened"], row["state"]) == (0, state)
            else:
                assert row["listened"] >= WINDOW / 2
        assert not radios & heard_meanwhile
        delays = {r: round(t - mended, 1) for r, t in wait_for(lambda: heard_since(mended, radios)).items()}
        print("seconds until heard again:", delays)
        assert max(delays.values()) <= 2 * WINDOW
        assert service_property("MainPID") == scanner

    def test_a_killed_bluetoothd_is_started_again_without_anyone_s_help(self):
        sh("systemctl kill -s KILL bluetooth")
        killed = time.time()
        first = wait_for(lambda: heard_since(killed + 1, BLUETOOTH))
        print("seconds until heard again:", {radio: round(t - killed, 1) for radio, t in first.items()})
        assert max(first.values()) - killed <= 2 * WINDOW
        assert {
            row["radio"] for row in rows("coverage", since=killed) if row["state"] != "listening"
        } >= BLUETOOTH

    def test_an_access_point_that_has_gone_is_not_read_from_the_kernel_s_cache(self):
        previous = rows("coverage")[-1]["window"]
        wait_for(lambda: rows("coverage")[-1]["window"] > previous)
        time.sleep(WINDOW * 0.6)  # This window's sweep is over, and has put it in the cache.
        sh("ip -n air link set wlan2 down")
        gone = time.time()
        assert "00:11:22:00:00:06" in sh("iw dev wlan0 scan dump")
        later = wait_for(
            lambda: [r for r in rows("coverage") if r["start"] > gone and r["radio"] == "wifi-ap"]
        )
        sh("systemctl restart access-point")
        assert later[0]["listened"] == WINDOW
        assert "wifi-ap" not in {r["radio"] for r in rows("detections") if r["window"] == later[0]["window"]}

    def test_a_pause_like_a_sleep_is_one_gap(self):
        # The guest does not wake from a real suspend.
        sh("systemctl kill -s STOP hlwkit")
        asleep = time.time()
        time.sleep(2 * WINDOW + 2)
        sh("systemctl kill -s CONT hlwkit")
        awake = time.time()
        first = wait_for(lambda: heard_since(awake, BLUETOOTH | WIFI))
        print("seconds until heard again:", {radio: round(t - awake, 1) for radio, t in first.items()})
        assert max(first.values()) - awake <= 2 * WINDOW
        gaps = [row for row in rows("coverage", since=asleep) if row["state"] == "asleep"]
        assert sorted((row["radio"], row["listened"]) for row in gaps) == [(r, 0) for r in sorted(first)]

    def test_rows_from_before_a_clock_sync_get_their_right_time(self):
        before = rows("coverage")
        assert {row["synced"] for row in before} == {False}
        # What a time daemon does: step the clock, then tell the kernel that its error is small.
        time.clock_settime(time.CLOCK_REALTIME, time.time() + 3 * 3600)
        set_error = (ctypes.c_long * 64)(0x4, 0, 0, 1000)
        assert ctypes.CDLL(None).adjtimex(set_error) >= 0
        wait_for(lambda: {row["synced"] for row in rows("coverage")} == {True})
        for old, new in zip(before, rows("coverage"), strict=False):
            assert new["start"] - old["start"] == pytest.approx(3 * 3600, abs=1)

    def test_the_watchdog_replaces_a_frozen_scanner(self):
        frozen = service_property("MainPID")
        sh(f"kill -STOP {frozen}")
        wait_for(lambda: service_property("MainPID") not in (frozen, "0"), seconds=300)
        restarted = time.time()
        wait_for(lambda: heard_since(restarted, BLUETOOTH | WIFI))
        assert "Watchdog timeout" in sh("journalctl -u hlwkit")


class TestNetworkManager:
    @pytest.fixture(autouse=True, scope="class")
    @staticmethod
    def connected():
        # What a user who is logged in at the machine may do anyway.
        Path("/etc/polkit-1/rules.d/ann.rules").write_text(
            'polkit.addRule(function (action) { if (/wifi.scan$/.test(action.id)) return "yes"; });'
        )
        sh("systemctl unmask NetworkManager && systemctl start NetworkManager")
        addresses = "ipv4.method manual ipv4.addresses 192.0.2.2/24 ipv6.method disabled"
        sh(f"nmcli connection add type wifi con-name rig ifname wlan0 ssid Rig {addresses}")
        wait_for(lambda: "100 (connected)" in sh("nmcli -g GENERAL.STATE device show wlan0"))

    def test_it_never_takes_the_connected_interface_or_one_that_is_managed(self):
        scan = "hlwkit scan /tmp/refused --radio wifi-station --duration 5s"
        assert "no interface is in monitor mode" in sh(scan, fails=True)
        assert "wlan0 carries a connection" in sh(f"{scan} --monitor wlan0", fails=True)
        assert "nmcli device set wlan1 managed no" in sh(f"{scan} --monitor wlan1", fails=True)
        assert "Connected to" in sh("iw dev wlan0 link")

    def test_a_named_spare_interface_is_put_into_monitor_mode_and_back(self):
        sh("nmcli device set wlan1 managed no")
        assert "needs CAP_NET_RAW" in as_ann(
            "scan", "--radio", "wifi-station", "--monitor", "wlan1", fails=True
        )
        as_ann("service", "install", "spare", "--monitor", "wlan1", "--channel", "1", "--channel", "11")
        wait_for(lambda: seen(HOME / "spare") >= in_range(WIFI))
        as_ann("service", "remove")
        assert "type managed" in sh("iw dev wlan1 info")
        assert "Connected to" in sh("iw dev wlan0 link")

    def test_without_privileges_access_points_come_from_it_but_never_from_its_cache(self):
        sh("nmcli connection delete rig")
        folder = HOME / "unprivileged"
        command = ["runuser", "-u", "ann", "--", "hlwkit", "scan", folder, "--radio", "wifi-ap"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as scan:
            try:
                wait_for(lambda: (folder / "_log.json").exists() and len(rows("detections", folder)) >= 3)
                sh("systemctl stop access-point")
                gone = time.time()
                assert "Rig" in sh("nmcli device wifi list --rescan no")
                wait_for(lambda: len(rows("coverage", folder, gone)) >= 4)
            finally:
                sh(f"kill $(cat /proc/{scan.pid}/task/*/children)")
            assert "(NetworkManager)" in scan.stderr.read()
        assert seen(folder) == in_range({"wifi-ap"})
        heard = {row["window"] for row in rows("detections", folder)}
        for row in rows("coverage", folder)[1:-1]:
            assert row["listened"] == WINDOW
            if not row["start"] < gone < row["end"]:
                assert (row["window"] in heard) == (row["end"] < gone)
        assert json.loads(as_ann("status", folder, "--json"))["addresses"] == 1
