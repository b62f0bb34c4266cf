# Copyright: the pi-hive contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: fleet_table
short_description: Lay out the nodes' status as one table
version_added: 1.0.0
author: The pi-hive contributors (!UNKNOWN)
description:
  - Gives a row for each node, also one that failed or did not answer, then the master's keys, and what
    needs attention.
options:
  _input:
    description: The registered result of M(pi_hive.mind.status_info), by node name.
    type: dict
    required: true
  access:
    description: The registered result of M(pi_hive.mind.remote_access). By default no keys are listed.
    type: dict
  strangers:
    description: The nodes that have a key but are not in the inventory.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Show this node's row
  ansible.builtin.debug:
    msg: "{{ {inventory_hostname: standing} | pi_hive.mind.fleet_table }}"
"""

RETURN = r"""
_value:
  description: The lines of the table.
  type: list
  elements: str
"""

from collections.abc import Collection, Mapping
from itertools import zip_longest
from typing import Any

from ..module_utils.engine.store.dates import local

HEADINGS = [
    "NODE",
    "STATE",
    "AHEAD",
    "BEHIND",
    "HELD",
    "CONFLICTS",
    "SIZE",
    "LAST SYNC",
    "CHECKPOINT",
    "ENGINE",
]

Answer = Mapping[str, Any]


def fleet_table(
    answers: Mapping[str, Answer], access: Answer | None = None, strangers: Collection[str] = ()
) -> list[str]:
    rows = [HEADINGS, *([node, *_cells(answer)] for node, answer in answers.items())]
    notes = [f"{node}: {note}" for node, answer in answers.items() for note in _notes(answer)]
    return [*_aligned(rows), *_keys(access, strangers), *notes]


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _keys(access: Answer | None, strangers: Collection[str]) -> list[str]:
    if not access or access.get("skipped"):
        return []
    if "authorized" not in access:
        return ["The master did not say which keys it has."]
    rows = [["KEY OF", "FINGERPRINT"]]
    for key in access["authorized"]:
        remark = (
            "not in the inventory" if key["node"] in strangers else "" if key["node"] else "added by hand"
        )
        rows.append([key["node"] or key["comment"] or "-", key["fingerprint"], remark])
    return _aligned(rows)


def _cells(answer: Answer) -> list[str]:
    if "state" not in answer:
        return ["unreachable" if answer.get("unreachable") else "error"]
    held = [notice for notice in answer["notices"] if notice["kind"] == "held"]
    counts = (answer["ahead"], answer["behind"], len(held), len(answer["conflicts"]))
    return [
        answer["state"],
        *map(str, counts),
        f"{answer['size_bytes'] / 2**20:.1f} MB",
        local(answer["last_sync"]),
        answer["checkpoint"]["outcome"] if answer["checkpoint"] else "-",
        answer.get("engines", {}).get(answer.get("node"), "-"),
    ]


def _notes(answer: Answer) -> list[str]:
    return [answer["msg"]] if answer.get("failed") else list(answer.get("attention", []))


class FilterModule:
    def filters(self) -> dict[str, object]:
        return {"fleet_table": fleet_table}
