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
  - A key has one name, and is revoked under every name that it has.
options:
  account:
    description: The git account. It must exist.
    type: str
    required: true
  shell:
    description: Where to write its login shell. By default the shell is left alone.
    type: path
  shell_script:
    description: The text of the login shell.
    type: str
    version_added: 1.1.0
  nodes:
    description: Each node's public key, by node name.
    type: dict
    default: {}
  revoke:
    description: Names of nodes, or public keys. V(all) stands for every node.
    type: list
    elements: str
    default: []
  local_user:
    description: The user who runs pi on this host. One who is not root gets a sudo rule for fetch and push.
    type: str
  sudoers:
    description: The text of that rule.
    type: str
    version_added: 1.1.0
  check_sshd:
    description: Whether to warn if sshd's C(AllowUsers) or a line like it shuts the account out.
    type: bool
    default: false
    version_added: 1.1.0
"""

EXAMPLES = r"""
- name: Revoke a lost laptop
  pi_hive.mind.remote_access:
    account: pi
    revoke: [air]
"""

RETURN = r"""
nodes:
  description: The nodes that have a key now.
  returned: success
  type: list
  elements: str
authorized:
  description: Every key that may log in now, with its node, fingerprint and comment.
  returned: success
  type: list
  elements: dict
revoked:
  description: The names that the revoked keys had.
  returned: success
  type: list
  elements: str
host_keys:
  description: This host's public SSH keys, for the nodes to pin.
  returned: success
  type: list
  elements: str
"""

from dataclasses import asdict
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.adapter import Params, Result, run
from ..module_utils.engine.provision import access, keys
from ..module_utils.engine.provision.changes import Changes


def work(params: Params, changes: Changes) -> Result:
    file = access.keys_file(params["account"], or_planned=changes.dry_run)
    if params["shell"]:
        changes.program(Path(params["shell"]), params["shell_script"])
    if params["local_user"]:
        access.allow_local(params["local_user"], params["sudoers"], changes)
    revoked = keys.revoke(file, params["revoke"], changes)
    if params["nodes"]:
        keys.authorise(file, params["nodes"], changes)
    listed = keys.listed(file)
    refusal = params["check_sshd"] and access.sshd_refusal(params["account"])
    return {
        "nodes": [key.node for key in listed if key.node],
        "authorized": [asdict(key) for key in listed],
        "revoked": [key.node for key in revoked if key.node],
        "host_keys": access.host_keys(),
        "warnings": [f"No node can sync. In the master's sshd_config, {refusal}"] if refusal else [],
    }


def main() -> None:
    options = {
        "account": {"type": "str", "required": True},
        "shell": {"type": "path"},
        "nodes": {"type": "dict", "default": {}},
        "revoke": {"type": "list", "elements": "str", "default": []},
        "local_user": {"type": "str"},
        "shell_script": {"type": "str"},
        "sudoers": {"type": "str"},
        "check_sshd": {"type": "bool", "default": False},
    }
    texts = {"shell": "shell_script", "local_user": "sudoers"}
    run(AnsibleModule(options, required_by=texts, supports_check_mode=True), work)


if __name__ == "__main__":
    main()
