"""Search memory and transcripts. The index picks the best pieces; each is then read for its best passage."""

import json
import os
import sqlite3
from functools import cached_property
from typing import NamedTuple

from ..errors import HiveError, UsageError
from ..markdown import episodic
from ..secrets.masks import Masks
from ..sessions import catalogue, held_files, messages, transcripts
from ..sessions.commits import Past
from ..sessions.folders import Folders
from ..sessions.messages import Passage
from ..store import dates, files, history, layout, lines
from ..store.history import MAIN
from ..store.hive import Hive
from ..store.lines import one_line
from . import index, pieces, query, text
from .candidates import Candidate, Shortlist
from .filters import Filters
from .ranking import Ranker, Scored

# Candidates are read and ranked this many at a time, so a larger --limit does not reorder the first results.
BATCH = 16
SNIPPET_CHARACTERS = 320


class Hit(NamedTuple):
    """`matched` counts the query's words that were found. A field that is not known is empty."""

    date: str
    node: str
    session: str
    path: str
    role: str
    matched: int
    snippet: str


class Recalled(NamedTuple):
    words: tuple[str, ...]
    total: int
    hits: tuple[Hit, ...]


class _Row(NamedTuple):
    """What the index knows of a piece. `first` and `last` are the times of its passages."""

    id: int
    path: str
    start: int
    end: int
    first: str
    last: str
    node: str
    session: str


def recall(
    hive: Hive, typed: list[str], limit: int, filters: Filters, asker: str, report: index.Report
) -> Recalled:
    """Best first. `asker` is the id of the session that is searching, if one is."""
    asked = query.checked(typed)
    return index.use(
        hive, lambda database: _Search(hive, database, asked, filters).best(limit), report, asker
    )


class _Search:
    def __init__(self, hive: Hive, database: sqlite3.Connection, typed: str, filters: Filters) -> None:
        self._hive, self._database, self._filters = hive, database, filters
        self._asked = query.read(database, typed)
        self._origins, self._masks = Origins(hive, database), Masks(hive)

    @cached_property
    def _past(self) -> Past:
        return Past(self._hive, whole=True)

    @cached_property
    def _held(self) -> dict[str, set[bytes]]:
        """Of each file that a private session changed, the lines that the other nodes have too."""
        shared = held_files.as_shared(self._hive)
        return {path: set(files.encode(text).splitlines()) for path, text in shared.items()}

    def best(self, limit: int) -> Recalled:
        found = {each for term in self._asked.terms for each in term.said.every | term.tools.every}
        if any(self._filters):
            found = {row.id for row in self._rows(list(found)) if self._passes(row)}
        shortlist = Shortlist(self._database, self._asked, found)
        ranker, total = Ranker(self._asked, shortlist), len(shortlist)
        hits: dict[str | int, Hit] = {}
        for start in range(0, len(shortlist), BATCH):
            batch = shortlist.batch(start, BATCH)
            ranked = self._ranked(batch, ranker)
            total -= len(batch) - len(ranked)
            for candidate, row, scored in ranked:
                key = row.session if layout.is_transcript(row.path) else row.id
                if key in hits:  # a copy of the transcript in another folder
                    total -= 1
                elif len(hits) < limit:
                    hits[key] = self._hit(candidate, row, scored)
            if len(hits) >= limit:
                break
        return Recalled(self._asked.words, total, tuple(hits.values()))

    def _ranked(self, batch: list[Candidate], ranker: Ranker) -> list[tuple[Candidate, _Row, Scored]]:
        """A session is judged by its best piece, or by the next if the filters leave nothing of that one."""
        ranked = []
        waiting = [(each, iter(each.pieces)) for each in batch]
        while reading := {number: (each, rest) for each, rest in waiting if (number := next(rest, 0))}:
            rows = self._rows(list(reading))
            scores = ranker.score({row.id: self._passages(row) for row in rows})
            ranked += [(reading[row.id][0], row, scores[row.id]) for row in rows if row.id in scores]
            waiting = [each for number, each in reading.items() if number not in scores]
        # Of two equal scores the newer wins.
        return sorted(
            ranked,
            key=lambda each: (
                each[2].exact,
                each[0].complete,
                each[0].printed,
                each[2].score,
                each[2].passage.time,
                each[1].path,
            ),
            reverse=True,
        )

    def _rows(self, ids: list[int]) -> list[_Row]:
        rows = self._database.execute(
            "SELECT pieces.id, files.path, start, end, first, last, node,"
            " pieces.session || files.session"
            " FROM json_each(?) JOIN pieces ON pieces.id = value JOIN files ON files.id = file",
            (json.dumps(ids),),
        )
        return [_Row(number, os.fsdecode(path), *rest) for number, path, *rest in rows]

    def _passages(self, row: _Row) -> list[Passage]:
        if layout.is_transcript(row.path) and not catalogue.is_session(self._hive, row.path):
            return []  # it became private after it was indexed
        try:
            with open(os.path.join(self._hive.root, row.path), "rb") as file:
                piece = os.pread(file.fileno(), row.end - row.start, row.start)
        except FileNotFoundError:  # a sync removed it just now
            return []
        if not layout.is_transcript(row.path) and row.path in self._held:
            piece = b"\n".join(line for line in piece.splitlines() if line in self._held[row.path])
        found = pieces.passages(row.path, self._masks.hide(piece, row.path))
        if layout.is_transcript(row.path):
            found = [each for each in found if self._filters.has_time(each.time, each.time)]
            if self._filters.node:
                found = [each for each in found if self._filters.has_node([self._node(row, each.entry)])]
            return found
        return [each._replace(time=row.first) for each in found]

    def _passes(self, row: _Row) -> bool:
        """Memory belongs to the project of the session that wrote it, where that is known."""
        filters = self._filters
        if filters.project and row.session not in self._in_project:
            return False
        first = row.first or self._date(row, "")
        if not filters.has_time(first, row.last or first):
            return False
        if not filters.node:
            return True
        return filters.has_node(
            self._past.nodes(row.path) if layout.is_transcript(row.path) else [self._node(row)]
        )

    @cached_property
    def _in_project(self) -> set[str]:
        """The ids of the project's sessions."""
        rows = self._database.execute("SELECT path, session FROM files WHERE session != ''")
        ids = {os.fsdecode(path): session for path, session in rows}
        return {ids[path] for path in Folders(self._hive).named(self._filters.project, ids)}

    def _date(self, row: _Row, time: str) -> str:
        return time if time or layout.is_transcript(row.path) else self._origins.of_file(row.path)[0]

    def _node(self, row: _Row, entry: str = "") -> str:
        if layout.is_transcript(row.path):
            return self._past.node_of(row.path, entry)
        if row.path == layout.EPISODIC and row.first:
            fields = episodic.fields("".join(each.text for each in self._passages(row)))
            return self._origins.of_episode(row.first, fields[2]) if fields else ""
        return row.node or self._origins.of_file(row.path)[1]

    def _hit(self, candidate: Candidate, row: _Row, scored: Scored) -> Hit:
        passage = scored.passage
        matched = self._matched(candidate, scored)
        snippet = _snippet(passage.text, text.offset_in(passage.text, scored.offset))
        return Hit(
            self._date(row, passage.time),
            self._node(row, passage.entry),
            row.session,
            row.path,
            passage.role,
            matched,
            snippet,
        )

    def _matched(self, candidate: Candidate, scored: Scored) -> int:
        """A word is found by half of its terms, a date by the time, and a stop word in the text."""
        asked = self._asked
        dated = {word for each in asked.periods if each.holds(scored.passage.time) for word in each.words}
        count = 0
        present = set(text.rough_words(scored.text)) if len(asked.terms_of) < len(asked.words) else set()
        for word in asked.words:
            if word in dated:
                count += 1
            elif terms := asked.terms_of.get(word):
                count += 2 * len(terms & candidate.found) >= len(terms)
            else:
                count += present.issuperset(text.rough_words(text.plain(word)))
        return count


