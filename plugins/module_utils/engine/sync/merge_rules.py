"""Which rule merges a text file that both sides changed."""

from __future__ import annotations

from collections.abc import Callable

from ..markdown import diary, sections, working_memory
from ..settings import rules
from ..store import layout, lines

# (base, ours, theirs) -> merged, or None for a clash. A missing base means that both sides added the file.
Rule = Callable[[bytes | None, bytes, bytes], bytes | None]


def rule_for(path: str, *, regenerate: bool, joining: bool, doubt: sections.Doubt = len) -> Rule | None:
    """None stands for an ordinary three-way merge. `joining` means that the histories are unrelated."""
    if path == layout.SETTINGS:
        return rules.merge
    if path == layout.WORKING:
        return _clash if regenerate else _two_way(working_memory.join) if joining else working_memory.merge
    if layout.is_diary(path):
        return _two_way(diary.join) if joining else diary.merge
    if layout.is_memory(path) and path != layout.EPISODIC and path.lower().endswith((".md", ".markdown")):
        return lambda base, ours, theirs: sections.merge(base, ours, theirs, doubt)
    if layout.is_memory(path):
        return lines.merge
    if path in layout.RULE_FILES and joining:
        return _two_way(_join_rule_files)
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
