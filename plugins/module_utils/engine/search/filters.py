"""The filters that `recall` and `sessions` share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from typing import NamedTuple

from ..errors import UsageError
from ..store import dates, fleet
from ..store.hive import Hive


class Filters(NamedTuple):
    """Times are in UTC to the minute, and both are included. An empty field lets everything pass."""

    since: str = ""
    until: str = ""
    node: str = ""
    project: str = ""

    def has_time(self, first: str, last: str) -> bool:
        """Whether any of the span between two times is within the filter's. Either may be a whole day."""
        if not (self.since or self.until):
            return True
        return bool(last) and last >= self.since[: len(last)] and (not self.until or first <= self.until)

    def has_node(self, nodes: Iterable[str]) -> bool:
        return not self.node or self.node.casefold() in map(str.casefold, nodes)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--since", metavar="WHEN", help=f"from this time on: {dates.FORMS}")
    parser.add_argument("--until", metavar="WHEN", help="up to and including this time")
    parser.add_argument("--node", metavar="NAME", help="only what was written on this node")
    parser.add_argument(
        "--project", metavar="NAME", help="only this project: a repo or folder by name, or by path"
    )


def from_options(options: Namespace) -> Filters:
    if options.limit is not None and options.limit < 1:
        raise UsageError("--limit must be 1 or more.")
    since = "" if options.since is None else dates.minute(_span("--since", options.since).first)
    until = "" if options.until is None else dates.minute(_span("--until", options.until).last)
    if until and since > until:
        raise UsageError(f"--since {options.since} is after --until {options.until}.")
    return Filters(since, until, options.node or "", options.project or "")


def unknown_node(hive: Hive, name: str | None) -> str:
    """Why a `--node` found nothing, if the name is why."""
    known = sorted({hive.config.node, *fleet.contributions(hive), *fleet.records(hive)}) if name else []
    if not name or Filters(node=name).has_node(known):
        return ""
    return f"no node is called {name}. The nodes are {', '.join(known)}."


def _span(option: str, typed: str) -> dates.Span:
    if span := dates.parse(typed):
        return span
    raise UsageError(f"{option} takes a time such as {dates.FORMS}, not {typed!r}.")
