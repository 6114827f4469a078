"""`hsbench capture` on 1,000 handshakes, against tshark's own dissection of the same file.

Targets: at most twice tshark's time, and ten times the handshakes in about ten times the time.
Each is a mutual DTLS 1.3 handshake with certificates: 37 data frames and their ACKs, with FCS.

tshark's dissection is the pass that any analysis needs: all its dissectors, and a few fields of
each layer printed. Its summary listing, which builds no fields, is timed too, without a target.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from hsbench import debian
from hsbench.process import run_tool

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.exchanges import Dtls
from support.wire import Link, fcs, with_acks, write_pcapng

MAX_RATIO = 2
MAX_GROWTH = 13
TIMEOUT_S = 1800
FIELDS = ("wpan.seq_no", "6lowpan.frag.tag", "udp.length", "dtls.handshake.type")


def write_capture(path: Path, handshakes: int) -> Path:
    link = Link()
    frames = (
        frame + fcs(frame)
        for seed in range(handshakes)
        for frame in with_acks(link.all_frames(Dtls(seed).handshake()))
    )
    write_pcapng(path, frames, 195)
    return path


def time_s(command: list[str | Path]) -> tuple[float, bytes]:
    """The wall time of a command, and what it printed."""
    start_s = time.perf_counter()
    output = run_tool(command, timeout_s=TIMEOUT_S).stdout
    return time.perf_counter() - start_s, output


def hsbench_time_s(path: Path, handshakes: int) -> float:
    took_s, output = time_s([Path(sys.executable).with_name("hsbench"), "capture", path, "--json"])
    found = [(h["complete"], h["messages"]) for h in json.loads(output)["handshakes"]]
    if found != [(True, 13)] * handshakes:
        sys.exit(f"hsbench did not find the {handshakes} handshakes")
    return took_s


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--handshakes", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    count, repeats = options.handshakes, options.repeats
    with tempfile.TemporaryDirectory() as folder:
        path = write_capture(Path(folder) / "base.pcapng", count)
        tshark: list[str | Path] = [debian.require("tshark"), "-n", "-r", path]
        fields = [*tshark, "-Tfields", *(f"-e{field}" for field in FIELDS)]
        # In turns, so that a slow spell of the machine falls on all three; then the median of each.
        turns = [
            (time_s(tshark)[0], time_s(fields)[0], hsbench_time_s(path, count))
            for _ in range(repeats)
        ]
        listing_s, tshark_s, ours_s = map(median, zip(*turns, strict=True))
        path = write_capture(Path(folder) / "large.pcapng", 10 * count)
        large_s = hsbench_time_s(path, 10 * count)
    ratio, growth = ours_s / tshark_s, large_s / ours_s
    print(f"tshark listing,  {count:>6} handshakes: {listing_s:6.2f} s")
    print(f"tshark fields,   {count:>6} handshakes: {tshark_s:6.2f} s")
    print(f"hsbench capture, {count:>6} handshakes: {ours_s:6.2f} s")
    print(f"hsbench capture, {10 * count:>6} handshakes: {large_s:6.2f} s")
    print(f"against tshark's fields: {ratio:.2f} times (at most {MAX_RATIO})")
    print(f"against tshark's listing: {ours_s / listing_s:.2f} times")
    print(f"ten times the input: {growth:.1f} times as long (at most {MAX_GROWTH})")
    return int(ratio > MAX_RATIO or growth > MAX_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
