#!/usr/bin/python
# Copyright: the pi-hive contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: engine
short_description: Install the pi-hive command
version_added: 1.0.0
author: The pi-hive contributors (!UNKNOWN)
extends_documentation_fragment: [pi_hive.mind.attributes]
description:
  - Unpacks and compiles the engine in a folder named for its content, then swaps the launcher atomically.
    A command that is running keeps the version it started with.
options:
  archive:
    description: The engine, from the P(pi_hive.mind.engine_archive#lookup) lookup. Without it, the command
      is removed.
    type: str
  command:
    description: Where the launcher goes.
    type: path
    required: true
  library:
    description: The folder that holds the versions of the engine.
    type: path
    required: true
  launcher:
    description:
      - The launcher's text, which goes with O(archive).
      - C(@PYTHON@) becomes the host's interpreter, and C(@ENGINE@) the engine's folder as a Python string.
    type: str
    version_added: 1.1.0
"""

EXAMPLES = r"""
- name: Install pi-hive
  pi_hive.mind.engine:
    archive: "{{ lookup('pi_hive.mind.engine_archive') }}"
    command: /usr/local/bin/pi-hive
    library: /usr/local/lib/pi-hive
    launcher: "{{ lookup('template', 'pi-hive.j2') }}"
"""

RETURN = r"""
#
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.adapter import Params, Result, run
from ..module_utils.engine.provision import command
from ..module_utils.engine.provision.changes import Changes


def work(params: Params, changes: Changes) -> Result:
    launcher, library = Path(params["command"]), Path(params["library"])
    if params["archive"]:
        command.install(params["archive"], launcher, params["launcher"], library, changes)
    else:
        command.remove(launcher, library, changes)
    return {}


def main() -> None:
    options = {
        "archive": {"type": "str", "no_log": True},  # no secret, but it would flood the host's journal
        "command": {"type": "path", "required": True},
        "library": {"type": "path", "required": True},
        "launcher": {"type": "str"},
    }
    run(AnsibleModule(options, required_by={"archive": "launcher"}, supports_check_mode=True), work)


if __name__ == "__main__":
    main()
