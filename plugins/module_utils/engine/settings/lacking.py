"""Saying what a server or provider lacks on this node."""

import shlex
from collections.abc import Iterator, Sequence

from ..store.hive import Hive
from ..store.notices import Notice
from .followed import KEY, PROGRAM, PROVIDERS, VARIABLE, Followed, Need, resolve


def name_lacking(hive: Hive, file: Followed, needs: Sequence[Need]) -> Iterator[Notice]:
    for entry in dict.fromkeys(need.entry for need in needs):
        lacks = dict(_words(hive, file, need) for need in needs if need.entry == entry)
        key = f"{file.section}.{entry}"
        reason = " and ".join(lacks)
        problem = f"{title(file, entry)} cannot work on this node, which lacks {reason}."
        remedy = " ".join([*dict.fromkeys(lacks.values()), skip_remedy(key)])
        yield Notice(file.kinds[0], problem, remedy, path=key, reason=reason)


def title(file: Followed, entry: str) -> str:
    return f"The {'provider' if file is PROVIDERS else 'MCP server'} {entry}"


def skip_remedy(*keys: str) -> str:
    command = f"pi-hive settings --skip {shlex.join(keys)}"
    return f"To do without {'them' if keys[1:] else 'it'} on this node alone, run `{command}`."


def share_remedy(name: str) -> str:
    return f"Run `pi-hive share {shlex.quote(name)}` on the node that has it; every node then gets it."


def _words(hive: Hive, file: Followed, need: Need) -> tuple[str, str]:
    """What is lacking, and the remedy."""
    if need.kind == KEY:
        place = f"Run pi and /login, or put {need.name}" if need.by_login else f"Put {need.name}"
        return f"its key ({need.name})", f"{place} in {file.name} here; it stays on this node."
    if need.kind == VARIABLE:
        return f"the variable {need.name}", "Set it in the shell that starts pi here, and sync from there."
    if need.kind == PROGRAM and "/" not in need.name:
        return f"the program {need.name}", "Install it here."
    path = resolve(hive, need.name)
    if path.startswith(hive.root + "/"):
        return need.name, share_remedy(path.removeprefix(hive.root + "/").partition("/")[0])
    return need.name, f"Put it there, or change the path in {file.name}, which changes it on every node."
