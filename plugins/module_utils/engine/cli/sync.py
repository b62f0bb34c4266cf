"""The commands that keep a node in step: sync and upkeep."""

import os
from argparse import ArgumentParser, Namespace

from ..errors import SYNCED, UsageError
from ..features import open_hive
from ..results import SyncResult
from ..store.notices import folded, some
from ..sync.run import Request, sync
from .reply import Reply


def sync_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--allow-deletes", action="store_true", help="let a guarded deletion or wipe spread")
    parser.add_argument("--no-wait", action="store_true", help="repack and check extensions afterwards")
    parser.add_argument("--from-mirror", action="store_true", help="first take in what the mirror holds")


def run_sync(options: Namespace) -> Reply:
    hive = open_hive(options.dir)
    if options.from_mirror and not hive.config.mirror:
        raise UsageError(
            "this node has no mirror. Set hive_mirror, rerun site.yml, and run this on the master."
        )
    if hive.config.is_on("hive.carryWork"):
        from ..projects.carry import carry_recent

        carry_recent(hive)
    result = sync(
        hive,
        Request(
            allow_deletes=options.allow_deletes,
            from_mirror=options.from_mirror,
            wait=not options.no_wait,
            quiet=options.cron,
        ),
    )
    if result.changed:
        from ..ops.growth import repack_grown

        repack_grown(hive, wait=not options.no_wait)
    return after_sync(result, result)


def after_sync(result: object, synced: SyncResult, *lead: str) -> Reply:
    """The reply of a command that ends in a sync."""
    return Reply(result, "\n".join([*lead, *describe(synced)]), synced.exit_code, problem(synced))


def describe(result: SyncResult) -> list[str]:
    done = [word for word, did in (("committed", result.committed), ("pushed", result.pushed)) if did]
    if count := len(result.updated):
        done.append(f"{count} {'file' if count == 1 else 'files'} updated")
    nothing = "nothing new" if result.outcome == SYNCED else "nothing was exchanged"
    held = (each._replace(problem=f"Held back: {each.path}: {each.reason}.") for each in result.held)
    conflicts = f"Conflict: {some(result.conflicts, 10)}. Both versions are kept; see `pi-hive resolve`."
    return [
        f"{result.outcome.capitalize()}: {', '.join(done) or nothing}.",
        *(each.text for each in folded(held)),
        *([conflicts] if result.conflicts else []),
        *(f"Warning: {warning}" for warning in result.warnings),
    ]


def problem(result: SyncResult) -> str:
    return (
        ""
        if result.outcome == SYNCED
        else f"{result.detail}\nYour work is committed here; a later sync sends it."
    )


def upkeep_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--bare", metavar="PATH", help="look after this bare repo only")
    parser.add_argument("--if-grown", action="store_true", help="with --bare: repack only what it has gained")


def run_upkeep(options: Namespace) -> Reply:
    from ..ops.upkeep import upkeep, upkeep_bare

    if options.bare:
        done = [upkeep_bare(os.path.realpath(options.bare), only_growth=options.if_grown)]
    elif options.if_grown:
        raise UsageError("--if-grown needs --bare. `pi-hive sync` does the same for a node.")
    else:
        done = upkeep(open_hive(options.dir))
    lines = (f"{repo.path}: {repo.before / 2**20:.1f} MB, now {repo.after / 2**20:.1f} MB" for repo in done)
    return Reply({"repos": done}, "\n".join(lines))
