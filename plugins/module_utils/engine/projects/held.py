"""What a checkout last carried or brought. This tells its old versions from its new work."""

from collections.abc import Mapping
from typing import NamedTuple

from ..sessions.project import Project
from ..store.hive import Hive
from ..store.notes import State
from .work import Work, short_hash


class Held(NamedTuple):
    """`origins` has, for each of the work's marks, the checkout and time that first carried it.

    `current` ends when the checkout has no work any more.
    """

    clock: Mapping[str, int] = {}
    origins: Mapping[str, tuple[str, int]] = {}
    current: bool = False

    def is_still(self, work: Work) -> bool:
        return self.current and self.origins.keys() == work.marks

    def seen_by(self, work: Work) -> set[str]:
        """The marks that were in a checkout before it came to `work`. To replace them loses nothing."""
        return {mark for mark, (key, time) in self.origins.items() if work.clock.get(key, 0) >= time}

    def after(self, work: Work) -> "Held":
        """A version that stays keeps its origin."""
        origin = max(work.clock.items(), key=lambda item: item[1])
        kept = self.seen_by(work) if self.current else set()
        return Held(
            work.clock, {mark: self.origins[mark] if mark in kept else origin for mark in work.marks}, True
        )


def note(project: Project) -> State[Held]:
    return State(f"work-{short_hash(project.id + project.root)}", Held())


def read(hive: Hive, project: Project, own: Work | None) -> Held:
    """`own` is the checkout's work in the hive. It is ahead of the note after a kill, or if that was lost."""
    noted = note(project).read(hive)
    is_ahead = own and own.has_code and own.time > max(noted.clock.values(), default=0)
    return noted.after(own) if own and is_ahead else noted
