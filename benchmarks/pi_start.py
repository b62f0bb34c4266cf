"""Time the real pi from launch to its first model request, with the master up and with it gone."""

from __future__ import annotations

import socket
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.timing import spread
from tests.pi.harness import TIMEOUT, Pi
from tests.pi.model import Model
from tests.support.hive import Sandbox
from tests.support.sshd import Server

ROUNDS = 9


def first_request(pi: Pi, model: Model) -> float:
    model.will()
    started = time.perf_counter()
    with pi.running("--print", "Hello") as process:
        process.stdin.close()
        model.wait_for(1, TIMEOUT)
        took = time.perf_counter() - started
        process.wait(TIMEOUT)
    return took


def report(label: str, pi: Pi, model: Model) -> None:
    seconds = [first_request(pi, model) for _ in range(ROUNDS + 1)][1:]
    print(f"| {label} | {spread(seconds)} | {max(seconds) * 1000:,.0f} |", flush=True)


def main() -> None:
    print("\n| The master | First request, ms | Slowest, ms |\n|---|---|---|")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder, model = Path(scratch), Model()
        hive = Sandbox(folder)
        node = hive.join("air")
        pi = Pi(node, model, folder)
        with closing(Server(folder / "sshd")) as server:
            server.connect(node, hive.remote)
            report("Answers", pi, model)
        with socket.create_server(("127.0.0.1", 0)) as silent:
            node.git("config", "remote.origin.url", f"ssh://127.0.0.1:{silent.getsockname()[1]}/pi.git")
            report("Is silent", pi, model)
        report("Refuses the connection", pi, model)
        model.stop()


if __name__ == "__main__":
    main()
