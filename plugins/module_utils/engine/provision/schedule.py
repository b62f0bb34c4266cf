"""The hive's lines in a crontab."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .changes import Changes, read, run_program, with_block

_LINE = re.compile(r"^[ \t]*(@\w+|[\d*]\S*(?:[ \t]+\S+){4})[ \t]+(.+?)( >/dev/null)?$", re.M)


@dataclass(frozen=True)
class Job:
    when: str
    argv: Sequence[str]
    quiet: bool = False

    @property
    def line(self) -> str:
        command = shlex.join(self.argv).replace("%", r"\%")  # cron ends the command at a bare %
        return f"{self.when} {command}{' >/dev/null' if self.quiet else ''}\n"


def parse(lines: str) -> list[Job]:
    """The jobs in cron lines. Comments and variables are left out."""
    return [Job(when, _argv(command), bool(quiet)) for when, command, quiet in _LINE.findall(lines)]


def read_crontab(*options: str) -> str:
    return run_program("crontab", *options, "-l", tolerate="no crontab for")


def ensure_in_file(path: Path, lines: str, changes: Changes) -> None:
    changes.file(path, with_block(read(path), lines, str(path)))


def ensure_for_user(user: str, lines: str, changes: Changes) -> None:
    subject = f"The crontab of {user}"
    before = read_crontab("-u", user)
    after = with_block(before, lines, subject)
    if changes.needed(subject, before, after):
        run_program("crontab", "-u", user, "-", stdin=after)


def _argv(command: str) -> list[str]:
    """A command that is more than plain words needs its shell."""
    command = command.replace(r"\%", "%")
    with suppress(ValueError):
        if shlex.join(words := shlex.split(command)) == command:
            return words
    return ["sh", "-c", command]
