"""The shared files that a hive starts with. The master writes them, and git carries them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from . import blocks
from .changes import Changes, read


def prepare(
    root: Path, starters: Mapping[str, str], managed: Mapping[str, str], changes: Changes
) -> dict[str, bytes]:
    """Bring the managed blocks up to date, and return the missing files for a sync to plant."""
    wanted = dict(starters)
    for name, body in managed.items():
        text = blocks.with_block(read(root / name), body, str(root / name))
        if (root / name).exists():
            changes.file(root / name, text, via=root / ".git")
        else:
            wanted[name] = text
    missing = {name: text for name, text in wanted.items() if not os.path.lexists(root / name)}
    for name, text in missing.items():
        changes.needed(root / name, "", text or "an empty file\n")
    return {name: text.encode() for name, text in missing.items()}
