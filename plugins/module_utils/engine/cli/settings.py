"""`pi-hive settings`."""

from __future__ import annotations

import shlex
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Iterable

from ..extensions.check import check
from ..settings import hooks
from ..settings.sharing import Difference, differences, settle, shown
from ..store.hive import Hive
from ..store.locks import sync_lock
from ..sync.run import sync
from .reply import Reply
from .sync import after_sync


def settings_arguments(parser: ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--take", nargs="+", metavar="KEY", help="use the hive's value on this node")
    choice.add_argument("--share", nargs="+", metavar="KEY", help="give this node's value to the hive")
    choice.add_argument("--check", action="store_true", help="try every extension and model again now")
    choice.add_argument("--check-if-due", action="store_true", help=SUPPRESS)


def run_settings(options: Namespace) -> Reply:
    hive = Hive(options.dir)
    if options.take or options.share:
        sync(hive)  # so that the choice is between today's values
        with sync_lock(hive, hive.config.timeout):
            settle(hive, options.take or options.share, take=bool(options.take))
        result = sync(hive)
        return after_sync(result, result)
    if options.check or options.check_if_due:
        check(hive, force=options.check, wait=options.check)
    found, problems = differences(hive), hooks.problems(hive)
    lines = [*describe(found), *(each.sentences for each in problems)]
    text = "\n".join(lines) or "No setting differs, and no extension is off."
    return Reply({"differences": found, "problems": problems}, text)


def describe(found: Iterable[Difference]) -> list[str]:
    lines = []
    for key, here, hive, lost in found:
        word = shlex.quote(key)
        if lost:
            lines.append(
                f"{key} is {shown(hive)}; this node's {shown(here)} lost a clash. "
                f"Run `pi-hive settings --share {word}` to bring it back, or --take to let it go."
            )
        else:
            lines.append(
                f"{key} is {shown(here)} here and {shown(hive)} in the hive. "
                f"Run `pi-hive settings --take {word}`, or --share."
            )
    return lines
