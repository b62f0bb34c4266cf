"""What a command hands back, and the log that it goes to under cron."""

import os
import sys
from typing import NamedTuple

from ..store.lines import printable

LOG_BYTES = 256 * 1024
LOG_ENTRY_BYTES = 8 * 1024


class Reply(NamedTuple):
    """`result` (a named tuple or dict) is the JSON form, `text` the plain form. `problem` goes to stderr."""

    result: object
    text: str
    exit_code: int = 0
    problem: str = ""


def warn(text: str) -> None:
    print(f"pi-hive: {printable(text)}", file=sys.stderr)


def append_to_log(state_dir: str, command: str, reply: Reply) -> None:
    """The log of unattended runs: two files of bounded size."""
    import logging
    from logging.handlers import RotatingFileHandler

    entry = "\n".join(filter(None, (reply.text, reply.problem)))[:LOG_ENTRY_BYTES]
    log = logging.Logger("pi-hive")
    if os.path.isdir(state_dir):
        logging.raiseExceptions = False  # on a full disk the entry is dropped; status still has the outcome
        path = os.path.join(state_dir, "log")
        handler = RotatingFileHandler(path, "a", LOG_BYTES, 1, "utf-8", delay=True, errors="replace")
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
        log.addHandler(handler)
    # With no hive to log in, the entry goes to stderr, which cron mails.
    log.warning("%s (exit %d): %s", command, reply.exit_code, printable(entry))
