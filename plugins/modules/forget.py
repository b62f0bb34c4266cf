#!/usr/bin/python
# Copyright: the pi-hive contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: forget
short_description: Remove a session or a text from the hive and its history
version_added: 1.1.0
author: The pi-hive contributors (!UNKNOWN)
description:
  - Does what C(pi-hive forget --yes) does. It cannot be undone.
  - Run it on the master, as the user who runs pi. Every other node follows at its next sync.
attributes:
  check_mode:
    description: Returns what would go, and changes no file or branch.
    support: full
  diff_mode:
    description: A diff would show the text.
    support: none
options:
  path:
    description: The agent directory.
    type: path
    required: true
  session:
    description: The id of a session. Give this or O(text).
    type: str
  text:
    description: The lines to remove wherever they occur, in Base64. They are never logged.
    type: str
"""

EXAMPLES = r"""
- name: Forget each line of a file on the controller
  pi_hive.mind.forget:
    path: /root/.pi/agent
    text: "{{ lookup('file', '/dev/shm/forget.txt') | b64encode }}"
"""

RETURN = r"""
report:
  description: What the command would print, line by line.
  returned: success
  type: list
  elements: str
removed:
  description: The files that go whole.
  returned: success
  type: list
  elements: str
edited:
  description: The files that lose a part.
  returned: success
  type: list
  elements: str
"""

import base64

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.adapter import Params, Result, run
from ..module_utils.engine.errors import UsageError
from ..module_utils.engine.features import open_hive
from ..module_utils.engine.forget.run import describe, forget, preview
from ..module_utils.engine.forget.target import Target, session_named, texts_in
from ..module_utils.engine.provision.changes import Changes


def work(params: Params, changes: Changes) -> Result:
    hive = open_hive(params["path"])

    def choose() -> Target:
        if params["text"] is None:
            return session_named(hive, params["session"])
        try:
            return texts_in(hive, base64.b64decode(params["text"], validate=True))
        except ValueError:
            raise UsageError("text is not in Base64. Pass it through the b64encode filter.") from None

    result = preview(hive, choose) if changes.dry_run else forget(hive, choose)
    return {
        "changed": bool(result.record or result.removed or result.edited or result.messages),
        "report": describe(result._replace(other_cases=())).split("\n"),
        "removed": result.removed,
        "edited": result.edited,
        "warnings": [result.mirror] if result.mirror else [],
    }


def main() -> None:
    options = {
        "path": {"type": "path", "required": True},
        "session": {"type": "str"},
        "text": {"type": "str", "no_log": True},
    }
    either = [("session", "text")]
    run(
        AnsibleModule(options, supports_check_mode=True, mutually_exclusive=either, required_one_of=either),
        work,
    )


if __name__ == "__main__":
    main()
