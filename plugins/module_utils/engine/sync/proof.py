"""Proving that this node can fetch and push, without changing either side."""

from __future__ import annotations

from ..store import history
from ..store.hive import Hive
from . import causes
from .remote import Remote, RemoteError


def prove(hive: Hive) -> None:
    """Uses a new connection: a shared one would hide a changed host key or policy."""
    remote = Remote(hive, hive.settings.timeout, share=False)
    remote.peek()
    if commit := hive.git.resolve(history.REMOTE_MAIN):
        try:
            remote.push(commit, "--dry-run")
        except RemoteError as error:
            if not causes.is_race(error.said):
                raise
