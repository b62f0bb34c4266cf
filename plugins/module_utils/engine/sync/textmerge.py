"""The ordinary three-way merge, with git's rerere for clashes that were settled before.

rerere's cache is node-local, so each resolution is also noted in its commit, with an id of the clash. A node
that meets a clash looks that id up, and teaches rerere the one resolution that fits, wherever it was made.
"""

import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from ..store import history, layout, lines
from ..store.git import blob_id
from ..store.hive import Hive
from ..store.notes import Cache

RESOLUTION = "Resolution"  # trailer: the blob ids of base, ours, theirs and the result
CLASH = "Clash"  # trailer beside it: the clash's id. Format 1 has none.
MOST_COMMITS_READ = 1000  # at a clash; upkeep reads the rest
MOST_WITHOUT_ID = 50


class _Resolutions(NamedTuple):
    """The blob ids for each clash's id, from the history of `tip`."""

    tip: str
    known: dict[str, str]


_RESOLUTIONS = Cache("resolutions", _Resolutions("", {}))


def merge(hive: Hive, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """None for a clash."""
    scratch = _Scratch(hive)
    sides = (base, ours, theirs)
    as_unix = tuple(side.removeprefix(lines.BOM).replace(b"\r\n", b"\n") for side in sides)
    for attempt in dict.fromkeys([sides, as_unix]):
        if scratch.merge(*attempt):
            return scratch.result.read_bytes()
    clash = scratch.clash_id()
    _learn_from(hive, read_resolutions(hive, MOST_COMMITS_READ).get(clash, ""))
    return scratch.result.read_bytes() if scratch.replay(*sides) else None


def learn(hive: Hive, base: bytes, ours: bytes, theirs: bytes, resolved: bytes) -> str:
    """Teach rerere a resolution, and return the id of its clash."""
    scratch = _Scratch(hive)
    if not all(map(lines.is_text, (base, ours, theirs, resolved))) or scratch.merge(base, ours, theirs):
        return ""
    clash = scratch.clash_id()
    if not scratch.replay(base, ours, theirs):
        scratch.result.write_bytes(resolved)
        scratch.rerere()
    return clash


def read_resolutions(hive: Hive, most: int = -1) -> dict[str, str]:
    """Bring the note up to date from at most `most` new commits. The caller holds the sync lock."""
    note = _RESOLUTIONS.read(hive)
    form = f"--format=%H%x00%(trailers:key={RESOLUTION},key={CLASH},valueonly,separator=%x00)"
    tips = (history.REMOTE_MAIN, "HEAD", *([f"^{note.tip}"] if note.tip else []))
    listing = hive.git.text("log", form, f"--max-count={most}", "--ignore-missing", *tips, "--")
    rows = [[*row.split("\0"), ""][:3] for row in listing.splitlines()]
    known = dict(note.known)
    unread = [blobs for _, blobs, clash in rows if blobs and not clash and blobs not in known.values()]
    for blobs in reversed(unread[:MOST_WITHOUT_ID]):
        known[_learn_from(hive, blobs) or blobs] = blobs
    known.update({clash: blobs for _, blobs, clash in reversed(rows) if clash})
    _RESOLUTIONS.write(hive, _Resolutions(rows[0][0] if rows and len(rows) != most else note.tip, known))
    return known


def _learn_from(hive: Hive, trailer: str) -> str:
    blobs = trailer.split()
    if len(blobs) == 4 and all(hive.git.succeeds("cat-file", "-e", "--", blob) for blob in blobs):
        return learn(hive, *map(hive.blobs.read, blobs))
    return ""


class _Scratch:
    """A scratch work tree that shares the repo's objects and rr-cache, as `git worktree` would make it."""

    def __init__(self, hive: Hive) -> None:
        self._hive = hive
        self._folder = Path(hive.state_path("merge"))
        self._env = {"GIT_DIR": str(self._folder / "git"), "GIT_WORK_TREE": str(self._folder)}
        self.result = self._folder / "ours"

    def merge(self, base: bytes, ours: bytes, theirs: bytes) -> bool:
        shutil.rmtree(self._folder, ignore_errors=True)
        os.makedirs(self._folder / "git")
        files = {
            "ours": ours,
            "base": base,
            "theirs": theirs,
            "git/HEAD": f"ref: {history.MAIN}\n".encode(),
            "git/commondir": b"../../..\n",
        }
        for name, data in files.items():
            (self._folder / name).write_bytes(data)
        merging = self._hive.git.start("merge-file", "--diff3", "ours", "base", "theirs", env=self._env)
        merging.communicate()
        return merging.returncode == 0

    def clash_id(self) -> str:
        """Of the merge just tried. As for rerere, only the clashing lines count, and not whose they are."""
        hunk = rb"(?ms)^<{7} ours\r?\n(.*?)^\|{7} base\r?\n.*?^={7}\r?\n(.*?)^>{7} theirs"
        hunks = re.findall(hunk, self.result.read_bytes().replace(b"\r\n", b"\n"))
        return blob_id(b"\0".join(side for sides in hunks for side in sorted(sides)))[:16]

    def replay(self, base: bytes, ours: bytes, theirs: bytes) -> bool:
        """Whether the sides merge, with rerere's help."""
        if self.merge(base, ours, theirs):
            return True
        clash = self.result.read_bytes()
        blobs = map(self._hive.blobs.write, (base, ours, theirs))
        stages = "".join(f"{layout.FILE} {blob} {stage}\tours\n" for stage, blob in enumerate(blobs, 1))
        self._hive.git.run("update-index", "--index-info", stdin=stages.encode(), env=self._env)
        self.rerere()
        return self.result.read_bytes() != clash

    def rerere(self) -> None:
        self._hive.git.run("rerere", env=self._env)
