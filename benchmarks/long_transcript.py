"""What a chat that never ends costs, in the real pi on the master. `make bench` runs this."""

from __future__ import annotations

import argparse
import json
import os
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pi_hive.sessions.folders import pi_name

from benchmarks import cpu
from benchmarks.corpus import Corpus
from benchmarks.handoff_speed import ask, wait_until_pushed
from benchmarks.timing import Work, install, row, table, verdict
from tests.pi.harness import PI_BIN, Bridge, Pi
from tests.pi.model import Model
from tests.support.hive import Node, Sandbox

LONG, SHORT = 28_050_000, 800_000  # each answer's record of its usage brings them to 30 MB and 0.9 MB
SECONDS_APART = 5
ONE_BY_ONE = 20


class Chat:
    """A hive whose master has one transcript, with all but its end compacted away."""

    def __init__(self, folder: Path, size: int) -> None:
        folder.mkdir()
        self.folder, self.corpus, self.hive = folder, Corpus(), Sandbox(folder)
        self.program = folder / "pi-hive"
        install(self.program)
        self.master = self.hive.join("master")
        self.transcript = self._write(size)
        for words in ("sync", "upkeep"):
            self.work(self.master, words).seconds()

    def work(self, node: Node, words: str) -> Work:
        return Work([str(self.program), "--dir", str(node.root), words], self.folder)

    def _write(self, size: int) -> Path:
        plain = self.corpus.write(self.folder / "corpus", size)
        header, _, *entries = map(json.loads, plain.read_text().splitlines())  # pi stores its own prompt
        entries[0]["parentId"] = None
        tokens = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0)
        usage = {**tokens, "totalTokens": 0, "cost": {**tokens, "total": 0}}
        for message in (entry["message"] for entry in entries):
            if message["role"] == "assistant":
                message["usage"] = usage
        last = entries[-1]
        last["message"].update(provider="mock", model="m1", stopReason="stop")
        compaction = {"type": "compaction", "id": "00000000", "parentId": last["id"], "summary": "Earlier."}
        compaction |= {"timestamp": last["timestamp"], "firstKeptEntryId": last["id"], "tokensBefore": 0}
        path = Path(self.master.root, "sessions", pi_name(str(self.folder)), plain.name)
        path.parent.mkdir(parents=True)
        with path.open("w") as file:
            for entry in ({**header, "cwd": str(self.folder)}, *entries, compaction):
                print(json.dumps(entry, separators=(",", ":")), file=file)
        return path


@contextmanager
def open_pi(chat: Chat, model: Model) -> Iterator[tuple[Pi, Bridge]]:
    pi = Pi(chat.master, model, chat.folder)
    pi.path = f"{PI_BIN}:{chat.folder}:/usr/bin:/bin"
    pi.typed("sync", program=chat.program)
    with pi.endless("--session", chat.transcript) as send:
        send.request("get_state")
        yield pi, send


def paced(chat: Chat, model: Model, answers: int) -> None:
    with open_pi(chat, model) as (pi, send):

        def hives_cpu() -> float:
            return cpu.total_seconds() - cpu.own_seconds(send.process.pid)

        start, first, before = time.time(), chat.master.head, hives_cpu()
        for turn in range(answers):
            time.sleep(max(0, start + turn * SECONDS_APART - time.time()))
            answered = ask(send, model, chat.corpus)[1]
        late = wait_until_pushed(pi, chat.hive.remote, chat.transcript) - answered
        share = (hives_cpu() - before) / (time.time() - start)
    syncs = chat.master.git("rev-list", "--count", f"{first}..main")
    row(f"Syncs for {answers} answers, {SECONDS_APART} s apart", syncs, "none")
    row("The hive's share of one core", *verdict(share, 0.2))
    row("From the last answer to the remote, s", *verdict(late, 15))


def short(chat: Chat, model: Model) -> None:
    delays = []
    with open_pi(chat, model) as (pi, send):
        for _ in range(10):
            answered = ask(send, model, chat.corpus)[1]
            delays.append(wait_until_pushed(pi, chat.hive.remote, chat.transcript) - answered)
            time.sleep(0.5)  # the user reads
    size = chat.transcript.stat().st_size
    row(f"At {size / 1000:,.0f} kB: the slowest of 10 answers to the remote, s", *verdict(max(delays), 2))


def cpu_seconds(work: Work) -> float:
    before = sum(os.times()[2:4])
    work.seconds()
    return sum(os.times()[2:4]) - before


@contextmanager
def peak_sizes(*repos: Path) -> Iterator[dict[Path, int]]:
    """Sampled all the time, so the moment in which a repack holds two copies counts."""
    peaks, done = dict.fromkeys(repos, 0), threading.Event()

    def sample() -> None:
        while not done.wait(0.05):
            for repo in repos:
                with suppress(FileNotFoundError):
                    size = sum(path.stat().st_size for path in repo.glob("objects/**/*") if path.is_file())
                    peaks[repo] = max(peaks[repo], size)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield peaks
    finally:
        done.set()
        sampler.join()


def one_by_one(chat: Chat) -> None:
    wsl, costs = chat.hive.join("wsl"), []
    wsl.git("config", "remote.origin.url", f"file://{chat.hive.remote}")  # so that it leaves the remote alone
    with peak_sizes(chat.master.root / ".git", chat.hive.remote) as peaks:
        for _ in range(ONE_BY_ONE):
            with chat.transcript.open("a") as file:
                file.write(chat.corpus.entry(None, chat.corpus.said("assistant", chat.corpus.text(1500)))[1])
            costs.append(cpu_seconds(chat.work(chat.master, "sync")))
    size, one = chat.transcript.stat().st_size, statistics.median(costs)
    for name, peak in zip(("master's repo", "remote"), peaks.values(), strict=True):
        row(f"{ONE_BY_ONE} answers one by one: peak of the {name}, in transcripts", *verdict(peak / size, 2))
    row("CPU for the median sync of those, s", f"{one:.1f}", "none")
    row("CPU to fetch them all, in such syncs", *verdict(cpu_seconds(chat.work(wsl, "sync")) / one, 2.5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=100, help="how many the real pi gives")
    answers, model = parser.parse_args().answers, Model()
    cpu.adopt_orphans()
    table("With a 30 MB transcript", "Figure", "Target")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        paced(Chat(Path(scratch, "paced"), LONG), model, answers)
        one_by_one(Chat(Path(scratch, "one-by-one"), LONG))
        short(Chat(Path(scratch, "short"), SHORT), model)
    model.stop()


if __name__ == "__main__":
    main()
