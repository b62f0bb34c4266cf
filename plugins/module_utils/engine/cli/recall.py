"""`pi-hive recall`."""

from __future__ import annotations

import argparse
import os
import sys

from ..search import filters
from ..search.recall import Hit, Recalled, recall
from ..store import layout
from ..store.hive import Hive
from .reply import Reply


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words", nargs="+", metavar="WORD", help="keywords, an exact text or a whole question"
    )
    filters.add_arguments(parser)
    parser.add_argument("--limit", type=int, default=10, metavar="N", help="results to print (default: 10)")
    parser.add_argument(
        "--asked-in",
        default=os.environ.get("PI_SESSION_ID", ""),
        metavar="ID",
        help="leave out this session's last question (default: $PI_SESSION_ID)",
    )


def run(options: argparse.Namespace) -> Reply:
    wanted = filters.from_options(options)
    result = recall(Hive(options.dir), options.words, options.limit, wanted, options.asked_in, _report)
    return Reply(result, _text(result))


def _report(progress: str) -> None:
    print(f"pi-hive: {progress}", file=sys.stderr)


def _text(result: Recalled) -> str:
    if not result.hits:
        return "Nothing in memory or the transcripts matches."
    more = f"The best {len(result.hits)} of {result.total}; --limit gives more. "
    footer = (
        more * (result.total > len(result.hits))
        + "Times are UTC. `pi-hive show SESSION-ID` prints a session."
    )
    return "\n".join((*(_hit(hit, len(result.words)) for hit in result.hits), footer))


def _hit(hit: Hit, words: int) -> str:
    source = hit.role if layout.is_transcript(hit.path) else hit.path
    heading = " | ".join(field or "-" for field in (hit.date, hit.node, hit.session, source))
    partial = f" | {hit.matched} of {words} words" if hit.matched < words else ""
    return f"{heading}{partial}\n    {hit.snippet}"
