"""The hourly job: sync and, after activity on this node, have the model distil it into memory."""

from typing import NamedTuple

from ..errors import FAILED, HiveError
from ..results import SyncResult
from ..sessions import headless
from ..store import conflicts, files, fleet, layout, locks, notes
from ..store.history import MAIN
from ..store.hive import Hive
from ..sync import health
from ..sync.run import Request, sync
from . import activity, checkpoint_prompt
from .close import Distillation, close
from .load import working_text

OK = "ok"
IDLE = "idle"
MODEL_SECONDS = 300.0
QUIET = Request(quiet=True)


class Checkpoint(NamedTuple):
    """`detail` is the summary when the outcome is OK, and the cause when it is FAILED."""

    outcome: str
    detail: str
    sessions: tuple[str, ...]
    sync: SyncResult
    retracted: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()


def checkpoint(hive: Hive, timeout: float = MODEL_SECONDS) -> Checkpoint:
    with locks.job_lock(hive, "checkpoint", 0):
        try:
            result, through = _run(hive, timeout)
        except (HiveError, OSError) as error:
            notes.CHECKPOINT.record(hive, FAILED, str(error), good=False)
            raise
        progress = {"through": through} if through else {}
        notes.CHECKPOINT.record(hive, result.outcome, result.detail, good=bool(through), **progress)
        if fleet.outdated_records(
            hive, health.published(hive)
        ):  # the others hear of a failure, or of its end
            sync(hive, QUIET)
        return result


def _run(hive: Hive, timeout: float) -> tuple[Checkpoint, str]:
    """Also the commit up to which activity is now distilled; empty if the model failed."""
    synced = sync(hive, QUIET)
    tip = hive.git.text("rev-parse", MAIN)
    found = activity.since_checkpoint(hive, tip)
    if not found:
        return Checkpoint(IDLE, "", (), synced), tip
    seen = conflicts.working_versions(hive)
    facts = files.text(hive.root, layout.SEMANTIC)
    prompt = checkpoint_prompt.prompt(found, facts, working_text(seen))
    try:
        words = checkpoint_prompt.words_in(headless.ask(hive, prompt, timeout), found, facts)
    except HiveError as error:
        return Checkpoint(FAILED, str(error), tuple(found), synced), ""
    closed = close(hive, words, distillation=Distillation(tip, list(found), list(seen.values())))
    return Checkpoint(OK, words.summary, tuple(found), closed.sync, closed.retracted, closed.missing), tip
