"""The CPU time of all that this process has started, with what was left running in the background."""

import ctypes
import os
import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
TICKS = os.sysconf("SC_CLK_TCK")


def adopt_orphans() -> None:
    """Call this first, or a process that outlives its parent goes uncounted."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def total_seconds() -> float:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    running = sum(_ticks(pid, with_children=True) for pid in descendants(os.getpid()))
    return ended.ru_utime + ended.ru_stime + running / TICKS


def own_seconds(pid: int) -> float:
    return _ticks(pid, with_children=False) / TICKS


def descendants(pid: int) -> Iterator[int]:
    with suppress(OSError):
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in map(int, listing.read_text().split()):
                yield child
                yield from descendants(child)


def _ticks(pid: int, *, with_children: bool) -> int:
    """See utime, stime, cutime and cstime in proc_pid_stat(5)."""
    with suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11 : 15 if with_children else 13]))
    return 0
