#!/usr/bin/python
# Copyright: the pi-hive contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: host_info
short_description: Look at a host before it is provisioned
version_added: 1.0.0
author: The pi-hive contributors (!UNKNOWN)
extends_documentation_fragment: [pi_hive.mind.attributes.info]
description:
  - Says what the host lacks, and fails if provisioning would harm something that is there.
options:
  user:
    description: The user who runs pi. Without it only the paths are checked.
    type: str
  node:
    description: The host's name in the hive.
    type: str
  guessed:
    description: Which of C(hive_user) and C(hive_agent_dir) are unset, and so must fit what is there.
    type: list
    elements: str
    default: []
  agent_dir:
    description: The agent directory, which must be a folder or absent.
    type: path
  remote_path:
    description: On the master, the bare repo. The path must hold that or nothing.
    type: path
  account:
    description: On the master, the git account. It must not be one that a person logs in to.
    type: str
  shell:
    description: The login shell that O(account) should have.
    type: path
"""

EXAMPLES = r"""
- name: Look at a side node
  pi_hive.mind.host_info:
    user: root
    node: air
    agent_dir: /root/.pi/agent
"""

RETURN = r"""
machine:
  description: What tells this machine from any other, until it reboots.
  returned: success
  type: str
node:
  description: The name, master and origin that the agent directory has now, and who it knows to have left.
  returned: with O(agent_dir)
  type: dict
remote:
  description: The keys that may reach the bare repo, the nodes that it knows, and those that have left.
  returned: with O(remote_path)
  type: dict
earlier_installs:
  description: The user and path of what is left from before this node's user or directory changed.
  returned: with O(user)
  type: list
  elements: dict
home:
  description: The user's home folder.
  returned: with O(user)
  type: str
root:
  description: Whether the user is root.
  returned: with O(user)
  type: bool
missing_packages:
  description: The Debian packages to install.
  returned: with O(user)
  type: list
  elements: str
systemd:
  description: Whether systemd is running.
  returned: with O(user)
  type: bool
cron_running:
  description: Whether cron is running.
  returned: with O(user)
  type: bool
cron_at_boot:
  description: Whether systemd or C(/etc/wsl.conf) can start cron at boot.
  returned: with O(user)
  type: bool
public_key:
  description: The public half of the node's key; empty if it has none.
  returned: with O(user)
  type: str
account_ready:
  description: Whether the git account exists with the right shell.
  returned: with O(account)
  type: bool
"""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.adapter import Params, Result, run
from ..module_utils.engine.provision import access, installs, keys, old_remote, repository, survey, tree
from ..module_utils.engine.provision.changes import Changes, MissingError


def work(params: Params, changes: Changes) -> Result:
    found: dict[str, object] = {"machine": survey.machine()}
    if params["agent_dir"]:
        tree.check(Path(params["agent_dir"]))
        found["node"] = asdict(installs.node_at(Path(params["agent_dir"])))
    if params["remote_path"]:
        found["remote"] = _remote(Path(params["remote_path"]), params["account"])
    if params["account"]:
        found["account_ready"] = survey.account_ready(params["account"], params["shell"])
    if user := params["user"]:
        path = Path(params["agent_dir"])
        found.update(asdict(survey.host(user, master=bool(params["account"]))))
        doubts = installs.check_account(access.user_account(user), path, params["guessed"])
        found["warnings"] = [f"{params['node']}: {doubt}" for doubt in doubts]
        found["earlier_installs"] = [asdict(each) for each in installs.earlier(params["node"], user, path)]
    return found


def _remote(path: Path, account: str | None) -> Result:
    """What a closed remote knows is out of date."""
    records, listed, is_open = None, [], not old_remote.is_closed(path)
    with suppress(MissingError):  # with no git to look inside a repo, bare_repo does that later
        if repository.bare_exists(path) and is_open:
            records = repository.records(path)
    if account and is_open:
        listed = keys.listed(access.keys_file(account, or_planned=True))
    return {
        "authorized": [asdict(key) for key in listed],
        "empty": records is None,
        "nodes": list(records or {}),
        "left": [name for name, record in (records or {}).items() if record.left],
    }


def main() -> None:
    options = {
        "user": {"type": "str"},
        "node": {"type": "str"},
        "guessed": {"type": "list", "elements": "str", "default": []},
        "agent_dir": {"type": "path"},
        "remote_path": {"type": "path"},
        "account": {"type": "str"},
        "shell": {"type": "path"},
    }
    needs = {"account": ["shell"], "user": ["node", "agent_dir"]}
    run(AnsibleModule(options, required_by=needs, supports_check_mode=True), work)


if __name__ == "__main__":
    main()
