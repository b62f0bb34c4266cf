"""The commands that search and read the past: recall and show."""

import os
from argparse import ArgumentParser, Namespace

from ..features import open_hive
from ..search import filters
from ..search.recall import Hit, Recalled, Transcript, recall, show
from ..store import layout
from ..store.dates import local
from .reply import Reply, warn


def recall_arguments(parser: ArgumentParser) -> None:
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


def run_recall(options: Namespace) -> Reply:
    wanted, hive = filters.from_options(options), open_hive(options.dir)
    result = recall(hive, options.words, options.limit, wanted, options.asked_in, warn)
    return Reply(
        result, _hits_text(result), problem="" if result.hits else filters.unknown_node(hive, wanted.node)
    )


def _hits_text(result: Recalled) -> str:
    if not result.hits:
        return "Nothing in memory or the transcripts matches."
    footer = "Times are local. `pi-hive show SESSION-ID` prints a session."
    if result.total > len(result.hits):
        footer = f"The best {len(result.hits)} of {result.total}; --limit gives more. {footer}"
    return "\n".join((*(_hit(hit, len(result.words)) for hit in result.hits), footer))


def _hit(hit: Hit, words: int) -> str:
    source = hit.role if layout.is_transcript(hit.path) else hit.path
    heading = " | ".join(field or "-" for field in (local(hit.date), hit.node, hit.session, source))
    partial = f" | {hit.matched} of {words} words" if hit.matched < words else ""
    return f"{heading}{partial}\n    {hit.snippet}"


def show_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="a session id, or the start of one that no other shares")


def run_show(options: Namespace) -> Reply:
    result = show(open_hive(options.dir), options.id)
    count = len(result.damaged_lines)
    problem = (
        f"skipped {count} line(s) that are not JSON, from line {result.damaged_lines[0]}." if count else ""
    )
    return Reply(result, _transcript_text(result), problem=problem)


def _transcript_text(result: Transcript) -> str:
    folder = result.cwd or "an unknown folder"
    heading = f"Session {result.session} on {result.node}, in {folder}\n{result.path}\nTimes are local."
    return "\n\n".join(
        (heading, *(f"[{local(each.time)}] {each.role}:\n{each.text}" for each in result.passages))
    )
