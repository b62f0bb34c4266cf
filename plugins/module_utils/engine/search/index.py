"""Recall's full-text index: node-local, brought up to date before each search, and disposable."""

import json
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from typing import TypeVar

from .. import progress
from ..errors import HiveError
from ..sessions import catalogue, transcripts
from ..sessions.messages import Passage
from ..store import files, layout, locks
from ..store.hive import Hive
from . import pieces, text
from .pieces import Span

T = TypeVar("T")
Report = Callable[[str], None]

FORMAT = 3
# The two tables of words: what was said, and what tools were given and printed.
SAID, TOOLS = "said", "tools"
BYTES_PER_COMMIT = 32 * 1024 * 1024
# `files.parent` names the transcript that a fork came from, and `copies` the file whose entries it repeats.
# `pieces.length` is that of what was said. `said` and `tools` hold no text, only where each word is;
# a large `hashsize` saves them most merging of segments.
# `compounds` finds a long word by any part of it.
_SCHEMA = f"""
CREATE TABLE files (
    id INTEGER PRIMARY KEY, path BLOB UNIQUE, stamp TEXT, session TEXT, parent BLOB, copies BLOB
);
CREATE INDEX forks ON files (parent) WHERE parent IS NOT NULL;
CREATE TABLE pieces (
    id INTEGER PRIMARY KEY AUTOINCREMENT, file INT, start INT, end INT, crc INT,
    first TEXT, last TEXT, node TEXT, session TEXT, length INT
);
CREATE INDEX pieces_by_file ON pieces (file);
CREATE VIRTUAL TABLE said USING fts5(words, content='', tokenize='{text.TOKENIZER}');
CREATE VIRTUAL TABLE tools USING fts5(words, content='', columnsize=0, tokenize='{text.TOKENIZER}');
INSERT INTO said (said, rank) VALUES ('hashsize', {BYTES_PER_COMMIT});
INSERT INTO tools (tools, rank) VALUES ('hashsize', {BYTES_PER_COMMIT});
CREATE TABLE long_words (id INTEGER PRIMARY KEY, word TEXT UNIQUE);
CREATE VIRTUAL TABLE compounds USING fts5(word, content=long_words, columnsize=0, tokenize=trigram);
CREATE TABLE waste (bytes INT);
INSERT INTO waste VALUES (0);
CREATE TABLE origins (name BLOB PRIMARY KEY, time INT, node BLOB) WITHOUT ROWID;
CREATE TABLE seen (tip TEXT);
PRAGMA user_version = {FORMAT};
"""


def refresh(hive: Hive) -> None:
    """Do the indexing now, so that the next recall need not. Dead entries are shed here too."""

    def report(line: str) -> None:
        progress.show(f"{line}\n".encode())

    if use(hive, _is_mostly_waste, report):
        use(hive, _is_mostly_waste, report, afresh=True)


def use(
    hive: Hive, work: Callable[[sqlite3.Connection], T], report: Report, asker: str = "", afresh: bool = False
) -> T:
    """Run `work` on an up-to-date index. One that is damaged or in another format is built again.

    `asker` is the id of the session that is searching, whose question is left out for now.
    """
    path = hive.state_path("recall.db")
    with locks.job_lock(hive, "recall.db"):
        if rebuilding := os.path.exists(path):
            with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(path)) as index:
                if not afresh and index.execute("PRAGMA user_version").fetchone()[0] == FORMAT:
                    _Update(hive, index, asker).run(report)
                    return work(index)
            report("rebuilding the search index")
        for stale in (path, path + "-journal"):
            with suppress(FileNotFoundError):
                os.remove(stale)
        try:
            with closing(sqlite3.connect(path)) as index:
                index.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
                _Update(hive, index, asker).run(report, announced=rebuilding)
                return work(index)
        except sqlite3.DatabaseError as error:
            raise HiveError(f"cannot build the search index: {error}. Run `pi-hive doctor`.") from error


def matching(index: sqlite3.Connection, table: str, expression: str) -> set[int]:
    """The pieces that match an FTS5 expression. One row of JSON is far quicker than a row for each."""
    if not expression:
        return set()
    query = f"SELECT group_concat(id) FROM {table}(?) CROSS JOIN pieces ON id = {table}.rowid"
    return set(json.loads(f"[{index.execute(query, (expression,)).fetchone()[0] or ''}]"))


