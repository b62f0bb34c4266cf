"""The outcome for one path that two sides may have changed."""

from __future__ import annotations

from typing import NamedTuple

from ..rules import layout, lines
from ..store.files import Version
from ..store.history import Entry
from ..store.hive import Hive


class Outcome(NamedTuple):
    """`kept` takes the path. `loser`, if any, belongs under conflicts/."""

    kept: Version | None
    loser: Version | None = None


def load(hive: Hive, entry: Entry | None) -> Version | None:
    if entry is None or entry.mode not in (layout.FILE, layout.RUNNABLE, layout.LINK):
        return None
    return Version(entry.mode, hive.blobs.read(entry.blob))


def store(hive: Hive, version: Version) -> Entry:
    return Entry(version.mode, hive.blobs.write(version.data))


def reconcile(
    hive: Hive,
    path: str,
    base: Version | None,
    ours: Version | None,
    theirs: Version | None,
    *,
    joining: bool = False,
) -> Outcome:
    if ours in (base, theirs):
        return Outcome(theirs)
    if theirs == base:
        return Outcome(ours)
    if not ours or not theirs:
        return Outcome(ours or theirs)  # an edit beats a delete
    if layout.LINK in (ours.mode, theirs.mode):
        return Outcome(theirs, ours)
    mode = ours.mode if theirs.mode == (base.mode if base else layout.FILE) else theirs.mode
    data = _content(hive, path, base.data if base else None, ours.data, theirs.data, joining)
    return Outcome(theirs, ours) if data is None else Outcome(Version(mode, data))


def _content(
    hive: Hive, path: str, base: bytes | None, ours: bytes, theirs: bytes, joining: bool
) -> bytes | None:
    # Most syncs merge nothing, and start faster without these.
    from ..rules.merge import rule_for
    from ..store import textmerge

    if ours in (base, theirs) or theirs == base:
        return ours if theirs == base else theirs
    if not layout.is_transcript(path) and not all(map(lines.is_text, (base or b"", ours, theirs))):
        return None
    rule = rule_for(path, regenerate=hive.settings.working_memory == "regenerate", joining=joining)
    return rule(base, ours, theirs) if rule else textmerge.merge(hive, base or b"", ours, theirs)
