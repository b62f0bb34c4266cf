"""However a heading or label is written, no add, retraction or merge moves a fact under another.

The oracle shares nothing with the parser: it knows headings and facts by the words that the test gave them.
"""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pi_hive.markdown import sections, semantic

# Each way to write a heading, and how deep it stands. From LABEL on, it introduces a list.
STYLES = {"# {}": 1, "{}\n===": 1, "## {}": 2, "{}\n---": 2, "### {}": 3, "**{}**": 7, "{}:": 8, "**{}:**": 8}
LABEL = 7
NAMES = ("Always do", "Never do", "Shop", "Blog")
HEADINGS = {style.format(name): (depth, name) for style, depth in STYLES.items() for name in NAMES}
FACTS = ("- FACT\n", "- FACT\n", "1. FACT\n", "- FACT\n  - detail\n", "\nFACT.\n", "```\n# FACT:\n```\n")
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=250)


def read(text):
    """Each fact's headings, outermost first, and whether the list of the label above it has ended."""
    places, above, ended, last = {}, [], False, ""
    for unit in re.findall(r"```\n.*\n```|.+\n(?:===|---)|.+|\n\n", text):
        if unit in HEADINGS:
            above = [each for each in above if each[0] < HEADINGS[unit][0]] + [HEADINGS[unit]]
            ended, last = False, "heading"
        elif unit == "\n\n":
            last = "end of list" if last == "list" else last
        elif fact := re.search(r"fact\d+", unit):
            is_prose = unit.startswith("fact")
            ended |= is_prose and last == "end of list"
            last = "prose" if is_prose else "list"
            assert fact[0] not in places
            places[fact[0]] = ([name for _, name in above], ended and bool(above) and above[-1][0] >= LABEL)
        else:
            assert unit in ("---", "  - detail", "# Semantic memory")
            ended |= unit == "---"
    return places


@st.composite
def pages(draw, first, most=5):
    """A memory, or the text for a close. Its facts are numbered from `first`."""
    names = draw(st.lists(st.sampled_from(NAMES), max_size=most))
    text = draw(st.sampled_from(["", "# Semantic memory\n"]))
    for name in [None, *names]:
        if name:
            gaps = st.sampled_from(["", "\n"])
            text += draw(gaps) + draw(st.sampled_from([*STYLES])).format(name) + "\n" + draw(gaps)
        for fact in draw(st.lists(st.sampled_from(FACTS), max_size=3)):
            text += fact.replace("FACT", f"fact{first}")
            first += 1
    return text


def edit(data, text, first):
    """A close's retraction and addition, each checked."""
    before = read(text)
    gone = data.draw(st.lists(st.sampled_from([*before]), unique=True)) if before else []
    for fact in gone:
        style = data.draw(st.sampled_from([*STYLES]))
        heading = "".join(style.format(name) + "\n" for name in before[fact][0][-1:])
        written = f"```\n# {fact}:\n```" if f"# {fact}:" in text else f"- {fact}"
        text = semantic.retract(text, heading + written).text
    kept = {fact: place for fact, place in before.items() if fact not in gone}
    assert read(text) == kept

    additions = data.draw(pages(first, most=2))
    text = semantic.add(text, additions)
    after, asked = read(text), read(additions)
    assert after.keys() == kept.keys() | asked.keys()
    assert {fact: after[fact] for fact in kept} == kept
    for fact, (headings, is_after_list) in asked.items():
        assert (after[fact][0][-1:], after[fact][1]) == (headings[-1:], is_after_list)
        assert set(headings) <= set(after[fact][0])
    return text


@pytest.mark.slow
@seeded
@given(pages(0), st.data())
def test_no_fact_changes_its_heading(base, data):
    sides = [edit(data, base, first) for first in (100, 200)]
    before, ours, theirs = map(read, (base, *sides))
    doubts = []

    merged = read(sections.merge(*(text.encode() for text in (base, *sides)), doubts).decode())

    deleted = before.keys() - (ours.keys() & theirs.keys())
    written = ours | theirs
    assert merged.keys() >= written.keys() - deleted
    assert doubts or not merged.keys() & deleted
    assert merged == {fact: written[fact] for fact in merged}


# The memory, what is retracted, what is added, and the result. `/` stands for a line's end.
CLOSES = {
    "a paragraph does not become an emptied label's text": ("No:/- a//Tea./", "- a", "", "No://---//Tea./"),
    "a list does not join the label above": ("No:/- a//Tea./- b/", "Tea.", "", "No:/- a//---//- b/"),
    "a fact joins the list, not the paragraph": ("No:/- a//Tea./", "", "No:/- b", "No:/- a/- b//Tea./"),
    "an indented list stays indented": ("No:/  - a/- b/", "", "No:/- c", "No:/  - a/  - c/- b/"),
    "a heading's own fact stays out of its labels": ("## A/No:/- a/", "", "## A/- b", "## A//- b/No:/- a/"),
    "a new label stays out of other sections": ("## A/- a/", "", "No:/- b", "No:/- b//## A/- a/"),
    "a subsection is found by its parent": (
        "**A**/No:/- a/**B**/No:/- b/",
        "",
        "## A/No:/- c",
        "**A**/No:/- a/- c/**B**/No:/- b/",
    ),
    "a label of two sections picks neither": (
        "## A/No:/- a/## B/No:/- b/",
        "",
        "No:/- c",
        "No:/- c//## A/No:/- a/## B/No:/- b/",
    ),
    "a sentence in bold comes and goes": ("- a//**Be kind**/", "**Be kind**", "**Rest**", "- a//**Rest**/"),
    "C# is not C": ("## C/- a/", "", "## C#/- b", "## C/- a//## C#//- b/"),
    "an open fence is closed": ("## A/```/a/```/", "", "```/b", "```/b/```//## A/```/a/```/"),
    "rows join their table": ("a|b/-|-/1|2//x/", "a|b/-|-/1|2", "a|b/-|-/3|4", "a|b/-|-/3|4//x/"),
}


@pytest.mark.parametrize("case", CLOSES)
def test_a_close_keeps_the_meaning_of_every_line(case):
    old, unwanted, additions, expected = (text.replace("/", "\n") for text in CLOSES[case])
    assert semantic.add(semantic.retract(old, unwanted).text, additions) == expected
