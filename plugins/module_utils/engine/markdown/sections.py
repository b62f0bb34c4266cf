"""Merging Markdown section by section, and block by block within one.

A block keeps the headings that it was written under. So if one side renames, moves or deletes a section while
the other adds to it, the addition stays under the old heading, and the merge says so.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import groupby

from ..store import lines
from . import alignment, blocks, moves
from .alignment import Pairs, Row
from .blocks import FRONT_MATTER, ITEM, MAX_LIST_DEPTH, RULE, SECTION, TABLE, TEXT, TITLE, Block

_Blocks = Sequence[Block]


@alignment.collector_paused()
def merge(base: bytes | None, ours: bytes, theirs: bytes, doubts: list[str]) -> bytes | None:
    """None if the two cannot stand in one file without changing what a line means.

    Adds to `doubts` each place where a person should judge what was kept.
    """
    before = lines.split(base or b"")
    other = lines.split(theirs, before)
    mine = lines.split(ours, other + before)
    if mine in (before, other) or other == before:
        return b"".join(mine if other == before else other)
    trees = moves.with_renames(*(blocks.parse(rows) for rows in (before, mine, other)))
    merger = _Merger(joining=base is None)
    merged: _Blocks = merger.children(*trees, b"", 0)
    if not set(before) <= set(mine).intersection(other):
        merged = moves.without_deleted(merged, *trees)
    text = blocks.render(merged)
    # An unclosed code fence on one side, for one, would swallow the other side's headings.
    if _placed(blocks.parse(text.splitlines(keepends=True))) != _placed(merged):
        return None
    merger.check_deletions(merged, Counter(before), Counter(mine), Counter(other))
    doubts += dict.fromkeys(merger.doubts)
    return text


class _Merger:
    def __init__(self, *, joining: bool) -> None:
        self.joining = joining
        self.doubts: list[str] = []

    def children(
        self, base: _Blocks, ours: _Blocks, theirs: _Blocks, where: bytes, depth: int
    ) -> list[Block]:
        if not self.joining:
            ours, theirs = _with_new_paragraphs_whole(base, ours), _with_new_paragraphs_whole(base, theirs)
        texts = [[_content(block) for block in side] for side in (base, ours, theirs)]
        to_ours = _match_edited(base, ours, alignment.match(texts[0], texts[1]))
        to_theirs = _match_edited(base, theirs, alignment.match(texts[0], texts[2]))
        both = self._added_by_both(base, (ours, texts[1], to_ours), (theirs, texts[2], to_theirs))
        rows = alignment.union((len(ours), len(theirs)), to_ours, to_theirs, both)
        merged = []
        for row in rows:
            sides = (
                None if at is None else side[at] for at, side in zip(row, (base, ours, theirs), strict=True)
            )
            merged += self._block(*sides, where=where, depth=depth)
        if _both_replaced(len(base), to_ours, to_theirs, rows):
            self._doubt(where, "both sides changed the same text")
        # Lists first, then sections from the deepest up: in any other order, one would take in another.
        merged.sort(key=lambda block: -block.level)
        if any(side and side[0].kind == TITLE for side in (ours, theirs)):
            merged.sort(key=lambda block: block.kind != TITLE)
        return sorted(merged, key=lambda block: block.kind != FRONT_MATTER)

    def _added_by_both(self, base: _Blocks, *sides: tuple[_Blocks, list[Hashable], Pairs]) -> Pairs:
        """Equal blocks are one. So are two new sections of one name, unless the file had that name."""
        used = {_name(block) for block in base if block.kind == SECTION}
        exact, named = [], []
        for side, texts, kept in sides:
            rules = {at for at, block in enumerate(side) if block.kind == RULE}
            exact.append(added := alignment.additions(texts, kept, rules.__contains__))
            names = (_name(block) if self.joining or block.kind == SECTION else None for block in side)
            named.append(
                [name if new and name not in used else None for new, name in zip(added, names, strict=True)]
            )
        return alignment.match_rest(named[0], named[1], alignment.match_rest(exact[0], exact[1], {}))

    def _block(self, *sides: Block | None, where: bytes, depth: int) -> list[Block]:
        base, ours, theirs = sides
        if not ours or not theirs:
            return self._one_sided(base, ours or theirs, where)
        # A block's level says whether it is in a label's list, and follows the side that changed that.
        level = ours.level if base and base.level == theirs.level else theirs.level
        if _content(ours) == _content(theirs):
            kept = ours if base and base.gap == theirs.gap != ours.gap else theirs
        elif base and _content(base) in (_content(ours), _content(theirs)):
            kept = theirs if _content(base) == _content(ours) else ours
        elif ours.kind == SECTION:
            kept = ours if base and base.text == theirs.text != ours.text else theirs
            inside = (base.children if base else (), ours.children, theirs.children)
            kept = kept._replace(children=self.children(*inside, ours.text, depth))
        elif depth > MAX_LIST_DEPTH:
            self._doubt(where, "both sides changed the same text")
            return [theirs, ours]
        else:
            inside = (blocks.inner(base) if base else (), blocks.inner(ours), blocks.inner(theirs))
            whole = Block(theirs.kind, blocks.head(theirs), children=self.children(*inside, where, depth + 1))
            kept = theirs._replace(text=blocks.render([whole]))
        return [kept if kept.level == level else kept._replace(level=level)]

    def _one_sided(self, base: Block | None, kept: Block | None, where: bytes) -> list[Block]:
        """An addition; or a deletion, which gives way to what the other side added."""
        if not base or not kept:
            return [kept] if kept else []
        if kept.kind != SECTION:
            if not Counter(kept.text.splitlines()) - Counter(base.text.splitlines()):
                return []
            self._doubt(where, "one side added to an item or table that the other changed or deleted")
            return [kept]
        if _content(kept) == _content(base):
            return []
        added = self.children(base.children, (), kept.children, kept.text, 0)
        if not added:
            return []
        self._doubt(kept.text, "one side added to this section while the other renamed, moved or deleted it")
        first = added[0]._replace(gap=kept.children[0].gap)
        return [kept._replace(children=[first, *added[1:]])]

    def check_deletions(self, merged: _Blocks, *versions: Counter[bytes]) -> None:
        """Takes the lines of the base and both sides. Of a repeated line, a moved copy may stay."""
        base, ours, theirs = versions
        placed = _placed(merged, headings=False)
        kept = Counter(line for _, line in placed)
        for path, line in placed:
            fewest, most = sorted((ours[line], theirs[line]))
            if most <= base[line] and kept[line] > fewest:
                self._doubt(path[-1] if path else b"", "a line stays that one side deleted or moved away")

    def _doubt(self, heading: bytes, what: str) -> None:
        name = heading.partition(b"\n")[0].strip(b"# ").decode(errors="replace")[:80]
        self.doubts.append(f'under "{name}", {what}' if name else what)


def _content(block: Block) -> Hashable:
    return (block.text, *map(_content, block.children)) if block.kind == SECTION else block.text


def _name(block: Block) -> Hashable:
    """What stays the same when a section, item or table is edited."""
    if block.kind == SECTION:
        return block.level, blocks.name(block.text)
    return blocks.head(block) if block.kind in (ITEM, TABLE, TEXT) else None


def _match_edited(base: _Blocks, side: _Blocks, same: Pairs) -> Pairs:
    """Add the pairs that share a name. Among items of one name, that takes as many on each side."""
    same = _match_namesakes(base, side, same)
    taken = set(same.values())
    old = [None if at in same else _name(block) for at, block in enumerate(base)]
    new = [None if at in taken else _name(block) for at, block in enumerate(side)]
    before, after = Counter(old), Counter(new)
    sure = [name if isinstance(name, tuple) or before[name] == after[name] else None for name in new]
    return alignment.match_rest(old, sure, same)


def _match_namesakes(base: _Blocks, side: _Blocks, same: Pairs) -> Pairs:
    """Where several edited sections have one name, add the pairs that share the most blocks."""
    pairs, taken = dict(same), set(same.values())
    old = {at: block for at, block in enumerate(base) if block.kind == SECTION and at not in pairs}
    new = {to: block for to, block in enumerate(side) if block.kind == SECTION and to not in taken}
    names = Counter(map(_name, old.values())) | Counter(map(_name, new.values()))

    def contents(sections: dict[int, Block]) -> list[tuple[Hashable, int]]:
        namesakes = ((at, each) for at, each in sections.items() if names[_name(each)] > 1)
        return [((_name(each), b.text), at) for at, each in namesakes for _, b in blocks.walk(each.children)]

    before, after = contents(old), contents(new)
    counts = Counter(key for key, _ in before)
    homes = {key: at for key, at in before if counts[key] == 1}
    for (at, to), _ in Counter((homes[key], to) for key, to in after if key in homes).most_common():
        if at not in pairs and to not in taken:
            pairs[at] = to
            taken.add(to)
    return pairs


def _with_new_paragraphs_whole(base: _Blocks, side: _Blocks) -> list[Block]:
    """Plain lines merge one by one, as facts. But a wholly new paragraph shares no line with another."""
    known = {block.text for block in base}
    paragraphs: list[list[Block]] = []
    for block in side:
        if block.kind == TEXT and not block.gap and paragraphs and paragraphs[-1][-1].kind in (TEXT, ITEM):
            paragraphs[-1].append(block)
        else:
            paragraphs.append([block])
    joined = []
    for each in paragraphs:
        if len(each) == 1 or any(block.text in known for block in each):
            joined += each
        else:
            joined.append(each[0]._replace(text=b"".join(block.text for block in each)))
    return joined


def _both_replaced(size: int, to_ours: Pairs, to_theirs: Pairs, rows: list[Row]) -> bool:
    """Whether each side put something of its own in the place of a block that both took out."""
    places, place = set(), None
    for at in range(size):
        if at in to_ours and at in to_theirs:
            place = at
        elif at not in to_ours and at not in to_theirs:
            places.add(place)
    place = None
    for shared, run in groupby(rows, lambda row: None not in row):
        if shared:
            place = list(run)[-1].base
        elif place in places:
            added = {(row.ours is None, row.theirs is None) for row in run if row.base is None}
            if added >= {(True, False), (False, True)}:
                return True
    return False


def _placed(tree: _Blocks, *, headings: bool = True) -> list[tuple[tuple[bytes, ...], bytes]]:
    """Each line with words in it, with the headings and labels above it."""
    found = ((path, block.text) for path, block in blocks.walk(tree) if headings or block.kind != SECTION)
    return [(path, row) for path, text in found for row in text.splitlines(True) if not lines.is_layout(row)]
