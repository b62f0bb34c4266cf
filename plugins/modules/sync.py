#!/usr/bin/python
# Copyright: the pi-hive contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: sync
short_description: Sync a node with the hive
version_added: 1.0.0
author: The pi-hive contributors (!UNKNOWN)
description:
  - Commits, exchanges with the remote and updates the working tree, as C(pi-hive sync) does.
  - Fails, naming the cause, if the remote is out of reach or refuses. The work is then committed locally.
  - Warns of each open conflict, and passes over a node that has left the hive.
  - Run it as the user who runs pi.
attributes:
  check_mode:
    description: Asks the remote, returns RV(ahead), RV(behind) and RV(dirty), and changes no file or branch.
    support: full
  diff_mode:
    description: Shows what was sent and which files arrived; in check mode, what is waiting.
    support: full
options:
  path:
    description: The agent directory.
    type: path
    required: true
  subject:
    description: The subject for a commit of local changes.
    type: str
  allow_deletes:
    description: Whether to spread deletions that would otherwise be taken for accidents.
    type: bool
    default: false
  from_mirror:
    description: Whether to take in the mirror's history first.
    type: bool
    default: false
  name_unshared:
    description: Whether to warn of each name in RV(unshared), and note that the user has been told.
    type: bool
    default: false
    version_added: 1.1.0
  prove:
    description: Whether to prove that the node can both fetch and push, even with nothing to send.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Sync now
  pi_hive.mind.sync:
    path: /root/.pi/agent
"""

RETURN = r"""
ahead:
  description: Commits here that the remote lacks.
  returned: in check mode
  type: int
behind:
  description: Commits on the remote that this node lacks.
  returned: in check mode
  type: int
dirty:
  description: Whether there are local changes to commit.
  returned: in check mode
  type: bool
committed:
  description: Whether local changes were committed.
  returned: outside check mode
  type: bool
pushed:
  description: Whether the remote received anything.
  returned: outside check mode
  type: bool
updated:
  description: The paths that changed in the working tree.
  returned: outside check mode
  type: list
  elements: str
held:
  description: The paths that stay on this node, each with its reason.
  returned: outside check mode
  type: list
  elements: dict
conflicts:
  description: The clashes that this sync met.
  returned: outside check mode
  type: list
  elements: str
unshared:
  description: What here does not sync, or is replaced by pi-hive, and no run has named yet.
  returned: outside check mode
  type: list
  elements: str
  version_added: 1.1.0
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.adapter import Params, Result, run, succeeded
from ..module_utils.engine.doctor.own_tools import redundant
from ..module_utils.engine.errors import SYNCED
from ..module_utils.engine.features import open_hive
from ..module_utils.engine.ops.status import preview
from ..module_utils.engine.provision import command
from ..module_utils.engine.provision.changes import Changes
from ..module_utils.engine.provision.tree import has_left
from ..module_utils.engine.results import plain
from ..module_utils.engine.settings.left_behind import left_behind
from ..module_utils.engine.store.conflicts import open_conflicts
from ..module_utils.engine.store.notes import Cache
from ..module_utils.engine.store.notices import folded
from ..module_utils.engine.sync.remote import prove
from ..module_utils.engine.sync.run import Request, sync


class Named(NamedTuple):
    names: Sequence[str] = ()


NAMED = Cache("named-unshared", Named())


def work(params: Params, changes: Changes) -> Result:
    hive = open_hive(params["path"])
    if has_left(Path(hive.root)):
        return {"skipped": True, "pushed": False, "msg": "It has left the hive. site.yml lets it in again."}
    if changes.dry_run:
        waiting = preview(hive)
        standing = "ahead {}, behind {}, {}\n".format
        now = standing(waiting.ahead, waiting.behind, "dirty" if waiting.dirty else "clean")
        changes.needed(hive.root, now, standing(0, 0, "clean"))
        return dict(plain(waiting))
    result = sync(
        hive,
        Request(
            message=params["subject"],
            allow_deletes=params["allow_deletes"],
            from_mirror=params["from_mirror"],
            record_engine=command.is_current(hive.root),
        ),
    )
    if params["prove"]:
        prove(hive, fetched=result.outcome == SYNCED)
    succeeded(result)
    done = [word for word, did in (("committed", result.committed), ("pushed", result.pushed)) if did]
    done += [f"updated {path}" for path in result.updated]
    changes.needed(hive.root, "", "".join(f"{line}\n" for line in done))
    held = [each.text for each in folded(result.held) if not each.harmless]
    conflicts = [
        f"{item.path} has an open conflict: {item.node}'s version is in {item.copy}. Run `pi-hive resolve`."
        for item in open_conflicts(hive)
    ]
    warnings = [*result.warnings, *held, *conflicts]
    staying, named = [*left_behind(hive), *redundant(hive)], NAMED.read(hive).names
    unshared = [each for each in staying if each.path not in named]
    if params["name_unshared"]:
        warnings += [f"{hive.config.node}: {each.text}" for each in folded(unshared)]
        NAMED.write(hive, Named([each.path for each in staying]))
    return {**plain(result), "unshared": [each.path for each in unshared], "warnings": warnings}


def main() -> None:
    options = {
        "path": {"type": "path", "required": True},
        "subject": {"type": "str"},
        "allow_deletes": {"type": "bool", "default": False},
        "from_mirror": {"type": "bool", "default": False},
        "name_unshared": {"type": "bool", "default": False},
        "prove": {"type": "bool", "default": False},
    }
    run(AnsibleModule(options, supports_check_mode=True), work)


if __name__ == "__main__":
    main()
