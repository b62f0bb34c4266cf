#!/usr/bin/python
# Copyright: the pi-hive contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: tailnet
short_description: Keep a host on the tailnet
version_added: 1.0.0
author: The pi-hive contributors (!UNKNOWN)
extends_documentation_fragment: [pi_hive.mind.attributes]
description:
  - Logs a host in to Tailscale. A host that is on the tailnet keeps every setting, bar O(ssh).
  - Also returns everything that M(pi_hive.mind.tailnet_info) does.
options:
  join:
    description: If false, a host that is off the tailnet is left so, and RV(lacks) says why it is.
    type: bool
    default: true
  auth_key:
    description: The key to log in with. It reaches Tailscale on a pipe.
    type: str
    default: ""
  login_server:
    description: The control server's URL, if it is not the vendor's.
    type: str
    default: ""
  flags:
    description: Further flags for C(tailscale up), used only to log in.
    type: list
    elements: str
    default: []
  timeout:
    description: Seconds to wait for the login.
    type: int
    default: 60
  ssh:
    description:
      - Whether the hive needs Tailscale's SSH server here.
      - If false, the server is turned off only if this module turned it on.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Join the tailnet
  pi_hive.mind.tailnet:
    auth_key: "{{ vault_tailscale_key }}"
    flags: [--advertise-tags=tag:hive]
"""

RETURN = r"""
lacks:
  description:
    - V(install), V(start) or V(login).
    - Empty on the tailnet, and on WSL with no Tailscale, where Windows is taken to run it.
  returned: success
  type: str
apt_release:
  description: This system's name in the vendor's apt repository; empty if it is not a kind of Debian.
  returned: when RV(lacks) is V(install)
  type: str
  sample: ubuntu/noble
"""

from dataclasses import asdict

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.adapter import Params, Result, run
from ..module_utils.engine.provision import tailnet
from ..module_utils.engine.provision.changes import Changes


def work(params: Params, changes: Changes) -> Result:
    if params["join"]:
        login = tailnet.Login(params["auth_key"], params["login_server"], params["flags"], params["timeout"])
        tailnet.join(login, changes)
    standing, lacks = tailnet.inspect()
    if standing.present and not lacks:
        standing = tailnet.serve_ssh(standing, params["ssh"], changes)
    release = {"apt_release": tailnet.apt_release()} if lacks == "install" else {}
    return {"lacks": lacks, **asdict(standing), **release}


def main() -> None:
    options = {
        "join": {"type": "bool", "default": True},
        "auth_key": {"type": "str", "default": "", "no_log": True},
        "login_server": {"type": "str", "default": ""},
        "flags": {"type": "list", "elements": "str", "default": []},
        "timeout": {"type": "int", "default": 60},
        "ssh": {"type": "bool", "default": False},
    }
    run(AnsibleModule(options, supports_check_mode=True), work)


if __name__ == "__main__":
    main()
