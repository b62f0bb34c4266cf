"""Doctor's checks of what the last runs left undone."""

from __future__ import annotations

from collections.abc import Iterator

from ..results import FAILED, REJECTED
from ..store import outcomes
from ..store.hive import Hive
from .conflicts import open_conflicts
from .findings import Finding


def last_runs(hive: Hive) -> Iterator[Finding]:
    """Being offline is left to the check of the remote, which knows whether it is still so."""
    for job in ("sync", "checkpoint"):
        note = hive.note(job)
        if note.get("outcome") in (FAILED, REJECTED) and hive.settings.get(f"hive.{job}") != "false":
            problem = f"The last {job} did not succeed: {' '.join(note['detail'].split())}"
            yield Finding(job, problem, f"Mend that, then run `pi-hive {job}`.")


def waiting(hive: Hive) -> Iterator[Finding]:
    for each in outcomes.held(hive):
        if not each.harmless:
            remedy = "Mend that or move the file out, then run `pi-hive sync`."
            yield Finding("held", f"{each.path} is held back: {each.reason}.", remedy)
    for path in sorted({conflict.path for conflict in open_conflicts(hive)}):
        yield Finding("conflict", f"Two versions of {path} await a decision.", "Run `pi-hive resolve`.")
