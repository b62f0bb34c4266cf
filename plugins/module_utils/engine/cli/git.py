"""What git calls when it is used by hand in the agent directory: see `sync/by_hand.py`."""

import os
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from ..errors import EXIT_FAILED, SYNCED, GitError, HiveError, describe
from ..features import open_hive
from ..secrets.masks import Masks
from ..store import history, layout
from ..store.files import Version
from ..store.hive import Hive
from ..store.lines import one_line, printable
from ..store.locks import sync_lock
from ..sync import by_hand
from ..sync.door import Door
from ..sync.reconcile import reconcile
from ..sync.report import SyncReport
from ..sync.run import sync
from . import sync as sync_command
from .reply import Reply

_ONLY_MAIN = "only main travels between the hive's nodes; merge this into main"
_ONLY_ORIGIN = "only sync sends anything from here; for a second copy of the hive, set hive_mirror"


def git_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("job", choices=("push", "merge", "clean", "smudge"))
    parser.add_argument("words", nargs="+")


def run_git(options: Namespace) -> Reply:
    hive, words = open_hive(options.dir), options.words
    if options.job == "push":
        _answer_push(hive, is_origin=words[0] == "origin" or words[-1] == hive.config.origin)
    elif options.job == "merge":
        return Reply(None, "", 0 if _merge(hive, *words) else EXIT_FAILED)
    else:
        data = sys.stdin.buffer.read()
        is_clean = options.job == "clean"
        sys.stdout.buffer.write(
            _clean(hive, words[0], data) if is_clean else Masks(hive).unmask(data, words[0])
        )
    return Reply(None, "")


def _answer_push(hive: Hive, *, is_origin: bool) -> None:
    """The protocol of gitremote-helpers(7)."""
    is_dry_run = False
    asked: list[tuple[str, str]] = []
    while (line := sys.stdin.readline().strip()) or asked:
        if line == "capabilities":
            _say("push", "option", "")
        elif line.startswith("option "):
            is_dry_run |= line == "option dry-run true"
            _say("ok")
        elif line.startswith("list"):
            _say(f"{_listed(hive)} {history.MAIN}", "")
        elif line:
            asked.append(line.removeprefix("push ").partition(":")[::2])
        else:
            for source, ref in asked:
                if not is_origin or ref != history.MAIN or not source.lstrip("+"):
                    _say(f"error {ref} {_ONLY_MAIN if is_origin else _ONLY_ORIGIN}")
                else:
                    _say(*([f"ok {ref}"] if is_dry_run else _sync(hive)))
            _say("")
            asked = []


def _listed(hive: Hive) -> str:
    """git asks for a push only if main is ahead of this. No commit at all makes it ask in any case."""
    published, main = hive.git.resolve(history.REMOTE_MAIN), hive.git.resolve(history.MAIN)
    is_ahead = published != main and history.merge_base(hive.git, published, main) == published
    return published if published and is_ahead else history.NO_OBJECT


def _sync(hive: Hive) -> list[str]:
    """The answer names the commit that the remote has now, or git would note the one that it offered."""
    before = hive.git.resolve(history.REMOTE_MAIN)
    try:
        _conclude_merge(hive)
        result = sync(hive)
    except (HiveError, OSError) as error:
        return [f"error {history.MAIN} {one_line(describe(error))}"]
    print(printable("\n".join(sync_command.describe(result))), file=sys.stderr)
    if result.outcome != SYNCED:
        return [f"error {history.MAIN} {one_line(sync_command.problem(result))}"]
    now = hive.git.resolve(history.REMOTE_MAIN)
    return [f"ok {history.MAIN}", f"option old-oid {before or history.NO_OBJECT}", f"option new-oid {now}"]


def _conclude_merge(hive: Hive) -> None:
    """A script goes on to push after a pull that clashed. Sync then keeps both versions."""
    if os.path.exists(f"{hive.git_dir}/MERGE_HEAD"):
        with sync_lock(hive, hive.config.timeout):
            hive.git.run("commit", "--all", "--message=Merge", env=by_hand.masking(hive))


def _say(*answer: str) -> None:
    print(*answer, sep="\n", flush=True)


def _merge(hive: Hive, path: str, *names: str) -> bool:
    """A merge driver: the files are the base, ours and theirs, and the result replaces ours."""
    sides = []
    for name in names:
        with open(name, "rb") as file:
            sides.append(Version(layout.FILE, file.read()))
    base, ours, theirs = sides
    kept, loser = reconcile(hive, path, base if base.data else None, ours, theirs, report=SyncReport(hive))
    if not kept or loser:
        return False
    with open(names[1], "wb") as result:
        result.write(kept.data)
    return True


def _clean(hive: Hive, path: str, data: bytes) -> bytes:
    """With the masks that the index has. What is new is masked when sync commits it afresh."""
    door = Door(hive)
    with suppress(GitError):
        return door.masks.as_committed(data, path, hive.git.run("cat-file", "blob", f":{path}"), door.secrets)
    return data
