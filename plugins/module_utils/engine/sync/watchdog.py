"""Running a network command that can neither prompt nor hang."""

from __future__ import annotations

import os
import re
import select
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from .. import progress
from ..store import git_messages

LONGEST_TRANSFER = 3600


class Finished(NamedTuple):
    """`code` is None if it was stopped for silence. `output` is both streams, less git's progress lines.

    `began` says whether there were any of those.
    """

    code: int | None
    output: str
    began: bool


def run(command: Sequence[str], cwd: str, env: Mapping[str, str], first: float, silence: float) -> Finished:
    """Allow `first` seconds for a first sign of progress, and `silence` seconds between later ones."""
    # In a session of its own there is no terminal to prompt on. `timeout` ends it even if we are killed.
    process = subprocess.Popen(
        ("timeout", "--signal=KILL", str(LONGEST_TRANSFER), *command),
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    assert process.stdout and process.stderr
    stdout, errors = process.stdout.fileno(), process.stderr.fileno()
    heard = {stdout: b"", errors: b""}
    watched, deadline, code = [stdout, errors], time.monotonic() + first, None
    with process:
        try:
            # A shared ssh connection may keep stderr open, so the end of stdout is the end of the command.
            while (left := deadline - time.monotonic()) > 0:
                ready = select.select(watched, [], [], left if stdout in watched else 0)[0]
                if not ready and stdout not in watched:
                    code = process.wait()
                    break
                for stream in ready:
                    if not (chunk := os.read(stream, 65536)):
                        watched.remove(stream)
                    elif re.search(git_messages.PROGRESS, chunk):
                        deadline = time.monotonic() + silence
                        progress.show(chunk)
                    heard[stream] = (heard[stream] + chunk)[-65536:]
        finally:
            if code is None:
                _stop(process)
    complaints, steps = re.subn(git_messages.PROGRESS, b"", heard[errors])
    output = (complaints + b"\n" + heard[stdout]).decode(errors="replace")
    return Finished(code, "\n".join(filter(str.strip, output.splitlines())), steps > 0)


def _stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)  # lets git remove its lock files
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.2)
        os.killpg(process.pid, signal.SIGKILL)
