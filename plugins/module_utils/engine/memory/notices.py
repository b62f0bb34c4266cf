"""The lines that load puts before memory. Each is empty when there is nothing to say."""

from __future__ import annotations

import time
from collections.abc import Iterable

from ..care.conflicts import open_conflicts
from ..results import FAILED, OFFLINE, REJECTED, Held, some
from ..rules import layout
from ..rules.words import one_line
from ..store.hive import Hive

LASTING_FAILURES = {"sync": 3, "checkpoint": 2}
LISTED = 5

_SYNC = {
    OFFLINE: "This node is offline, so memory may be behind. Work is committed here and travels later",
    REJECTED: "The remote rejected this node's work, which stays here until that is mended",
    FAILED: "Sync failed, so memory may be behind",
}


def lasting_trouble(hive: Hive) -> str:
    """It holds no count, which would change the model's prompt at every message."""
    troubles = []
    for job, lasting in LASTING_FAILURES.items():
        note = hive.note(job)
        if note.get("failures", 0) >= lasting and hive.settings.get(f"hive.{job}") != "false":
            since = time.strftime("%Y-%m-%d %H:%M", time.gmtime(note["since"]))
            troubles.append(f"{job} has kept failing since {since} UTC ({_brief(note['detail'])})")
    return f"TROUBLE: {'; '.join(troubles)}. Tell the user, and run `pi-hive doctor`." if troubles else ""


def of_sync(outcome: str, detail: str) -> str:
    return f"{_SYNC[outcome]} ({_brief(detail)})." if outcome in _SYNC else ""


def of_held(held: Iterable[Held]) -> str:
    paths = [each.path for each in held if not each.harmless]
    return f"Held back from the hive: {some(paths, LISTED)}. `pi-hive status` says why." if paths else ""


def of_working(rewrites: int) -> str:
    if rewrites < 2:
        return ""
    count = "two" if rewrites == 2 else rewrites
    return f"Working memory holds {count} rewrites, made at once. Rewrite them as one at the next close."


def of_conflicts(hive: Hive) -> str:
    paths = sorted({conflict.path for conflict in open_conflicts(hive)} - {layout.WORKING})
    return f"Conflicts wait in {some(paths, LISTED)}. `pi-hive resolve` shows both versions." if paths else ""


def of_size(cut: int, limit: int, crowded: bool) -> str:
    if not cut:
        return ""
    advice = " AGENTS.md, semantic and working memory fill that alone: shorten them." if crowded else ""
    return f"The oldest {cut} bytes of diary text were cut from this load to fit {limit // 1024} KB.{advice}"


def _brief(detail: str) -> str:
    return one_line(detail)[:300].rstrip(".")
