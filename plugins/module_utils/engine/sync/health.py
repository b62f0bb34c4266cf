"""Every notice that holds on this node, at a cost that suits each sync and each prompt."""

from collections.abc import Iterable, Iterator

from ..errors import OFFLINE
from ..store import fleet, layout, notes, notices
from ..store.conflicts import open_conflicts
from ..store.hive import Hive
from ..store.notices import FAULT, URGENT, Notice
from . import preflight
from .hooks import features
from .report import HELD_KINDS

SYNC, CONFLICT, ELSEWHERE, BY_HAND = "sync", "conflict", "elsewhere", "by-hand"
# How often a job must fail in a row before the model and the other nodes hear of it.
LASTING_FAILURES = {notes.SYNC: 3, notes.CHECKPOINT: 2, notes.UPKEEP: 2, notes.MIRROR: 3}
# The first two stop a node from saying so, every node sees the next two, and the last varies with the caller.
_UNPUBLISHED = (SYNC, BY_HAND, CONFLICT, ELSEWHERE, "session-dir")


def current(hive: Hive) -> list[Notice]:
    found = [*failed_jobs(hive), *notices.stored(hive), *_conflicts(hive)]
    if kind := preflight.unfinished(hive):  # the features would judge files that are half merged
        undo = "git bisect reset" if kind == "bisect" else f"git {kind} --abort"
        remedy = f"Finish it, or run `{undo}` in {hive.root}. Then run `pi-hive sync`."
        found.insert(0, Notice(BY_HAND, f"Sync waits: {preflight.merge_by_hand(kind)}", remedy, URGENT))
    else:
        found += [notice for feature in features(hive) for notice in feature.notices(hive)]
    return found + list(_elsewhere(hive))


def news(hive: Hive, found: Iterable[Notice], *, saying: bool) -> list[Notice]:
    """Those that have not been said yet, but for the kinds that a sync's result always names."""
    others = [each for each in found if each.kind not in (*HELD_KINDS, SYNC, CONFLICT)]
    return notices.unsaid(hive, others, saying=saying)


def held(hive: Hive) -> list[Notice]:
    """What the last sync held back."""
    return notices.stored(hive, HELD_KINDS)


def lasting(hive: Hive, found: Iterable[Notice]) -> list[Notice]:
    """The standing trouble that needs a person, without a job's first failures, which may pass."""
    passing = {job.name for job, most in LASTING_FAILURES.items() if job.read(hive).failures < most}
    return [each for each in found if each.needs_person and not each.time and each.kind not in passing]


def published(hive: Hive) -> list[str]:
    """The kinds that the other nodes are told of. They learn no path and no cause."""
    return sorted({each.kind for each in lasting(hive, current(hive))}.difference(_UNPUBLISHED))


def failed_jobs(hive: Hive) -> Iterator[Notice]:
    """Being offline is no trouble: it passes by itself."""
    retired = {
        notes.CHECKPOINT: not hive.config.is_on("hive.checkpoint", True),
        notes.MIRROR: not hive.config.mirror,
    }
    for job in LASTING_FAILURES:
        note = job.read(hive)
        if note.failures and note.outcome != OFFLINE and not retired.get(job):
            detail, again = " ".join(note.detail.split()).rstrip("."), job.name
            if job is notes.MIRROR:
                detail, again = f"the mirror was not updated: {detail}", SYNC
            remedy = f"Fix that, then run `pi-hive {again}`."
            yield Notice(job.name, f"The {job.name} failed: {detail}.", remedy, URGENT, reason=detail)


def _conflicts(hive: Hive) -> Iterator[Notice]:
    """The next close settles one in working memory."""
    for path in sorted({conflict.path for conflict in open_conflicts(hive)}):
        level = FAULT if path == layout.WORKING else URGENT
        yield Notice(CONFLICT, f"{path} has an open conflict.", "Run `pi-hive resolve`.", level, path)


def _elsewhere(hive: Hive) -> Iterator[Notice]:
    for node, record in fleet.records(hive).items():
        if record.trouble and node != hive.config.node:
            problem = f"{node} needs a person ({', '.join(record.trouble)})."
            yield Notice(ELSEWHERE, problem, f"Run `pi-hive doctor` on {node}.", URGENT, node)
