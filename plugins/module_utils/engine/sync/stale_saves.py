"""An editor that has a file open does not see what arrives in it, and its next save would undo that.

A save that lacks all that arrived, and adds unrelated text, grew from the version before. It is merged from
there. Deleting or rewording what arrived is an ordinary edit.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..errors import GitError
from ..secrets.masks import Masks
from ..store import layout, lines
from ..store.files import Version
from ..store.git import blob_id
from ..store.history import Change, Entry
from ..store.hive import Hive
from ..store.notes import Cache
from .reconcile import Outcome, reconcile
from .report import SyncReport

STALE_SAVE = "stale-save"
MOST_ARRIVALS = 500
MOST_OF_ONE_FILE = 30
_WORD = r"[\u3040-\u9fff]|\w+(?:[./:@-]\w+)*"  # in Chinese and Japanese, a character
_FILLERS = (
    "a an and are as at be by for from has have in is it its no not of on or that the this to was with "
    "also instead longer now fact line note user"
)


class _Arrival(NamedTuple):
    """The blob ids of a file before and after a change that no editor on this node made.

    Until a command's own change is committed, `before` is empty and `after` is the working file's id.
    """

    path: str
    before: str
    after: str


class _Arrivals(NamedTuple):
    rows: Sequence[_Arrival] = ()  # oldest first


_ARRIVALS = Cache("arrivals", _Arrivals(), rows=_Arrival)


def note_arrivals(hive: Hive, changes: Mapping[str, Change]) -> None:
    edits = ((path, old, new) for path, (old, new) in changes.items() if _is_edited_by_hand(path))
    _add(hive, [_Arrival(path, old.blob, new.blob) for path, old, new in edits if old and new and old != new])


def note_written(hive: Hive, path: str, data: bytes) -> None:
    """A command is about to give the file this content."""
    if _is_edited_by_hand(path):
        _add(hive, [_Arrival(path, "", blob_id(data))])


def merged(hive: Hive, path: str, saved: Version, committed: Entry | None, report: SyncReport) -> Outcome:
    """The save as it is, or else with what it never saw."""
    arrivals = _of(hive, path)
    if not committed or not arrivals or arrivals[-1] == (path, "", blob_id(saved.data)):
        return Outcome(saved)
    if layout.LINK in (saved.mode, committed.mode) or not lines.is_text(saved.data):
        return Outcome(saved)
    masks = Masks(hive)

    def read(blob: str) -> bytes:
        return masks.unmask(hive.blobs.read(blob), path)

    current = read(committed.blob)
    changes = ((read(each.before), read(each.after)) for each in reversed(arrivals) if each.before)
    try:
        base = _grew_from(saved.data, current, changes)
    except GitError:  # a forgetting or a repair took the old version
        base = None
    if base is None:
        return Outcome(saved)
    problem = f"{path} was saved from an older copy. Sync merged the save with what had arrived since."
    report.tell(STALE_SAVE, problem, "Reload it in your editor. If you meant to delete that, do so again.")
    sides = Version(committed.mode, base), saved, Version(committed.mode, current)
    return reconcile(hive, path, *sides, report=report)


def note_committed(hive: Hive, path: str, saved: bytes, change: Change, *, was_stale: bool) -> None:
    """A command's own change counts as an arrival. An ordinary save shows that the editor is up to date."""
    if not (arrivals := _of(hive, path)) or was_stale:
        return
    is_own = arrivals[-1] == (path, "", blob_id(saved))
    spent = [each for each in arrivals if not (is_own and each.before)]
    _ARRIVALS.change(hive, lambda note: _Arrivals([each for each in note.rows if each not in spent]))
    if is_own:
        note_arrivals(hive, {path: change})


def _grew_from(saved: bytes, current: bytes, changes: Iterable[tuple[bytes, bytes]]) -> bytes | None:
    """The oldest version before these changes, newest first, of which the save shows no trace."""
    have, now = _lines(saved), _lines(current)
    added: set[bytes] = set()
    removed: set[bytes] = set()
    base = None
    for before, after in changes:
        old, new = _lines(before), _lines(after)
        added, removed = added | (new - old), removed | (old - new)
        gained, lost, typed = (added & now) - old, (removed & old) - now, have - now - old
        if gained & have or _rewords(typed, gained):
            break
        is_same_text = 2 * len(old & have) >= len(old)
        if (lost & have if lost else gained) and typed and is_same_text:
            base = before
    return base


def _rewords(typed: set[bytes], arrived: set[bytes]) -> bool:
    """Whether a typed line and one that arrived share half the words of the shorter."""
    by_word: dict[str, list[set[str]]] = {}
    for words in map(_words, arrived):
        for word in words:
            by_word.setdefault(word, []).append(words)
    for words in map(_words, typed):
        near = (other for word in words for other in by_word.get(word, ())[:MOST_OF_ONE_FILE])
        if any(2 * len(words & other) >= min(len(words), len(other)) for other in near):
            return True
    return False


def _words(line: bytes) -> set[str]:
    return set(re.findall(_WORD, line.decode(errors="replace").casefold())).difference(_FILLERS.split())


def _lines(data: bytes) -> set[bytes]:
    return {line.strip() for line in lines.split(data) if not lines.is_layout(line)}


def _is_edited_by_hand(path: str) -> bool:
    """Working memory is left out, because each close rewrites it."""
    return path != layout.WORKING and path.partition("/")[0] not in (
        layout.SESSIONS,
        layout.HIVE,
        layout.CONFLICTS,
    )


def _of(hive: Hive, path: str) -> list[_Arrival]:
    rows = _ARRIVALS.read(hive).rows if _is_edited_by_hand(path) else ()
    return [each for each in rows if each.path == path][-MOST_OF_ONE_FILE:]


def _add(hive: Hive, new: list[_Arrival]) -> None:
    if new:
        _ARRIVALS.change(hive, lambda note: _Arrivals([*note.rows, *new][-MOST_ARRIVALS:]))
