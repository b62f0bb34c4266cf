"""Text that one side of a merge renamed or moved, and the other side changed where it stood.

A renamed section is still that section, and a deletion beats a move. What the other side added does not
follow, because a new heading may mean something else.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from . import blocks
from .blocks import ITEM, RULE, SECTION, TABLE, TEXT, Block

_Blocks = Sequence[Block]


def with_renames(base: _Blocks, ours: _Blocks, theirs: _Blocks) -> tuple[_Blocks, _Blocks, _Blocks]:
    """All three with a section's new heading, where one side renamed it and the other added nothing to it."""
    trees = list(base), list(ours), list(theirs)
    to_ours, to_theirs = _same_sections(base, ours), _same_sections(base, theirs)
    for at in to_ours.keys() & to_theirs.keys():
        old, mine, other = base[at], ours[to_ours[at]], theirs[to_theirs[at]]
        heading = None
        for renamed, kept in ((mine, other), (other, mine)):
            if _name(renamed) != _name(old) and kept.text == old.text and not _texts(kept) - _texts(old):
                heading = renamed.text
        inside = with_renames(old.children, mine.children, other.children)
        for tree, place, children in zip(trees, (at, to_ours[at], to_theirs[at]), inside, strict=True):
            tree[place] = tree[place]._replace(text=heading or tree[place].text, children=children)
    return trees


def without_deleted(merged: _Blocks, base: _Blocks, ours: _Blocks, theirs: _Blocks) -> _Blocks:
    """Without each fact that one side has nowhere any more, and that the other only moved."""
    old = list(_facts(base))
    before, mine, other = (Counter(fact for _, fact in side) for side in (old, _facts(ours), _facts(theirs)))
    deleted: dict[bytes, set[bytes]] = {}
    for parent, fact in old:
        if min(mine[fact], other[fact]) == 0 < max(mine[fact], other[fact]) <= before[fact]:
            deleted.setdefault(fact, set()).add(parent)
    return _without(merged, deleted, b"", 0) if deleted else merged


def _same_sections(base: _Blocks, side: _Blocks) -> dict[int, int]:
    """By their name where it is unique, or else by most of their text."""
    old, new = ({at: b for at, b in enumerate(each) if b.kind == SECTION} for each in (base, side))
    old_names, new_names = (Counter(map(_name, each.values())) for each in (old, new))
    places = {_name(block): to for to, block in new.items() if new_names[_name(block)] == 1}
    pairs = {at: places[name] for at, b in old.items() if old_names[name := _name(b)] == 1 and name in places}
    gone = {at: _texts(b) for at, b in old.items() if at not in pairs and _name(b) not in new_names}
    homes = {text: at for at, texts in gone.items() for text in texts}
    for to, block in new.items() if gone else ():
        texts = _texts(block) if _name(block) not in old_names else Counter()
        for at, _ in Counter(homes[text] for text in texts if text in homes).most_common(1):
            is_most = 2 * (texts & gone[at]).total() > max(texts.total(), gone[at].total())
            if is_most and at not in pairs and block.level == old[at].level:
                pairs[at] = to
    return pairs


def _name(section: Block) -> tuple[int, str]:
    return section.level, blocks.name(section.text)


def _texts(section: Block) -> Counter[bytes]:
    return Counter(block.text for _, block in blocks.walk(section.children) if block.kind != SECTION)


def _facts(tree: _Blocks, parent: bytes = b"", depth: int = 0) -> Iterator[tuple[bytes, bytes]]:
    """Each fact, with the item or table that it is part of."""
    for _, block in blocks.walk(tree):
        if block.kind not in (SECTION, RULE):
            fact, inner = _split(block, depth)
            yield parent, fact
            if inner:
                yield from _facts(inner, fact, depth + 1)


def _without(tree: _Blocks, deleted: dict[bytes, set[bytes]], parent: bytes, depth: int) -> list[Block]:
    """A detail is not the same fact under another item. An item stays while any of its details does."""
    kept = []
    for block in tree:
        if block.kind == SECTION:
            kept.append(block._replace(children=_without(block.children, deleted, parent, depth)))
            continue
        fact, inner = _split(block, depth)
        left = _without(inner, deleted, fact, depth + 1) if inner else inner
        if not left and fact in deleted and (not parent or deleted[fact] & {b"", parent}):
            continue
        whole = Block(block.kind, blocks.head(block), children=left) if left != inner else None
        kept.append(block._replace(text=blocks.render([whole])) if whole else block)
    return kept


def _split(block: Block, depth: int) -> tuple[bytes, list[Block]]:
    """A block's own words, however they are indented, wrapped or bulleted, and the blocks inside it."""
    if block.kind not in (ITEM, TEXT, TABLE):
        return block.text, []
    has_inner = block.text.count(b"\n") > 1 and depth < blocks.MAX_LIST_DEPTH
    own = re.sub(rb"^\s*([-*+]|\d+[.)])\s", b"", blocks.head(block) if has_inner else block.text, count=1)
    return b" ".join(own.split()), blocks.inner(block) if has_inner else []
