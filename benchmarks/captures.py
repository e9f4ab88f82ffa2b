"""Reading captures beside dpkt, which extracts each frame's time, transmitter and signal.

Usage: python benchmarks/captures.py [CAPTURE ...]; without any, synthetic probe requests are used.
Both are timed after their imports. hlwkit also merges the frames into encounters.
"""

import random
import struct
import sys
import tempfile
import zlib
from pathlib import Path

from measure import python

FRAMES = 100_000
TIMED = """
import sys, time
{}
began = time.process_time()
frames = read(sys.argv[1])
print(frames, time.process_time() - began)
"""
READERS = {
    "hlwkit": """
import pandas, pyarrow, hlwkit.encounters
pyarrow.array([0])  # pyarrow finishes its own imports on first use.
def read(path):
    summary = hlwkit.find_encounters(path, listening=False).summary
    return summary["detections"] + sum(n for why, n in summary["left_out"].items() if "rotating" in why)
""",
    "dpkt": """
import dpkt
def read(path):
    frames = 0
    for time, packet in dpkt.pcap.UniversalReader(open(path, "rb")):
        header = dpkt.radiotap.Radiotap(packet)
        seen = time, header.data.mgmt.src, header.ant_sig.db
        frames += 1
    return frames
""",
}


def make(path: Path, checksums: bool) -> None:
    """Bursts of six probe requests with six elements; 60% of the bursts come from a new random address."""
    draw = random.Random(1)
    lasting = [b"\0" + draw.randbytes(5) for _ in range(2000)]
    elements = b"".join(
        bytes([number, size]) + bytes(size)
        for number, size in ((0, 0), (1, 4), (50, 8), (3, 1), (45, 26), (221, 30))
    )
    is_pcapng = path.suffix == ".pcapng"
    with path.open("wb") as file:
        if is_pcapng:
            file.write(struct.pack("<IIIHHqI", 0x0A0D0D0A, 28, 0x1A2B3C4D, 1, 0, -1, 28))
            file.write(struct.pack("<IIHHII", 1, 20, 127, 0, 65535, 20))
        else:
            file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 127))
        for number in range(FRAMES):
            if number % 6 == 0:
                sender = b"\xda" + draw.randbytes(5) if draw.random() < 0.6 else draw.choice(lasting)
            frame = b"\x40\0\0\0" + b"\xff" * 6 + sender + b"\xff" * 6 + draw.randbytes(2) + elements
            frame += struct.pack("<I", zlib.crc32(frame)) * checksums
            signal = draw.randint(-95, -40)
            packet = struct.pack("<xxHIBBHHbx", 16, 0x2E, 0x10 * checksums, 2, 2437, 0xA0, signal) + frame
            micros, size = 1_704_067_200_000_000 + number * 250_000, len(packet)
            if is_pcapng:
                length = 32 + size + -size % 4
                file.write(struct.pack("<7I", 6, length, 0, *divmod(micros, 1 << 32), size, size))
                file.write(packet + bytes(-size % 4) + struct.pack("<I", length))
            else:
                file.write(struct.pack("<4I", *divmod(micros, 10**6), size, size) + packet)


def compare(path: Path, title: str) -> None:
    counts, rates = set(), {}
    for name, code in READERS.items():
        runs = [python(TIMED.format(code), path).output.split() for _ in range(2)]
        counts.update(frames for frames, _ in runs)
        rates[name] = max(int(frames) / float(cpu) for frames, cpu in runs)
    if len(counts) > 1:
        sys.exit(f"the readers count {' and '.join(counts)} frames")
    ours, theirs = rates.values()
    print(f"{title}: hlwkit {ours:,.0f}, dpkt {theirs:,.0f} frames per CPU second, {ours / theirs:.0f} times")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        compare(Path(name), name)
    if not sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder:
            for ending, checksums in (("pcap", False), ("pcap", True), ("pcapng", True)):
                path = Path(folder, f"probes.{ending}")
                make(path, checksums)
                compare(path, f"{FRAMES:,} synthetic frames, {ending}{' with checksums' * checksums}")
