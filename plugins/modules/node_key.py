#!/usr/bin/python
# Copyright: the pi-hive contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: node_key
short_description: Make a side node's SSH key
version_added: 1.0.0
author: The pi-hive contributors (!UNKNOWN)
extends_documentation_fragment: [pi_hive.mind.attributes]
description:
  - Makes C(~/.ssh/pi_hive_ed25519) if it is missing. The private half never leaves the node.
  - Run it as the user who runs pi.
options:
  renew:
    description: Whether to replace a key that is there.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Make this node's key
  pi_hive.mind.node_key:
  register: made
"""

RETURN = r"""
public_key:
  description: The public half. Empty if check mode kept the key from being made.
  returned: success
  type: str
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.adapter import Params, Result, run
from ..module_utils.engine.provision import access
from ..module_utils.engine.provision.changes import Changes


def work(params: Params, changes: Changes) -> Result:
    return {"public_key": access.ensure_key(Path.home(), changes, renew=params["renew"])}


def main() -> None:
    run(AnsibleModule({"renew": {"type": "bool", "default": False}}, supports_check_mode=True), work)


if __name__ == "__main__":
    main()
