"""The controller's side of the `plan` module."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.plugins.action import ActionBase

from ..module_utils.engine.errors import UsageError
from ..module_utils.engine.provision.plan import find_master, plan

SPEC = Path(__file__).parents[2] / "roles/hive/meta/argument_specs.yml"
# These describe the master, so they may be set on it alone.
OF_THE_MASTER = ("hive_remote_user", "hive_remote_path", "hive_sandbox")
# A node may have its own way to the master.
TO_THE_MASTER = ("hive_master_address", "hive_master_port")


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        node, groups = task_vars["inventory_hostname"], task_vars["groups"]
        try:
            master = find_master(groups.get("hive_master", []), groups.get("hive_nodes", []))
            own, masters = task_vars["hostvars"][node], task_vars["hostvars"][master]
            variables = self._typed(task_vars, self._from_master(own, masters))
            sandboxed = masters.get(
                "hive_transport", "" if "hive_transport" in own else variables["hive_transport"]
            )
            return {"changed": False, **asdict(plan(node, master, sandboxed == "local", variables))}
        except UsageError as error:
            return {"failed": True, "msg": str(error)}

    def _from_master(self, own: Any, masters: Any) -> dict[str, Any]:
        for name in OF_THE_MASTER:
            if name in own and own[name] != masters.get(name):
                raise UsageError(f"{name} differs from the master's. Set it once, for the group all.")
        return {
            name: masters[name]
            for name in OF_THE_MASTER + TO_THE_MASTER
            if name in masters and name not in own
        }

    def _typed(self, task_vars: Any, inherited: dict[str, Any]) -> dict[str, Any]:
        """An INI inventory and `-e` give every value as text."""
        options = self._loader.load_from_file(str(SPEC))["argument_specs"]["main"]["options"]
        given = {name: self._templar.template(task_vars[name]) for name in options} | inherited
        checked = ArgumentSpecValidator(options).validate(
            {k: "" if v is None else v for k, v in given.items()}
        )
        if checked.error_messages:
            raise UsageError("; ".join(checked.error_messages))
        return dict(checked.validated_parameters)
