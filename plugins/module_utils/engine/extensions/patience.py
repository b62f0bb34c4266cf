"""Waiting for pi by the time that it takes itself, so that a busy machine is not taken for a hang."""

import os
import subprocess
import time
from contextlib import suppress

from ..errors import BusyError

STEP_SECONDS = 0.25
LONGEST_SECONDS = 600
_KEPT_WAITING = (b"R", b"D", b"T")  # for a processor or the disk, or stopped


class Patience:
    """Time counts while the processes run or sleep, and not while the machine keeps them waiting."""

    def __init__(self, limit: float) -> None:
        self.limit, self.used = limit, 0.0

    def wait(self, process: "subprocess.Popen[bytes]") -> None:
        """Until the process has ended or used up the limit. Raises BusyError if it gets no chance to."""
        ticks: dict[str, int] = {}
        for _ in range(int(LONGEST_SECONDS / STEP_SECONDS)):
            began, before = time.monotonic(), sum(ticks.values())
            with suppress(subprocess.TimeoutExpired):
                process.wait(STEP_SECONDS)
                return
            waiting = _sample(process.pid, ticks)
            passed, ran = time.monotonic() - began, (sum(ticks.values()) - before) / os.sysconf("SC_CLK_TCK")
            self.used += min(passed, ran) if waiting else min(passed, 2 * STEP_SECONDS)
            if self.used >= self.limit:
                return
        raise BusyError("this machine is too busy to start pi")


def _sample(session: int, ticks: dict[str, int]) -> bool:
    """Note the processor time of each process in the session. Returns whether one wants to run."""
    waiting = False
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            if os.getsid(int(pid)) == session:
                with open(f"/proc/{pid}/stat", "rb") as file:
                    fields = file.read().rpartition(b")")[2].split()
                waiting |= fields[0] in _KEPT_WAITING
                ticks[pid] = int(fields[11]) + int(fields[12])  # utime and stime in proc_pid_stat(5)
    return waiting
