"""`pi-hive tidy`."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator

from ..errors import UsageError
from ..memory import tidy
from ..store import layout
from ..store.hive import Hive
from .close import read_text
from .reply import Reply
from .sync import after_sync


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", metavar="BEFORE", help=f"a copy of {layout.SEMANTIC}")
    parser.add_argument("after", metavar="AFTER", help="that copy, tidied")
    parser.add_argument("--apply", metavar="CODE", help="make the change that was shown with this code")


def run(options: argparse.Namespace) -> Reply:
    hive = Hive(options.dir)
    for path in (options.before, options.after):
        if os.path.realpath(path) == os.path.join(hive.root, layout.SEMANTIC):
            raise UsageError(f"{path} is the live file, which other nodes add to. Work on two copies of it.")
    before, after = (read_text(path, path, tidy.MAX_TEXT) + "\n" for path in (options.before, options.after))
    if not after.strip():
        raise UsageError(f"{options.after} is empty and would wipe semantic memory. Give the tidied text.")
    if options.apply:
        synced = tidy.apply(hive, before, after, options.apply, _transcript())
        return after_sync({"sync": synced}, synced, f"Tidied. `pi-hive restore {layout.SEMANTIC}` undoes it.")
    proposal = tidy.propose(hive, before, after)
    # The code comes last, because pi's shell keeps only the end of a long output.
    ending = (
        f"Lines to remove: {len(proposal.removed)}. To add: {len(proposal.added)}. Nothing has changed yet. "
        f"Once the user agrees, repeat this command with --apply {proposal.code}"
    )
    return Reply(proposal, "\n".join((*_changes(proposal), ending)))


def _changes(proposal: tidy.Proposal) -> Iterator[str]:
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
