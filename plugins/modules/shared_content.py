#!/usr/bin/python
# Copyright: the pi-hive contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: shared_content
short_description: Plant the hive's starting files
version_added: 1.0.0
author: The pi-hive contributors (!UNKNOWN)
extends_documentation_fragment: [pi_hive.mind.attributes]
description:
  - Commits and pushes each starter whose file is missing. A file that exists is never overwritten, and a
    starter that nobody has edited gives way to real memory that arrives later.
  - Keeps a marked block up to date in each managed file, and leaves the user's lines alone.
  - Run it on the master, after M(pi_hive.mind.sync).
options:
  path:
    description: The agent directory.
    type: path
    required: true
  starters:
    description: The text of each starter, by path within the agent directory.
    type: dict
    default: {}
  blocks:
    description: The text of each managed block, by path within the agent directory.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Give a new hive its instructions
  pi_hive.mind.shared_content:
    path: /root/.pi/agent
    starters:
      AGENTS.md: "# Instructions\n"
"""

RETURN = r"""
#
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.adapter import Params, Result, run, succeeded
from ..module_utils.engine.provision import content
from ..module_utils.engine.provision.changes import Changes


def work(params: Params, changes: Changes) -> Result:
    if synced := content.ensure(Path(params["path"]), params["starters"], params["blocks"], changes):
        succeeded(synced)
    return {}


def main() -> None:
    options = {
        "path": {"type": "path", "required": True},
        "starters": {"type": "dict", "default": {}},
        "blocks": {"type": "dict", "default": {}},
    }
    run(AnsibleModule(options, supports_check_mode=True), work)


if __name__ == "__main__":
    main()
