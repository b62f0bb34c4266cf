"""Which of a checkout's files and commits may leave the node."""

import os

from ..forget.forgettings import Forgettings
from ..secrets import credentials
from ..store import layout
from ..store.hive import MEGABYTE, Hive

MOST_FILE_BYTES = 2 * MEGABYTE
TOO_LARGE = f"it is over {MOST_FILE_BYTES // MEGABYTE} MB"


def holds_keys(path: str) -> bool:
    return layout.may_hold_keys(path) or path.endswith((".env", ".envrc"))


class Screen:
    """Code is never masked: it would arrive broken. Each method gives the reason to stay home, or nothing."""

    def __init__(self, hive: Hive) -> None:
        self._secrets = credentials.secrets(hive)
        has_forgotten = os.path.isdir(os.path.join(hive.root, layout.FORGOTTEN))
        self._forgotten = Forgettings(hive, "HEAD" if has_forgotten else None).forgotten.texts

    def file(self, path: str, data: bytes, old: bytes) -> str:
        """A secret on a line that `old` has too is no reason: that line does not travel."""
        if holds_keys(path):
            return "such a file holds keys"
        if len(data) > MOST_FILE_BYTES:
            return TOO_LARGE
        if b"\0" in data:
            return "it is binary"
        found = self._secrets.find(data, [lambda: old])
        return f"it holds a secret (rule: {found[0].rule})" if found else ""

    def text(self, data: bytes) -> str:
        """For the very bytes that the hive would get."""
        if found := self._secrets.find(data):
            return f"it holds a secret (rule: {found[0].rule})"
        return "it holds a text that the hive has forgotten" if self._forgotten.found_in(data) else ""

    def name(self, text: str) -> str:
        """A path or a branch, as it may be written down."""
        return "(name withheld)" if self.text(os.fsencode(text)) else text
