#!/usr/bin/python
# Copyright: the pi-hive contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: leave
short_description: Make an agent directory work without pi-hive
version_added: 1.1.0
author: The pi-hive contributors (!UNKNOWN)
extends_documentation_fragment: [pi_hive.mind.attributes]
description:
  - Removes the hive's extension.
  - Moves a remember skill that calls C(pi-hive), and a starter C(AGENTS.md) that hides a C(CLAUDE.md),
    to the folder C(pi-hive-left).
  - M(pi_hive.mind.sync) then passes this directory over, until M(pi_hive.mind.working_tree) puts them back.
  - Run it as the user who runs pi, after the cron jobs and the command are gone.
options:
  path:
    description: The agent directory.
    type: path
    required: true
"""

EXAMPLES = r"""
- name: Leave a pi that works
  pi_hive.mind.leave:
    path: /root/.pi/agent
"""

RETURN = r"""
moved:
  description: Where each file went.
  returned: success
  type: list
  elements: str
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.adapter import Params, Result, run
from ..module_utils.engine.provision import content
from ..module_utils.engine.provision.changes import Changes


def work(params: Params, changes: Changes) -> Result:
    return {"moved": content.leave(Path(params["path"]), changes)}


def main() -> None:
    run(AnsibleModule({"path": {"type": "path", "required": True}}, supports_check_mode=True), work)


if __name__ == "__main__":
    main()
