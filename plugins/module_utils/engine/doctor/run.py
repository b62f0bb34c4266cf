"""Run every check, causes before their symptoms."""

from collections.abc import Callable, Iterable

from ..errors import describe
from ..ops.status import every_notice
from ..store.hive import Hive
from ..store.notices import RERUN, Notice
from . import host, network, tree


def stored_notices(hive: Hive) -> list[Notice]:
    """What `status` shows. The check of cron says why no sync has run."""
    found = (each for each in every_notice(hive) if each.kind != "stale")
    return [network.mirror_explained(hive, each) if each.kind == "mirror" else each for each in found]


CHECKS: tuple[Callable[[Hive], Iterable[Notice]], ...] = (
    host.disk,
    tree.git_settings,
    tree.rule_files,
    tree.permissions,
    tree.pi_files,
    tree.remember_skill,
    tree.semantic_size,
    network.tailnet,
    network.keys,
    network.remote,
    network.remote_guards,
    host.cron,
    host.clock,
    host.pi_version,
    host.pi,
    stored_notices,
)


def diagnose(hive: Hive, *, history: bool = False) -> tuple[Notice, ...]:
    """A check that cannot run is itself a finding, and the others still run."""
    findings: list[Notice] = []
    for check in (*CHECKS, tree.secrets_in_history) if history else CHECKS:
        try:
            findings.extend(check(hive))
        except Exception as error:  # noqa: BLE001
            problem = f"The check of {check.__name__.replace('_', ' ')} could not run: {describe(error)}"
            findings.append(Notice("unchecked", problem, f"Run `pi-hive sync`, which repairs .git. {RERUN}"))
    return tuple(findings)
