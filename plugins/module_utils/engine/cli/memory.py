"""The commands for memory: load, close, checkpoint and tidy."""

import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ..errors import EXIT_FAILED, FAILED, UsageError
from ..features import open_hive
from ..markdown import working_memory
from ..memory import close_input, shown
from ..memory.load import DIARIES, EPISODES, TIMEOUT, load
from ..sessions import held_files, private
from ..store import layout
from ..store.hive import Hive
from .reply import Reply
from .sync import after_sync

if TYPE_CHECKING:
    from ..memory.tidy import Proposal

CONSENT = "PI_HIVE_SHARING"
TITLES = {
    "agents": layout.AGENTS,
    "here": "this node",
    "semantic": layout.SEMANTIC,
    "working": layout.WORKING,
    "episodic": f"{layout.EPISODIC}, the {EPISODES} newest (UTC)",
    "unclosed": "sessions not closed (UTC)",
    "diary": f"{layout.DIARY}, the {DIARIES} newest",
}
TEXTS = {
    "diary": "an entry for today's diary",
    "working": f"the whole new working memory, under the headings {', '.join(working_memory.HEADINGS)}",
    "semantic": "permanent facts to add, one a line",
    "retract": "lines to remove from semantic memory; under a heading, from that section only",
}


def seconds(text: str) -> float:
    if not 0 < float(text) <= 3600:
        raise ArgumentTypeError("give more than 0 seconds and at most 3600")
    return float(text)


def calling_session() -> str:
    """The session whose shell runs this command; empty outside pi."""
    session = os.environ.get("PI_SESSION_ID", "")
    return session if close_input.SESSION.fullmatch(session) else ""


def current_folder() -> str:
    """As the shell spells it, since a link may be what puts it in a private folder."""
    try:
        real, typed = os.getcwd(), os.environ.get("PWD", "")
    except FileNotFoundError:  # it was deleted
        return "/"
    return typed if os.path.isabs(typed) and os.path.realpath(typed) == real else real


def load_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--no-sync", action="store_true", help="print local memory as it is")
    parser.add_argument(
        "--session-id",
        metavar="ID",
        help="the session that is shown this memory (default: $PI_SESSION_ID)",
    )
    parser.add_argument(
        "--timeout",
        type=seconds,
        default=TIMEOUT,
        metavar="SECONDS",
        help="how long to wait for a silent remote (default: %(default)g)",
    )


def run_load(options: Namespace) -> Reply:
    session = close_input.session(options.session_id) if options.session_id else calling_session()
    briefing = load(
        open_hive(options.dir),
        session,
        folder=current_folder(),
        timeout=options.timeout,
        synced=not options.no_sync,
    )
    sections = (
        f"===== {TITLES[name]} =====\n{text or '(empty)'}" for name, text in briefing.sections.items()
    )
    return Reply(briefing, "\n\n".join(filter(None, ("\n".join(briefing.notices), *sections))))


def close_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--session-id", required=True, metavar="ID", help="inside pi, $PI_SESSION_ID")
    parser.add_argument("--summary", required=True, metavar="TEXT", help="one line for episodic memory")
    for name, content in TEXTS.items():
        parser.add_argument(f"--{name}", metavar="FILE", help=f"{content} (- for standard input)")


def run_close(options: Namespace) -> Reply:
    from ..memory.close import close

    words, hive, caller = _words(options), open_hive(options.dir), calling_session()
    require_consent(hive, caller, os.environ.get("PI_SESSION_FILE"))
    # A pi that never loaded memory has no note, and has seen none of it.
    inside_pi = caller and (os.environ.get("PI_CODING_AGENT") or shown.read(hive, caller).time)
    result = close(hive, words, caller if inside_pi else "")
    done = (
        f"wrote {', '.join(result.written)}" if result.written else "nothing changed, memory has it already"
    )
    lines = retractions(result.retracted, result.missing)
    lines += [f"Dropped from working memory: {line}" for line in result.dropped]
    return after_sync(result, result.sync, f"Closed session {result.session}: {done}.", *lines, *_held(hive))


def _held(hive: Hive) -> list[str]:
    if not (paths := list(filter(layout.is_memory, held_files.held_now(hive)))):
        return []
    remedy = "No change to that travels or loads until the user runs `pi-hive share memory`."
    return [f"A private session changed {', '.join(paths)}. {remedy}"]


