"""Run every check, causes before their symptoms."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ..errors import describe
from ..store.hive import Hive
from . import host, memory, network, tree
from .findings import RERUN, Finding

CHECKS: tuple[Callable[[Hive], Iterator[Finding]], ...] = (
    host.disk,
    tree.git_settings,
    tree.rule_files,
    tree.permissions,
    tree.pi_files,
    tree.pi_setup,
    tree.left_behind,
    memory.remember_skill,
    memory.semantic_size,
    network.tailnet,
    network.keys,
    network.remote,
    network.remote_guards,
    host.cron,
    host.clock,
    host.pi,
    network.pushes,
    tree.engines,
    tree.last_runs,
    tree.waiting,
)


def diagnose(hive: Hive) -> tuple[Finding, ...]:
    """A check that cannot run is itself a finding, and the others still run."""
    findings: list[Finding] = []
    for check in CHECKS:
        try:
            findings.extend(check(hive))
        except Exception as error:  # noqa: BLE001
            problem = f"The check of {check.__name__.replace('_', ' ')} could not run: {describe(error)}"
            findings.append(Finding("unchecked", problem, f"Run `pi-hive sync`, which repairs .git. {RERUN}"))
    return tuple(findings)
