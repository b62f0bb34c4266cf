"""The commands for earlier and rival versions of a file: log, restore and resolve."""

import os
import re
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..errors import UsageError
from ..features import open_hive
from ..ops.history import restore
from ..ops.log import DELETED, Event, events, log
from ..ops.resolve import Clash, Side, clashes, resolve
from ..search.filters import unknown_node
from ..sessions import held_files, private
from ..store import files
from ..store.dates import local
from ..store.hive import Hive
from .reply import Reply
from .sync import after_sync

FILES_SHOWN = 8
FACTS_SHOWN = 50
HELD_CONFLICT = (
    "a conflict in a file that a private session changed is for the user to settle, "
    "with `pi-hive resolve` in a terminal of their own."
)
_TIME_OF_A_CLOSE = r" \(\d{4}-\d\d-\d\d \d\d:\d\d\)$"  # in UTC, and the row has the local time already


def log_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", metavar="PATH", help="only this file or folder")
    parser.add_argument("--node", help="only what this node changed")
    parser.add_argument("-n", "--limit", type=int, default=20, help="how many entries (default: 20)")
    parser.epilog = (
        "A node's syncs in a row are one entry for each day. With PATH or --json, each commit is one."
    )


def run_log(options: Namespace) -> Reply:
    if options.limit < 1:
        raise UsageError("--limit must be 1 or more.")
    hive = open_hive(options.dir)
    path = hive.path_of(options.path) if options.path else None
    commits = log(hive, path, options.limit, options.node) if options.json else []
    happened = [] if options.json else events(hive, path, options.limit, options.node)
    text = "\n".join(map(_event_text, happened)) or "No change matches."
    return Reply(
        {"commits": commits}, text, problem="" if commits or happened else unknown_node(hive, options.node)
    )


def _event_text(event: Event) -> str:
    entry = event.entry
    heading = f"{local(entry.time)}  {entry.node}  {entry.id[:12]}  {_subject(event)}"
    talks = [f"talked  {each.session} in {each.cwd or '-'}: {each.title}" for each in event.sessions]
    deletions_first = sorted(entry.files.items(), key=lambda item: item[1] != DELETED)
    changes = [f"{verb:7} {path}" for path, verb in deletions_first]
    facts = [f"retracted {line}" for line in entry.retracted]
    return "\n    ".join(
        [heading, *_some(talks, FILES_SHOWN), *_some(changes, FILES_SHOWN), *_some(facts, FACTS_SHOWN)]
    )


def _subject(event: Event) -> str:
    if not event.syncs:
        return re.sub(_TIME_OF_A_CLOSE, "", event.entry.subject)
    return "1 sync" if event.syncs == 1 else f"{event.syncs} syncs since {local(event.since)}"


def _some(lines: list[str], most: int) -> list[str]:
    return lines if len(lines) <= most else [*lines[:most], f"and {len(lines) - most} more"]


def restore_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a file or folder, which may be deleted")
    parser.add_argument("--at", metavar="WHEN", help="a time or commit (default: before the last change)")


def run_restore(options: Namespace) -> Reply:
    hive = open_hive(options.dir)
    done = restore(hive, hive.path_of(options.path), options.at)
    lines = [f"Restored {path} from {done.source[:12]}." for path in done.paths]
    return after_sync(done, done.sync, *lines or [f"{options.path} already holds that version."])


def resolve_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "With no PATH, it prints both versions of each conflict, and the machines that wrote them. If both "
        "matter, write their combination to a temporary file for --merged. A model asks the user when they "
        "contradict each other."
    )
    parser.add_argument("path", nargs="?", metavar="PATH", help="the file, or its copy under conflicts/")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--keep", choices=("current", "other"), help="keep one version")
    choice.add_argument("--merged", type=Path, metavar="FILE", help="use this file's content")


def run_resolve(options: Namespace) -> Reply:
    hive = open_hive(options.dir)
    held, is_listing = _held_from_caller(hive), not options.keep and not options.merged
    found = clashes(hive, options.path) if is_listing or held else []
    hidden = [clash for clash in found if held & {clash.current.file, clash.other.file}]
    if hidden and options.path:
        raise UsageError(HELD_CONFLICT)
    if is_listing:
        found = [clash for clash in found if clash not in hidden]
        shared = [clash.path for clash in found]
        texts = [_clash_text(c, c.path if shared.count(c.path) == 1 else c.other.file) for c in found]
        texts += [f"Left out: {HELD_CONFLICT}"] if hidden else []
        return Reply({"conflicts": found}, "\n\n".join(texts) or "No open conflicts.")
    if not options.path:
        raise UsageError("say which conflict: pi-hive resolve PATH --keep current|other, or --merged FILE.")
    result = resolve(hive, options.path, options.keep or _merged(hive, options.path, options.merged))
    return after_sync(result, result, f"Resolved {options.path}.")


def _held_from_caller(hive: Hive) -> set[str]:
    """Absolute paths. What a shared session's shell prints goes into its transcript, and travels."""
    is_shared = os.environ.get("PI_SESSION_ID") and not os.environ.get(private.VARIABLE)
    return {os.path.join(hive.root, path) for path in held_files.held_now(hive)} if is_shared else set()


def _merged(hive: Hive, name: str, file: Path) -> bytes:
    limit = hive.config.size_limit(name)
    try:
        with file.open("rb") as stream:
            data = stream.read(limit + 1)
    except OSError as error:
        raise UsageError(f"cannot read --merged {file}: {error.strerror}.") from error
    if len(data) > limit:
        raise UsageError(f"cannot use --merged {file}: {files.too_large(limit)}.")
    return data


def _clash_text(clash: Clash, name: str) -> str:
    command = f"pi-hive resolve {shlex.quote(name)}"
    return "\n".join(
        [
            f"Conflict: {clash.path}",
            _side("current", clash.current),
            _side("other", clash.other),
            "--- Settle it with one of:",
            f"{command} --keep current",
            f"{command} --keep other",
            f"{command} --merged FILE",
        ]
    )


def _side(label: str, side: Side) -> str:
    text = "(not shown: a folder, link, binary, long or missing file)" if side.text is None else side.text
    return f"--- {label} version, written on {side.node}: {side.file}\n{text.rstrip()}"
