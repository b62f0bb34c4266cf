"""The merge rules as plain functions."""

from hypothesis import given, settings
from hypothesis import strategies as st
from pi_hive.markdown import alignment, diary, markers, working_memory
from pi_hive.sessions import transcripts
from pi_hive.store import lines

from tests.support.transcripts import entry, header, ids

quick = settings(derandomize=True, database=None, deadline=None, max_examples=200)
facts = st.lists(st.sampled_from([b"- %d\n" % number for number in range(8)]), unique=True)
texts = st.lists(st.sampled_from([b"a\n", b"b\n", b"## c\n", b"\n", b"---\n"]), max_size=6).map(b"".join)


def merge_transcripts(base, ours, theirs):
    return transcripts.merge(lambda: base, ours, lambda: theirs)


@quick
@given(facts, facts, facts)
def test_line_union_agrees_with_set_arithmetic(base, ours, theirs):
    merged = alignment.merge_lines(*(b"".join(side) for side in (base, ours, theirs)))
    deleted = set(base) - (set(ours) & set(theirs))
    assert sorted(lines.split(merged)) == sorted((set(ours) | set(theirs)) - deleted)


@quick
@given(texts, texts)
def test_a_change_on_one_side_or_both_alike_gives_that_change(base, changed):
    def words(data):
        return sorted(line for line in lines.split(data) if not lines.is_layout(line))

    for sides in ((base, changed), (changed, base), (changed, changed)):
        assert words(alignment.merge_lines(base, *sides)) == words(changed)


@quick
@given(texts, texts, texts)
def test_diary_additions_stay_whole(base, mine, other):
    base, mine, other = b"morning\n" + base, b"wsl\n" + mine, other + b"air\n"
    merged = diary.merge(base, base + mine, base + other)
    assert merged == base + other + mine


def test_new_sections_keep_their_own_lines():
    merged = alignment.merge_lines(b"# Facts\n", b"# Facts\n\n## A\n\n- a\n", b"# Facts\n\n## B\n\n- b\n")
    assert merged == b"# Facts\n\n## B\n\n- b\n\n## A\n\n- a\n"


def test_a_diary_entry_that_both_sides_already_hold_stands_once():
    shared, mine, other = (
        diary.SEPARATOR + diary.entry("2026-03-01 10:00", node, "s", "done").encode()
        for node in ("master", "wsl", "air")
    )
    merged = diary.merge(b"a\n", b"a\n" + shared + mine, b"a\n" + other + shared)
    assert merged == b"a\n" + other + shared + mine


def test_a_correction_to_an_old_diary_entry_survives_an_append():
    assert diary.merge(b"tpyo\nend\n", b"typo\nend\n", b"tpyo\nend\nmore\n") == b"typo\nend\nmore\n"


def test_a_third_rewrite_does_not_bring_back_one_that_was_replaced():
    two = working_memory.merge(b"old\n", b"a\n", b"b\n")
    assert working_memory.rewrites(
        working_memory.merge(two, b"c\n", working_memory.merge(b"old\n", b"d\n", two))
    ) == [
        b"d\n",
        b"c\n",
    ]


@quick
@given(st.lists(st.tuples(st.sampled_from([0, 1]), st.integers(0, 9), st.integers(0, 59)), max_size=10))
def test_merged_transcripts_hold_each_entry_once_after_its_parent(steps):
    base = header() + entry("a", None)
    sides, parents = [base, base], {}
    for number, (side, parent, minute) in enumerate(steps):
        known = ids(sides[side])[1:]
        parents[f"e{number}"] = known[parent % len(known)]
        sides[side] += entry(f"e{number}", parents[f"e{number}"], minute)
    merged = ids(merge_transcripts(base.encode(), *(side.encode() for side in sides)).decode())
    assert merged[:2] == ["one", "a"] and sorted(merged[2:]) == sorted(parents)
    assert all(merged.index(parent) < merged.index(name) for name, parent in parents.items())


def test_an_entry_changed_on_one_side_takes_the_change_and_on_both_is_a_clash():
    base, masked, other = ((header() + entry("a", None, text=text)).encode() for text in ("key", "***", "k"))
    more = entry("b", "a").encode()
    assert merge_transcripts(base, masked, base + more) == masked + more
    assert merge_transcripts(base, masked, other) is None


def test_stripping_markers_keeps_both_sides_and_drops_the_base():
    assert markers.strip(b"x\n<<<<<<< a\n1\n||||||| b\n0\n=======\n2\n>>>>>>> c\ny\n") == b"x\n1\n2\ny\n"
