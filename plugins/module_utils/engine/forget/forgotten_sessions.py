"""What a forgotten session leaves behind: transcripts, entries in forks, memory, and rows in listings."""

import json
import os
import re
from collections.abc import Iterable, Iterator

from ..sessions import transcripts
from ..store import layout, lines
from .fingerprints import Finder, digest

SHORTEST_QUOTE = 16  # a shorter line of a diary may as well be anybody's
_EPISODE = rb"(?:[-*+] +)?(\d{4}-\d\d-\d\d(?: \d\d?:\d\d)?)[^|\n]{0,20}\| *%b *\|(.*)"
_HEADING = rb"## \d{4}-\d\d-\d\d \d\d:\d\d \| [^|\n]+ \| %b[ \t\r]*$"
# As release 1.1 left them in transcripts: a listing's row, and what `show` printed. These never change.
# Output in any other words is found by `look_ups`.
_LISTED = rb"(?m)^(?:- )?\d{4}-\d\d-\d\d [^\n]*\| %b \|.*(?:\n    .*)?\n?"
_SHOWN = rb"(?ms)^Session %b on [^\n]*\n[^\n]*\nTimes are UTC\..*"
_AFTER_ENTRY = re.compile(rb"\n(?:\n---\n\n## |## \d{4}-\d\d-\d\d \d\d:\d\d \| |\[memory/diary/)")
_SEPARATOR = b"\n---\n\n"
_CLOSE = re.compile(rb"(?:session|checkpoint): ((.*) \(\d{4}-\d\d-\d\d \d\d:\d\d\))$", re.MULTILINE)
_BLANK_OR_RULE = (b"", b"---")


