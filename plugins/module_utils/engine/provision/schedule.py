"""The hive's lines in a crontab."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import blocks, programs
from .changes import Changes, read


@dataclass(frozen=True)
class Job:
    when: str
    argv: Sequence[str]
    quiet: bool = False

    @property
    def line(self) -> str:
        command = shlex.join(self.argv).replace("%", r"\%")  # cron ends the command at a bare %
        return f"{self.when} {command}{' >/dev/null' if self.quiet else ''}\n"


def ensure_in_file(path: Path, jobs: Sequence[Job], changes: Changes) -> None:
    changes.file(path, _with_jobs(read(path), jobs, str(path)))


def ensure_for_user(user: str, jobs: Sequence[Job], changes: Changes) -> None:
    subject = f"The crontab of {user}"
    before = programs.run("crontab", "-u", user, "-l", tolerate="no crontab for")
    after = _with_jobs(before, jobs, subject)
    if changes.needed(subject, before, after):
        programs.run("crontab", "-u", user, "-", stdin=after)


def _with_jobs(crontab: str, jobs: Sequence[Job], name: str) -> str:
    return blocks.with_block(crontab, "".join(job.line for job in jobs), name)
