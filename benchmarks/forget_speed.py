"""The time and peak memory of a forget and of a node that follows it. `make bench` runs this."""

from __future__ import annotations

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pi_hive.store.layout import SEMANTIC

from benchmarks.corpus import Corpus
from benchmarks.timing import ENGINE, Work, row, table
from tests.support.hive import STARTERS, Sandbox, git

CODE = "The door code is 7741-zebra"
SHOWN_IN = 10  # one transcript in so many has the text in its stored system prompt
PER_COMMIT = 100
FACTS = 10


class Fleet:
    """The master and wsl in `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        (folder / "pi_hive").symlink_to(ENGINE)

    def command(self, node: str, *words: str) -> list[str]:
        return [sys.executable, "-S", "-m", "pi_hive", "--dir", f"{node}/agent", *words]

    def run(self, node: str, *words: str) -> None:
        subprocess.run(self.command(node, *words), cwd=self.folder, check=True, capture_output=True)

    def measure(self, node: str, *words: str) -> tuple[float, float, float]:
        """Seconds, seconds of CPU, and peak megabytes."""
        started, used = time.perf_counter(), _cpu_seconds()
        peak = Work(self.command(node, *words), self.folder).peak_megabytes()
        return time.perf_counter() - started, _cpu_seconds() - used, peak


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fill(fleet: Fleet, transcripts: int) -> str:
    """Returns the id of a session from the start of history, so that every commit has to be rewritten."""
    hive, corpus = Sandbox(fleet.folder), Corpus()
    master, _ = (hive.configure(hive.bare_node(name)) for name in ("master", "wsl"))
    for name, text in STARTERS.items():
        master.write(name, text)
    fleet.run("master", "sync")
    master.append(SEMANTIC, f"- {CODE}\n")
    private = corpus.write(master.root).stem.partition("_")[2]
    fleet.run("master", "sync")
    (fleet.folder / "facts").write_text("".join(f"- Visit {n} to the ward went well\n" for n in range(FACTS)))
    fleet.run(
        "master", "close", "--session-id", private, "--summary", "About the clinic", "--semantic", "facts"
    )
    for number in range(1, transcripts):
        path = corpus.write(master.root)
        if number % SHOWN_IN == 0:
            path.write_text(path.read_text().replace('"content":"', f'"content":"{CODE}\\n', 1))
        if number % PER_COMMIT == 0:
            fleet.run("master", "sync")
    for node, word in (("master", "sync"), ("master", "upkeep"), ("wsl", "sync"), ("master", "sync")):
        fleet.run(node, word)
    (fleet.folder / "text").write_text(CODE)
    return private


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transcripts", type=int, default=10_000)
    count = parser.parse_args().transcripts
    with tempfile.TemporaryDirectory() as name:
        fleet = Fleet(Path(name))
        private = fill(fleet, count)
        steps = (
            ("`forget --text-file --dry-run`", "master", "forget", "--text-file", "text", "--dry-run"),
            (f"`forget --text-file`, in 1 of {SHOWN_IN}", "master", "forget", "--text-file", "text", "--yes"),
            ("A node's next sync", "wsl", "sync"),
            ("`forget --session`", "master", "forget", "--session", private, "--yes"),
            ("A node's next sync", "wsl", "sync"),
        )
        table(f"At {count:,} transcripts", "Seconds", "CPU seconds", "Peak MB")
        for label, *words in steps:
            seconds, cpu, peak = fleet.measure(*words)
            row(label, f"{seconds:.1f}", f"{cpu:.1f}", f"{peak:.0f}")
        traces = ("-e", CODE, "-e", private, "-e", "the clinic")
        if git(fleet.folder / "wsl/agent", "grep", "-l", *traces, check=False):
            raise RuntimeError("the hive did not forget")


if __name__ == "__main__":
    main()
