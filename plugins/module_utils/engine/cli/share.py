"""`pi-hive share`."""

import os
import shlex
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from ..errors import HiveError, UsageError
from ..features import open_hive
from ..projects import carry
from ..sessions import held_files, paused, private
from ..settings import extras
from ..store import history
from ..store.hive import Hive
from ..store.notices import some
from ..sync.run import Request, sync
from ..sync.tree import Rewrite
from .reply import Reply
from .sync import after_sync


def share_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "path",
        metavar="PATH",
        help="a file or folder at the top of the agent directory, or a project or file held as private",
    )


def run_share(options: Namespace) -> Reply:
    hive = open_hive(options.dir)
    if os.environ.get(private.VARIABLE):
        raise HiveError("a private session cannot share anything. The user can, in a terminal of their own.")
    if released := _release(hive, options.path):
        carry.carry_recent(hive)
        result = sync(hive)
        return after_sync(result, result, f"No longer held as private: {some(released, 10)}.")
    try:
        name = hive.path_of(options.path)
    except UsageError as error:
        raise UsageError(f"{error} It is no paused project either; `pi-hive status` names those.") from error
    top = name.partition("/")[0]
    if reason := extras.refusal(name):
        if "/" in name and history.entries(hive.git, hive.git.resolve(history.REMOTE_MAIN), name):
            raise UsageError(f"{name!r} is shared already, and is not held as private.")
        whole = "" if extras.refusal(top) else f" `pi-hive share {shlex.quote(top)}` shares all of {top}."
        raise UsageError(f"{name!r} {reason}.{whole}")
    if not os.path.lexists(os.path.join(hive.root, name)):
        raise UsageError(f"{hive.root} has no {name}. Run this on the node that has it.")

    def add_rule(rewrite: Rewrite) -> None:
        if hive.git.ignored([name]):
            rewrite(".gitignore", lambda text: extras.with_extra(text, name))

    result = sync(hive, Request(message=f"share: {name}", edit=add_rule))
    return after_sync(result, result, f"{name} is shared, from every node that has one.")


def _release(hive: Hive, typed: str) -> list[str]:
    """A relative path is a project in the current folder, or else a path in the agent directory."""
    path = os.path.realpath(os.path.expanduser(typed))
    projects = paused.release(hive, path) if typed else []
    if (projects or (os.path.exists(path) and typed.startswith("."))) and not private.is_under(
        path, hive.root
    ):
        return projects
    with suppress(UsageError):
        return projects + held_files.release(hive, hive.path_of(typed))
    return projects
