"""The log of unattended runs: two files of bounded size."""

from __future__ import annotations

import logging
import os
from logging.handlers import RotatingFileHandler

from .reply import Reply

MAX_BYTES = 256 * 1024
MAX_ENTRY = 8 * 1024


def append(state_dir: str, command: str, reply: Reply) -> None:
    entry = "\n".join(filter(None, (reply.text, reply.problem)))[:MAX_ENTRY]
    log = logging.Logger("pi-hive")
    if os.path.isdir(state_dir):
        logging.raiseExceptions = False  # on a full disk the entry is dropped; status still has the outcome
        path = os.path.join(state_dir, "log")
        handler = RotatingFileHandler(path, "a", MAX_BYTES, 1, "utf-8", delay=True, errors="replace")
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
        log.addHandler(handler)
    # With no hive to log in, the entry goes to stderr, which cron mails.
    log.warning("%s (exit %d): %s", command, reply.exit_code, entry)
