"""`pi-hive settings`."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from contextlib import suppress

from ..errors import BusyError
from ..extensions.check import check, take
from ..features import open_hive
from ..ops.status import SETUP_KINDS
from ..results import findings_view
from ..settings.run import differences, settle, skip, staying
from ..store.locks import sync_lock
from ..store.notices import folded
from ..sync import health
from ..sync.run import sync
from .reply import Reply
from .sync import after_sync


def settings_arguments(parser: ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--take",
        nargs="+",
        metavar="KEY",
        help="use the hive's value, or an extension that waits, on this node",
    )
    choice.add_argument("--share", nargs="+", metavar="KEY", help="give this node's value to the hive")
    choice.add_argument("--skip", nargs="+", metavar="KEY", help="do without the hive's value on this node")
    choice.add_argument("--check", action="store_true", help="try every extension and model again now")
    choice.add_argument("--check-if-due", action="store_true", help=SUPPRESS)


def run_settings(options: Namespace) -> Reply:
    hive = open_hive(options.dir)
    if options.take or options.share or options.skip:
        sync(hive)  # so that the choice is between today's values
        extensions = take(hive, options.take) if options.take else set()
        with sync_lock(hive, hive.config.timeout):
            if options.skip:
                skip(hive, options.skip)
            else:
                settle(hive, set(options.take or options.share) - extensions, take=bool(options.take))
        result = sync(hive)
        return after_sync(result, result)
    if options.check:
        check(hive, force=True)
    elif options.check_if_due:
        with suppress(BusyError):
            check(hive, wait=False)
    found = [each for each in health.current(hive) if each.kind in SETUP_KINDS] + staying(hive)
    text = "\n".join(each.text for each in folded(found)) or "No setting differs, and no extension is off."
    faults = findings_view(each for each in found if not each.harmless)
    return Reply({"differences": differences(hive), "problems": faults}, text)
