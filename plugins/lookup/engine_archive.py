# Copyright: the pi-hive contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: engine_archive
short_description: Pack the pi-hive engine for a node
version_added: 1.0.0
author: The pi-hive contributors (!UNKNOWN)
description:
  - Gives the engine's sources as one line of text, so that M(pi_hive.mind.engine) delivers them in one task.
"""

EXAMPLES = r"""
- name: Name the version of the engine
  ansible.builtin.debug:
    msg: "{{ lookup('pi_hive.mind.engine_archive') | hash }}"
"""

RETURN = r"""
_raw:
  description: The archive.
  type: list
  elements: str
"""

from pathlib import Path

from ansible.plugins.lookup import LookupBase

from ..module_utils.engine.provision.command import pack


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: object = None, **options: object) -> list[str]:
        return [pack(Path(__file__).parents[1] / "module_utils/engine")]
