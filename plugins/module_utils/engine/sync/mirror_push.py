"""Copying main to the optional second remote."""

from __future__ import annotations

from ..errors import HiveError
from ..results import FAILED, SYNCED
from ..store import git_messages, notes
from ..store.git import blob_id
from ..store.hive import Hive
from .remote import Remote

SILENCE_SECONDS = 10
AHEAD = "it holds commits that the hive lacks. Take them in with `pi-hive sync --from-mirror`."


def push(hive: Hive, commit: str) -> str:
    """Returns a warning, or nothing. The mirror's trouble never fails a sync."""
    sent = blob_id(f"{hive.settings.mirror} {commit}".encode(errors="replace"))  # the URL may hold a token
    if notes.MIRROR.read(hive).sent == sent:
        return ""
    try:
        Remote(hive, min(SILENCE_SECONDS, hive.settings.timeout), mirror=True).push(commit)
    except HiveError as error:
        return failed(hive, AHEAD if git_messages.is_behind(str(error)) else str(error))
    notes.MIRROR.record(hive, SYNCED, "", good=True, sent=sent)
    return ""


def failed(hive: Hive, detail: str) -> str:
    notes.MIRROR.record(hive, FAILED, detail, good=False, sent="")
    return f"the mirror was not updated: {detail}"
