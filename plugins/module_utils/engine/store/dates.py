"""Times as people type and read them."""

from __future__ import annotations

import re
import time
from datetime import datetime

_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 7 * 86400, "month": 30 * 86400}


def stamp(seconds: float | None) -> str | None:
    """In local time. Zero stands for never."""
    return None if not seconds else datetime.fromtimestamp(seconds).astimezone().isoformat(" ", "seconds")


def parse(words: str) -> float | None:
    """None for what is no time. git's own parser would take it for now."""
    words = {"yesterday": "1 day ago", "now": "0 days ago"}.get(words.strip().lower(), words.strip())
    if ago := re.fullmatch(rf"(\d{{1,6}})[ .]?({'|'.join(_SECONDS)})s?[ .]ago", words.lower()):
        return time.time() - int(ago[1]) * _SECONDS[ago[2]]
    end_of_day = " 23:59:59" if re.fullmatch(r"\d{4}-\d\d-\d\d", words) else ""
    try:
        return datetime.fromisoformat(words.replace("Z", "+00:00") + end_of_day).timestamp()
    except ValueError:
        return None
