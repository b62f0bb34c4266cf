#!/usr/bin/python
# Copyright: the pi-hive contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: tailnet_info
short_description: Find a host's name and address on the tailnet
version_added: 1.0.0
author: The pi-hive contributors (!UNKNOWN)
extends_documentation_fragment: [pi_hive.mind.attributes.info]
description:
  - Asks the host's own Tailscale. A host that has none is not an error.
"""

EXAMPLES = r"""
- name: Ask the master for its address
  pi_hive.mind.tailnet_info:
  delegate_to: master
  register: master_tailnet
"""

RETURN = r"""
present:
  description: Whether the host has the C(tailscale) command.
  returned: success
  type: bool
name:
  description: Its MagicDNS name; empty if it is logged out.
  returned: success
  type: str
  sample: master.example.ts.net
ip:
  description: Its tailnet address, IPv4 if it has one; empty if it is logged out.
  returned: success
  type: str
ssh:
  description: Whether Tailscale's SSH server is on.
  returned: success
  type: bool
"""

from dataclasses import asdict

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.adapter import run
from ..module_utils.engine.provision import tailnet


def main() -> None:
    run(AnsibleModule({}, supports_check_mode=True), lambda params, changes: asdict(tailnet.inspect()[0]))


if __name__ == "__main__":
    main()
