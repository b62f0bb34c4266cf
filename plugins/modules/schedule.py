#!/usr/bin/python
# Copyright: the pi-hive contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: schedule
short_description: Keep the hive's lines in a crontab
version_added: 1.0.0
author: The pi-hive contributors (!UNKNOWN)
extends_documentation_fragment: [pi_hive.mind.attributes]
description:
  - Keeps the jobs in one marked block, and leaves the other lines alone.
options:
  user:
    description: Whose crontab it is.
    type: str
    required: true
  file:
    description: A file to write in place of the user's real crontab.
    type: path
  lines:
    description: The block's text, as cron reads it. An empty text removes the block.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Sync every five minutes
  pi_hive.mind.schedule:
    user: root
    lines: "*/5 * * * * /usr/local/bin/pi-hive sync --cron"
"""

RETURN = r"""
#
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.adapter import Params, Result, run
from ..module_utils.engine.provision import schedule
from ..module_utils.engine.provision.changes import Changes


def work(params: Params, changes: Changes) -> Result:
    if params["file"]:
        schedule.ensure_in_file(Path(params["file"]), params["lines"], changes)
    else:
        schedule.ensure_for_user(params["user"], params["lines"], changes)
    return {}


def main() -> None:
    options = {
        "user": {"type": "str", "required": True},
        "file": {"type": "path"},
        "lines": {"type": "str", "required": True},
    }
    run(AnsibleModule(options, supports_check_mode=True), work)


if __name__ == "__main__":
    main()
