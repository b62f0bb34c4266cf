"""What the hive adds to a message in the real pi. `make bench` runs this."""

import re
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from benchmarks import cpu
from benchmarks.carry_speed import large_repo
from benchmarks.corpus import Corpus
from benchmarks.handoff_speed import ask
from benchmarks.pi_start import installed_pi
from benchmarks.timing import row, table, verdict
from tests.pi.harness import Pi
from tests.pi.model import Model
from tests.pi.test_engine import engines
from tests.support.sshd import Server

MESSAGES, STARTS = 30, 12
FEW, MANY = 10, 1000
SETTLE_SECONDS = 1.6  # an answer's sync has ended by then


def in_a_repo(folder: Path, model: Model, server: Server) -> Pi:
    pi = installed_pi(folder, model, server)
    pi.node.git("config", "hive.carryWork", "true")
    pi.cwd = folder / "project"
    large_repo(pi.cwd, 100, Corpus())
    return pi


def measured(work: Callable[[], float], settle: float) -> tuple[float, float]:
    """The CPU seconds of the work and of all that it set off, and the work's own figure."""
    before = cpu.total_seconds()
    figure = work()
    time.sleep(settle)
    return cpu.total_seconds() - before, figure


def open_pi(pis: list[tuple[Pi, list[str]]], model: Model) -> None:
    corpus = Corpus()
    with ExitStack() as stack:
        bridges = [stack.enter_context(pi.endless(*flags)) for pi, flags in pis]
        works = [partial(lambda send: ask(send, model, corpus)[0], send) for send in bridges]
        rounds = [[measured(work, SETTLE_SECONDS) for work in works] for _ in range(MESSAGES + 2)][2:]
    for label, figure, average in (
        ("The hive's CPU for a message in an open pi, ms", 0, statistics.mean),
        ("Added between Enter and the request, ms", 1, statistics.median),
    ):
        ours, plain = (1000 * average(each[side][figure] for each in rounds) for side in (0, 1))
        row(label, f"{ours - plain:.0f}", "none")


def print_mode(pis: list[tuple[Pi, list[str]]]) -> None:
    works = [partial(lambda pi, flags: len(pi.run(*flags, "Hello")), pi, flags) for pi, flags in pis]
    rounds = [[measured(work, 0.5)[0] for work in works] for _ in range(STARTS + 1)][1:]
    ours, plain = (statistics.median(each[side] for each in rounds) for side in (0, 1))
    label = f"CPU of `pi -p`, against the {plain * 1000:,.0f} ms of pi with no extension"
    row(label, *verdict(ours / plain, 1.4))


def engine_megabytes(pi: Pi) -> float:
    """With its worker. Pages that they share count once."""
    time.sleep(SETTLE_SECONDS)
    [engine] = engines(pi.node)
    texts = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in (engine, *cpu.descendants(engine)))
    return sum(int(size) for text in texts for size in re.findall(r"(?m)^Pss: +(\d+)", text)) / 1024


def memory(pi: Pi, model: Model) -> None:
    sizes = []
    with pi.endless() as send:
        for number in range(1, MANY + 1):
            model.will()
            send("Hello")
            sizes += [engine_megabytes(pi)] if number in (FEW, MANY) else []
    label = f"The engine's memory after {MANY:,} messages, against the {sizes[0]:.0f} MB after {FEW}"
    row(label, *verdict(sizes[1] / sizes[0], 1.2))


def main() -> None:
    cpu.adopt_orphans()
    table("Work", "Figure", "Target")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder, model = Path(scratch), Model()
        with closing(Server(folder / "sshd")) as server:
            pi = in_a_repo(folder / "hive", model, server)
            plain = ["--no-extensions", "--session-dir", str(folder / "plain")]
            pis = [(pi, []), (pi, plain)]
            open_pi(pis, model)
            print_mode(pis)
            memory(pi, model)
        model.stop()


if __name__ == "__main__":
    main()