def require_consent(hive: Hive, caller: str, transcript: str | None) -> None:
    """Only the user can let a private session write to memory. The extension asks, and then sets CONSENT."""
    folder = current_folder() if caller else ""  # outside pi, the words are the user's own
    if private.is_private(hive, folder, transcript) and not (caller and os.environ.get(CONSENT) == caller):
        raise UsageError(
            "this session is private and memory is shared, so nothing was written. "
            "Only the user can allow it, when pi's terminal interface asks."
        )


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


def _words(options: Namespace) -> close_input.Words:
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


def checkpoint_arguments(parser: ArgumentParser) -> None:
    from ..memory.checkpoint import MODEL_SECONDS

    parser.add_argument(
        "--timeout",
        type=seconds,
        default=MODEL_SECONDS,
        metavar="SECONDS",
        help="how long to wait for the model (default: %(default)g)",
    )


def run_checkpoint(options: Namespace) -> Reply:
    from ..memory.checkpoint import IDLE, checkpoint

    hive = open_hive(options.dir)
    result = checkpoint(hive, options.timeout)
    if result.outcome == FAILED:
        problem = (
            f"checkpoint failed: {result.detail.rstrip('.')}. The next run covers what did not "
            "reach memory. If it fails again, run `pi-hive doctor`."
        )
        reply = after_sync(result, result.sync)
        return reply._replace(exit_code=EXIT_FAILED, problem=f"{problem}\n{reply.problem}".strip())
    done = "No new activity on this node." if result.outcome == IDLE else f"Checkpoint: {result.detail}"
    return after_sync(result, result.sync, done, *retractions(result.retracted, result.missing), *_held(hive))


def tidy_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "Never edit the file itself, since other machines add to it meanwhile. Copy it from the agent "
        "directory to a temporary folder twice. In AFTER, join duplicates, drop what a later fact replaced, "
        "and group facts under headings; keep every fact that is still true. Without --apply, this only "
        "prints the change and a code. A model shows that change to the user and ends its turn, and uses "
        "--apply only if they agree."
    )
    parser.add_argument("before", metavar="BEFORE", help=f"a copy of {layout.SEMANTIC}")
    parser.add_argument("after", metavar="AFTER", help="that copy, tidied")
    parser.add_argument("--apply", metavar="CODE", help="make the change that was shown with this code")


def run_tidy(options: Namespace) -> Reply:
    from ..memory import tidy

    hive = open_hive(options.dir)
    for path in (options.before, options.after):
        if os.path.realpath(path) == os.path.join(hive.root, layout.SEMANTIC):
            raise UsageError(f"{path} is the live file, which other nodes add to. Work on two copies of it.")
    before, after = (read_text(path, path, tidy.MAX_TEXT) + "\n" for path in (options.before, options.after))
    if not after.strip():
        raise UsageError(f"{options.after} is empty and would wipe semantic memory. Give the tidied text.")
    if options.apply:
        require_consent(hive, calling_session(), os.environ.get("PI_SESSION_FILE"))
        synced = tidy.apply(hive, before, after, options.apply, _transcript())
        return after_sync({"sync": synced}, synced, f"Tidied. `pi-hive restore {layout.SEMANTIC}` undoes it.")
    proposal = tidy.propose(hive, before, after)
    # The code comes last, because pi's shell keeps only the end of a long output.
    ending = (
        f"Lines to remove: {len(proposal.removed)}. To add: {len(proposal.added)}. Nothing has changed yet. "
        f"Once the user agrees, repeat this command with --apply {proposal.code}"
    )
    return Reply(proposal, "\n".join((*_changes(proposal), ending)))


def _changes(proposal: "Proposal") -> Iterator[str]:
    sections: dict[tuple[str, ...], list[str]] = {}
    for verb, lines in (("remove", proposal.removed), ("add", proposal.added)):
        for line in lines:
            sections.setdefault(line.headings, []).append(f"  {verb:6} {line.text.rstrip()}")
    for headings, changes in sections.items():
        yield f"Under {' > '.join(headings) or 'no heading'}:"
        yield from changes


def _transcript() -> bytes | None:
    """The calling session's; None outside pi."""
    if path := os.environ.get("PI_SESSION_FILE"):
        with open(path, "rb") as file:
            return file.read()
    return None
