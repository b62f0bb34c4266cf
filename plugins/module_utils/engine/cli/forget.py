"""`pi-hive forget`."""

import sys
from argparse import SUPPRESS, ArgumentParser, Namespace

from ..errors import EXIT_FAILED, EXIT_USAGE
from ..features import open_hive
from ..forget.purge import serve
from ..forget.run import Forgetting, describe, forget, hand_over_secrets, preview
from ..forget.target import Target, read_text_file, secrets_found, session_named, texts_in
from ..store.hive import Hive
from ..store.lines import printable
from ..sync.remote import Remote
from .reply import Reply

_NO_SECRET = (
    "Nothing to forget: this node finds no secret in the hive's history. "
    "If doctor found one on another node, run `pi-hive forget --secrets` there first."
)


def forget_arguments(parser: ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--session", metavar="ID", help="this session, with what it added to memory")
    what.add_argument(
        "--text-file", metavar="F", help="each line of this file, wherever it occurs, in any letter case"
    )
    what.add_argument("--secrets", action="store_true", help="every secret that `doctor --history` finds")
    what.add_argument("--bare", help=SUPPRESS)  # the part that the remote's owner does, through sudo
    parser.add_argument("--dry-run", action="store_true", help="only show what would go")
    parser.add_argument("--yes", action="store_true", help="do not ask first")
    parser.epilog = "Run it on the master. It cannot be undone."


def run_forget(options: Namespace) -> Reply:
    if options.bare:
        serve(options.bare, sys.stdin.buffer.read())
        return Reply({}, "")
    hive = open_hive(options.dir)
    if options.secrets and not options.dry_run and not Remote(hive, hive.config.timeout).path:
        return _hand_over(hive)
    texts = None if options.text_file is None else texts_in(hive, read_text_file(options.text_file))

    def choose() -> Target:
        if options.secrets:
            return secrets_found(hive)
        return texts or session_named(hive, options.session)

    def report(result: Forgetting) -> str:
        found = result.record or result.removed or result.edited or result.messages
        return _NO_SECRET if options.secrets and not found else describe(result)

    if options.dry_run:
        return Reply(plan := preview(hive, choose), report(plan))
    if not options.yes and not (sys.stdin and sys.stdin.isatty()):
        problem = "nothing was changed, as there is no terminal to ask on. Add --yes to go ahead."
        return Reply(plan := preview(hive, choose), report(plan), EXIT_USAGE, problem)
    result = forget(hive, choose, confirm=None if options.yes else _ask)
    if not result.done:
        return Reply(result, "", EXIT_FAILED, "nothing was forgotten.")
    problem = result.mirror and f"the hive has forgotten it, but {result.mirror}\nThe next sync tries again."
    return Reply(result, report(result), EXIT_FAILED if problem else 0, problem)


def _hand_over(hive: Hive) -> Reply:
    handed = hand_over_secrets(hive)
    remedy = "The master now knows what this node found. To forget it, run `pi-hive forget --secrets` there."
    return Reply({"done": False, "handed_over": handed}, remedy if handed else _NO_SECRET)


def _ask(plan: Forgetting) -> bool:
    question = f"{printable(describe(plan))}\nThis cannot be undone. Forget it? [y/N] "
    print(question, end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
