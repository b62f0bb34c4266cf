"""Reading pi's settings.json, and changing it under pi's own lock."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ..errors import BusyError, HiveError
from ..store import files
from ..store.hive import Hive
from . import rules
from .rules import Document

NAME = "settings.json"
STALE_SECONDS = 10  # pi's own limit: an older lock belongs to a process that died


class UnusableError(HiveError):
    """A settings file cannot be read, or cannot be written."""


def content(hive: Hive, name: str = NAME) -> bytes:
    """Empty if there is no such file. A link is followed, as pi follows it."""
    path = os.path.join(hive.root, name)
    if not os.path.lexists(path):
        return b""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            return file.read(rules.MAX_BYTES + 1) or b""
    except OSError as error:
        raise UnusableError(f"{name} cannot be read: {error.strerror}") from None


def read(hive: Hive, name: str = NAME) -> Document:
    try:
        return rules.parse(content(hive, name))
    except ValueError as error:
        raise UnusableError(f"{name} cannot be read: {error}") from None


def in_force(hive: Hive) -> Document:
    """What pi goes by: a file that it cannot read counts as empty."""
    try:
        return read(hive)
    except UnusableError:
        return {}


def require_writable(hive: Hive, name: str = NAME) -> None:
    """Raises UnusableError for a read-only file. Root may write anywhere, so the mode counts too."""
    path = os.path.realpath(os.path.join(hive.root, name))
    if os.path.exists(path) and not (os.stat(path).st_mode & 0o200 and os.access(path, os.W_OK)):
        raise UnusableError(f"{name} is read-only")


def edit(hive: Hive, change: Callable[[Document], None]) -> None:
    """Change settings.json under pi's lock. The caller holds the sync lock."""
    with locked(hive):
        document = read(hive)
        before = rules.dump(document)
        change(document)
        if (after := rules.dump(document)) != before:
            replace(hive, NAME, after)


def replace(hive: Hive, name: str, data: bytes) -> None:
    """The file is replaced whole, so a kill cannot leave half of it. A link stays a link."""
    require_writable(hive, name)
    link = os.path.join(hive.root, name)
    path = os.path.realpath(link)
    scratch = hive.state_path("settings.new") if path == link else f"{path}.pi-hive"
    mode = os.stat(path).st_mode & 0o777 if os.path.exists(path) else 0o600
    files.replace(path, data, scratch=scratch, mode=mode, durable=True)


@contextmanager
def locked(hive: Hive) -> Iterator[None]:
    """pi waits only 0.2 s for this lock, and then starts with no settings. So hold it briefly."""
    lock, deadline = os.path.join(hive.root, f"{NAME}.lock"), time.monotonic() + STALE_SECONDS + 1
    while True:
        with suppress(FileExistsError):
            os.mkdir(lock)
            break
        if time.monotonic() > deadline:
            raise BusyError(f"pi keeps {NAME} locked")
        with suppress(FileNotFoundError):
            if abs(time.time() - os.stat(lock).st_mtime) > STALE_SECONDS:
                os.rmdir(lock)
        time.sleep(0.02)
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            os.rmdir(lock)
