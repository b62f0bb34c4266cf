"""The time and peak memory of a forget, and of a node that follows it. `make bench` runs this."""

from __future__ import annotations

import argparse
import tempfile
import time
from pathlib import Path

from pi_hive.store.layout import SEMANTIC

from benchmarks.corpus import Corpus
from benchmarks.timing import Work, row, table
from tests.support.hive import Node, Sandbox, git

CODE = "The door code is 7741-zebra"
SHOWN_IN = 10  # one transcript in so many has the text in its stored system prompt
PER_COMMIT = 100


def measure(label: str, node: Node, *words: str) -> None:
    started = time.perf_counter()
    peak = Work(node.command(*words), node.root).peak_megabytes()
    row(label, f"{time.perf_counter() - started:.1f}", f"{peak:.0f}")


def fill(master: Node, transcripts: int) -> str:
    """Returns the id of a session from the start of history, so that every commit has to be rewritten."""
    corpus = Corpus()
    master.append(SEMANTIC, f"- {CODE}\n")
    private = corpus.write(master.root).stem.partition("_")[2]
    master.run("close", "--session-id", private, "--summary", "A private talk about the clinic")
    for number in range(1, transcripts):
        path = corpus.write(master.root)
        if number % SHOWN_IN == 0:
            path.write_text(path.read_text().replace('"content":"', f'"content":"{CODE}\\n', 1))
        if number % PER_COMMIT == 0:
            master.sync()
    master.sync()
    return private


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transcripts", type=int, default=10_000)
    count = parser.parse_args().transcripts
    with tempfile.TemporaryDirectory() as folder:
        hive = Sandbox(Path(folder))
        master = hive.join("master")
        private = fill(master, count)
        master.run("upkeep")
        wsl = hive.join("wsl")
        (text := Path(folder, "text")).write_text(CODE)
        table(f"At {count:,} transcripts", "Seconds", "Peak MB")
        measure("`forget --text-file --dry-run`", master, "forget", "--text-file", str(text), "--dry-run")
        measure(
            f"`forget --text-file`, in 1 of {SHOWN_IN}", master, "forget", "--text-file", str(text), "--yes"
        )
        measure("A node's next sync", wsl, "sync")
        measure("`forget --session`", master, "forget", "--session", private, "--yes")
        measure("A node's next sync", wsl, "sync")
        if git(wsl.root, "grep", "-l", "-e", CODE, "-e", private, "-e", "the clinic", check=False):
            raise RuntimeError("the hive did not forget")


if __name__ == "__main__":
    main()
