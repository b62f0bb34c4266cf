"""`pi-hive peek`: the check before each message in pi. It takes no lock and commits nothing."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import NamedTuple

from ..results import SYNCED
from ..store.hive import Hive
from ..sync.remote import Remote, RemoteError
from .reply import Reply


class Peeked(NamedTuple):
    """`outcome` is SYNCED if the remote answered, whether or not this node is `behind`."""

    outcome: str
    behind: bool


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--timeout",
        type=int,
        choices=range(1, 3601),
        metavar="SECONDS",
        help="how long to wait for a silent remote (default: hive.timeout)",
    )


def run(options: Namespace) -> Reply:
    hive = Hive(options.dir)
    try:
        theirs = Remote(hive, options.timeout or hive.settings.timeout).peek()
    except RemoteError as error:
        return Reply(Peeked(error.outcome, False), "", error.exit_code, str(error))
    behind = theirs is not None and not hive.git.succeeds("merge-base", "--is-ancestor", theirs, "HEAD")
    text = "The remote has news; `pi-hive sync` fetches it." if behind else "Nothing new on the remote."
    return Reply(Peeked(SYNCED, behind), text)
