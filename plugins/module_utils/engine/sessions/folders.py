"""Where a session's folder is on this node. A folder under the home directory is the same on every node."""

import mmap
import os
import re
from contextlib import suppress
from functools import cached_property

from ..store import layout
from ..store.hive import Hive
from . import catalogue, transcripts
from .commits import Past

# The extension writes this entry before a session's first turn. In a fork it follows the copied turns.
_RECORD = b'"customType":"pi-hive","data":{"session":"%s"'
_START_BYTES = 64 * 1024
_USUAL_HOME = r"(/root|(/var)?/home/[^/]+|/Users/[^/]+)(?=/|$)"


class Folders:
    def __init__(self, hive: Hive) -> None:
        self._hive, self._home = hive, os.path.expanduser("~")

    def of(self, path: str) -> list[str]:
        """What the transcript's folder may be called here, the likeliest first. None of them need exist."""
        session, cwd, _, _ = catalogue.header(self._hive, path)
        if not os.path.isabs(cwd) or "\0" in cwd:
            return []
        home, typed = self._recorded(path, session) or (self._guess_home(cwd), cwd)
        if not _is_under(typed, home):
            return [cwd]
        return [os.path.realpath(os.path.join(self._home, os.path.relpath(typed, home))), cwd]

    def newest_in(self, folder: str) -> str | None:
        """The transcript last active in `folder`, on any node. Those of sub-agents don't count."""
        top, own = os.path.join(self._hive.root, layout.SESSIONS), _pi_name(folder)
        candidates: list[str] = []
        for name in _listing(top):
            names = sorted(each for each in _listing(f"{top}/{name}") if each.endswith(".jsonl"))
            paths = [f"{layout.SESSIONS}/{name}/{each}" for each in names]
            # pi keeps one directory for each folder, so its last transcript with a header speaks for all.
            if name == own or folder in next(filter(None, map(self.of, reversed(paths))), []):
                candidates += paths
        found = (path for _, path in catalogue.by_last_activity(self._hive, candidates))
        return next((path for path in found if self._belongs(path, folder)), None)

    def _belongs(self, path: str, folder: str) -> bool:
        places = self.of(path)
        return bool(places) and (path.split("/")[1] == _pi_name(folder) or folder in places)

    def _recorded(self, path: str, session: str) -> tuple[str, str] | None:
        """The home directory and the folder, as pi saw them where the session began."""
        with suppress(OSError, ValueError), open(os.path.join(self._hive.root, path), "rb") as file:
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
                forked = catalogue.header(self._hive, path).parent
                found = text.find(_RECORD % session.encode(), 0, len(text) if forked else _START_BYTES)
                text.seek(text.rfind(b"\n", 0, max(found, 0)) + 1)
                data = transcripts.read(text.readline()).get("data") if found >= 0 else None
            if isinstance(data, dict) and "\0" not in (typed := str(data.get("cwd"))):
                return str(data.get("home")), typed
        return None

    def _guess_home(self, cwd: str) -> str:
        """For a session that recorded none: a home that is in use in the hive, or else a usual one."""
        usual = re.match(_USUAL_HOME, cwd)
        known = [home for home in self._known_homes if home != "/" and _is_under(cwd, home)]
        return max([*known, usual[0] if usual else ""], key=len)

    @cached_property
    def _known_homes(self) -> set[str]:
        latest = Past(self._hive, whole=False).latest
        records = (self._recorded(path, transcripts.session_id(path)) for path in latest)
        return {os.path.realpath(self._home), *(record[0] for record in records if record)}


def _is_under(folder: str, home: str) -> bool:
    return os.path.isabs(home) and f"{folder}/".startswith(home.rstrip("/") + "/")


def _pi_name(folder: str) -> str:
    """What pi calls the directory of this folder's sessions."""
    return "--" + re.sub(r"[/\\:]", "-", folder.removeprefix("/")) + "--"


def _listing(folder: str) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)
    return []
