"""The close checklist: write a session's words into memory, commit and sync."""

import re
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..errors import HiveError
from ..markdown import diary, episodic, semantic, working_memory
from ..results import SyncResult
from ..secrets.masks import Masks
from ..sessions import catalogue, commits
from ..store import conflicts, dates, files, layout
from ..store.hive import Hive
from ..sync.run import Request, sync
from ..sync.tree import Rewrite
from . import close_input, saved, shown
from .close_input import Words

CATCH_UP = Request(timeout=5, mirror=False, wait=False, quiet=True)
ALIKE, MOST_COMPARISONS = 0.7, 10_000
_CUT_UUID = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{0,26}|[0-9a-f]{8}")


class Closed(NamedTuple):
    """`written` names the files that changed. `missing` has the lines to retract that were not there.

    `dropped` has the lines of working memory that the new one has neither kept nor reworded.
    """

    session: str
    written: tuple[str, ...]
    sync: SyncResult
    retracted: tuple[str, ...]
    missing: tuple[str, ...]
    dropped: tuple[str, ...]


class Distillation(NamedTuple):
    """A checkpoint read these sessions up to the commit `through`, and saw these texts of working memory.

    For an abandoned session, `ended` is its last activity, and dates its lines. It is then closed like any
    other, so `through` is empty.
    """

    through: str
    sessions: Sequence[str]
    seen: Sequence[str]
    ended: str = ""


def close(hive: Hive, words: Words, caller: str = "", distillation: Distillation | None = None) -> Closed:
    """`caller` is the pi session that runs the close. With none, all of working memory is replaced."""
    now = distillation.ended if distillation and distillation.ended else dates.minute(time.time())
    retract = Masks(hive).unmask(files.encode(words.retract), layout.SEMANTIC)  # the checkpoint reads masks
    words = words._replace(retract=files.decode(retract))
    if _CUT_UUID.fullmatch(words.session) and (path := catalogue.transcript(hive, words.session)):
        words = words._replace(session=catalogue.header(hive, path).session)
    if words.retract and semantic.retract(files.text(hive.root, layout.SEMANTIC), words.retract).missing:
        with suppress(HiveError):  # the close's own sync reports it
            sync(hive, CATCH_UP)  # the fact may still be on its way from another node
    checklist = _Checklist(hive, words, now, caller, distillation)
    request = Request(message=checklist.message(), edit=checklist.write, wait=False, quiet=bool(distillation))
    result = sync(hive, request)
    _, retracted, missing = checklist.retraction
    return Closed(words.session, tuple(checklist.written), result, retracted, missing, checklist.dropped)


def _dropped(old: Iterable[str], new: Iterable[str]) -> tuple[str, ...]:
    """A new line stands for at most one old line that is much like it."""
    before, after = _items(old), _items(new)
    gone, fresh = (
        [each for each in before if each not in after],
        [each for each in after if each not in before],
    )
    if len(gone) * len(fresh) <= MOST_COMPARISONS:
        from difflib import get_close_matches

        for line in fresh:
            for reworded in get_close_matches(line, gone, 1, ALIKE):
                gone.remove(reworded)
    return tuple(before[gist] for gist in gone)


def _items(texts: Iterable[str]) -> dict[str, str]:
    """Each line that says something, by its gist."""
    found = (line for text in texts for line in semantic.outline(text) if line.is_fact)
    return {line.gist: line.text.strip() for line in found if not close_input.is_blank(line.text)}


