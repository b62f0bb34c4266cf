"""The command that gives pi's /hive picker its rows."""

import os
from argparse import ArgumentParser, Namespace

from ..search import choices
from ..store.hive import Hive
from .reply import Reply, warn


def pick_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("words", nargs="*", metavar="WORD", help="list what recall finds, not every session")
    parser.add_argument("--folder", default=".", help="the folder whose project comes first")


def run_pick(options: Namespace) -> Reply:
    hive = Hive(options.dir)
    if options.words:
        found = choices.matching(hive, options.words, warn)
    else:
        found = choices.every(hive, os.path.realpath(options.folder))
    return Reply({"choices": found}, "\n".join(f"{each.session} {each.title}" for each in found))
