"""Markdown memory keeps its meaning through a merge."""

import random

import pytest
from pi_hive.markdown import sections

from tests.support.notes import START, Ledger


def merged(base, ours, theirs):
    """The text, and what the merge doubted."""
    doubts = []
    text = sections.merge(base and base.encode(), ours.encode(), theirs.encode(), doubts)
    return text and text.decode(), doubts


def edited(ledger, text, dice):
    for _ in range(dice.randint(1, 4)):
        text = ledger.edit(text, dice)
    return text


@pytest.mark.slow
def test_every_line_stays_under_the_headings_it_was_written_under():
    for seed in range(300):
        dice, ledger, text = random.Random(seed), Ledger(), START
        for _ in range(3):
            wsl, air, master = (edited(ledger, text, dice) for _ in range(3))
            text = merged(text, master, merged(text, wsl, air)[0])[0]
        assert (ledger.lost(text), ledger.unwritten(text), ledger.doubled(text)) == ([], [], []), seed


def test_a_long_life_with_many_sections_of_one_name_loses_and_doubles_nothing():
    """Each node edits its own copy, and two of the three sync with the remote after each round."""
    for seed in (7, 8, 28, 75, 104, 323):
        dice, ledger, remote = random.Random(seed), Ledger(), START
        bases, copies = [START] * 3, [START] * 3
        for syncing in range(25, -1, -1):
            for node in [0, 0, 0, 1, 1, 1, 2, 2, 2] if syncing else ():
                copies[node] = ledger.edit(copies[node], dice)
            for node in dice.sample(range(3), 2) if syncing else range(3):
                remote = bases[node] = copies[node] = merged(bases[node], copies[node], remote)[0]
        assert (ledger.lost(remote), ledger.unwritten(remote), ledger.doubled(remote)) == ([], [], []), seed


def test_joining_keeps_everything_of_both_in_its_place():
    for seed in range(200):
        dice, ledger = random.Random(seed), Ledger()
        sides = [edited(ledger, START, dice) for _ in range(2)]
        text = merged(None, *sides)[0]
        assert (ledger.lost(text), ledger.unwritten(text)) == ([], []), seed