def words_with(index: sqlite3.Connection, letters: str) -> list[str]:
    return [word for (word,) in index.execute("SELECT word FROM compounds(?)", (f'"{letters}"',))]


class _Update:
    def __init__(self, hive: Hive, index: sqlite3.Connection, asker: str) -> None:
        self.hive, self.index, self.asker = hive, index, asker
        self.words: set[bytes] = set()

    def run(self, report: Report, announced: bool = False) -> None:
        # One string of all the rows, for speed. No path has two slashes in a row.
        query = (
            "SELECT CAST(group_concat(iif(session = ?, '', stamp) || ' ' || path, '//') AS BLOB) FROM files"
        )
        (listed,) = self.index.execute(query, (self.asker or None,)).fetchone()
        known, present = set(listed.split(b"//") if listed else ()), _stamped_paths(self.hive)
        if known == present:
            return
        stamps = {key: stamp.decode() for stamp, _, key in (each.partition(b" ") for each in present - known)}
        for key in {each.partition(b" ")[2] for each in known - present} - stamps.keys():
            self._replace_pieces(key, b"", ())
            self.index.execute("DELETE FROM files WHERE path = ?", (key,))
        for key in stamps:
            self._register(key)
        stale = sorted(stamps := self._link_forks() | stamps)
        pending = 0
        for done, key in enumerate(stale, 1):
            pending += self._index_file(key, stamps[key])
            if pending > BYTES_PER_COMMIT or done == len(stale):
                self._commit()  # an interrupted build carries on from here
                if announced := announced or pending > BYTES_PER_COMMIT:
                    report(f"indexed {done} of {len(stale)} files")
                pending = 0
        self.index.commit()

    def _register(self, key: bytes) -> None:
        path = os.fsdecode(key)
        session = parent = ""
        if layout.is_transcript(path):
            session, _, _, parent = catalogue.header(self.hive, path)
        self.index.execute(
            "INSERT INTO files VALUES (NULL, ?1, '', ?2, ?3, NULL)"
            " ON CONFLICT (path) DO UPDATE SET stamp = '', session = ?2, parent = ?3",
            (key, session, parent.encode() or None),
        )

    def _link_forks(self) -> dict[bytes, str]:
        """Point each fork to its parent, or else its oldest sibling. Returns the stamps of those changed."""
        forks = self.index.execute(
            "SELECT path, parent, copies, stamp FROM files WHERE parent IS NOT NULL"
        ).fetchall()
        if not forks:
            return {}
        # The parent's path is that of another node, perhaps, so only its end is compared.
        present = {_name(key): key for (key,) in self.index.execute("SELECT path FROM files")}
        changed = {}
        for key, parent, before, stamp in sorted(forks, key=lambda fork: _name(fork[0])):
            source = present.setdefault(_name(parent), key)
            if (copies := None if source == key else source) != before:
                self.index.execute("UPDATE files SET copies = ?, stamp = '' WHERE path = ?", (copies, key))
                changed[key] = stamp
        return changed

    def _index_file(self, key: bytes, stamp: str) -> int:
        path = os.fsdecode(key)
        is_left_out = layout.is_transcript(path) and not catalogue.is_session(self.hive, path)
        data = b"" if is_left_out else files.read(self.hive.root, path) or b""
        session, copies = self.index.execute(
            "SELECT session, copies FROM files WHERE path = ?", (key,)
        ).fetchone()
        left_out = []
        if copies:
            left_out.append(pieces.copied(data, files.read(self.hive.root, os.fsdecode(copies)) or b""))
        if session and session == self.asker:
            left_out += pieces.asking(data)
            stamp = ""  # so that the next search takes the question in
        spans = (
            pieces.of_transcript(data, left_out)
            if layout.is_transcript(path)
            else pieces.of_memory(path, data)
        )
        self._replace_pieces(key, data, spans)
        self.index.execute("UPDATE files SET stamp = ? WHERE path = ?", (stamp, key))
        return len(data)

    def _replace_pieces(self, key: bytes, data: bytes, spans: Iterable[Span]) -> None:
        """Index the pieces that are new. The words of a piece that is gone stay behind, joined to nothing."""
        (file,) = self.index.execute("SELECT id FROM files WHERE path = ?", (key,)).fetchone()
        old: dict[tuple[int, int], list[tuple[int, int]]] = {}
        query = "SELECT end - start, crc, id, start FROM pieces WHERE file = ? ORDER BY start DESC"
        for size, crc, number, start in self.index.execute(query, (file,)).fetchall():
            old.setdefault((size, crc), []).append((number, start))
        for span in spans:
            piece = data[span.start : span.end]
            crc = zlib.crc32(piece, zlib.crc32(repr(span[2:]).encode()))
            if not (same := old.get((len(piece), crc))):
                self._add(file, span, crc, pieces.passages(os.fsdecode(key), piece))
            elif (was := same.pop())[1] != span.start:
                self.index.execute("UPDATE pieces SET start = ?, end = ? WHERE id = ?", (*span[:2], was[0]))
        for (size, _), gone in old.items():
            self.index.executemany("DELETE FROM pieces WHERE id = ?", [(number,) for number, _ in gone])
            if gone:
                self.index.execute("UPDATE waste SET bytes = bytes + ?", (size * len(gone),))

    def _add(self, file: int, span: Span, crc: int, passages: list[Passage]) -> None:
        words = {}
        for table, from_tool in ((SAID, False), (TOOLS, True)):
            texts = (each.text for each in passages if each.from_tool == from_tool and not each.echo)
            plain = "\n".join(map(text.plain, texts))
            self.words.update(text.rough_words(plain, text.SHORTEST_COMPOUND))
            words[table] = f"{plain}\n{text.identifier_parts(plain)}"
        times = [each.time for each in passages if each.time] or [span.time]
        row = (file, span.start, span.end, crc, min(times), max(times), span.node, span.session)
        added = self.index.execute(
            "INSERT INTO pieces VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (*row, len(words[SAID]))
        )
        self.index.execute("INSERT INTO said (rowid, words) VALUES (?, ?)", (added.lastrowid, words[SAID]))
        self.index.execute("INSERT INTO tools (rowid, words) VALUES (?, ?)", (added.lastrowid, words[TOOLS]))

    def _commit(self) -> None:
        (last,) = self.index.execute("SELECT coalesce(max(id), 0) FROM long_words").fetchone()
        found = [(word,) for word in sorted(text.long_words(self.words))]
        self.index.executemany("INSERT OR IGNORE INTO long_words VALUES (NULL, ?)", found)
        self.index.execute(
            "INSERT INTO compounds (rowid, word) SELECT * FROM long_words WHERE id > ?", (last,)
        )
        self.index.commit()
        self.words.clear()


