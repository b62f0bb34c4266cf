"""The commands for earlier and rival versions of a file: log, restore and resolve."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..errors import UsageError
from ..ops.history import LogEntry, log, restore
from ..ops.resolve import Clash, Side, clashes, resolve
from ..search.filters import unknown_node
from ..store import files
from ..store.hive import Hive
from .reply import Reply
from .sync import after_sync

FILES_SHOWN = 8
FACTS_SHOWN = 50


def log_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", metavar="PATH", help="only this file or folder")
    parser.add_argument("--node", help="only what this node changed")
    parser.add_argument("-n", "--limit", type=int, default=20, help="how many commits (default: 20)")


def run_log(options: Namespace) -> Reply:
    if options.limit < 1:
        raise UsageError("--limit must be 1 or more.")
    hive = Hive(options.dir)
    commits = log(hive, hive.path_of(options.path) if options.path else ".", options.limit, options.node)
    problem = "" if commits else unknown_node(hive, options.node)
    return Reply(
        {"commits": commits}, "\n".join(map(_commit_text, commits)) or "No change matches.", problem=problem
    )


def _commit_text(commit: LogEntry) -> str:
    files = _some([f"{verb:7} {path}" for path, verb in commit.files.items()], FILES_SHOWN)
    facts = _some([f"retracted {line}" for line in commit.retracted], FACTS_SHOWN)
    return "\n    ".join(
        [f"{commit.time}  {commit.node}  {commit.id[:12]}  {commit.subject}", *files, *facts]
    )


def _some(lines: list[str], most: int) -> list[str]:
    return lines if len(lines) <= most else [*lines[:most], f"and {len(lines) - most} more"]


def restore_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a file or folder, which may be deleted")
    parser.add_argument("--at", metavar="WHEN", help="a time or commit (default: before the last change)")


def run_restore(options: Namespace) -> Reply:
    hive = Hive(options.dir)
    done = restore(hive, hive.path_of(options.path), options.at)
    lines = [f"Restored {path} from {done.source[:12]}." for path in done.paths]
    return after_sync(done, done.sync, *lines or [f"{options.path} already holds that version."])


def resolve_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", metavar="PATH", help="the file, or its copy under conflicts/")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--keep", choices=("current", "other"), help="keep one version")
    choice.add_argument("--merged", type=Path, metavar="FILE", help="use this file's content")


def run_resolve(options: Namespace) -> Reply:
    hive = Hive(options.dir)
    if not options.keep and not options.merged:
        found = clashes(hive, options.path)
        shared = [clash.path for clash in found]
        texts = (_clash_text(c, c.path if shared.count(c.path) == 1 else c.other.file) for c in found)
        return Reply({"conflicts": found}, "\n\n".join(texts) or "No open conflicts.")
    if not options.path:
        raise UsageError("say which conflict: pi-hive resolve PATH --keep current|other, or --merged FILE.")
    result = resolve(hive, options.path, options.keep or _merged(hive, options.path, options.merged))
    return after_sync(result, result, f"Resolved {options.path}.")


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
