"""`pi-hive bring`, and what pi's extension asks about a checkout."""

import os
from argparse import ArgumentParser, Namespace
from typing import Any, NamedTuple

from ..errors import SYNCED, HiveError, UsageError
from ..features import open_hive
from ..projects import checkout
from ..projects.bring import Bringer, Brought, project_at
from ..sessions import project as projects
from ..store.dates import local
from ..store.hive import Hive
from ..store.notices import some
from ..sync.run import Request, sync
from .reply import Reply

MOST_NAMED = 20


def bring_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="say what would change, and change nothing")
    parser.add_argument(
        "--undo", action="store_true", help="take back the last bring; repeat it to go further"
    )
    parser.add_argument(
        "--merge", action="store_true", help="go ahead at a clash, and mark the clashing lines"
    )
    parser.add_argument("--from", dest="node", default="", metavar="NODE", help="its work, not the newest")


def run_bring(options: Namespace) -> Reply:
    hive = open_hive(options.dir)
    if options.undo and options.node:
        raise UsageError("--undo takes back the last bring, so it goes without --from.")
    stale = [] if options.undo else _catch_up(hive)
    try:
        bringer = Bringer(hive, project_at(hive, os.getcwd()), dry_run=options.dry_run, merge=options.merge)
        brought = bringer.undo() if options.undo else bringer.bring(options.node)
    except HiveError as error:
        raise HiveError(" ".join([str(error), *stale])) from error
    brought = brought._replace(notes=[*brought.notes, *stale])
    if options.undo:
        lines = [f"{'Would take' if options.dry_run else 'Took'} back the last bring.", *_changes(brought)]
    elif not brought.changed:
        lines = [f"This checkout already has {_source(brought)}.", *brought.notes]
    elif options.dry_run:
        lines = [f"Would bring {_summary(brought)}"]
    else:
        lines = [f"Brought {_summary(brought)}", "To undo it: `pi-hive bring --undo`."]
    if brought.changed and not options.dry_run:
        lines.append(f"The checkout as it was is in git: {bringer.backup}.")
    return Reply(brought, "\n".join(lines))


class Offer(NamedTuple):
    """Either what a bring from `node` would change, or why it would be refused, or nothing."""

    node: str = ""
    changes: str = ""
    refusal: str = ""


def serve_offer(hive: Hive, node: str) -> Offer:
    """`node` is where the conversation comes from, if it has moved."""
    project = projects.of(os.getcwd(), hive.root)
    try:
        brought = Bringer(hive, project, dry_run=True).offer(node) if project and project.id else None
    except HiveError as error:
        return Offer(refusal=f"{str(error)[0].upper()}{str(error)[1:]}")
    return Offer(brought.node, f"This brings {_summary(brought)}") if brought and brought.changed else Offer()


def serve_compare(hive: Hive, there: dict[str, Any]) -> str:
    return checkout.compare(hive, os.getcwd(), there)


def serve_after_answer(hive: Hive, transcript: str = "") -> checkout.Checkout:
    return checkout.after_answer(hive, os.getcwd(), transcript)


def _source(brought: Brought) -> str:
    return f"the work from {brought.node} of {local(brought.time)}"


def _summary(brought: Brought) -> str:
    place = f"branch {brought.branch}" if brought.branch else "no branch"
    place += f" at {brought.commit[:7]}" if brought.commit else ""
    if brought.commits:
        place += f", with {brought.commits} unpushed {'commit' if brought.commits == 1 else 'commits'}"
    return "\n".join([f"{_source(brought)}: {place}.", *_changes(brought)])


def _changes(brought: Brought) -> list[str]:
    written = [path for path in brought.files if path not in {*brought.deleted, *brought.reverted}]
    lists = {"Files": written, "Deleted": brought.deleted, "Uncommitted changes taken away": brought.reverted}
    return [
        *(f"{label}: {some(paths, MOST_NAMED)}." for label, paths in lists.items() if paths),
        *brought.notes,
    ]


def _catch_up(hive: Hive) -> list[str]:
    """Sync. Returns a note if that failed, since what has arrived so far can still be brought."""
    try:
        result = sync(hive, Request(mirror=False, wait=False, quiet=True))
        cause = "" if result.outcome == SYNCED else result.outcome
    except HiveError as error:
        cause = str(error)
    return [f"This node could not sync ({cause}), so there may be newer work."] if cause else []
