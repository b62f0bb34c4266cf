"""Parse the command line, run one command, and print its reply as text or JSON."""

import argparse
import gc
import importlib
import io
import json
import os
import signal
import sys
from contextlib import redirect_stderr, redirect_stdout
from functools import partial

from .. import __version__
from ..errors import EXIT_FAILED, HiveError, describe
from ..results import plain
from ..store.hive import Hive
from ..store.lines import printable
from .reply import Reply, append_to_log, warn

EVERYDAY, UPKEEP, FOR_PROGRAMS = "Everyday", "Upkeep", ""
# Each command's heading in the help, the module that has it, and what it does.
COMMANDS = {
    "continue": (EVERYDAY, "sessions", "sync, then carry on a session from any node in pi"),
    "bring": (EVERYDAY, "projects", "merge another node's unfinished code into this checkout"),
    "sessions": (EVERYDAY, "sessions", "list the sessions of every node, newest first"),
    "recall": (EVERYDAY, "recall", "search memory and transcripts"),
    "show": (EVERYDAY, "recall", "print one transcript"),
    "status": (EVERYDAY, "status", "say where this node stands"),
    "sync": (EVERYDAY, "sync", "exchange with the other nodes now"),
    "doctor": (UPKEEP, "status", "say what is wrong and how to fix it"),
    "log": (UPKEEP, "history", "say what happened on each node"),
    "restore": (UPKEEP, "history", "bring back an earlier version of a file or folder"),
    "resolve": (UPKEEP, "history", "list open conflicts, or settle one"),
    "settings": (UPKEEP, "settings", "show where pi's settings differ here; take or share a value"),
    "share": (UPKEEP, "share", "make a file or folder sync, or release what is held as private"),
    "forget": (UPKEEP, "forget", "remove a session or a text from the hive and its history"),
    "checkpoint": (UPKEEP, "memory", "distil this node's new activity into memory"),
    "upkeep": (UPKEEP, "sync", "repack the repo, and the remote where it is on this machine"),
    "load": (FOR_PROGRAMS, "memory", "sync, then print the memory that a session starts from"),
    "close": (FOR_PROGRAMS, "memory", "write a session's memory, commit and sync"),
    "git": (FOR_PROGRAMS, "git", "answer git, when it is used by hand in the agent directory"),
    "tidy": (FOR_PROGRAMS, "memory", "show, then make, a tidy of semantic memory"),
    "serve": (FOR_PROGRAMS, "serve", "answer the extension for as long as its pi runs"),
}
# With no width, argparse measures the terminal, and for that imports shutil and every compression library.
WIDTH = 80


def main() -> int:
    gc.disable()  # what the imports create lives to the end: scanning it would be a tenth of an idle sync
    options = _parse(sys.argv[1:])
    gc.freeze()
    gc.enable()
    reply = _run(options)
    _print(reply, options)
    return reply.exit_code


def serve_command(hive: Hive, words: list[str]) -> dict[str, object]:
    """A command that pi's extension runs: what it would print for people, and its JSON form."""
    printed = io.StringIO()
    with redirect_stdout(printed), redirect_stderr(printed):
        try:
            reply = _run(_parse(["--dir", hive.root, *words]))
        except SystemExit as stop:  # argparse has printed its help or its complaint
            return {"text": printed.getvalue().strip(), "ok": not stop.code}
    text = printable("\n".join(filter(None, (reply.text, reply.problem)))).strip()
    return {"text": text, "ok": not reply.exit_code, "result": reply.result}


def _run(options: argparse.Namespace) -> Reply:
    try:
        reply: Reply = options.run(options)
    except HiveError as error:
        reply = _failure(str(error), error.exit_code)
    except Exception as error:  # noqa: BLE001  # cron mails a traceback to nobody
        reply = _failure(describe(error), EXIT_FAILED)
    except KeyboardInterrupt:
        reply = _failure("interrupted. The next sync carries on from here.", EXIT_FAILED)
    return reply


def _parse(words: list[str]) -> argparse.Namespace:
    """Only the command that is named is prepared and imported: the others would slow its start."""
    parser = _top_parser()
    directory = os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent"
    options = parser.parse_args(words, argparse.Namespace(dir=directory, pi_args=[]))
    if not options.line:
        from .overview import run_overview

        options.command, options.run = "overview", run_overview
        return options
    name, *rest = options.line
    if name == "help":
        topic = next((word for word in rest if not word.startswith("-")), "help")
        if topic == "help":
            parser.print_help()
            parser.exit()
        name, rest = topic, ["--help"]
    if name not in COMMANDS:
        parser.error(_unknown(name))
    if name == "continue" and "--" in rest:  # what follows is pi's
        cut = rest.index("--")
        rest, options.pi_args = rest[:cut], rest[cut + 1 :]
    return _command_parser(name).parse_args(rest, options)


def _top_parser() -> argparse.ArgumentParser:
    parts = ["One pi identity across many machines. With no command, it shows how the hive is."]
    for heading in (EVERYDAY, UPKEEP):
        rows = (f"  {name:12}{about}" for name, (group, _, about) in COMMANDS.items() if group == heading)
        parts.append("\n".join([f"{heading}:", *rows]))
    parser = argparse.ArgumentParser(
        "pi-hive",
        usage="pi-hive [OPTIONS] [COMMAND ...]",
        description="\n\n".join(parts),
        epilog="`pi-hive help COMMAND` gives a command's own options.",
        formatter_class=partial(argparse.RawDescriptionHelpFormatter, width=WIDTH),
    )
    _add_shared_options(parser)
    parser.add_argument("--version", action="version", version=f"pi-hive {__version__}")
    parser.add_argument("line", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser


def _command_parser(name: str) -> argparse.ArgumentParser:
    _, subject, about = COMMANDS[name]
    module = importlib.import_module(f".{subject}", __package__)
    parser = argparse.ArgumentParser(
        f"pi-hive {name}", description=about, formatter_class=partial(argparse.HelpFormatter, width=WIDTH)
    )
    getattr(module, f"{name}_arguments")(parser)
    _add_shared_options(parser)
    parser.set_defaults(command=name, run=getattr(module, f"run_{name}"))
    return parser


def _add_shared_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dir", help="the agent directory (default: $PI_CODING_AGENT_DIR, then ~/.pi/agent)")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--cron", action="store_true", help="write to .git/pi-hive/log, not to the terminal")


def _unknown(name: str) -> str:
    from difflib import get_close_matches

    guess = "".join(f" Did you mean {near}?" for near in get_close_matches(name, COMMANDS, 1))
    return f"there is no command {name!r}.{guess} `pi-hive help` lists them."


def _failure(message: str, exit_code: int) -> Reply:
    return Reply({"error": message}, "", exit_code, problem=message)


def _print(reply: Reply, options: argparse.Namespace) -> None:
    if options.cron:
        append_to_log(Hive.state_dir_of(options.dir), options.command, reply)
        return
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # `pi-hive log | head` ends quietly
    text = json.dumps(plain(reply.result)) if options.json else reply.text
    if text:
        sys.stdout.buffer.write(printable(text).rstrip("\n").encode(errors="replace") + b"\n")
        sys.stdout.flush()
    if reply.problem:
        warn(reply.problem)
