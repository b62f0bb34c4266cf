"""The episodic lines of a project's last sessions."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..markdown import episodic
from ..sessions import catalogue, project, transcripts
from ..store import files
from ..store.git import blob_id
from ..store.hive import Hive
from ..store.notes import Cache

MOST = 5


class _Found(NamedTuple):
    """`lines` is by project and folder, and holds while episodic memory has the blob id `memory`."""

    memory: str = ""
    lines: Mapping[str, Sequence[str]] = {}


_FOUND = Cache("project-episodes", _Found())


def newest(hive: Hive, episodes: str, folder: str) -> Sequence[str]:
    """Noted, because finding a project's sessions opens many transcripts, and each message asks again."""
    memory, note, repo = blob_id(files.encode(episodes)), _FOUND.read(hive), project.of(folder, hive.root)
    known = dict(note.lines) if note.memory == memory else {}
    place = f"{repo.id if repo else ''} in {folder}"
    if place not in known:
        from ..sessions.folders import Folders

        sessions = set(map(transcripts.session_id, Folders(hive).sessions_of(folder)))
        own = (line for line in episodes.split("\n") if catalogue.session_of_episode(line) in sessions)
        known[place] = episodic.newest("\n".join(own), MOST)
        with suppress(OSError):  # only a cache
            _FOUND.write(hive, _Found(memory, known))
    return known[place]
