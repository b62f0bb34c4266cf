"""Decide, from what every host has, on which terms one of them joins the hive. Nothing has changed yet."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ..errors import UsageError
from ..store.hive import node_name
from .installs import Node
from .keys import Key, fingerprint


@dataclass(frozen=True)
class Applicant:
    """`machine` and `home` together tell one account from every other."""

    machine: str
    home: str
    public_key: str
    node: Node


@dataclass(frozen=True)
class Master:
    """`nodes` and `left` are what its bare repo has on record."""

    name: str
    keys: list[Key]
    empty: bool
    nodes: list[str]
    left: list[str]


@dataclass(frozen=True)
class Terms:
    """The `admit` module describes these."""

    new_key: bool
    former_names: list[str]
    moves: bool
    returns: bool


def admit(
    name: str, hosts: Mapping[str, Applicant], master: Master, inventory: Collection[str], asked_for: bool
) -> Terms:
    """`hosts` are those that answered, and `inventory` has every name. `asked_for` is by --limit."""
    _check_one_name_each(hosts)
    node, mine = hosts[name].node, fingerprint(hosts[name].public_key)
    holders = {key.node for key in master.keys if key.node and key.fingerprint == mine}
    # A new master has no record of who left, but the nodes do.
    left = [each for host in hosts.values() for each in host.node.left] if master.empty else master.left
    was_removed = name != master.name and not holders and bool({node_name(name), node.name} & {*left})
    if was_removed and not node.has_left and not asked_for:
        raise UsageError(
            f"{name} was removed from the hive while out of reach, so it is not let in. Delete it from the "
            f"inventory. If it is safely yours again, run site.yml with `--limit {name}`."
        )
    return Terms(
        # A revoked key never comes back, and a copied machine does not keep the original's.
        new_key=not holders or any(holder != name and holder in inventory for holder in holders),
        former_names=[node.name] if node.name and node.name not in inventory and not was_removed else [],
        moves=not node.has_left and not was_removed and _has_another_master(name, node, master),
        returns=was_removed,
    )


def _check_one_name_each(hosts: Mapping[str, Applicant]) -> None:
    names: dict[tuple[str, str], str] = {}
    for name, host in hosts.items():
        if host.home and (other := names.setdefault((host.machine, host.home), name)) != name:
            raise UsageError(f"{other} and {name} are one account on one machine. Keep one in the inventory.")


def _has_another_master(name: str, node: Node, master: Master) -> bool:
    """A node that comes over from another hive does not count: that hive goes on without it."""
    if not node.name or (master.nodes and node_name(node.name) not in master.nodes):
        return False
    was_master = node.origin.startswith("/")
    if name == master.name:
        return not was_master
    return was_master or master.empty or node.master not in ("", master.name)
