"""`pi-hive load`."""

from __future__ import annotations

import argparse
import os
import sys

from ..memory import close_input
from ..memory.load import DIARIES, EPISODES, TIMEOUT, load
from ..store import layout
from ..store.hive import Hive
from .reply import Reply

TITLES = {
    "agents": layout.AGENTS,
    "here": "this node",
    "semantic": layout.SEMANTIC,
    "working": layout.WORKING,
    "episodic": f"{layout.EPISODIC}, the {EPISODES} newest (UTC)",
    "unclosed": "sessions not closed (UTC)",
    "diary": f"{layout.DIARY}, the {DIARIES} newest",
}


def seconds(text: str) -> float:
    if not 0 < float(text) <= 3600:
        raise argparse.ArgumentTypeError("give more than 0 seconds and at most 3600")
    return float(text)


def calling_session() -> str:
    """The session whose shell runs this command; empty outside pi."""
    session = os.environ.get("PI_SESSION_ID", "")
    return session if close_input.SESSION.fullmatch(session) else ""


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-sync", action="store_true", help="print local memory as it is")
    parser.add_argument(
        "--session-id",
        metavar="ID",
        help="the session that is shown this memory, or - for standard input (default: $PI_SESSION_ID)",
    )
    parser.add_argument(
        "--timeout",
        type=seconds,
        default=TIMEOUT,
        metavar="SECONDS",
        help="how long to wait for a silent remote (default: %(default)g)",
    )


def run(options: argparse.Namespace) -> Reply:
    # pi's extension starts this command before it knows the id, so that Python starts while pi does.
    named = sys.stdin.read() if options.session_id == "-" else options.session_id or None
    session = calling_session() if named is None else close_input.session(named)
    briefing = load(Hive(options.dir), session, timeout=options.timeout, synced=not options.no_sync)
    sections = (
        f"===== {TITLES[name]} =====\n{text or '(empty)'}" for name, text in briefing.sections.items()
    )
    return Reply(briefing, "\n\n".join(filter(None, ("\n".join(briefing.notices), *sections))))
