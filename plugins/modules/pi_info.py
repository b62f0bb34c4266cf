#!/usr/bin/python
# Copyright: the pi-hive contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: pi_info
short_description: Find the pi and Node that a user's shell finds
version_added: 1.0.0
author: The pi-hive contributors (!UNKNOWN)
extends_documentation_fragment: [pi_hive.mind.attributes.info]
description:
  - Starts the user's shell as a terminal would, so a pi installed through nvm or the like is found.
options:
  user:
    description: The user who runs pi.
    type: str
    required: true
  agent_dir:
    description: The agent directory in which to look for C(auth.json).
    type: path
    required: true
"""

EXAMPLES = r"""
- name: Look for root's pi
  pi_hive.mind.pi_info:
    user: root
    agent_dir: /root/.pi/agent
"""

RETURN = r"""
pi:
  description: The C(pi) command; empty if there is none.
  returned: success
  type: str
target:
  description: RV(pi) with its links resolved.
  returned: success
  type: str
node:
  description: The C(node) command; empty if there is none.
  returned: success
  type: str
path:
  description: The C(PATH) under which they were found.
  returned: success
  type: str
has_auth:
  description: Whether the agent directory has an C(auth.json).
  returned: success
  type: bool
has_certificates:
  description: Whether the host has certificates for HTTPS.
  returned: success
  type: bool
group:
  description: The number of the user's main group.
  returned: success
  type: str
machine:
  description: The processor, as C(uname -m) names it.
  returned: success
  type: str
"""

import os
from dataclasses import asdict
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.adapter import Params, Result, run
from ..module_utils.engine.provision import access, survey
from ..module_utils.engine.provision.changes import Changes


def work(params: Params, changes: Changes) -> Result:
    owner = access.user_account(params["user"])
    found = survey.find(owner)
    return {
        **asdict(found),
        "target": found.pi and os.path.realpath(found.pi),
        "has_auth": os.path.lexists(os.path.join(params["agent_dir"], "auth.json")),
        "has_certificates": any(Path("/etc/ssl/certs").glob("*")),
        "group": str(owner.pw_gid),
        "machine": os.uname().machine,
    }


def main() -> None:
    options = {"user": {"type": "str", "required": True}, "agent_dir": {"type": "path", "required": True}}
    run(AnsibleModule(options, supports_check_mode=True), work)


if __name__ == "__main__":
    main()
