"""What merges cost: memory for a huge transcript, and time as a memory file grows. `make bench` runs this."""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from pi_hive.markdown import alignment, sections

from benchmarks.timing import row, table, verdict
from tests.support.hive import Node, Sandbox

SIZES, ROUNDS = (2_000, 20_000), 15
MEGABYTE = 2**20
PATH = "sessions/--work--/2026-03-01T10-00-00-000Z_huge.jsonl"
# ru_maxrss would start at the parent's peak. A child's is git's own, or the engine's size when it forked.
_MEASURED_SYNC = """
import resource, sys
from pi_hive.features import open_hive
from pi_hive.sync.run import sync
result = sync(open_hive(sys.argv[1]))
assert result.pushed and not result.held and not result.conflicts, result
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
print(peak, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
SHAPES: dict[str, Callable[[int], str]] = {
    "one long list": lambda number: f"- fact {number}\n",
    "sections of 20 lines": lambda number: f"- fact {number}\n" if number % 20 else f"## Topic {number}\n",
    "labels of 20 lines": lambda number: f"- fact {number}\n" if number % 20 else f"Topic {number}:\n",
    "seven lines, repeated": lambda number: f"- status {number % 7}\n",
}


def talk(node: Node, name: str, parent: str | None, turns: int) -> str | None:
    """Append entries of about 2 KB. Returns the last one's id."""
    with open(node.root / PATH, "a") as file:
        for turn in range(turns):
            fields = {"type": "message", "id": f"{name}{turn}", "parentId": parent}
            message = {"role": "user", "content": f"turn {turn:07} " * 146}
            print(json.dumps({**fields, "timestamp": "2026-03-01T10:00:00Z", "message": message}), file=file)
            parent = f"{name}{turn}"
    return parent


def transcript(label: str, megabytes: int, shared: float) -> None:
    turns = megabytes * 512
    with tempfile.TemporaryDirectory() as folder:
        hive = Sandbox(Path(folder))
        wsl, air = hive.join("wsl"), hive.join("air")
        wsl.write(PATH, json.dumps({"type": "session", "version": 3, "id": "huge"}) + "\n")
        parent = talk(wsl, "old", None, int(turns * shared))
        wsl.sync()
        air.sync()
        for node in (wsl, air):
            talk(node, node.name, parent, max(1, int(turns * (1 - shared) / 2)))
        wsl.sync()
        output = subprocess.check_output([sys.executable, "-c", _MEASURED_SYNC, air.root])
        engine, git = (int(kilobytes) / 1024 for kilobytes in output.split())
        size = (air.root / PATH).stat().st_size / MEGABYTE
    row(label, f"{size:.0f}", f"{engine:.0f}", f"{git:.0f}", *verdict(engine / size, 3))


def merge_markdown(base: bytes, ours: bytes, theirs: bytes) -> object:
    return sections.merge(base, ours, theirs, [])


def merge_seconds(merge: Callable[[bytes, bytes, bytes], object], shape: str, count: int) -> float:
    """One side prunes a tenth of the lines while the other appends. Small merges repeat, to last as long."""
    rows = [SHAPES[shape](number).encode() for number in range(count)]
    pruned = b"".join(line for number, line in enumerate(rows) if number % 10 != 5)
    base, repeats, started = b"".join(rows), SIZES[-1] // count, time.process_time()
    for _ in range(repeats):
        merge(base, pruned, base + b"- one more\n")
    return (time.process_time() - started) / repeats


def timings(merge: Callable[[bytes, bytes, bytes], object], shape: str) -> list[list[float]]:
    return [[merge_seconds(merge, shape, count) for count in SIZES] for _ in range(ROUNDS)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=300)
    megabytes = parser.parse_args().megabytes
    table("Memory merge", "2,000 lines, ms", "20,000 lines, ms", "Ratio", "Target")
    for kind, merge in (("Markdown", merge_markdown), ("Lines", alignment.merge_lines)):
        for shape in SHAPES:
            # In a new process, as a sync is. The heap that earlier rows leave slows only the large merges.
            with ProcessPoolExecutor(1) as process:
                rounds = process.submit(timings, merge, shape).result()
            small, large = map(statistics.median, zip(*rounds, strict=True))
            ratio = statistics.median(longer / shorter for shorter, longer in rounds)
            row(f"{kind}: {shape}", f"{small * 1000:.0f}", f"{large * 1000:.0f}", *verdict(ratio, 12))
    table("Transcript merge", "File, MB", "Engine's peak, MB", "git's peak, MB", "Ratio", "Target")
    transcript("Each node added a few turns", megabytes, 0.999)
    transcript("Each node added a third", megabytes, 1 / 3)


if __name__ == "__main__":
    main()
