"""Node-local notes: small JSON files that carry a format version and may be deleted at any time."""

from __future__ import annotations

import json
import os
from typing import Any

FORMAT = 1


def read(path: str) -> dict[str, Any]:
    """The note at `path`; empty if it is missing, damaged or in another format."""
    try:
        with open(path, encoding="utf-8") as file:
            note = json.load(file)
    except (OSError, ValueError):
        return {}
    return note if isinstance(note, dict) and note.pop("format", None) == FORMAT else {}


def write(path: str, note: dict[str, Any]) -> None:
    """Replace the note atomically. The caller holds a lock that covers `path`."""
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    with open(path + ".tmp", "w", encoding="utf-8") as file:
        file.write(json.dumps({"format": FORMAT, **note}))
    os.replace(path + ".tmp", path)
