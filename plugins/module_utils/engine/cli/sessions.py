"""`pi-hive sessions`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from itertools import islice, takewhile

from ..search import filters
from ..sessions import catalogue
from ..store.hive import Hive
from .reply import Reply

SHOWN = 50


def arguments(parser: ArgumentParser) -> None:
    filters.add_arguments(parser)
    parser.add_argument(
        "--limit", type=int, metavar="N", help=f"how many (default: {SHOWN}; all with --json)"
    )


def run(options: Namespace) -> Reply:
    wanted, hive = filters.from_options(options), Hive(options.dir)
    paths = catalogue.paths(hive)
    if wanted.project:
        paths = [path for path in paths if wanted.has_folder(catalogue.header(hive, path).cwd)]
    if wanted.node:
        nodes = catalogue.Nodes(hive)
        paths = [path for path in paths if wanted.has_node(nodes.of(path))]
    new_enough = takewhile(lambda each: each.date >= wanted.since, catalogue.newest(hive, paths))
    matching = (each for each in new_enough if wanted.has_time(each.started, each.date))
    limit = options.limit or (len(paths) if options.json else SHOWN)
    found = list(islice(matching, min(limit, len(paths))))
    more = next(matching, None) is not None
    footer = [f"The newest {len(found)}; --limit gives more."] * more
    text = "\n".join([*map(_text, found), *footer]) or "No session matches."
    return Reply({"sessions": found, "more": more}, text)


def _text(each: catalogue.Session) -> str:
    fields = (
        f"{each.date} UTC",
        each.node,
        each.session,
        each.cwd or "-",
        "closed" if each.closed else "open",
    )
    return f"{' | '.join(fields)}\n    {each.title}".rstrip()
