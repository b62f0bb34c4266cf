"""The outcome for one path that two sides may have changed."""

import os
from collections.abc import Callable
from typing import NamedTuple

from ..sessions import transcripts
from ..store import layout, lines
from ..store.files import Version
from ..store.git import blob_id
from ..store.history import Entry
from ..store.hive import Hive
from .hooks import Rule, features
from .report import SyncReport

Side = Version | Entry | None

_LISTS = ("", ".md", ".txt", ".log", ".jsonl", ".csv", ".tsv", ".org")  # both sides' lines break no syntax


class Outcome(NamedTuple):
    """`kept` takes the path. `loser`, if any, belongs under conflicts/."""

    kept: Version | None
    loser: Version | None = None


def read_version(hive: Hive, entry: Entry | None) -> Version | None:
    if entry is None or entry.mode not in (layout.FILE, layout.RUNNABLE, layout.LINK):
        return None
    return Version(entry.mode, hive.blobs.read(entry.blob))


def write_version(hive: Hive, version: Version) -> Entry:
    return Entry(version.mode, hive.blobs.write(version.data))


def loader(hive: Hive, side: Side) -> lines.Loader:
    if isinstance(side, Entry):
        return lambda: hive.blobs.read(side.blob) if _entry(side) else b""
    return lambda: side.data if side else b""


def reconcile(
    hive: Hive,
    path: str,
    base: Side,
    ours: Side,
    theirs: Side,
    *,
    joining: bool = False,
    report: SyncReport | None = None,
) -> Outcome:
    """A side that is given as an `Entry` is read only when it is needed, which spares memory."""
    old, mine, new = (_entry(side) for side in (base, ours, theirs))
    if mine in (old, new) or not mine:
        return Outcome(_version(hive, ours if new == old else theirs))
    if new == old or not new:
        return Outcome(_version(hive, ours))  # an edit beats a delete
    if layout.LINK not in (mine.mode, new.mode):
        mode = mine.mode if new.mode == (old.mode if old else layout.FILE) else new.mode
        if len({mine.blob, new.blob, old and old.blob}) < 3:
            return Outcome(Version(mode, loader(hive, ours if old and old.blob == new.blob else theirs)()))
        if layout.is_transcript(path):
            sides = (loader(hive, base), loader(hive, ours)(), loader(hive, theirs))
            data = transcripts.merge(*sides)
        else:
            before = loader(hive, base)() if old else None
            data = _merge_text(
                hive, path, before, loader(hive, ours)(), loader(hive, theirs)(), joining, report
            )
        if data is not None:
            return Outcome(Version(mode, data))
    return Outcome(_version(hive, theirs), _version(hive, ours))


def _entry(side: Side) -> Entry | None:
    if isinstance(side, Version):
        return Entry(side.mode, blob_id(side.data))
    return side if side and side.mode in (layout.FILE, layout.RUNNABLE, layout.LINK) else None


def _version(hive: Hive, side: Side) -> Version | None:
    return read_version(hive, side) if isinstance(side, Entry) else side


def _merge_text(
    hive: Hive,
    path: str,
    base: bytes | None,
    ours: bytes,
    theirs: bytes,
    joining: bool,
    report: SyncReport | None,
) -> bytes | None:
    from . import textmerge

    if not all(map(lines.is_text, (base or b"", ours, theirs))):
        return None
    regenerate = hive.config.working_memory == "regenerate"
    doubts: list[str] = []
    own = next(filter(None, (feature.merge_rule(path) for feature in features(hive))), None)
    rule = own or rule_for(path, regenerate=regenerate, joining=joining, doubts=doubts)
    merged = rule(base, ours, theirs) if rule else textmerge.merge(hive, base or b"", ours, theirs)
    if report:
        report.kept_both(path, doubts)
    return merged


def rule_for(path: str, *, regenerate: bool, joining: bool, doubts: list[str]) -> Rule | None:
    """None stands for an ordinary three-way merge. `joining` means that the histories are unrelated."""
    # Most syncs merge nothing, and start faster without these.
    from ..markdown import alignment, diary, sections, working_memory

    if path == layout.WORKING:
        return _clash if regenerate else _two_way(working_memory.join) if joining else working_memory.merge
    if layout.is_diary(path):
        return _two_way(diary.join) if joining else diary.merge
    if layout.is_memory(path) and path != layout.EPISODIC and path.lower().endswith((".md", ".markdown")):
        return lambda base, ours, theirs: sections.merge(base, ours, theirs, doubts)
    if layout.is_memory(path) and os.path.splitext(path)[1].lower() in _LISTS:
        return alignment.merge_lines
    if path in layout.RULE_FILES and joining:
        return _two_way(_join_rule_files)
    if path == ".gitignore":  # `share` adds its line at the end, on any node
        return alignment.merge_lines
    return None


def _clash(_base: bytes | None, _ours: bytes, _theirs: bytes) -> None:
    return None


def _two_way(join: Callable[[bytes, bytes], bytes]) -> Rule:
    return lambda _base, ours, theirs: join(ours, theirs)


def _join_rule_files(ours: bytes, theirs: bytes) -> bytes:
    """The hive's file, then the newcomer's own lines: those outside its managed block."""
    before, _, rest = lines.clean(ours).partition(layout.BLOCK_BEGIN.encode())
    own = lines.split(before + rest.partition(layout.BLOCK_END.encode())[2].removeprefix(b"\n"))
    hive = lines.split(theirs)
    return b"".join(hive + [line for line in own if line not in hive])
