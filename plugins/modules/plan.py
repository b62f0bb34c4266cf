#!/usr/bin/python
# Copyright: the pi-hive contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: plan
short_description: Check the inventory and work out what a host should have
version_added: 1.0.0
author: The pi-hive contributors (!UNKNOWN)
extends_documentation_fragment: [pi_hive.mind.attributes.info]
description:
  - Reads the groups C(hive_master) and C(hive_nodes) and the variables of the C(hive) role. Fails on bad
    input, saying what to set.
  - Runs on the controller and contacts no host. The roles expect its result in C(hive_plan).
"""

EXAMPLES = r"""
- name: Check the inventory
  pi_hive.mind.plan:
  register: hive_plan
"""

RETURN = r"""
master:
  description: The master's inventory name.
  returned: success
  type: str
local:
  description: Whether this host is a folder of the sandbox.
  returned: success
  type: bool
places:
  description: The paths of the agent directory, the bare repo, the command and its library.
  returned: success
  type: dict
settings:
  description: The git settings that the engine reads.
  returned: success
  type: dict
"""
