"""Run every check, causes before their symptoms."""

from collections.abc import Callable, Iterable

from ..errors import describe
from ..ops.status import every_notice
from ..store.hive import Hive
from ..store.notices import RERUN, URGENT, Notice
from . import host, network, own_tools, tree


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
    own_tools.redundant,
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
            findings.extend(check(hive) if check is stored_notices else map(_urgent, check(hive)))
        except Exception as error:  # noqa: BLE001
            problem = f"The check of {check.__name__.replace('_', ' ')} could not run: {describe(error)}"
            remedy = f"Run `pi-hive sync`, which repairs .git. {RERUN}"
            findings.append(Notice("unchecked", problem, remedy, URGENT))
    return tuple(findings)


def _urgent(notice: Notice) -> Notice:
    """A fault in the machine or its set-up does not pass by itself."""
    return notice if notice.harmless else notice._replace(level=URGENT)