# The base, ours, theirs and the result. `/` stands for a line's end.
SURE = {
    "a line stays under its heading": (
        "# Semantic memory//",
        "# Semantic memory//## Never do//- drop/",
        "# Semantic memory//## Never do//- force//## Safe//- test/",
        "# Semantic memory//## Never do//- force/- drop//## Safe//- test/",
    ),
    "one line under two headings": ("## a/## b/", "## a/- x/## b/", "## a/## b/- x/", "## a/- x/## b/- x/"),
    "equal lines edited apart": (
        "## a/- bad/## b/- bad/## c/",
        "## a/- ok/## b/- bad/## c/",
        "## a/- bad/## b/- ok/## c/",
        "## a/- ok/## b/- ok/## c/",
    ),
    "a moved section takes the addition along": (
        "## a/- 1/## b/- 2/",
        "## b/- 2/## a/- 1/",
        "## a/- 1/- 3/## b/- 2/",
        "## b/- 2//## a/- 1/- 3/",
    ),
    "a deletion follows a rename": ("## a/- 1/- 2/", "## b/- 1/- 2/", "## a/- 1/", "## b/- 1/"),
    "a deletion beats a move": ("- x/- y/", "## a/- x/- y/", "- y/", "## a/- y/"),
    "also into a list, with another bullet": ("- x/- y/", "* a/  * x/  * y/", "- y/", "* a/  * y/"),
    "also a correction": ("- port 1/- y/", "- y/## a/- port 1/", "- port 2/- y/", "- port 2/- y/## a/"),
    "also a tidy of doubles": ("- x/- y/- x/", "- y/## a/- x/", "- y/", "- y/## a/"),
    "a section and its subsection are renamed apart": (
        "## Servers/- 1/### Staging/- 2/",
        "## Machines/- 1/### Staging/- 2/",
        "## Servers/- 1/### Test/- 2/",
        "## Machines/- 1/### Test/- 2/",
    ),
    "also where the renamer adds": (
        "## a/### b/- 1/- 2/",
        "## c/### b/- 1/- 2/### e/- 3/",
        "## a/### d/- 1/- 2/",
        "## c/### d/- 1/- 2/### e/- 3/",
    ),
    "a subsection stays out of a new section": ("# T/", "# T/### a/", "# T/## b/", "# T/### a/## b/"),
    "children stay with their item": (
        "- a/  - 1/",
        "- a/  - 1/  - 2/",
        "- a/  - 1/  - 3/- b/",
        "- a/  - 1/  - 3/  - 2/- b/",
    ),
    "rows stay in their table": ("a|b/-|-/", "a|b/-|-/1|2/", "a|b/-|-/3|4//end/", "a|b/-|-/3|4/1|2//end/"),
    "code shares no line": ("x/", "x/```/cd/a/```/", "x/```/cd/b/```/", "x/```/cd/b/```/```/cd/a/```/"),
    "paragraphs share no line": ("x/", "x//a/Done./", "x//b/Done./", "x//b/Done.//a/Done./"),
    "plain facts go by line": ("a/b/", "b/c/", "a/b/d/", "b/d/c/"),
    "underlined headings": ("A/--/- 1/", "A/--/- 1/- 2/", "A/--/- 1//B/--/- 3/", "A/--/- 1/- 2//B/--/- 3/"),
    "labels": ("No:/- 1/", "No:/- 1/- 2/", "No:/- 1//**Yes**/- 3/", "No:/- 1/- 2//**Yes**/- 3/"),
    "an emptied label stays one": (
        "A:/- 1//B:/- 2/",
        "A:/- 1/- 3//B:/- 2/",
        "A:/- 1//B:/",
        "A:/- 1/- 3//B:/",
    ),
    "a label's list stays above a paragraph": (
        "A:/- 1/",
        "A:/- 1/- 2/",
        "A:/- 1//x/- 3/",
        "A:/- 1/- 2//x/- 3/",
    ),
    "a list emptied by both": ("A:/- 1/- 2//x/", "A:/- 1//x/", "A:/- 2//x/", "A://---//x/"),
    "a join with and without the title": (
        None,
        "## a/- 1/- 2/",
        "# Semantic memory//## a/- 1/- 3/",
        "# Semantic memory//## a/- 1/- 3/- 2/",
    ),
}
DOUBTFUL = {
    "renamed": ("## Safe/- 1/", "## Safe/- 1/- 2/", "## Never/- 1/", "## Never/- 1//## Safe/- 2/"),
    "deleted": ("## a/- 1/## b/", "## a/- 1/- 2/## b/", "## b/", "## a/- 2//## b/"),
    "reworded twice": ("- port 1/", "- port 2/", "- port 3/", "- port 3/- port 2/"),
    "moved twice": ("- x/## a/## b/", "## a/- x/## b/", "## a/## b/- x/", "## a/- x/## b/- x/"),
    "one of two equal lines deleted, and both moved": (
        "- x/## a/- x/## b/",
        "## a/## b/- x/- x/",
        "- x/## a/## b/",
        "## a/## b/- x/- x/",
    ),
    "renamed, and renamed and added to inside": (
        "## a/- 1/### b/- 2/- 3/",
        "## c/- 1/### b/- 2/- 3/",
        "## a/- 1/- 4/### d/- 2/- 3/",
        "## a/- 4//## c/- 1/### d/- 2/- 3/",
    ),
    "a label deleted": ("A:/- 1/B:/- 2/", "A:/- 1/B:/- 2/- 3/", "A:/- 1/", "A:/- 1/B:/- 3/"),
    "code edited twice": ("```/a/```/", "```/b/```/", "```/c/```/", "```/c/```/```/b/```/"),
    "front matter": ("---/a: 1/---/", "---/a: 2/---/", "---/a: 3/---/", "---/a: 3/---/---/a: 2/---/"),
}


@pytest.mark.parametrize("case", [*SURE, *DOUBTFUL])
def test_a_merge_follows_the_structure_and_says_where_it_kept_both_sides(case):
    *sides, expected = (text and text.replace("/", "\n") for text in (SURE | DOUBTFUL)[case])
    text, doubts = merged(*sides)
    assert (text, bool(doubts)) == (expected, case in DOUBTFUL)


def test_a_fence_that_would_swallow_the_other_sides_heading_is_a_clash():
    assert merged("x\n", "x\n## Never\n```\nrm\n```\n", "x\n```\nunclosed\n")[0] is None
