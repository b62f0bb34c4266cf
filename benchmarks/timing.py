"""Timing two commands against each other, and printing the figures as Markdown tables."""

from __future__ import annotations

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import pi_hive

from tests.support.hive import STARTERS, Node, Sandbox

ENGINE = Path(pi_hive.__file__).parent
COMPARED = ("Work", "pi-hive, ms", "Baseline, ms", "Ratio", "Target", "Peak MB")
ALONE = ("Work", "ms", "Peak MB")
# A forked child starts with its parent's peak memory, so a small process does the forking.
_PEAK = (
    "import os, sys\n"
    "child = os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:])\n"
    "print(os.wait4(child, 0)[2].ru_maxrss, file=sys.stderr)"
)
_INSTALL = """
import sys
from pathlib import Path
from engine.provision import command
from engine.provision.changes import Changes
program = Path(sys.argv[1])
command.install(command.pack(Path("engine")), program, sys.argv[2], Path(f"{program}-lib"), Changes())
"""


@dataclass(frozen=True)
class Work:
    """`prepare` runs before each timing, and is not timed."""

    command: Sequence[str]
    folder: Path
    prepare: Callable[[], object] = lambda: None

    def seconds(self) -> float:
        self.prepare()
        started = time.perf_counter()
        done = subprocess.run(self.command, cwd=self.folder, capture_output=True)
        took = time.perf_counter() - started
        if done.returncode:
            raise RuntimeError(f"{self.command} failed: {done.stderr.decode()}")
        return took

    def peak_megabytes(self) -> float:
        """Of the largest single process, git's included."""
        self.prepare()
        done = subprocess.run(["python3", "-ISc", _PEAK, *self.command], cwd=self.folder, capture_output=True)
        return int(done.stderr.split()[-1]) / 1024


def install(program: Path) -> None:
    """The command as a node gets it, with compiled code and no site-packages."""
    template = ENGINE.resolve().parents[2] / "roles/runtime/templates/pi-hive.j2"
    launcher = jinja2.Template(template.read_text(), trim_blocks=True).render(runtime_default_dir="")
    command = [sys.executable, "-c", _INSTALL, str(program), launcher]
    subprocess.run(command, cwd=ENGINE.resolve().parent, check=True)


def join(hive: Sandbox, name: str, program: Path) -> Node:
    """A hive's first node, joined by the installed command."""
    node: Node = hive.configure(hive.bare_node(name))
    for path, text in STARTERS.items():
        node.write(path, text)
    Work([str(program), "--dir", str(node.root), "sync"], hive.folder).seconds()
    return node


def compare(label: str, ours: Work, baseline: Work, target: float | None, rounds: int) -> None:
    """Run them alternately, after one warm-up each, and print a row."""
    pairs = [(ours.seconds(), baseline.seconds()) for _ in range(rounds + 1)][1:]
    mine, theirs = ([pair[side] for pair in pairs] for side in (0, 1))
    ratio = statistics.median(mine) / statistics.median(theirs)
    row(label, spread(mine), spread(theirs), *verdict(ratio, target), f"{ours.peak_megabytes():.0f}")


def alone(label: str, work: Work, rounds: int) -> None:
    """Print a row of the table `ALONE`."""
    seconds = [work.seconds() for _ in range(rounds + 1)][1:]
    row(label, spread(seconds), f"{work.peak_megabytes():.0f}")


def spread(seconds: list[float]) -> str:
    low, median, high = (
        f"{value * 1000:,.0f}" for value in statistics.quantiles(seconds, method="inclusive")
    )
    return f"{median} ({low} to {high})"


def verdict(ratio: float, target: float | None) -> tuple[str, str]:
    return f"{ratio:.2f}", f"{target:,g} {'met' if ratio <= target else 'MISSED'}" if target else "none"


def table(*headings: str) -> None:
    print()
    row(*headings)
    print("|" + "---|" * len(headings))


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)
