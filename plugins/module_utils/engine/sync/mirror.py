"""Copying main to the optional second remote."""

from __future__ import annotations

from ..errors import HiveError
from ..results import FAILED, SYNCED
from ..store import outcomes
from ..store.blobs import blob_id
from ..store.hive import Hive
from .remote import Remote

SILENCE_SECONDS = 10


def push(hive: Hive, commit: str) -> str:
    """Returns a warning, or nothing. The mirror's trouble never fails a sync."""
    sent = blob_id(f"{hive.settings.mirror} {commit}".encode(errors="replace"))  # the URL may hold a token
    if hive.note("mirror").get("sent") == sent:
        return ""
    try:
        Remote(hive, min(SILENCE_SECONDS, hive.settings.timeout), mirror=True).push(commit)
    except HiveError as error:
        detail = str(error)
        if "[rejected]" in detail:
            detail = "it holds commits that the hive lacks. Take them in with `pi-hive sync --from-mirror`."
        outcomes.record(hive, "mirror", FAILED, detail, good=False)
        return f"the mirror was not updated: {detail}"
    outcomes.record(hive, "mirror", SYNCED, "", good=True, sent=sent)
    return ""
