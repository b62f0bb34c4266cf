#!/usr/bin/python
# Copyright: the pi-hive contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: remote_access
short_description: Say which nodes may reach the bare repo
version_added: 1.0.0
author: The pi-hive contributors (!UNKNOWN)
extends_documentation_fragment: [pi_hive.mind.attributes]
description:
  - Writes the git account's login shell, which serves fetch and push on one repo and nothing else.
  - Authorises or revokes the keys of the named nodes. Every other key stays as it is.
options:
  path:
    description: The bare repo.
    type: path
    required: true
  account:
    description: The git account. It must exist.
    type: str
    required: true
  shell:
    description: Where to write its login shell. By default the shell is left alone.
    type: path
  nodes:
    description: Each node's public key, by node name. An empty key revokes that node.
    type: dict
    default: {}
  local_user:
    description: The user who runs pi on this host. One who is not root gets a sudo rule for fetch and push.
    type: str
"""

EXAMPLES = r"""
- name: Revoke a lost laptop
  pi_hive.mind.remote_access:
    path: /srv/pi.git
    account: pi
    nodes:
      air: ""
"""

RETURN = r"""
nodes:
  description: The nodes that have a key now.
  returned: success
  type: list
  elements: str
host_keys:
  description: This host's public SSH keys, for the nodes to pin.
  returned: success
  type: list
  elements: str
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.adapter import Params, Result, run
from ..module_utils.engine.provision import access
from ..module_utils.engine.provision.changes import Changes


def work(params: Params, changes: Changes) -> Result:
    keys = access.keys_file(params["account"])
    if params["shell"]:
        changes.program(Path(params["shell"]), access.shell_script(params["path"], keys))
    if params["local_user"]:
        access.allow_local(params["local_user"], params["account"], params["path"], changes)
    access.authorise(keys, params["nodes"], changes)
    return {"nodes": access.authorised(keys), "host_keys": access.host_keys()}


def main() -> None:
    options = {
        "path": {"type": "path", "required": True},
        "account": {"type": "str", "required": True},
        "shell": {"type": "path"},
        "nodes": {"type": "dict", "default": {}},
        "local_user": {"type": "str"},
    }
    run(AnsibleModule(options, supports_check_mode=True), work)


if __name__ == "__main__":
    main()
