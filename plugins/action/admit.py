"""The controller's side of the `admit` module."""

from __future__ import annotations

import re
from dataclasses import asdict
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils.engine.errors import UsageError
from ..module_utils.engine.provision.admission import Applicant, Master, admit
from ..module_utils.engine.provision.installs import Node
from ..module_utils.engine.provision.inventory import GROUPS
from ..module_utils.engine.provision.keys import Key


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        name, hostvars = task_vars["inventory_hostname"], task_vars["hostvars"]
        hosts = {each: _applicant(hostvars[each]["hive_host"]) for each in task_vars["ansible_play_hosts"]}
        remote = self._task.args["remote"]
        keys = [Key(**key) for key in remote["authorized"]]
        master = Master(
            task_vars["hive_plan"]["master"], keys, remote["empty"], remote["nodes"], remote["left"]
        )
        inventory = [host for group in GROUPS for host in task_vars["groups"].get(group, [])]
        limit = re.split(r"[,:\s]+", task_vars.get("ansible_limit") or "")
        try:
            terms = admit(name, hosts, master, inventory, asked_for=name in limit)
        except UsageError as error:
            return {"failed": True, "msg": str(error)}
        if terms.returns:
            self._display.warning(f"{name} had left the hive, and is let in again.")
        return {"changed": False, **asdict(terms)}


def _applicant(found: Any) -> Applicant:
    """A sandbox node is a folder, with no account or key."""
    home, public_key = found.get("home", ""), found.get("public_key", "")
    return Applicant(found["machine"], home, public_key, Node(**found["node"]))
