"""`pi-hive keys`: the extension hands over the keys that pi uses, so that any later sync masks them."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace

from ..errors import UsageError
from ..secrets import credentials
from ..store.hive import Hive
from .reply import Reply

MOST_BYTES = 1024 * 1024


def arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Standard input is a JSON list of strings. Only their fingerprints are kept."


def run(options: Namespace) -> Reply:
    hive = Hive(options.dir)
    try:
        keys = json.loads(sys.stdin.buffer.read(MOST_BYTES))
    except (ValueError, RecursionError):
        keys = None
    if not isinstance(keys, list) or not all(isinstance(key, str) for key in keys):
        raise UsageError('standard input must be a JSON list of strings, of 1 MB at most: ["KEY", ...].')
    count = credentials.learn(hive, keys)
    return Reply({"keys": count}, f"Noted {count} {'key' if count == 1 else 'keys'} to mask.")
