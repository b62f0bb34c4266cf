"""Which sessions are private: those that hold the extension's marker, or began in a folder of hive_private.

Each is also listed in git's own exclude file, which keeps `git add -A` from it and spares reading it whole.
The extension lists a session as it starts, and sync lists any that is missing.
"""

import os
import re
from collections.abc import Iterable
from functools import cache, cached_property

from ..store import files, layout
from ..store.git import blob_id
from ..store.hive import Hive
from . import reading, transcripts

MARKER = "pi-hive-private"
VARIABLE = "PI_HIVE_PRIVATE"  # set for whatever a private session starts
_EXCLUDE = "info/exclude"
_LABEL = "# private session"


def is_private(hive: Hive, folder: str, transcript_path: str | None) -> bool:
    """Whether the session that runs this command is. The transcript's path is absolute, or in the hive."""
    kept = Private(hive)
    if os.environ.get(VARIABLE) or kept.has_folder(folder):
        return True
    if not transcript_path:
        return False
    path = os.path.relpath(os.path.realpath(os.path.join(hive.root, transcript_path)), hive.root)
    return kept.has(path, whole=True)


def listed_files(hive: Hive) -> list[str]:
    """What `git status` passes over for being private."""
    kept = Private(hive)
    return [path for path, _ in files.walk(hive.root, layout.SESSIONS) if kept.lists(path)]


class Private:
    """Its answers do not depend on who asks."""

    def __init__(self, hive: Hive) -> None:
        self._hive = hive

    @cached_property
    def folders(self) -> set[str]:
        """Each as it was typed, and with its links resolved."""
        typed = map(os.path.expanduser, self._hive.config.get_list("hive.private"))
        return {name for folder in typed if os.path.isabs(folder) for name in _spellings(folder)}

    def has_folder(self, folder: str) -> bool:
        if not self.folders or not os.path.isabs(folder) or "\0" in folder:
            return False
        return any(is_under(name, top) for name in _spellings(folder) for top in self.folders)

    def has(self, path: str, *, whole: bool = False) -> bool:
        """`whole` also finds the marker far into the file, where a shared session went on in private."""
        marks = reading.custom_entries(self._hive, path, MARKER, whole=whole)
        return self.lists(path) or self.began_in_folder(path) or any(marks)

    def began_in_folder(self, path: str) -> bool:
        if not self.folders:
            return False
        real, typed = reading.header(self._hive, path).cwd, reading.record(self._hive, path).cwd
        return self.has_folder(real) or self.has_folder(typed)

    def has_content(self, data: bytes) -> bool:
        """For a version of a transcript that is in git."""
        header = transcripts.header(data)
        return bool(header and self.has_folder(header.cwd)) or any(reading.custom_entries_in(data, MARKER))

    def side_files(self, paths: Iterable[str]) -> list[str]:
        """Extensions keep logs beside the transcripts. Beside a private one, they may quote it."""
        hive, has_any = self._hive, cache(self._has_any_in)

        def is_nobody_s(path: str) -> bool:
            owned = any(os.path.exists(f"{hive.root}/{folder}.jsonl") for folder in layout.parents(path))
            return not owned and not transcripts.is_session(
                path, lambda: next(reading.lines(hive, path), b"")
            )

        inside = (path for path in paths if path.count("/") > 1)
        return [path for path in inside if is_nobody_s(path) and has_any(layout.parents(path)[1])]

    def _has_any_in(self, directory: str) -> bool:
        found = (path for path, _ in files.walk(self._hive.root, directory) if layout.is_transcript(path))
        return any(self.lists(path) or self.began_in_folder(path) for path in found)

    def lists(self, path: str) -> bool:
        """Sub-agents keep their transcripts in a folder that is named after their parent's."""
        owners = (path, *(f"{folder}.jsonl" for folder in layout.parents(path)))
        return any(literal_rule(owner) in self._listed for owner in owners)

    def add_to_list(self, paths: Iterable[str]) -> None:
        """Appended, because the extension appends too."""
        rules = [literal_rule(path) for path in paths if not self.lists(path)]
        if rules:
            os.makedirs(os.path.join(self._hive.git_dir, "info"), exist_ok=True)
            text = "".join(f"\n{_LABEL}\n{rule}\n{rule.removesuffix('.jsonl')}/\n" for rule in rules)
            with open(os.path.join(self._hive.git_dir, _EXCLUDE), "ab") as file:
                file.write(os.fsencode(text))
            self._listed.update(rules)

    @cached_property
    def _listed(self) -> set[str]:
        text = os.fsdecode(files.read(self._hive.git_dir, _EXCLUDE) or b"")
        return set(re.findall(rf"(?m)^{_LABEL}\r?\n([^\r\n]+)", text))


def is_under(folder: str, top: str) -> bool:
    return os.path.isabs(top) and f"{folder}/".startswith(top.rstrip("/") + "/")


def short_hash(text: str) -> str:
    """Stands for a name where the name itself must not be kept."""
    return blob_id(os.fsencode(text))[:12]


def _spellings(folder: str) -> set[str]:
    return {os.path.normpath(folder), os.path.realpath(folder)}


def literal_rule(path: str) -> str:
    """The line of an ignore file for this path alone. A rule cannot hold a line break."""
    return "/" + re.sub(r"[\n\r]", "?", re.sub(r"[*?\[\\ ]", r"\\\g<0>", path))
