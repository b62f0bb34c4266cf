"""pi-hive against the plain git recipe, over a real sshd on loopback. `make bench` runs this."""

from __future__ import annotations

import argparse
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pi_hive.features import open_hive
from pi_hive.sync import by_hand

from benchmarks.corpus import RARE_WORD, Corpus
from benchmarks.recall_speed import against_grep
from benchmarks.timing import COMPARED, Work, compare, install, join, table
from tests.support.hive import Node, Sandbox, git
from tests.support.sshd import Server

PULL = "git pull --no-edit"
PUSH = f"git push || ({PULL} && git push)"
RECIPE = {
    "load": PULL,
    "sync": f"{PULL}; git add -A && git commit -m checkpoint || true; {PUSH}",
    "close": "echo '- a line' >> memory/episodic-memory.md; echo words >> memory/diary/20260301.md; "
    f"date +%N > memory/working-memory.md; git add -A; git commit -m session; {PULL}; {PUSH}",
}
ROUNDS = 15


class Bench:
    """One hive for pi-hive and a copy for the recipe, each with its own remote."""

    def __init__(self, folder: Path, server: Server, corpus: Corpus, transcripts: int) -> None:
        self.folder, self.corpus = folder, corpus
        (folder / "ours").mkdir(parents=True)
        self.program = folder / "pi-hive"
        install(self.program)
        self.hive = Sandbox(folder / "ours")
        self.node = join(self.hive, "wsl", self.program)
        self.node.write("auth.json", '{"provider": {"type": "api_key", "key": "sk-bench-0123456789abcdef"}}')
        for _ in range(transcripts):
            corpus.write(self.node.root)
        time.sleep(1)  # git reads again whatever changed in the second in which it wrote its index
        for words in ("sync", "sync", "upkeep"):
            self.ours(words).seconds()
        skipped = shutil.ignore_patterns("pi-hive")
        copy = shutil.copytree(folder / "ours", folder / "recipe", ignore=skipped)
        self.plain = Node("wsl", copy / "wsl/agent")
        git(self.plain.root, "status")
        by_hand.uninstall(open_hive(str(self.plain.root)))  # or its push would be a sync
        self.connect(server)
        subprocess.run(["sync"], check=True)

    def connect(self, server: Server) -> None:
        server.connect(self.node, self.hive.remote)
        server.connect(self.plain, self.folder / "recipe/pi.git")

    def ours(self, *words: str, prepare: Callable[[], object] = lambda: None) -> Work:
        return Work([str(self.program), "--dir", str(self.node.root), *words], self.folder, prepare)

    def recipe(self, job: str, prepare: Callable[[], object] = lambda: None) -> Work:
        return Work(["env", "GIT_CONFIG_GLOBAL=/dev/null", "sh", "-c", RECIPE[job]], self.plain.root, prepare)

    def hang_up(self) -> None:
        for socket in self.node.root.glob(".git/pi-hive/ssh-*"):
            leave = ["ssh", "-F", "none", "-S", socket.name, "-O", "exit", "hive"]
            subprocess.run(leave, cwd=socket.parent, capture_output=True)
            socket.unlink(missing_ok=True)

    def close(self, *, reuse: bool = True) -> Work:
        """A session's end: a new transcript, a diary entry, working memory and an episodic line."""
        close = self.ours("close", "--diary=diary", "--working=working", "--summary=a session")
        words = [*close.command, ""]

        def prepare() -> None:
            session = self.corpus.write(self.node.root, 100_000).stem.partition("_")[2]
            words[-1] = f"--session-id={session}"
            (self.folder / "diary").write_text(self.corpus.text(600))
            (self.folder / "working").write_text(f"## Active focus\n{self.corpus.text(600)}")
            if not reuse:
                self.hang_up()

        return Work(words, self.folder, prepare)

    def recipe_close(self) -> Work:
        return self.recipe("close", lambda: self.corpus.write(self.plain.root, 100_000))


@contextmanager
def sshd(folder: Path, delay: float = 0.0) -> Iterator[Server]:
    server = Server(folder, delay)
    try:
        yield server
    finally:
        server.close()


def everyday(bench: Bench, server: Server) -> None:
    compare("Idle sync, reused", bench.ours("sync"), bench.recipe("sync"), None, ROUNDS)
    compare("Idle sync, new", bench.ours("sync", prepare=bench.hang_up), bench.recipe("sync"), 0.75, ROUNDS)
    compare("Load, reused", bench.ours("load"), bench.recipe("load"), None, ROUNDS)
    compare("Close, reused", bench.close(), bench.recipe_close(), None, ROUNDS)
    compare("Close, new", bench.close(reuse=False), bench.recipe_close(), 0.9, ROUNDS)
    with sshd(bench.folder / "far", delay=0.025) as far:
        bench.connect(far)
        compare("Close, reused, 50 ms round trip", bench.close(), bench.recipe_close(), None, 5)
        compare("Close, new, 50 ms round trip", bench.close(reuse=False), bench.recipe_close(), None, 5)
    bench.connect(server)


def large_transcript(bench: Bench) -> None:
    ours = bench.corpus.write(bench.node.root, 100 * 2**20)
    theirs = Path(shutil.copy(ours, next(bench.plain.root.glob("sessions/*"))))

    def grow(path: Path) -> None:
        with path.open("a") as file:
            file.write(bench.corpus.entry(None, bench.corpus.said("user", "one more line"))[1])

    works = bench.ours("sync", prepare=lambda: grow(ours)), bench.recipe("sync", lambda: grow(theirs))
    compare("A line added to a 100 MB transcript", *works, 1.5, 3)


def at_scale(small: Bench, large: Bench) -> None:
    compare("Idle sync at 10,000, against 1,000", large.ours("sync"), small.ours("sync"), 2, ROUNDS)
    compare("Close at 10,000, against 1,000", large.close(), small.close(), 2, ROUNDS)
    against_grep(large.program, large.node.root, large.corpus)


def first_join(large: Bench, server: Server) -> None:
    newcomer = large.hive.configure(large.hive.bare_node("air"))
    server.connect(newcomer, large.hive.remote)
    program = [str(large.program), "--dir", str(newcomer.root)]
    took = Work([*program, "sync"], large.folder).seconds()
    size = sum(path.stat().st_size for path in newcomer.root.glob("sessions/*/*"))
    print(f"\nFirst join at 10,000 transcripts ({size / 1e6:,.0f} MB): {took:.0f} s")
    took = Work([*program, "recall", RARE_WORD], large.folder).seconds()
    size = (newcomer.root / ".git/pi-hive/recall.db").stat().st_size
    print(f"First recall there, which builds the index ({size / 1e6:,.0f} MB): {took:.0f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only the everyday rows, at 1,000 transcripts")
    quick = parser.parse_args().quick
    table(*COMPARED)
    with tempfile.TemporaryDirectory() as scratch, sshd(Path(scratch, "sshd")) as server:
        corpus = Corpus()
        small = Bench(Path(scratch, "small"), server, corpus, 1000)
        everyday(small, server)
        if not quick:
            large = Bench(Path(scratch, "large"), server, corpus, 10_000)
            at_scale(small, large)
            large_transcript(small)
            first_join(large, server)


if __name__ == "__main__":
    main()
