"""What the steps of one sync have to report."""

from ..results import SyncResult
from ..store import notices
from ..store.hive import Hive
from ..store.notices import FAULT, HARMLESS, URGENT, Notice, some

HELD_KINDS = HELD, DOTFILES = "held", "dotfiles"
PUT_BACK = "put-back"
_DOTFILES_REMEDY = (
    "Such links are your dotfiles' job: run stow, Nix or whatever made them on each node. To hand them to "
    "the hive instead, replace each link with the real file or folder on the node that has it."
)


class SyncReport:
    """`held` has the paths that stay on this node, or that could not be updated on it."""

    def __init__(self, hive: Hive) -> None:
        self._hive = hive
        self.committed = self.pushed = False
        self.updated: set[str] = set()
        self.conflicts: set[str] = set()
        self.held: dict[str, Notice] = {}

    def hold(self, path: str, reason: str, *, harmless: bool = False) -> None:
        remedy = "" if harmless else "Fix that or move the file out, then run `pi-hive sync`."
        level = HARMLESS if harmless else URGENT
        self.held[path] = Notice(HELD, f"{path} is held back: {reason}.", remedy, level, path, reason)

    def hold_link(self, path: str, reason: str) -> None:
        """For a link to a place outside the directory."""
        problem = f"{path} is held back: {reason}."
        self.held[path] = Notice(DOTFILES, problem, _DOTFILES_REMEDY, FAULT, path, reason)

    def tell(self, kind: str, problem: str, remedy: str = "") -> None:
        """Of something that this sync did. With no remedy, there is nothing to do about it."""
        notices.happened(self._hive, Notice(kind, problem, remedy, FAULT if remedy else HARMLESS))

    def put_back(self, paths: set[str]) -> None:
        if paths:
            self.tell(
                PUT_BACK,
                f"Sync put back {some(sorted(paths), 10)}, deleted or wiped here.",
                "If that was meant, do it again and run `pi-hive sync --allow-deletes`.",
            )

    def kept_both(self, path: str, doubts: list[str]) -> None:
        if doubts:
            self.tell(
                "kept-both", f"Sync kept both sides in {path}: {some(doubts, 5)}.", "Read it, and tidy up."
            )

    def result(self, outcome: str, detail: str, news: list[Notice]) -> SyncResult:
        return SyncResult(
            outcome,
            detail,
            self.committed,
            self.pushed,
            tuple(sorted(self.updated)),
            tuple(self.held[path] for path in sorted(self.held)),
            tuple(sorted(self.conflicts)),
            tuple(each.text for each in notices.folded(news)),
        )
