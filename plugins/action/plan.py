"""The controller's side of the `plan` module."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.plugins.action import ActionBase

from ..module_utils.engine.errors import UsageError
from ..module_utils.engine.provision import inventory
from ..module_utils.engine.provision.plan import Plan, Variables, plan

ROLES = Path(__file__).parents[2] / "roles"
# These describe the master, so they may be set on it alone.
OF_THE_MASTER = ("hive_remote_user", "hive_remote_path", "hive_sandbox")
# A node may have its own way to the master.
TO_THE_MASTER = ("hive_master_address", "hive_master_port")


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        try:
            return {"changed": False, **asdict(self._plan(task_vars))}
        except UsageError as error:
            return {"failed": True, "msg": str(error)}

    def _plan(self, task_vars: Any) -> Plan:
        node, groups = task_vars["inventory_hostname"], task_vars["groups"]
        inventory.check_groups(groups)
        master = inventory.find_master(groups.get("hive_master", []), groups.get("hive_nodes", []))
        options, others = self._options("hive"), self._options("pi") | self._options("tailnet")
        # hostvars holds what the inventory and -e set, without the role's defaults.
        own, masters = task_vars["hostvars"][node], task_vars["hostvars"][master]
        inventory.check_variables(own, options | others)
        for source in task_vars.get("ansible_inventory_sources", []):
            self._check_files(Path(source), options | others)
        _typed(others, {name: own[name] for name in others if name in own and "no_log" not in others[name]})
        given = {name: self._templar.template(task_vars[name]) for name in options}
        variables = _typed(options, given | _from_master(own, masters))
        shared = None if "hive_transport" in own else variables["hive_transport"]
        master_is_local = masters.get("hive_transport", shared) == "local"
        return plan(node, master, master_is_local, variables, [name for name in options if name in own])

    def _options(self, role: str) -> dict[str, Any]:
        spec = self._loader.load_from_file(str(ROLES / role / "meta/argument_specs.yml"))
        (entry_point,) = spec["argument_specs"].values()
        return dict(entry_point["options"])

    def _check_files(self, source: Path, options: Variables) -> None:
        for file in sorted(source.iterdir()) if source.is_dir() else [source]:
            if file.suffix in (".yml", ".yaml"):
                with suppress(AnsibleError):  # Ansible has already said what it cannot parse
                    inventory.check_indentation(self._loader.load_from_file(str(file)), options)


def _from_master(own: Variables, masters: Variables) -> dict[str, Any]:
    for name in OF_THE_MASTER:
        if name in own and own[name] != masters.get(name):
            raise UsageError(f"{name} differs from the master's. Set it once, for the group all.")
    names = OF_THE_MASTER + TO_THE_MASTER
    return {name: masters[name] for name in names if name in masters and name not in own}


def _typed(options: Variables, given: Variables) -> dict[str, Any]:
    """An INI inventory and -e give every value as text."""
    filled = {name: "" if value is None else value for name, value in given.items()}
    checked = ArgumentSpecValidator(options).validate(filled)
    if checked.error_messages:
        raise UsageError("; ".join(checked.error_messages))
    return dict(checked.validated_parameters)
