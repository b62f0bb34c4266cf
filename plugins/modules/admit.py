#!/usr/bin/python
# Copyright: the pi-hive contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: admit
short_description: Decide on which terms a host joins the hive
version_added: 2.0.0
author: The pi-hive contributors (!UNKNOWN)
extends_documentation_fragment: [pi_hive.mind.attributes.info]
description:
  - Reads each host's result of M(pi_hive.mind.host_info) from C(hive_host).
  - Fails for a node that was removed while out of reach, unless C(--limit) names it.
  - Runs on the controller and contacts no host. The roles expect its result in C(hive_terms).
options:
  remote:
    description: What M(pi_hive.mind.host_info) says of the master's remote.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Decide how this host joins
  pi_hive.mind.admit:
    remote: "{{ hostvars[hive_plan.master].hive_host.remote }}"
  register: hive_terms
"""

RETURN = r"""
new_key:
  description: Whether the node has no key of its own that the master accepts.
  returned: success
  type: bool
former_names:
  description: The name that the node had before the inventory renamed it, if any.
  returned: success
  type: list
  elements: str
moves:
  description: Whether the node may have been syncing with another master of this hive.
  returned: success
  type: bool
returns:
  description: Whether the node had left the hive.
  returned: success
  type: bool
"""
