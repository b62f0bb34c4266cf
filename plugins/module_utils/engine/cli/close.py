"""`pi-hive close`."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterable

from ..errors import UsageError
from ..markdown import working_memory
from ..memory import close_input, shown
from ..memory.close import close
from ..store.hive import Hive
from .load import calling_session
from .reply import Reply
from .sync import after_sync

TEXTS = {
    "diary": "an entry for today's diary",
    "working": f"the whole new working memory, under the headings {', '.join(working_memory.HEADINGS)}",
    "semantic": "permanent facts to add, one a line",
    "retract": "lines to remove from semantic memory; under a heading, from that section only",
}


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--session-id", required=True, metavar="ID", help="inside pi, $PI_SESSION_ID")
    parser.add_argument("--summary", required=True, metavar="TEXT", help="one line for episodic memory")
    for name, content in TEXTS.items():
        parser.add_argument(f"--{name}", metavar="FILE", help=f"{content} (- for standard input)")


def run(options: argparse.Namespace) -> Reply:
    words, hive, caller = _words(options), Hive(options.dir), calling_session()
    # A pi that never loaded memory has no note, and has seen none of it.
    inside_pi = caller and (os.environ.get("PI_CODING_AGENT") or shown.read(hive, caller).time)
    result = close(hive, words, caller if inside_pi else "")
    done = (
        f"wrote {', '.join(result.written)}" if result.written else "nothing changed, memory has it already"
    )
    lines = retractions(result.retracted, result.missing)
    return after_sync(result, result.sync, f"Closed session {result.session}: {done}.", *lines)


def retractions(retracted: Iterable[str], missing: Iterable[str]) -> list[str]:
    return [
        *(f"Retracted: {line}" for line in retracted),
        *(f"Not found among the facts in semantic memory: {line}" for line in missing),
    ]


def read_text(name: str, path: str, limit: int = close_input.MAX_TEXT) -> str:
    try:
        with sys.stdin.buffer if path == "-" else open(path, "rb") as file:
            return close_input.text(name, file.read(limit + 1), limit)
    except OSError as error:
        raise UsageError(f"cannot read {name}: {error.strerror}. Give a file that holds the text.") from None


def _words(options: argparse.Namespace) -> close_input.Words:
    paths = {name: path for name in TEXTS if (path := getattr(options, name)) is not None}
    if list(paths.values()).count("-") > 1:
        raise UsageError("only one text can come from standard input. Put the others in files.")
    session = close_input.session(options.session_id)
    summary = os.fsencode(options.summary).decode(errors="replace")  # UTF-8 in any locale
    texts = {name: read_text(f"--{name} {path[:80]}", path) for name, path in paths.items()}
    words = close_input.Words(session, close_input.summary(summary), **texts)
    if "working" in texts and close_input.is_blank(words.working):
        raise UsageError(
            "--working is empty or the unfilled template, and would wipe working memory, so nothing was "
            "closed. Fill it, or leave the option out."
        )
    close_input.refuse_placeholders(words)
    return words
