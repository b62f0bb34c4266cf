"""Naming the sessions that reached the remote before their folder became private."""

import os
from contextlib import suppress

from ..store import history, layout, notices
from ..store.hive import Hive
from ..store.notices import HARMLESS, Notice
from . import reading
from .folders import Folders
from .private import Private


def name_travelled(hive: Hive, kind: str) -> None:
    """A notice holds no folder and no title, because the model of a shared session hears it too."""
    found = {reading.header(hive, path).session: path for path in _travelled(hive)}
    for session in found.keys() - {each.path for each in notices.stored(hive, [kind])}:
        with suppress(OSError):  # a new change time has the search index read it again, and drop it
            file = os.path.join(hive.root, found[session])
            os.chmod(file, os.stat(file).st_mode)
    notices.stand(hive, [kind], [_notice(kind, session) for session in sorted(found)])


def _travelled(hive: Hive) -> list[str]:
    kept = Private(hive)
    # pi keeps one directory for each folder, so its first and last transcripts speak for all.
    directories = [
        f"{layout.SESSIONS}/{name}"
        for name, paths in Folders(hive).directories()
        if any(map(kept.began_in_folder, paths[:1] + paths[-1:]))
    ]
    if not directories:
        return []
    shared = history.entries(hive.git, hive.git.resolve(history.REMOTE_MAIN), *directories)
    return [path for path in shared if layout.is_transcript(path) and kept.began_in_folder(path)]


def _notice(kind: str, session: str) -> Notice:
    problem = f"The session {session} is in a private folder, but had travelled already."
    remedy = f"To remove it from every node, run `pi-hive forget --session {session}` on the master."
    return Notice(kind, problem, remedy, HARMLESS, session)
