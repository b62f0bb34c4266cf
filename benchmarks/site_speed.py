"""Time a site.yml that has nothing to change against `ansible -m ping`, on the same containers.

Run scripts/test-hosts.sh first. Every connection is already open when a timing starts, for both commands.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(sys.executable).parent
SCENARIO = "site-speed"
TARGET = 8


def hosts(*words: str) -> None:
    subprocess.run([ROOT / "molecule/shared/hosts.py", "--scenario", SCENARIO, *words], check=True)


def inventory(names: list[str]) -> str:
    variables = {
        "ansible_ssh_args": f'-F "{ROOT}/.cache/hosts/{SCENARIO}/ssh_config"',
        "hive_transport": "ssh",
        "hive_master_address": names[0],
        "hive_sync_minutes": 60,
    }
    return json.dumps(
        {
            "all": {"vars": variables},
            "hive_master": {"hosts": dict.fromkeys(names[:1])},
            "hive_nodes": {"hosts": dict.fromkeys(names[1:])},
        }
    )


def timed(program: str, *words: str | Path) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(
        [BIN / program, *words],
        cwd=ROOT,
        env={**os.environ, "ANSIBLE_PIPELINING": "1"},  # site.yml pipelines, so ping must too
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return time.perf_counter() - start, done.stdout


def measure(count: int, runs: int, file: Path) -> str:
    names = [f"host{number}" for number in range(count)]
    hosts("start", *names)
    file.write_text(inventory(names))
    # An empty stand-in counts as the user's own pi, so the role looks for it and downloads nothing.
    timed("ansible", "-i", file, "all", "-a", "install -m 755 /dev/null /usr/local/bin/pi")
    timed("ansible-playbook", "-i", file, "site.yml")
    pings, sites = [], []
    for _ in range(runs):
        pings.append(timed("ansible", "-i", file, "all", "-m", "ping")[0])
        seconds, output = timed("ansible-playbook", "-i", file, "site.yml")
        if re.search(r"changed=[1-9]", output):
            sys.exit(f"The run changed something:\n{output}")
        sites.append(seconds)
    site = statistics.median(sites)
    ratio = site / statistics.median(pings)
    return f"| {count} | {spread(pings)} | {spread(sites)} | {ratio:.1f}x | {site / count:.1f} s |"


def spread(seconds: list[float]) -> str:
    return f"{statistics.median(seconds):.1f} s ({min(seconds):.1f}-{max(seconds):.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, nargs="+", default=[3, 6, 12], help="the fleet sizes")
    parser.add_argument("--runs", type=int, default=5, help="timings of each command at each size")
    options = parser.parse_args()
    print(
        f"Medians of {options.runs} alternating runs, with their range. The target is {TARGET}x at 3 hosts.\n"
    )
    print("| Hosts | ping | site.yml | Ratio | site.yml per host |\n|---|---|---|---|---|")
    try:
        with tempfile.TemporaryDirectory() as folder:
            for count in sorted(options.hosts):
                print(measure(count, options.runs, Path(folder, "hosts.json")), flush=True)
    finally:
        hosts("destroy")


if __name__ == "__main__":
    main()
