"""The real pi from launch to its first model request, against the last release. `make bench` runs this."""

from __future__ import annotations

import socket
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.timing import install, join, row, spread, table, verdict
from tests.pi.harness import CHECKOUT, PI_BIN, TIMEOUT, Pi, extension
from tests.pi.model import Model
from tests.support import releases
from tests.support.hive import Sandbox
from tests.support.sshd import Server

ROUNDS = 15


def installed_pi(folder: Path, model: Model, server: Server, checkout: Path = CHECKOUT) -> Pi:
    """pi on a node of a hive of its own, with the command installed as the playbook installs it."""
    (folder / "bin").mkdir(parents=True)
    install(folder / "bin/pi-hive", checkout / releases.ENGINE)
    hive = Sandbox(folder)
    pi = Pi(join(hive, "air", folder / "bin/pi-hive"), model, folder)
    pi.path = f"{PI_BIN}:{folder}/bin:/usr/bin:/bin"
    pi.node.write("extensions/pi-hive.ts", extension(checkout))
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
    time.sleep(1)  # what one pi left running in the background must not slow the other
    return took


def report(label: str, pis: list[Pi], model: Model) -> None:
    rounds = [[first_request(pi, model) for pi in pis] for _ in range(ROUNDS + 1)][1:]
    now, before = ([each[side] for each in rounds] for side in (0, 1))
    ratio = statistics.median(now) / statistics.median(before)
    row(label, spread(now), spread(before), *verdict(ratio, 1), f"{max(now) * 1000:,.0f}")


def main() -> None:
    table("The master", "First request, ms", "Last release, ms", "Ratio", "Target", "Slowest, ms")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder, model = Path(scratch), Model()
        old = releases.check_out(folder / "release")
        with closing(Server(folder / "sshd")) as server:
            pis = [
                installed_pi(folder / "now", model, server),
                installed_pi(folder / "before", model, server, old),
            ]
            report("Answers", pis, model)
        with socket.create_server(("127.0.0.1", 0)) as silent:
            for pi in pis:
                pi.node.git(
                    "config", "remote.origin.url", f"ssh://127.0.0.1:{silent.getsockname()[1]}/pi.git"
                )
            report("Is silent", pis, model)
        report("Refuses the connection", pis, model)
        model.stop()


if __name__ == "__main__":
    main()
