"""Run every check, causes before their symptoms."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ..errors import HiveError
from ..store.hive import Hive
from . import checks_host, checks_link, checks_tree, checks_work
from .findings import RERUN, Finding

CHECKS: tuple[Callable[[Hive], Iterator[Finding]], ...] = (
    checks_host.disk,
    checks_tree.git_settings,
    checks_tree.rule_files,
    checks_tree.permissions,
    checks_tree.pi_files,
    checks_link.tailnet,
    checks_link.keys,
    checks_link.remote,
    checks_link.remote_guards,
    checks_host.cron,
    checks_host.clock,
    checks_host.pi,
    checks_work.last_runs,
    checks_work.waiting,
)


def diagnose(hive: Hive) -> tuple[Finding, ...]:
    """A check that cannot run is itself a finding, and the others still run."""
    findings: list[Finding] = []
    for check in CHECKS:
        try:
            findings.extend(check(hive))
        except (HiveError, OSError, ValueError) as error:
            problem = f"The check of {check.__name__.replace('_', ' ')} could not run: {error}"
            findings.append(Finding("unchecked", problem, f"Run `pi-hive sync`, which repairs .git. {RERUN}"))
    return tuple(findings)
