"""Doctor's checks of pi's settings and extensions, and of what stays on this node."""

from __future__ import annotations

from collections.abc import Iterator

from ..settings import hooks
from ..settings import left_behind as staying
from ..store.hive import Hive
from .findings import Finding


def pi_setup(hive: Hive) -> Iterator[Finding]:
    return (Finding(*problem) for problem in hooks.problems(hive))


def left_behind(hive: Hive) -> Iterator[Finding]:
    return (Finding("left-behind", *staying.describe(name)) for name in staying.left_behind(hive))
