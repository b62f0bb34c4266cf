"""`pi-hive bring`, and `pi-hive checkout`, which pi's extension runs."""

import json
import os
import select
import sys
from argparse import ArgumentParser, Namespace

from ..errors import SYNCED, HiveError, UsageError
from ..projects import carry, checkout
from ..store.dates import local
from ..store.hive import Hive
from ..store.notices import some
from .reply import Reply

UNDO = "To undo it: `pi-hive bring --undo`."


def bring_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="say what would change, and change nothing")
    parser.add_argument(
        "--undo", action="store_true", help="put the checkout back as it was before the last bring"
    )


def run_bring(options: Namespace) -> Reply:
    from ..projects import bring

    hive = Hive(options.dir)
    if options.undo:
        paths = bring.undo(hive, bring.project_at(hive, os.getcwd()), dry_run=options.dry_run)
        verb = "Would put" if options.dry_run else "Put"
        return Reply(
            {"changed": True, "files": paths}, f"{verb} the checkout back as it was before the bring."
        )
    stale = _catch_up(hive)
    try:
        brought = bring.bring(hive, bring.project_at(hive, os.getcwd()), dry_run=options.dry_run)
    except HiveError as error:
        raise HiveError(" ".join([str(error), *stale])) from error
    brought = brought._replace(notes=[*brought.notes, *stale])
    source, lines = f"the work from {brought.node} of {local(brought.time)}", []
    if brought.changed and brought.node:
        place = f"branch {brought.branch}" if brought.branch else "no branch"
        commits = f", with {brought.commits} unpushed {'commit' if brought.commits == 1 else 'commits'}"
        place += (f" at {brought.commit[:7]}" if brought.commit else "") + (
            commits if brought.commits else ""
        )
        lines.append(f"{'Would bring' if options.dry_run else 'Brought'} {source}: {place}.")
        lines += [f"Files: {some(brought.files, 20)}."] if brought.files else []
    elif brought.node:
        lines.append(f"This checkout already has {source}.")
    lines += brought.notes
    lines += [UNDO] if brought.changed and not options.dry_run else []
    return Reply(brought, "\n".join(lines))


def checkout_arguments(parser: ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--carry", action="store_true", help="also store its work, if this node carries work")
    choice.add_argument(
        "--compare", action="store_true", help="compare with the description on standard input"
    )
    parser.add_argument(
        "--transcript", metavar="FILE", default="", help="the session's file, since it may be private"
    )


def run_checkout(options: Namespace) -> Reply:
    hive, message = Hive(options.dir), ""
    if options.compare:
        try:
            there = checkout.parse(json.load(sys.stdin.buffer))
        except ValueError as error:
            raise UsageError(f"the input is not JSON: {error}") from error
        here, message = checkout.compare(hive, os.getcwd(), there)
    elif options.carry:
        os.nice(10)  # the user's next message may be waiting for a core
        here = checkout.after_answer(hive, os.getcwd(), options.transcript)
        if carry.is_on(hive) and _caller_has_ended():  # so it will start no sync for this work
            _catch_up(hive)
    else:
        here = checkout.describe(hive, os.getcwd())
    result = here._asdict() | ({"message": message} if message else {})
    return Reply(result, message or json.dumps(result))


def _caller_has_ended() -> bool:
    output = select.poll()
    output.register(sys.stdout, select.POLLHUP | select.POLLERR)
    return bool(output.poll(0))


def _catch_up(hive: Hive) -> list[str]:
    """Sync. Returns a note if that failed, since what has arrived so far can still be brought."""
    from ..sync.run import Request, sync

    try:
        result = sync(hive, Request(mirror=False, wait=False, quiet=True))
        cause = "" if result.outcome == SYNCED else result.outcome
    except HiveError as error:
        cause = str(error)
    return [f"This node could not sync ({cause}), so there may be newer work."] if cause else []
