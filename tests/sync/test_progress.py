"""A long sync shows its progress to a person, and never to a log."""

import os
import pty
import re
import subprocess
from contextlib import suppress

import pytest


@pytest.fixture
def newcomer(hive, master):
    """About to join a hive of 120 skills, whose remote takes a while to answer."""
    for number in range(120):
        master.write(f"skills/{number}.md", f"Skill {number}\n")
    master.sync()
    node = hive.configure(hive.bare_node("air"))
    node.git("config", "remote.origin.uploadpack", "sleep 2.1; git-upload-pack")
    return node


@pytest.mark.slow
def test_a_slow_first_join_shows_its_progress_on_a_terminal(newcomer):
    screen, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen(newcomer.command("sync"), stderr=terminal) as process:
        os.close(terminal)
        with suppress(OSError):  # how a terminal says that its last writer has left
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert process.returncode == 0
    assert b"Receiving objects: 100%" in shown and re.search(rb"Updating files: (\d{3})/\1", shown)


@pytest.mark.slow
def test_it_shows_none_in_a_pipe(newcomer):
    ran = newcomer.run("sync")
    assert (ran.code, ran.err) == (0, "") and newcomer.has("skills/119.md")