class _Checklist:
    def __init__(
        self, hive: Hive, words: Words, now: str, caller: str, distillation: Distillation | None
    ) -> None:
        self.hive, self.words, self.now = hive, words, now
        self.caller, self.distillation = caller, distillation
        self.written: list[str] = []
        self.retraction = semantic.Retraction("")
        self.dropped: tuple[str, ...] = ()

    def message(self) -> str:
        kind, marks = "session", commits.trailers(commits.CLOSED, [self.words.session])
        if self.distillation:
            kind, marks = "checkpoint", commits.trailers(commits.CLOSED, self.distillation.sessions)
            marks += commits.trailers(commits.DISTILLED, filter(None, [self.distillation.through]))
        return "\n".join((f"{kind}: {self.words.summary} ({self.now})", "", *marks))

    def write(self, rewrite: Rewrite) -> None:
        words = self.words
        earlier = episodic.of_session(files.text(self.hive.root, layout.EPISODIC), words.session)
        if self.distillation:  # new activity gets its line, even under the summary of an hour ago
            earlier = [(when, summary) for when, summary in earlier if when == self.now]
        repeated = any(summary == words.summary for _, summary in earlier)
        logged = []
        if not repeated:
            logged.append(line := episodic.line(self.now, words.session, words.summary))
            self._change(rewrite, layout.EPISODIC, lambda old: episodic.append(old, line))
        if words.diary and not self._in_diary({self.now, *(when for when, _ in earlier)}):
            entry = diary.entry(self.now, self.hive.config.node, words.session, words.diary)
            logged.append(entry)
            self._change(rewrite, diary.path(self.now), lambda old: diary.append(old, entry))
        if words.semantic or words.retract:
            self._change(rewrite, layout.SEMANTIC, self._semantic)
        working = files.encode(working_memory.fill(words.working))
        if words.working:
            self._rewrite_working(rewrite, working, repeated)
        if self.caller:
            repeated &= words.session == self.caller
            shown.record_close(self.hive, self.caller, working, repeated=repeated)
            facts, rewritten = [saved.Facts(words.semantic, words.retract)], files.decode(working)
            saved.record(
                self.hive, self.caller, saved.Saved(facts, logged, words.working and rewritten, self.dropped)
            )

    def _in_diary(self, times: set[str]) -> bool:
        days = (files.text(self.hive.root, path) for path in set(map(diary.path, times)))
        return any(diary.holds(day, self.words.session, self.words.diary) for day in days)

    def _semantic(self, old: str) -> str:
        if self.words.retract:
            self.retraction = semantic.retract(old, self.words.retract)
            old = self.retraction.text
        return semantic.add(old, self.words.semantic) if self.words.semantic else old

    def _rewrite_working(self, rewrite: Rewrite, fresh: bytes, repeated: bool) -> None:
        versions = conflicts.working_versions(self.hive)
        if repeated and shown.fingerprint(fresh) in shown.fingerprints(versions.values()):
            return  # it would drop the rewrite of another node that the first close met

        unseen = [each for text in versions.values() for each in self._unseen(text)]
        self.dropped = _dropped(versions.values(), map(files.decode, (*unseen, fresh)))

        def replaced(old: str) -> str:
            kept = (each for each in self._unseen(old) if each != fresh)
            return files.decode((b"\n" + working_memory.DIVIDER + b"\n").join((*kept, fresh)))

        self._change(rewrite, layout.WORKING, replaced)
        for copy, text in versions.items():
            if copy != layout.WORKING and not self._unseen(text):
                rewrite(copy, lambda _: None)
                self.written.append(copy)

    def _unseen(self, working: str) -> list[bytes]:
        """The rewrites that the writer of the new one never saw, and that therefore stay beside it."""
        if self.distillation:
            seen: Sequence[str] = shown.fingerprints(self.distillation.seen)
        elif self.caller:
            seen = shown.read(self.hive, self.caller).rewrites
        else:
            return []
        rewrites = working_memory.rewrites(files.encode(working))
        unseen = (each for each in rewrites if shown.fingerprint(each) not in seen)
        return [each for each in unseen if not close_input.is_blank(files.decode(each))]

    def _change(self, rewrite: Rewrite, path: str, change: Callable[[str], str]) -> None:
        def changed(old: bytes | None) -> bytes | None:
            before = files.decode(old)
            after = change(before)
            self.written += [path] if after != before else []
            return files.encode(after) if after != before else old

        rewrite(path, changed)
