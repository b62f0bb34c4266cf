"""How this node stands, worded once for the user and once for the model."""

from typing import NamedTuple

from ..errors import FAILED, REJECTED
from ..store import dates, notes
from ..store.hive import Hive
from ..store.lines import one_line
from ..store.notices import Notice, folded
from ..sync import health

DETAIL_CHARACTERS = 300
_FAILURES = {
    REJECTED: "The remote rejected this node's work, which stays here until that is fixed",
    FAILED: "Sync failed, so memory may be behind",
}


class Worded(NamedTuple):
    """Only the user's words have the remedy. A model would take it for an order."""

    user: str
    model: str


class Standing(NamedTuple):
    """`outcome` is the last sync's, and began at `since`.

    `trouble` lasts until the user acts. `events` have not been said before, and count as said from now on.
    """

    outcome: str
    since: float
    trouble: list[Worded]
    events: list[Worded]


def current(hive: Hive, last: notes.JobState) -> Standing:
    found = health.current(hive)
    lasting = health.lasting(hive, found)
    trouble = [_worded(_with_duration(hive, each)) for each in folded(lasting)]
    if last.outcome in _FAILURES:
        text = f"{_FAILURES[last.outcome]} ({one_line(last.detail)[:DETAIL_CHARACTERS].rstrip('.')})."
        trouble.append(Worded(text, text))
    unsaid = health.news(hive, found, saying=True)
    events = folded(_with_duration(hive, each) if each in lasting else each for each in unsaid)
    return Standing(last.outcome, last.since, trouble, [_worded(each) for each in events])


def _worded(notice: Notice) -> Worded:
    return Worded(notice.text, notice.problem)


def _with_duration(hive: Hive, notice: Notice) -> Notice:
    for job in health.LASTING_FAILURES:
        if job.name == notice.kind:
            since, cause = dates.minute(job.read(hive).since), notice.reason[:DETAIL_CHARACTERS]
            problem = f"TROUBLE: {job.name} has kept failing since {since} UTC ({cause})."
            return notice._replace(problem=problem, remedy="Run `pi-hive doctor`.")
    return notice