def _snippet(said: str, offset: int) -> str:
    """Whole words where the text has spaces."""
    start = max(0, min(offset - SNIPPET_CHARACTERS // 3, len(said) - SNIPPET_CHARACTERS))
    end = start + SNIPPET_CHARACTERS
    if start:
        start = said.find(" ", start, min(offset, start + 20)) + 1 or start
    if end < len(said):
        end = max(said.rfind(" ", end - 20, end), 0) or end
    return f"{'…' if start else ''}{one_line(said[start:end])}{'…' if end < len(said) else ''}"


class Origins:
    """History is read at the first question, so a search that finds only transcripts runs no git for it."""

    def __init__(self, hive: Hive, index: sqlite3.Connection) -> None:
        self._hive, self._index, self._current = hive, index, False

    def of_file(self, path: str) -> tuple[str, str]:
        """The time and the node of the last change. A file that was never committed is this node's."""
        return self._find(os.fsencode(path)) or ("", self._hive.config.node)

    def of_episode(self, when: str, summary: str) -> str:
        """The node whose commit has the episodic line's summary and time as its subject."""
        found = self._find(f"{summary} ({when})".encode())
        return found[1] if found else ""

    def _find(self, name: bytes) -> tuple[str, str] | None:
        if not self._current:
            self._read_history()
        row = self._index.execute("SELECT time, node FROM origins WHERE name = ?", (name,)).fetchone()
        return (dates.minute(row[0]), os.fsdecode(row[1])) if row else None

    def _read_history(self) -> None:
        self._current, git, index = True, self._hive.git, self._index
        tip = git.resolve(MAIN)
        seen = [f"^{row[0]}" for row in index.execute("SELECT tip FROM seen")]
        if not tip or seen == [f"^{tip}"]:
            return
        for each in history.log(git, *history.OLDEST_FIRST, tip, *seen, paths=["memory"], files=True):
            summary, origin = each.subject.partition(": ")[2], (each.time, os.fsencode(each.node))
            index.execute("INSERT OR IGNORE INTO origins VALUES (?, ?, ?)", (os.fsencode(summary), *origin))
            for path in each.files:
                index.execute("REPLACE INTO origins VALUES (?, ?, ?)", (os.fsencode(path), *origin))
        index.execute("DELETE FROM seen")
        index.execute("INSERT INTO seen VALUES (?)", (tip,))
        index.commit()


class Transcript(NamedTuple):
    session: str
    path: str
    node: str
    cwd: str
    passages: tuple[Passage, ...]
    damaged_lines: tuple[int, ...]


def show(hive: Hive, wanted: str) -> Transcript:
    if not wanted.strip():
        raise UsageError("give a session id, as in an episodic line.")
    path = catalogue.transcript(hive, wanted.strip())
    if path is None:
        raise HiveError(f"no transcript here has the id {wanted!r}. Run `pi-hive sync`, or `pi-hive recall`.")
    numbered = enumerate(lines.split(Masks(hive).hide(files.read(hive.root, path) or b"", path)), 1)
    entries = {number: transcripts.read(line) for number, line in numbered if line.strip()}
    session, cwd, _, _ = catalogue.header(hive, path)
    return Transcript(
        session,
        path,
        Past(hive, whole=True).nodes(path)[0],
        cwd,
        tuple(messages.passages(entries.values())),
        tuple(number for number, entry in entries.items() if not entry),
    )
