"""`pi-hive share`."""

import os
import shlex
from argparse import ArgumentParser, Namespace

from ..errors import UsageError
from ..settings import extras
from ..store.hive import Hive
from ..sync.run import Request, sync
from ..sync.tree import Rewrite
from .reply import Reply
from .sync import after_sync


def share_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a file or folder at the top of the agent directory")


def run_share(options: Namespace) -> Reply:
    hive = Hive(options.dir)
    name = hive.path_of(options.path)
    top = name.partition("/")[0]
    if reason := extras.refusal(name):
        whole = "" if extras.refusal(top) else f" `pi-hive share {shlex.quote(top)}` shares all of {top}."
        raise UsageError(f"{name!r} {reason}.{whole}")
    if not os.path.lexists(os.path.join(hive.root, name)):
        raise UsageError(f"{hive.root} has no {name}. Run this on the node that has it.")

    def add_rule(rewrite: Rewrite) -> None:
        if hive.git.ignored([name]):
            rewrite(".gitignore", lambda text: extras.with_extra(text, name))

    result = sync(hive, Request(message=f"share: {name}", edit=add_rule))
    return after_sync(result, result, f"{name} is shared, from every node that has one.")
