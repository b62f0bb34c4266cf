"""The hourly job: sync and, after activity on this node, have the model distil it into memory.

Without hive_checkpoint_model a session goes only to the provider that it used, so each provider gets a call.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from ..errors import FAILED, HiveError
from ..results import SyncResult
from ..secrets.masks import Masks
from ..sessions import headless, held_files
from ..sessions.messages import Model
from ..store import files, fleet, layout, locks, notes, notices
from ..store.history import MAIN
from ..store.hive import Hive
from ..store.notes import Cache
from ..store.notices import HARMLESS, Notice
from ..sync import health
from ..sync.run import Request, sync
from . import activity, distil
from .activity import Activity
from .close import Distillation, close
from .close_input import Words
from .load import shared_working, working_text

OK = "ok"
IDLE = "idle"
UNDISTILLED = "undistilled"  # a kind of notice
MODEL_SECONDS = 300.0
QUIET = Request(quiet=True)
MAX_FAILURES = 3  # of one provider's sessions in one run; more means that it is down
RETRY_SECONDS = 7 * 86400


class Checkpoint(NamedTuple):
    """`detail` is the summary when the outcome is OK, and the cause when it is FAILED."""

    outcome: str
    detail: str
    sessions: tuple[str, ...]
    sync: SyncResult
    retracted: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()


class _Owed(NamedTuple):
    """A session that is still to be distilled. `after` says from where, as `git log` takes it."""

    session: str
    after: Sequence[str]
    since: float


class _Backlog(NamedTuple):
    sessions: Sequence[_Owed] = ()


_BACKLOG = Cache("checkpoint-backlog", _Backlog(), sessions=_Owed)


def checkpoint(hive: Hive, timeout: float = MODEL_SECONDS) -> Checkpoint:
    with locks.job_lock(hive, "checkpoint", 0):
        last_failure = [each.text for each in health.failed_jobs(hive) if each.kind == notes.CHECKPOINT.name]
        try:
            result, through = _Run(hive, timeout).run()
        except (HiveError, OSError) as error:
            notes.CHECKPOINT.record(hive, FAILED, str(error), good=False)
            raise
        progress = {"through": through} if through else {}
        notes.CHECKPOINT.record(
            hive, result.outcome, result.detail, good=result.outcome != FAILED, **progress
        )
        # The others hear of a failure, or of its end.
        if fleet.outdated_records(hive, health.published(hive)):
            sync(hive, QUIET)
        warnings = tuple(each for each in result.sync.warnings if each not in last_failure)
        return result._replace(sync=result.sync._replace(warnings=warnings))


class _Run:
    def __init__(self, hive: Hive, timeout: float) -> None:
        self.hive, self.timeout, self.masks = hive, timeout, Masks(hive)
        self.result = Checkpoint(IDLE, "", (), sync(hive, QUIET))
        self.tip = hive.git.text("rev-parse", MAIN)
        self.owed: list[_Owed] = []
        self.causes: dict[str, str] = {}  # why each session failed
        self.failures = Counter[str]()  # by provider

    def run(self) -> tuple[Checkpoint, str]:
        """Also the commit up to which activity is now distilled or owed; empty if the model failed."""
        hive, after = self.hive, activity.undistilled(self.hive)
        owed = [each for each in _BACKLOG.read(hive).sessions if time.time() - each.since < RETRY_SECONDS]
        old = {
            each.session: found
            for each in owed
            if (found := activity.own(hive, self.tip, each.after).get(each.session))
        }
        new = {name: each for name, each in activity.own(hive, self.tip, after).items() if name not in old}
        owed = [each for each in owed if each.session in old]
        self.owed = owed + [_Owed(session, after, time.time()) for session in new]
        for sessions in self._by_provider(new):
            if not self._distil(sessions) and len(sessions) > 1:
                for session, each in sessions.items():
                    self._distil({session: each})
        if new and self.result.outcome != OK:
            cause = self.causes[next(iter(new))]
            return self.result._replace(outcome=FAILED, detail=cause, sessions=tuple(new)), ""
        for session, each in old.items():
            self._distil({session: each})
        if hive.config.is_on("hive.checkpointAbandoned"):
            self._distil_abandoned()
        notices.stand(hive, [UNDISTILLED], [_undistilled(*each) for each in sorted(self.causes.items())])
        return self.result, self.tip

    def _by_provider(self, found: Mapping[str, Activity]) -> list[dict[str, Activity]]:
        groups: dict[str, dict[str, Activity]] = defaultdict(dict)
        for session, each in found.items():
            groups[self._model(each).provider][session] = each
        return list(groups.values())

    def _model(self, found: Activity) -> Model:
        chosen = self.hive.config.get("hive.checkpointModel")
        return Model("", chosen) if chosen else found.model

    def _distil(self, found: Mapping[str, Activity]) -> bool:
        seen = shared_working(self.hive)
        if not (words := self._ask(found, working_text(seen))):
            return False
        # The close moves the checkpoint past every session, so the others are noted first.
        _BACKLOG.write(self.hive, _Backlog(self.owed))
        self._close(words, Distillation(self.tip, list(found), list(seen.values())))
        self.owed = [each for each in self.owed if each.session not in found]
        _BACKLOG.write(self.hive, _Backlog(self.owed))
        return True

    def _distil_abandoned(self) -> None:
        """Each gets a call and an episodic line of its own."""
        minutes = self.hive.config.get("hive.abandonedMinutes") or "120"
        if not minutes.isdecimal():
            raise HiveError(f"hive.abandonedMinutes in .git/config is {minutes!r}. Set it to 0 or more.")
        waiting = (
            each
            for each in activity.abandoned(self.hive, int(minutes))
            if each.session not in self.causes and not self._is_down(each.activity)
        )
        for each in islice(waiting, distil.MAX_SESSIONS):
            words = self._ask({each.session: each.activity}, None)
            if words and activity.is_unchanged(self.hive, each):  # or it would cover turns that nobody read
                self._close(words, Distillation("", [each.session], (), each.ended))

    def _is_down(self, found: Activity) -> bool:
        return self.failures[self._model(found).provider] > MAX_FAILURES

    def _ask(self, found: Mapping[str, Activity], working: str | None) -> Words | None:
        """With no `working`, the activity is old news. The model reads memory masked."""
        last = list(found.values())[-1]
        if self._is_down(last):
            self.causes |= dict.fromkeys(found.keys() - self.causes, "its model keeps failing")
            return None
        passages = {session: each.passages for session, each in found.items()}
        facts = self._hidden(held_files.shared_text(self.hive, layout.SEMANTIC))
        asked = distil.prompt(passages, facts, working and self._hidden(working))
        try:
            reply = headless.ask(self.hive, asked, self._model(last), self.timeout)
            words = distil.words_in(reply, passages, facts, old_news=working is None)
        except HiveError as error:
            self.causes |= dict.fromkeys(found, str(error))
            self.failures[self._model(last).provider] += 1
            return None
        self.causes = {session: cause for session, cause in self.causes.items() if session not in found}
        return words._replace(working=self._unmasked(words.working))

    def _close(self, words: Words, distillation: Distillation) -> None:
        closed, before = close(self.hive, words, distillation=distillation), self.result
        self.result = Checkpoint(
            OK,
            words.summary,
            (*before.sessions, *distillation.sessions),
            closed.sync,
            (*before.retracted, *closed.retracted),
            (*before.missing, *closed.missing),
        )

    def _hidden(self, text: str) -> str:
        return files.decode(self.masks.hide(files.encode(text), layout.SEMANTIC))

    def _unmasked(self, text: str) -> str:
        return files.decode(self.masks.unmask(files.encode(text), layout.SEMANTIC))


def _undistilled(session: str, cause: str) -> Notice:
    problem = f"The checkpoint could not distil the session {session}: {cause.rstrip('.')}."
    remedy = "It tries again for a week. /remember in that session closes it now."
    return Notice(UNDISTILLED, problem, remedy, HARMLESS, session, cause)
