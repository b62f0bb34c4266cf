"""Parse the command line, run one command, and print its reply as text or JSON."""

import argparse
import gc
import importlib
import json
import os
import signal
import sys
from functools import partial

from .. import __version__
from ..errors import EXIT_FAILED, HiveError, describe
from ..results import plain
from ..store.hive import Hive
from ..store.lines import printable
from .reply import Reply, append_to_log, warn

# The module that has each command, and what the command does.
COMMANDS = {
    "sync": ("sync", "commit, exchange with the remote and update the tree"),
    "load": ("memory", "sync, then print the memory that a session starts from"),
    "close": ("memory", "write a session's memory, commit and sync"),
    "checkpoint": ("memory", "distil this node's new activity into memory"),
    "tidy": ("memory", "show, then make, a tidy of semantic memory"),
    "sessions": ("sessions", "list the sessions of every node, newest first"),
    "continue": ("sessions", "sync, then carry on a session from any node in pi"),
    "recall": ("recall", "search memory and transcripts"),
    "show": ("recall", "print one transcript"),
    "status": ("status", "say where this node stands"),
    "doctor": ("status", "say what is wrong and how to fix it"),
    "resolve": ("history", "list open conflicts, or settle one"),
    "log": ("history", "say who changed what"),
    "restore": ("history", "bring back an earlier version of a file or folder"),
    "forget": ("forget", "remove a session or a text from the hive and its history"),
    "settings": ("settings", "show where this node's pi settings differ, and take or share a value"),
    "keys": ("sync", "learn the keys that pi uses, from standard input, so that sync masks them"),
    "peek": ("sync", "ask whether the remote has anything that this node lacks"),
    "news": ("news", "word what changed between two versions of memory, from standard input"),
    "upkeep": ("sync", "repack the repo, and the remote where it is on this machine"),
}


def main() -> int:
    gc.disable()  # what the imports create lives to the end: scanning it would be a tenth of an idle sync
    options = _parse(sys.argv[1:])
    gc.freeze()
    gc.enable()
    try:
        reply: Reply = options.run(options)
    except HiveError as error:
        reply = _failure(str(error), error.exit_code)
    except Exception as error:  # noqa: BLE001  # cron mails a traceback to nobody
        reply = _failure(describe(error), EXIT_FAILED)
    except KeyboardInterrupt:
        reply = _failure("interrupted. The next sync carries on from here.", EXIT_FAILED)
    _print(reply, options)
    return reply.exit_code


def _parse(words: list[str]) -> argparse.Namespace:
    words, pi_args = _split_off_pi_args(words)
    wants_help = bool({"-h", "--help"} & set(words))
    # To measure the terminal, argparse imports shutil and every compression library.
    style = argparse.HelpFormatter if wants_help else partial(argparse.HelpFormatter, width=80)
    shared = argparse.ArgumentParser(
        add_help=False, argument_default=argparse.SUPPRESS, formatter_class=style
    )
    shared.add_argument("--dir", help="the agent directory (default: $PI_CODING_AGENT_DIR, then ~/.pi/agent)")
    shared.add_argument("--json", action="store_true", help="print one JSON object")
    shared.add_argument("--cron", action="store_true", help="write to .git/pi-hive/log, not to the terminal")
    about = "One pi identity across many machines."
    parser = argparse.ArgumentParser("pi-hive", description=about, parents=[shared], formatter_class=style)
    parser.add_argument("--version", action="version", version=f"pi-hive {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    named = [name for name in COMMANDS if name in words]  # preparing every command would slow each
    for name in named if named and not wants_help else COMMANDS:
        subject, about = COMMANDS[name]
        command = commands.add_parser(
            name, help=about, description=about, parents=[shared], formatter_class=style
        )
        if name in named:
            module = importlib.import_module(f".{subject}", __package__)
            getattr(module, f"{name}_arguments")(command)
            command.set_defaults(run=getattr(module, f"run_{name}"))
    directory = os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent"
    return parser.parse_args(
        words, argparse.Namespace(dir=directory, json=False, cron=False, pi_args=pi_args)
    )


def _split_off_pi_args(words: list[str]) -> tuple[list[str], list[str]]:
    """For `continue`, what follows `--` is pi's."""
    cut = words.index("--") if "--" in words else len(words)
    command = next((word for word in words[:cut] if word in COMMANDS), "")
    return (words[:cut], words[cut + 1 :]) if command == "continue" else (words, [])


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