def _name(path: bytes) -> str:
    return transcripts.name(os.fsdecode(path))


def _stamped_paths(hive: Hive) -> set[bytes]:
    """`SIZE:CHANGED PATH` for every file to search.

    This is the largest part of a search, so it does without `files.walk` and looks files up by descriptor.
    """
    found = set()
    folders = [b"memory", layout.SESSIONS.encode()]
    for folder in folders:
        ending = ".jsonl" if folder.startswith(folders[1]) else ""
        with suppress(FileNotFoundError, NotADirectoryError):
            descriptor = os.open(os.path.join(os.fsencode(hive.root), folder), os.O_RDONLY | os.O_DIRECTORY)
            try:
                for entry in list(os.scandir(descriptor)):
                    path = b"%s/%s" % (folder, entry.name.encode(errors="surrogateescape"))
                    if entry.is_file(follow_symlinks=False) and entry.name.endswith(ending):
                        try:
                            stat = entry.stat(follow_symlinks=False)
                        except FileNotFoundError:
                            continue
                        found.add(b"%d:%d %s" % (stat.st_size, stat.st_ctime_ns, path))
                    elif entry.is_dir(follow_symlinks=False) and entry.name != ".git":
                        folders.append(path)
            finally:
                os.close(descriptor)
    return found


def _is_mostly_waste(index: sqlite3.Connection) -> bool:
    query = "SELECT bytes > (SELECT total(end - start) FROM pieces) FROM waste"
    return bool(index.execute(query).fetchone()[0])
