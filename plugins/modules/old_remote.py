#!/usr/bin/python
# Copyright: the pi-hive contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: old_remote
short_description: Close the remote that the hive has moved away from
version_added: 2.0.0
author: The pi-hive contributors (!UNKNOWN)
extends_documentation_fragment: [pi_hive.mind.attributes]
description:
  - Tells the remote that an agent directory still uses where the hive is now. Unless that remote is on
    the new master, it then refuses every fetch and push, and says why. Its repo stays.
  - Run it as the user who runs pi, or as root if the remote is on this host.
options:
  path:
    description: The agent directory.
    type: path
    required: true
  master:
    description: The new master's name.
    type: str
    required: true
  machine:
    description: The new master's identity, from M(pi_hive.mind.host_info).
    type: str
    required: true
  account:
    description: The git account.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Close the old remote
  pi_hive.mind.old_remote:
    path: /root/.pi/agent
    master: air
    machine: "{{ hostvars.air.hive_host.machine }}"
    account: pi
"""

RETURN = r"""
answer:
  description: V(closed), V(same) if it is the new master's own remote, or V(silent).
  returned: outside check mode
  type: str
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.adapter import Params, Result, run
from ..module_utils.engine.provision import old_remote
from ..module_utils.engine.provision.changes import Changes


def work(params: Params, changes: Changes) -> Result:
    if changes.dry_run:
        return {"changed": True}
    answer = old_remote.close(Path(params["path"]), params["master"], params["machine"], params["account"])
    return {"answer": answer, "changed": answer == old_remote.CLOSED}


def main() -> None:
    options = {
        "path": {"type": "path", "required": True},
        "master": {"type": "str", "required": True},
        "machine": {"type": "str", "required": True},
        "account": {"type": "str", "required": True},
    }
    run(AnsibleModule(options, supports_check_mode=True), work)


if __name__ == "__main__":
    main()
