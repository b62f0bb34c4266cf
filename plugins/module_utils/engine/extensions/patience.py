"""Waiting for pi by the time that it takes itself, so that a busy machine is not taken for a hang."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from ..errors import BusyError
from ..sessions import headless
from ..store.hive import Hive

STEP_SECONDS = 0.25
LONGEST_SECONDS = 600
_KEPT_WAITING = (b"R", b"D", b"T")  # for a processor or the disk, or stopped
# Fields of /proc/PID/stat, counted from the one after the program's name. See proc_pid_stat(5).
_STATE, _PARENT, _SESSION, _USER_TICKS, _SYSTEM_TICKS = 0, 1, 3, 11, 12


class Patience:
    """For one run. Time counts while it works or sleeps, not while the machine keeps it waiting."""

    def __init__(self, limit: float) -> None:
        self.limit, self.used = limit, 0.0
        self._looked, self._ticks = time.monotonic(), dict[bytes, int]()

    def execute(self, hive: Hive, command: Sequence[str], env: Mapping[str, str]) -> headless.Done:
        """Its code is None if it used up the limit. Raises BusyError if it got no chance to."""
        done = headless.execute(hive, command, env, LONGEST_SECONDS, until=lambda _: self._is_used_up())
        if done.code is None and self.used < self.limit:
            raise BusyError("this machine is too busy to start pi")
        return done

    def _is_used_up(self) -> bool:
        if (passed := time.monotonic() - self._looked) >= STEP_SECONDS:
            processes, before = _started_here(), sum(self._ticks.values())
            for pid, fields in processes.items():
                self._ticks[pid] = int(fields[_USER_TICKS]) + int(fields[_SYSTEM_TICKS])
            worked = (sum(self._ticks.values()) - before) / os.sysconf("SC_CLK_TCK")
            waiting = any(fields[_STATE] in _KEPT_WAITING for fields in processes.values())
            self.used += min(passed, worked if waiting else 2 * STEP_SECONDS)  # a long gap is the machine's
            self._looked += passed
        return self.used >= self.limit


def _started_here() -> dict[bytes, list[bytes]]:
    """The processes of the session that a child of this one leads. pi's launcher may be a script."""
    found, own = dict(_processes()), b"%d" % os.getpid()
    children = {pid for pid, fields in found.items() if fields[_PARENT] == own}
    return {pid: fields for pid, fields in found.items() if fields[_SESSION] in children}


def _processes() -> Iterator[tuple[bytes, list[bytes]]]:
    for pid in filter(bytes.isdigit, os.listdir(b"/proc")):
        with suppress(OSError), open(b"/proc/%b/stat" % pid, "rb") as file:
            if fields := file.read().rpartition(b")")[2].split():
                yield pid, fields
