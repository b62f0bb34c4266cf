"""The hive's lines in a crontab."""

from pathlib import Path

from .changes import Changes, MissingError, read, run_program, with_block


def read_crontab(*options: str) -> str:
    return run_program("crontab", *options, "-l", tolerate="no crontab for")


def ensure_in_file(path: Path, lines: str, changes: Changes) -> None:
    changes.file(path, with_block(read(path), lines, str(path)))


def ensure_for_user(user: str, lines: str, changes: Changes) -> None:
    subject = f"The crontab of {user}"
    try:
        before = read_crontab("-u", user)
    except MissingError:
        before = ""  # a dry run has not installed cron
    after = with_block(before, lines, subject)
    if changes.needed(subject, before, after):
        run_program("crontab", "-u", user, "-", stdin=after)
