"""The search of history for secrets that were committed before they could be masked."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from .. import progress
from ..store import history
from ..store.hive import Hive
from . import credentials, values


class Leak(NamedTuple):
    """`place` is safe to print. `value` is as that place spells it."""

    rule: str
    place: str
    value: bytes


def leaks(hive: Hive) -> list[Leak]:
    """In every version of every file, in names and in commit messages, on every ref of this node.

    A password that is a plain word is left out, because forgetting it would take that word from everything.
    """
    secrets = credentials.secrets(hive)
    found = (
        Leak(each.rule, os.fsdecode(secrets.mask(os.fsencode(place))), each.value)
        for place, data in _texts(hive)
        for each in secrets.find(data)
        if values.is_distinctive(os.fsdecode(each.value))
    )
    return sorted(set(found))


def _texts(hive: Hive) -> Iterator[tuple[str, bytes]]:
    tips = hive.git.text("for-each-ref", "--format=%(objectname)").split()
    yield "a commit message", hive.git.run("log", "--format=%B", "--all")
    by_path = history.by_path(history.versions(history.commits(hive.git, tips)))
    for path in progress.counting("Reading history", sorted(by_path)):
        yield path, os.fsencode(path)
        before = b""
        for data in map(hive.blobs.read, by_path[path]):
            grew = path.endswith(".jsonl") and data.startswith(before)
            yield path, data[before.rfind(b"\n") + 1 :] if grew else data
            before = data
