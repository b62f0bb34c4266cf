"""The command by which pi's extension words what changed during a conversation."""

import json
import sys
from argparse import ArgumentParser, Namespace

from ..errors import UsageError
from ..memory import news
from .reply import Reply


def news_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Standard input is a JSON list of two objects: the old texts and the new, by name."


def run_news(_: Namespace) -> Reply:
    try:
        old, new = json.load(sys.stdin.buffer)
        valid = all(isinstance(text, str) for text in (*old.values(), *new.values()))
    except (ValueError, TypeError, AttributeError, RecursionError):
        valid = False
    if not valid:
        raise UsageError('standard input must be JSON such as [{"NAME": "old text"}, {"NAME": "new text"}].')
    found = news.between(old, new)
    return Reply(found, found.text)
