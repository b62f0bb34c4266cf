"""Which node wrote what in memory, read from history once and kept in recall's index."""

from __future__ import annotations

import os
import sqlite3
import time

from ..store import layout
from ..store.git import unpack
from ..store.history import MAIN
from ..store.hive import Hive


class Origins:
    """History is read at the first question, so a search that finds only transcripts runs no git for it."""

    def __init__(self, hive: Hive, index: sqlite3.Connection) -> None:
        self._hive, self._index, self._current = hive, index, False

    def of_file(self, path: str) -> tuple[str, str]:
        """The time and the node of the last change. A file that was never committed is this node's."""
        return self._find(os.fsencode(path)) or ("", self._hive.settings.node)

    def of_episode(self, when: str, summary: str) -> str:
        """The node whose commit has the episodic line's summary and time as its subject."""
        found = self._find(f"{summary} ({when})".encode())
        return found[1] if found else ""

    def _find(self, name: bytes) -> tuple[str, str] | None:
        if not self._current:
            self._read_history()
        row = self._index.execute("SELECT time, node FROM origins WHERE name = ?", (name,)).fetchone()
        return (time.strftime("%Y-%m-%d %H:%M", time.gmtime(row[0])), os.fsdecode(row[1])) if row else None

    def _read_history(self) -> None:
        self._current, git, index = True, self._hive.git, self._index
        tip = git.resolve(MAIN)
        seen = [f"^{row[0]}" for row in index.execute("SELECT tip FROM seen")]
        if not tip or seen == [f"^{tip}"]:
            return
        options = ("--reverse", "--topo-order", "--no-merges", "--no-renames", "--ignore-missing", "--root")
        shown = ("-z", "--name-only", "--format=/%at/%an/%s")
        when = node = ""
        for field in unpack(git.run("log", *options, "--full-history", *shown, tip, *seen, "--", "memory")):
            name = field.removeprefix("\n")
            if field.startswith("/"):  # no path does
                when, node, subject = field[1:].split("/", 2)
                name = subject.partition(": ")[2]
            verb = "REPLACE" if layout.is_memory(name) else "INSERT OR IGNORE"
            index.execute(
                f"{verb} INTO origins VALUES (?, ?, ?)", (os.fsencode(name), when, os.fsencode(node))
            )
        index.execute("DELETE FROM seen")
        index.execute("INSERT INTO seen VALUES (?)", (tip,))
        index.commit()
