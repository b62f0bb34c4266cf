"""The real pi from launch to its first model request. `make bench` runs this."""

from __future__ import annotations

import socket
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.timing import install, join, row, spread, table
from tests.pi.harness import PI_BIN, TIMEOUT, Pi, extension
from tests.pi.model import Model
from tests.support.hive import Sandbox
from tests.support.sshd import Server

ROUNDS = 15


def installed_pi(folder: Path, model: Model, server: Server) -> Pi:
    """pi on a node of a hive of its own, with the command installed as the playbook installs it."""
    (folder / "bin").mkdir(parents=True)
    install(folder / "bin/pi-hive")
    hive = Sandbox(folder)
    pi = Pi(join(hive, "air", folder / "bin/pi-hive"), model, folder)
    pi.path = f"{PI_BIN}:{folder}/bin:/usr/bin:/bin"
    pi.node.write("extensions/pi-hive.ts", extension())
    pi.typed("sync", program=folder / "bin/pi-hive")
    server.connect(pi.node, hive.remote)
    return pi


def first_request(pi: Pi, model: Model) -> float:
    model.will()
    started = time.perf_counter()
    with pi.running("--print", "Hello") as process:
        process.stdin.close()
        model.wait_for(1, TIMEOUT)
        took = time.perf_counter() - started
        process.wait(TIMEOUT)
    time.sleep(1)  # what one pi left running in the background must not slow the next
    return took


def report(label: str, pi: Pi, model: Model) -> None:
    seconds = [first_request(pi, model) for _ in range(ROUNDS + 1)][1:]
    row(label, spread(seconds), f"{max(seconds) * 1000:,.0f}")


def main() -> None:
    table("The master", "First request, ms", "Slowest, ms")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder, model = Path(scratch), Model()
        with closing(Server(folder / "sshd")) as server:
            pi = installed_pi(folder / "hive", model, server)
            report("Answers", pi, model)
        with socket.create_server(("127.0.0.1", 0)) as silent:
            pi.node.git("config", "remote.origin.url", f"ssh://127.0.0.1:{silent.getsockname()[1]}/pi.git")
            report("Is silent", pi, model)
        report("Refuses the connection", pi, model)
        model.stop()


if __name__ == "__main__":
    main()
