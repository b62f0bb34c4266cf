#!/usr/bin/python
# Copyright: the pi-hive contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: status_info
short_description: Say where a node stands
version_added: 1.0.0
author: The pi-hive contributors (!UNKNOWN)
extends_documentation_fragment: [pi_hive.mind.attributes.info]
description:
  - Returns what C(pi-hive status) prints. It works offline. Run it as the user who runs pi.
options:
  path:
    description: The agent directory.
    type: path
    required: true
  ask:
    description: Whether to give the remote a moment to answer. Otherwise it goes by what the last sync saw.
    type: bool
    default: true
  master:
    description: The master that the node should have. Any other needs attention.
    type: str
  origin:
    description: The remote that the node should have. Any other needs attention.
    type: str
"""

EXAMPLES = r"""
- name: Ask a node
  pi_hive.mind.status_info:
    path: /root/.pi/agent
  register: standing
"""

RETURN = r"""
node:
  description: The node's name.
  returned: success
  type: str
state:
  description: One of V(in sync), V(ahead), V(behind), V(offline), V(rejected), V(failed) and V(wrong remote).
  returned: success
  type: str
since:
  description: When that state began, in ISO 8601.
  returned: success
  type: str
detail:
  description: The cause, if syncs are not succeeding.
  returned: success
  type: str
ahead:
  description: Commits here that the remote lacks.
  returned: success
  type: int
behind:
  description: Commits on the remote that this node lacks.
  returned: success
  type: int
dirty:
  description: Whether there are local changes to commit.
  returned: success
  type: bool
last_sync:
  description: When the last good sync was.
  returned: success
  type: str
checkpoint:
  description: How the checkpoint last ended, if it has run here.
  returned: success
  type: dict
mirror:
  description: How the last push to the mirror ended, if there is one.
  returned: success
  type: dict
notices:
  description: What there is to tell the user, each with its kind, level, problem and remedy.
  returned: success
  type: list
conflicts:
  description: The open conflicts.
  returned: success
  type: list
size_bytes:
  description: The size of the repo.
  returned: success
  type: int
nodes:
  description: When each node last contributed.
  returned: success
  type: dict
engines:
  description: The version of pi-hive on each node that has not left.
  returned: success
  type: dict
  version_added: 1.1.0
attention:
  description: What needs a person, as sentences. Empty on a healthy node.
  returned: success
  type: list
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.adapter import Params, Result, run
from ..module_utils.engine.features import open_hive
from ..module_utils.engine.ops.status import status
from ..module_utils.engine.provision.changes import Changes
from ..module_utils.engine.results import plain
from ..module_utils.engine.store.hive import Config
from ..module_utils.engine.store.notices import RERUN


def work(params: Params, changes: Changes) -> Result:
    hive = open_hive(params["path"])
    found = status(hive, ask=params["ask"])
    misdirected = _misdirected(hive.config, params["master"], params["origin"])
    state = "wrong remote" if misdirected else found.state
    return {**plain(found), "state": state, "attention": [*misdirected, *found.attention]}


def _misdirected(config: Config, master: str | None, origin: str | None) -> list[str]:
    own_master = config.get("hive.master")
    if origin and config.origin != origin:
        return [f"It syncs with {config.origin}, but the inventory's remote is {origin}. {RERUN}"]
    if master and own_master not in ("", master):
        return [f"It syncs with {config.origin} on {own_master}, but the master is {master}. {RERUN}"]
    return []


def main() -> None:
    options = {
        "path": {"type": "path", "required": True},
        "ask": {"type": "bool", "default": True},
        "master": {"type": "str"},
        "origin": {"type": "str"},
    }
    run(AnsibleModule(options, supports_check_mode=True), work)


if __name__ == "__main__":
    main()
