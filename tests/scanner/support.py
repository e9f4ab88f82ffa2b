"""What the scanner's tests, and its long runs, share."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pyarrow as pa

from hlwkit.log.manifest import is_log
from hlwkit.log.parquet import COVERAGE, DETECTIONS, Rows, plain
from hlwkit.log.reader import read_rows
from hlwkit.log.schema import Kind, Radio, Role, Sighting
from hlwkit_scanner.clock import Clock
from hlwkit_scanner.daemon import record
from hlwkit_scanner.radios import sources_for
from hlwkit_scanner.settings import Settings
from hlwkit_scanner.source import Source

NOON = 1_800_014_400
"""2027-01-15 12:00 UTC."""


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def tables(folder):
    """A log's detections and coverage so far, as DataFrames."""
    chunks = [Rows(DETECTIONS.empty_table(), COVERAGE.empty_table())]
    if is_log(folder):
        chunks += map(plain, read_rows(folder))
    return Rows(*(pa.concat_tables(parts).to_pandas() for parts in zip(*chunks, strict=True)))


def advert(address, kind=Kind.PUBLIC, rssi=-60):
    return Sighting(Radio.BLE, address, kind, Role.UNKNOWN, rssi)


def address_of(number, first_byte=0x00):
    return (bytes([first_byte]) + number.to_bytes(5)).hex(":").upper()


class LiveScan:
    def __init__(self, folder):
        self.folder = folder
        self.notices = []
        self.future = None

    def wait_for_row(self, table, query):
        """Wait for a matching row in a window that is not yet on disk, and return those that match."""
        after = max(tables(self.folder).coverage.window, default=-1)

        def matching():
            assert not self.future.done(), self.future.result()
            return getattr(tables(self.folder), table).query(f"window > {after} and ({query})")

        wait_for(lambda: len(matching()))
        return matching()


@contextmanager
def scanning(folder, sources=None, **options):
    """Scan in the background, in real time, keeping addresses."""
    settings = Settings(folder, **{"interval": 0.4, "keep_addresses": True, **options})
    assert sources or set(settings.wanted) <= {Radio.BLE, Radio.CLASSIC}, "it would use this machine's Wi-Fi"
    scan, stop = LiveScan(folder), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        arguments = (
            settings,
            sources or sources_for(settings),
            Clock(),
            stop,
            scan.notices.append,
            lambda _: None,
        )
        scan.future = pool.submit(record, *arguments)
        try:
            yield scan
        finally:
            stop.set()
    scan.future.result()


class FastClock(Clock):
    """A machine whose time moves only when it is told to."""

    def __init__(self, boot="first", wall=NOON, synced=True):
        super().__init__()
        self._stamp = self._stamp._replace(boot=boot)
        self.uptime = 100.0
        self.boot_time = wall - self.uptime
        self.synced = synced

    def now(self):
        return self.uptime

    awake = now

    def wall(self):
        return self.boot_time + self.uptime

    def is_synced(self):
        return self.synced

    def sleep(self, seconds):
        time.sleep(0.001)


def run_fast(folder, windows, heard_in, clock=None, notify=lambda line: None, **options):
    """Run the daemon for some windows of 20 s, as fast as it goes. `heard_in(n)` gives the nth's adverts."""
    clock, stop, ears = clock or FastClock(), threading.Event(), []
    numbers = iter(range(windows))

    async def listen(ear):
        ears.append(ear)
        ear.ready(Radio.BLE, "a script")
        await asyncio.Event().wait()

    def play_one_window(progress):
        if (number := next(numbers, None)) is None:
            stop.set()
            return
        ear = ears[-1]
        start = ear.window_start()
        clock.uptime = start + 5
        for sighting in heard_in(number):
            ear.heard(sighting)
        ear.swept(Radio.BLE, [])
        ear.signs_of_life += 1
        clock.uptime = max(clock.uptime, start + ear.interval)

    source = Source([Radio.BLE], listen, patience=1e9)
    return record(
        Settings(folder, radios=("ble",), **options), [source], clock, stop, notify, play_one_window
    )