class Sessions:
    """`lines` has the digests of what their closes wrote, and `entries` those of their transcripts' entries.

    `quotes` are the lines that no other memory shares. They are known even where their heading is cut off.
    """

    def __init__(self) -> None:
        self.ids, self.quotes = Finder(), Finder()
        self.lines: set[str] = set()
        self.entries: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self.ids.fingerprints)

    def named_by(self, path: str) -> bool:
        """For a transcript, a copy of it, and the files of its sub-agents."""
        if not (inside := f"/{path}".partition(f"/{layout.SESSIONS}/")[2]):
            return False
        names = {re.sub(r"\.jsonl.*", "", name).split("_", 1)[-1] for name in inside.split("/")}
        return any(os.fsdecode(session) in names for session in self.ids.found_in(os.fsencode(inside)))

    def owns(self, path: str, data: bytes) -> bool:
        session = _header(data).session.encode()
        return self.named_by(path) or session in self.ids.found_in(session)

    def is_source(self, path: str) -> bool:
        """Whether `learn` has use for this file."""
        return path.endswith(layout.EPISODIC) or f"{layout.DIARY}/" in path or self.named_by(path)

    def learn(self, path: str, data: bytes) -> set[bytes]:
        """Note what is theirs in a file, whose versions come oldest first. Returns new lines of memory."""
        if self.owns(path, data):
            # What a fork copied belongs to its parent.
            begun = _header(data).forked_at
            entries = map(transcripts.read, data.split(b"\n")[1:])
            self.entries.update(_mark(each) for each in entries if str(each.get("timestamp", "")) >= begun)
            return set()
        written: set[bytes] = set()
        for session in self.ids.found_in(data):
            for episode in _matches(_EPISODE, session, data):
                if self._is_new(b"%b (%b)" % (episode[2].strip(), episode[1])):
                    written.add(episode[2].strip())
            for heading in _matches(_HEADING, session, data):
                body = [line.strip() for line in data[heading.end() : _limit(data, heading)].split(b"\n")]
                # Only an entry's first version counts: lines appended to the day later are not part of it.
                if self._is_new(heading[0].strip() + next(filter(None, body), b"")):
                    written.update(body)
                    self.lines.update(digest(line) for line in body if line not in _BLANK_OR_RULE)
        return written

    def claim(self, written: set[bytes], memory: Iterable[bytes]) -> None:
        """Take as theirs alone those of the `written` lines that the rest of memory lacks."""
        for data in memory:
            rest = self.without_memory(data)
            written = {line for line in written if line not in rest}
        self.lines.update(digest(line) for line in written if line not in _BLANK_OR_RULE)
        self.quotes.add(line for line in written if len(line) >= SHORTEST_QUOTE)

    def without_memory(self, data: bytes) -> bytes:
        """A memory file, or any text that shows one, without their episodic lines and diary entries."""
        for session in self.ids.found_in(data):
            for episode in reversed(list(_matches(_EPISODE, session, data))):
                start, end = episode.span()
                data = data[:start] + data[end + (data[start - 1 : start] in (b"", b"\n")) :]
            for heading in reversed(list(_matches(_HEADING, session, data))):
                before, after = data[: heading.start()], data[self._end_of_entry(data, heading) :]
                if before.endswith(_SEPARATOR):
                    data = before.removesuffix(_SEPARATOR) + after
                else:
                    data = before + after.removeprefix(_SEPARATOR)
        return data

    def without_rest_of_entry(self, data: bytes, marker: bytes) -> bytes:
        """For a piece of memory that begins inside one of their diary entries, with no heading to go by."""
        end = at = 0
        for line in data.split(b"\n"):
            at += len(line) + 1
            if (words := line.strip()) not in _BLANK_OR_RULE:
                if digest(words) not in self.lines:
                    break
                end = at - 1
        return marker + data[end:] if end else data

    def without_listings(self, data: bytes, marker: bytes) -> bytes:
        """A prompt or a look-up's output, without what pi-hive quoted from them there."""
        for session in map(re.escape, self.ids.found_in(data)):
            data = re.sub(_LISTED % session, b"", re.sub(_SHOWN % session, marker, data))
        return data

    def without_entries(self, data: bytes) -> bytes:
        """A fork without the entries that it copied from them. Its own hang from the last one that stays."""
        if not self.entries or not _header(data).parent:
            return data
        kept: list[bytes] = []
        parents: dict[str, object] = {}
        for line in data.split(b"\n"):
            entry = transcripts.read(line)
            parent = str(entry.get("parentId"))
            if "parentId" in entry and _mark(entry) in self.entries:
                parents[str(entry.get("id"))] = parents.get(parent, entry["parentId"])
            elif parent in parents:
                kept.append(
                    json.dumps({**entry, "parentId": parents[parent]}, separators=(",", ":")).encode()
                )
            else:
                kept.append(line)
        return b"\n".join(kept)

    def without_summary(self, message: bytes, marker: bytes) -> bytes:
        """The message of a commit, with `marker` for the summary if one of their closes made it."""
        close = _CLOSE.match(message)
        if close and {digest(close[1]), digest(close[2])} & self.lines:
            return message[: close.start(2)] + marker + message[close.end(2) :]
        return message

    def _is_new(self, key: bytes) -> bool:
        new = digest(key) not in self.lines
        self.lines.add(digest(key))
        return new

    def _end_of_entry(self, data: bytes, heading: re.Match[bytes]) -> int:
        """After its last known line. A line that was edited in between goes too."""
        end = at = heading.end() + 1
        unbroken = True
        for line in data[at : _limit(data, heading)].split(b"\n"):
            at += len(line) + 1
            if (words := line.strip()) not in _BLANK_OR_RULE:
                unbroken = digest(words) in self.lines and (unbroken or len(words) >= SHORTEST_QUOTE)
                end = at if unbroken else end
        return end


def _matches(pattern: bytes, session: bytes, data: bytes) -> Iterator[re.Match[bytes]]:
    """Tries only the lines that name the session, which is far quicker than one search of the whole."""
    compiled, end = re.compile(pattern % re.escape(session)), 0
    while (at := data.find(session, end)) >= 0:
        end = lines.end_of_line(data, at)
        if match := compiled.search(data, data.rfind(b"\n", 0, at) + 1, end):
            yield match


def _limit(data: bytes, heading: re.Match[bytes]) -> int:
    following = _AFTER_ENTRY.search(data, heading.end())
    return following.start() if following else len(data)


def _header(data: bytes) -> transcripts.Header:
    return (b'"session"' in data[:8192] and transcripts.header(data)) or transcripts.Header("")


def _mark(entry: dict[str, object]) -> str:
    return digest(f"{entry.get('id')} {entry.get('timestamp')}".encode(errors="replace"))[:16]
