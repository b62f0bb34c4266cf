#!/usr/bin/python
# Copyright: the pi-hive contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: working_tree
short_description: Make an agent directory a working tree of the hive
version_added: 1.0.0
author: The pi-hive contributors (!UNKNOWN)
extends_documentation_fragment: [pi_hive.mind.attributes]
description:
  - Makes the directory private, gives it a repo if it has none, and sets its identity, settings and origin.
  - Never clones, checks out or resets. M(pi_hive.mind.sync) merges what is there with the hive.
  - An origin from before the hive is kept as the remote C(previous).
  - Run it as the user who runs pi.
options:
  path:
    description: The agent directory.
    type: path
    required: true
  node:
    description: The node's name, which becomes the author of its commits.
    type: str
    required: true
  origin:
    description: The URL or path of the bare repo.
    type: str
    required: true
  host_keys:
    description:
      - The only host keys to trust for an C(ssh://) origin.
      - With these, git logs in with the key that M(pi_hive.mind.node_key) made.
    type: list
    elements: str
    default: []
  connect_to:
    description: An IP address to connect to, so that the name in O(origin) need not resolve.
    type: str
    default: ""
  origin_owner:
    description: The account that owns an origin on this host. Fetches and pushes then run as that account.
    type: str
    default: ""
  settings:
    description: Further git settings of the repo. An empty value unsets one.
    type: dict
    default: {}
  mirror:
    description: The URL that this node also pushes to. It may hold a token, and is never shown.
    type: str
    default: ""
  find_pi:
    description: Whether to record the pi and Node that the user's shell finds, so that cron uses the same.
    type: bool
    default: false
  extension:
    description: The source of the pi extension, which stays on this node.
    type: str
"""

EXAMPLES = r"""
- name: Join the hive
  pi_hive.mind.working_tree:
    path: /root/.pi/agent
    node: master
    origin: /srv/pi.git
    origin_owner: pi
"""

RETURN = r"""
joined:
  description: Whether the directory is new to the hive.
  returned: success
  type: bool
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.adapter import Params, Result, run
from ..module_utils.engine.provision import tree
from ..module_utils.engine.provision.changes import Changes


def work(params: Params, changes: Changes) -> Result:
    path = Path(params["path"])
    origin = tree.Origin(params["origin"], params["host_keys"], params["connect_to"], params["origin_owner"])
    settings = {name: str(value) for name, value in params["settings"].items()}
    settings["hive.mirror"] = params["mirror"]
    if params["find_pi"]:
        settings |= tree.pi_settings()
    joined = tree.ensure(path, params["node"], origin, settings, changes)
    if params["extension"]:
        tree.install_extension(path, params["extension"], changes)
    return {"joined": joined}


def main() -> None:
    options = {
        "path": {"type": "path", "required": True},
        "node": {"type": "str", "required": True},
        "origin": {"type": "str", "required": True},
        "host_keys": {"type": "list", "elements": "str", "default": [], "no_log": False},
        "connect_to": {"type": "str", "default": ""},
        "origin_owner": {"type": "str", "default": ""},
        "settings": {"type": "dict", "default": {}},
        "mirror": {"type": "str", "default": "", "no_log": True},
        "find_pi": {"type": "bool", "default": False},
        "extension": {"type": "str"},
    }
    run(AnsibleModule(options, supports_check_mode=True), work)


if __name__ == "__main__":
    main()
