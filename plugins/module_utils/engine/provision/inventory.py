"""Mistakes in an inventory that Ansible would pass over, so that a default applied in silence."""

import difflib
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ..errors import UsageError

PREFIX = "hive_"
GROUPS = ("hive_master", "hive_nodes")
# What single playbooks take with -e.
ARGUMENTS = ("hive_leave", "hive_forget_session", "hive_forget_text_file", "hive_forget_yes")


def find_master(masters: Sequence[str], nodes: Sequence[str]) -> str:
    if not masters:
        raise UsageError(
            "The group hive_master is empty. Put the always-on host in it and the others in hive_nodes. "
            "If Ansible warned that it could not parse the inventory, fix that first: `make setup` creates "
            "a missing one, and an INI file must be saved without a byte order mark."
        )
    if len(masters) > 1:
        raise UsageError(
            f"hive_master holds {', '.join(masters)}. Keep one, and move the rest to hive_nodes."
        )
    if masters[0] in nodes:
        raise UsageError(f"{masters[0]} is in both hive_master and hive_nodes. Keep it in one of them.")
    return masters[0]


def check_variables(given: Mapping[str, Any], options: Collection[str]) -> None:
    known = [*options, *ARGUMENTS]
    for name in given:
        if name not in known and _looks_ours(name, known) and not _is_result(given[name]):
            raise UsageError(
                f"There is no variable {name}. Did you mean {_nearest(name, known)}? "
                f"docs/variables.md lists them all. Name a variable of your own without {PREFIX}."
            )


def check_groups(groups: Mapping[str, Sequence[str]]) -> None:
    members = {host for group in GROUPS for host in groups.get(group, ())}
    for name, hosts in groups.items():
        if _looks_ours(name, GROUPS) and (outside := [host for host in hosts if host not in members]):
            raise UsageError(
                f"{outside[0]} is in the group {name}, but not in the hive. "
                f"Did you mean {_nearest(name, GROUPS)}? Name a group of your own without {PREFIX}."
            )


def check_indentation(groups: object, options: Collection[str]) -> None:
    """`groups` is a YAML inventory as it was written, or the children of one of its groups."""
    for name, group in groups.items() if isinstance(groups, Mapping) else ():
        keys = [name, *group] if isinstance(group, Mapping) else [name]
        if misplaced := [key for key in keys if key in options]:
            raise UsageError(f"{misplaced[0]} is not under `vars:`, so Ansible ignores it. Indent it there.")
        if isinstance(group, Mapping):
            check_indentation(group.get("children"), options)


def _looks_ours(name: str, known: Collection[str]) -> bool:
    plain = name.lower().replace("-", "_").removeprefix("pi_")
    return plain.startswith(PREFIX) or bool(difflib.get_close_matches(plain, known, 1, 0.9))


def _nearest(name: str, known: Collection[str]) -> str:
    return difflib.get_close_matches(name.lower(), known, 1, 0)[0]


def _is_result(value: object) -> bool:
    """Whether a task registered it, in an earlier playbook of the same run."""
    return isinstance(value, Mapping) and "changed" in value
