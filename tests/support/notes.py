"""Markdown notes as people keep them, and a ledger of what was written where.

It shares nothing with the merge: it reads a page as a person would, before and after each edit.
"""

import re
from collections import Counter

START = """\
---
tags: home
---
# Notes

## Never do

- force-push
- status: broken

## Safe

- status: broken
- backups
  - nightly

### Shell

```sh
# not a heading
make test
```

## Hosts

| name | role |
|---|---|
| pi | master |
"""
NAMES = ("Safe", "Never do", "Hosts", "Shell", "Later", "alpha", "beta")
REPEATED = ("- status: broken\n", "- status: fixed\n", "- Never reboot\n", "- backups\n  - nightly\n")
_UNIT = re.compile(r"```.*?```\n|---\ntags.*?---\n|[^\n]*\n", re.DOTALL)


def level(unit):
    return len(unit) - len(unit.lstrip("#"))


def placed(text):
    """Each line or piece of code, with the headings and the item or table that it stands under."""
    found, headings, parent = Counter(), [], ""
    for unit in filter(str.strip, _UNIT.findall(text)):
        if level(unit):
            headings = [each for each in headings if level(each) < level(unit)]
        is_inside = unit.startswith("  ") or (unit.startswith("|") and not unit.startswith("| name"))
        found[(*headings, parent * is_inside, unit)] += 1
        parent = parent if is_inside else unit
        headings += [unit] * bool(level(unit))
    return found


class Ledger:
    def __init__(self, start=START):
        self.written, self.removed = set(placed(start)), set()
        self.carried, self.deleted, self.count = set(), set(), 0
        self.renames, self.taken_twice = set(), set()

    def edit(self, text, dice):
        """One random edit, noted."""
        self.count += 1
        change = dice.choice(
            [_add] * 5 + [_add_inside, _add_section, _delete, _reword, _rename, _move, _drop]
        )
        units = _UNIT.findall(text)
        change(units, dice, f"note{self.count}x")
        before, after = placed(text), placed("".join(units))
        self.written.update(after - before)
        self.taken_twice.update(place[-1] for place in before - after if place in self.removed)
        self.removed.update(before - after)
        # A new heading, too, carries off the subsections that follow it.
        gone = {place[-1] for place in before - after}
        if change in (_rename, _move, _add_section):
            self.carried.update(place for place in after - before if place[-1] in gone or change is _rename)
        else:
            self.deleted |= gone
        if change is _rename:
            self.renames.update(
                (old, new) for old in gone for *_, new in after - before if level(old) and level(new)
            )
        return "".join(units)

    def lost(self, text):
        """Written and not deleted, yet not under its headings. A deletion may follow a moved line."""
        excused = {place for place in self.carried if self.deleted & set(place[-2:])}
        # Deleting a line here and writing it there is a move too, and a second deletion beats it.
        twice = self.taken_twice & self.deleted
        excused |= {place for place in self.written if twice & set(place[-2:])}
        present = set(placed(text))
        # One side renamed what stands above it, and the other moved it away.
        units = {now[-1] for now in present}
        moved = {unit for unit in self.taken_twice if unit in units or level(unit)}
        excused |= {place for place in self.carried if place[-1] in moved}
        missing = self.written - self.removed - excused - present
        return sorted(place for place in missing if not any(self._renamed(place, now) for now in present))

    def unwritten(self, text):
        unknown = set(placed(text)) - self.written
        return sorted(now for now in unknown if not any(self._renamed(place, now) for place in self.carried))

    def _renamed(self, place, now):
        """A line that one rename carried may be carried by another. A new line keeps its headings."""
        if place not in self.carried or len(place) != len(now):
            return False
        return all(old == new or (old, new) in self.renames for old, new in zip(place, now, strict=True))

    def doubled(self, text):
        """A note stands twice only if somebody moved it, or it is part of something larger."""
        moved = {place[-1] for place in self.carried}
        facts = re.findall(r"(?m)^- note\d+x\n(?!  )", text)
        return [fact for fact in facts if facts.count(fact) > 1 and fact not in moved]


def _starts(units):
    """Where a person may begin a block."""
    inside = [at for at, unit in enumerate(units) if unit.startswith(("  ", "|-", "| pi", "| note"))]
    return [at for at in range(2, len(units) + 1) if at not in inside]


def _section(units, dice):
    """The extent of some section with its subsections; an empty one at the end if there is none."""
    start = dice.choice([at for at, unit in enumerate(units) if level(unit) > 1] or [len(units)])
    ends = (at for at in range(start + 1, len(units)) if 0 < level(units[at]) <= level(units[start]))
    return start, next(ends, len(units))


def _add(units, dice, note):
    code = f"```sh\n# not a heading\n{note}\n\nmake test\n```\n"
    blocks = [f"- {note}\n"] * 3 + [*REPEATED, code, f"- {note}\n  - nightly\n", f"\nAbout {note}.\n\n"]
    units.insert(dice.choice(_starts(units)), dice.choice(blocks))


def _add_inside(units, dice, note):
    if places := [at for at, unit in enumerate(units) if unit.startswith(("  - ", "|-"))]:
        at = dice.choice(places)
        units.insert(at + 1, f"  - {note}\n" if units[at][0] == " " else f"| {note} | node |\n")


def _add_section(units, dice, note):
    heading = f"\n{dice.choice(['##', '###'])} {dice.choice(NAMES)}\n\n"
    units.insert(_section(units, dice)[1], f"{heading}- {note}\n{dice.choice(REPEATED)}")


def _delete(units, dice, _note):
    if places := [at for at, unit in enumerate(units) if unit.startswith(("- ", "  - ", "```", "About"))]:
        at = dice.choice(places)
        is_parent = units.pop(at).startswith("- ")
        while is_parent and at < len(units) and units[at].startswith("  "):
            del units[at]


def _reword(units, dice, _note):
    if places := [at for at, unit in enumerate(units) if unit == REPEATED[0]]:
        units[dice.choice(places)] = REPEATED[1]


def _rename(units, dice, _note):
    start, end = _section(units, dice)
    if start < end:
        units[start] = f"{'#' * level(units[start])} {dice.choice(NAMES)}\n"


def _move(units, dice, _note):
    start, end = _section(units, dice)
    section, units[start:end] = units[start:end], []
    at = dice.choice(_section(units, dice))
    units[at:at] = section


def _drop(units, dice, _note):
    start, end = _section(units, dice)
    del units[start:end]
