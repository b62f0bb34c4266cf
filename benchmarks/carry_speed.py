"""What carrying work costs in a large repo, in the real pi over a real sshd. `make bench` runs this."""

from __future__ import annotations

import argparse
import random
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from pi_hive.features import open_hive
from pi_hive.projects import checkout, work

from benchmarks.corpus import Corpus
from benchmarks.handoff_speed import ask, packed_bytes, wait_until_pushed
from benchmarks.pi_start import installed_pi
from benchmarks.timing import row, table, verdict
from tests.pi.harness import TIMEOUT, Pi
from tests.pi.model import Model
from tests.support.hive import Sandbox, git
from tests.support.sshd import Server

CHANGED = 10
EDIT_BYTES = 1000
DICE = random.Random(1)


def large_repo(root: Path, files: int, corpus: Corpus) -> list[Path]:
    """Returns the files to work on."""
    paths = [root / f"src/{number // 100}/{number}.py" for number in range(files)]
    chosen = DICE.sample(paths, CHANGED)
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("pass\n")
    for path in chosen:
        path.write_text("".join(f"{corpus.text(60)}\n" for _ in range(100)))
    time.sleep(1)  # git reads a file on every run if it is as new as the index
    git(root, "init", "--quiet", "-b", "main")
    git(root, "add", "--all")
    git(root, "-c", "user.name=Me", "-c", "user.email=me@example.com", "commit", "--quiet", "-m", "Begin")
    git(root, "remote", "add", "origin", "https://example.com/me/large.git")
    git(root, "update-ref", "refs/remotes/origin/main", "HEAD")
    return chosen


def edit(path: Path, corpus: Corpus) -> None:
    lines = path.read_text().splitlines(keepends=True)
    lines.insert(DICE.randrange(len(lines)), f"{corpus.text(EDIT_BYTES)}\n")
    path.write_text("".join(lines))


def stored_work(pi: Pi) -> list[bytes]:
    return [file.read_bytes() for file in (pi.node.root / work.FOLDER).glob("*")]


def wait_until_carried(pi: Pi, remote: Path, before: list[bytes]) -> float:
    deadline = time.monotonic() + TIMEOUT
    while stored_work(pi) == before:
        assert time.monotonic() < deadline, "the work was not carried"
        time.sleep(0.02)
    return wait_until_pushed(pi, remote, next((pi.node.root / work.FOLDER).glob("*")))


def delays(folder: Path, files: int, turns: int) -> None:
    model, corpus = Model(), Corpus()
    answers, carries, added = [], [], []
    with closing(Server(folder / "sshd")) as server:
        pi, remote = installed_pi(folder / "hive", model, server), folder / "hive/pi.git"
        pi.node.git("config", "hive.carryWork", "true")
        pi.cwd = pi.home / "large"
        chosen = large_repo(pi.cwd, files, corpus)
        for path in chosen:
            edit(path, corpus)
        with pi.endless() as send, pi.endless("--no-extensions", "--session-dir", folder / "bare") as bare:
            transcript = Path(send.request("get_state")["data"]["sessionFile"])
            for _ in range(turns):
                before = stored_work(pi)
                edit(DICE.choice(chosen), corpus)
                alone = ask(bare, model, corpus)[0]
                answered = ask(send, model, corpus)[1]
                answers.append(wait_until_answer_is_pushed(remote, transcript) - answered)
                carries.append(wait_until_carried(pi, remote, before) - answered)
                ask(send, model, corpus)  # the next message comes while this answer's work is being read
                added.append(ask(send, model, corpus)[0] - alone)
                time.sleep(1.5)
    model.stop()
    table(f"{files:,} files, {CHANGED} changed, {turns} rounds", "Median", "95th percentile", "Target")
    for label, seconds, target in (
        ("From an answer to the remote, ms", answers, 2000),
        ("From an answer until its work is there too, ms", carries, None),
        ("Added to a message that is sent during a carry, ms", added, 300),
    ):
        late = statistics.quantiles(seconds, n=20, method="inclusive")[-1] * 1000
        row(label, f"{statistics.median(seconds) * 1000:,.0f}", f"{late:,.0f}", verdict(late, target)[1])


def wait_until_answer_is_pushed(remote: Path, transcript: Path) -> float:
    """The checkout's description may be appended meanwhile, so the whole file is no measure."""
    path = "/".join(transcript.parts[-3:])
    answer = next(line for line in reversed(transcript.read_text().split("\n")) if '"assistant"' in line)
    while answer not in git(remote, "show", f"main:{path}", check=False):
        time.sleep(0.02)
    return time.perf_counter()


def growth(folder: Path, answers: int) -> None:
    """Each answer's work is a commit of its own here, with no transcript to share that cost."""
    folder.mkdir()
    hive, corpus, model = Sandbox(folder), Corpus(), Model()
    pi = Pi(hive.join("wsl"), model, folder)
    pi.node.git("config", "hive.carryWork", "true")
    pi.node.sync()
    chosen = large_repo(folder / "repo", 100, corpus)
    before = packed_bytes(pi, hive.remote)
    for number in range(answers):
        edit(chosen[number % CHANGED], corpus)
        checkout.after_answer(open_hive(str(pi.node.root)), str(folder / "repo"))
        pi.node.sync()
    model.stop()
    grown, size = packed_bytes(pi, hive.remote) - before, len(git(folder / "repo", "diff", "--unified=0"))
    table(f"Work of {answers} answers as a diff, kB", "Growth of the packed remote, kB", "Ratio", "Target")
    row(f"{size / 1000:,.0f}", f"{grown / 1000:,.0f}", *verdict(grown / size, 3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--answers", type=int, default=200)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        delays(Path(scratch), options.files, options.rounds)
        growth(Path(scratch, "growth"), options.answers)


if __name__ == "__main__":
    main()
