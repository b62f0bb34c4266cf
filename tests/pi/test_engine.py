"""The one engine process beside each pi."""

import os
import signal
from contextlib import suppress
from pathlib import Path

import pytest

from tests.memory.sessions import SEMANTIC
from tests.pi.harness import COMMAND_BIN, eventually


def engines(node):
    """Their process ids. Each leads a process group, which its workers are in."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_engine = (process / "cmdline").read_bytes().endswith(f"serve\0--dir\0{node.root}\0".encode())
            if is_engine and os.getpgid(int(process.name)) == int(process.name):
                found.append(int(process.name))
    return found


def test_one_serves_every_message_and_ends_after_its_last_sync_when_pi_is_killed(pi_on, hive, wsl):
    with pi_on(wsl).endless() as send:
        send("One")
        [first] = engines(wsl)
        send("Two")
        assert wsl.run("sync").code == 0  # it does not keep the lock
        send("The last words")
        assert engines(wsl) == [first]

    eventually(lambda: not engines(wsl))
    assert b"The last words" in hive.everything_pushed()


@pytest.mark.parametrize("fate", ["dead", "hung", "outdated"])
def test_one_that_is_of_no_use_is_replaced(pi_on, model, wsl, air, fate):
    pi = pi_on(wsl)
    command = pi.home / "own/pi-hive"
    command.parent.mkdir()
    command.write_text(f'#!/bin/sh\nexec {COMMAND_BIN}/pi-hive "$@"\n')
    command.chmod(0o755)
    pi.path = f"{command.parent}:{pi.path}"
    with pi.endless() as send:
        send("One")
        send.until(lambda: send.footer == "hive: synced")
        [first] = engines(wsl)
        if fate == "outdated":
            command.touch()
        else:
            os.killpg(first, signal.SIGKILL if fate == "dead" else signal.SIGSTOP)
        air.append(SEMANTIC, "- The kiln is new\n")
        air.sync()

        send("Two")

        assert "The kiln is new" in model.news()[-1]
        eventually(lambda: first not in engines(wsl))
        assert len(engines(wsl)) == 1
