#!/usr/bin/python
# Copyright: the pi-hive contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: bare_repo
short_description: Keep the hive's bare repo
version_added: 1.0.0
author: The pi-hive contributors (!UNKNOWN)
extends_documentation_fragment: [pi_hive.mind.attributes]
description:
  - Creates a bare repo on C(main), or adopts the one that is there, and makes it refuse force-pushes
    and deletions.
  - Opens a repo again that M(pi_hive.mind.old_remote) closed, and revokes the keys that it had then.
  - Fails, changing nothing, if the path holds anything else.
options:
  path:
    description: Where the repo is.
    type: path
    required: true
  owner:
    description: The account that owns every file in it. By default no owner is changed.
    type: str
"""

EXAMPLES = r"""
- name: Keep the bare repo
  pi_hive.mind.bare_repo:
    path: /srv/pi.git
    owner: pi
"""

RETURN = r"""
empty:
  description: Whether C(main) has no commit yet.
  returned: success
  type: bool
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.adapter import Params, Result, run
from ..module_utils.engine.provision import old_remote, repository
from ..module_utils.engine.provision.changes import Changes


def work(params: Params, changes: Changes) -> Result:
    path, owner = Path(params["path"]), params["owner"]
    empty = repository.ensure_bare(path, owner, changes)
    if owner:
        old_remote.reopen(path, owner, changes)
    return {"empty": empty}


def main() -> None:
    options = {"path": {"type": "path", "required": True}, "owner": {"type": "str"}}
    run(AnsibleModule(options, supports_check_mode=True), work)


if __name__ == "__main__":
    main()
