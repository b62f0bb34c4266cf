"""The memory formats, as plain functions."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pi_hive.markdown import blocks, episodic, semantic, working_memory
from pi_hive.memory import close_input

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
documents = st.lists(
    st.sampled_from(
        [
            "# Title",
            "## Tools",
            "## Blockers",
            "- tabs",
            "- uv",
            "  detail",
            "",
            "```\n# x\n```",
            "text",
            "Never do:",
            "**Tools**",
            "---",
        ]
    )
).map("\n".join)


@seeded
@given(documents)
def test_blocks_join_up_to_their_text(text):
    rows = f"{text}\n".encode().splitlines(keepends=True)
    assert blocks.render(blocks.parse(rows)).rstrip() == text.encode().rstrip()


@seeded
@given(documents, documents)
def test_adding_facts_keeps_every_old_line_in_order(old, additions):
    remaining = iter(semantic.add(old, additions).splitlines())
    assert all(line in remaining for line in old.rstrip().splitlines())


@seeded
@given(documents, documents)
def test_adding_the_same_facts_again_changes_nothing(old, additions):
    once = semantic.add(old, additions)
    assert semantic.add(once, additions) == once


@pytest.mark.parametrize("again", ["- Use tabs", "* use tabs.", "Use  tabs", "1. Use tabs"])
def test_a_fact_is_known_whatever_its_bullet_or_full_stop(again):
    assert semantic.add("- Use tabs\n", again) == "- Use tabs\n"


def test_facts_that_differ_in_an_option_s_case_are_both_kept():
    assert semantic.add("- run tar -x\n", "- run tar -X") == "- run tar -x\n- run tar -X\n"


def test_a_fact_joins_its_own_section_even_if_another_section_has_it():
    old = "# Semantic memory\n\n## Shop\n\n- uses uv\n\n## Blog\n\n- is static\n\n## Misc\n- x\n"
    new = semantic.add(old, "# Semantic memory\n## blog\n- uses uv\n- is static")
    assert new == old.replace("- is static\n", "- is static\n- uses uv\n")


def test_a_code_block_keeps_the_lines_that_it_shares_with_another():
    old = "```sh\nset -e\nmake\n```\n"
    assert semantic.add(old, "```sh\nset -e\nmake test\n```") == old + "```sh\nset -e\nmake test\n```\n"


def test_the_template_orders_headings_however_they_were_written():
    filled = working_memory.fill(
        "Ship it\n**Blockers:** the VPN\n### NEXT ACTIONS\n- tag\n## Ideas\n- a blog"
    )
    assert filled == (
        "# Working memory\n\n## Active focus\n\nShip it\n\n## Projects\n\n- none\n\n"
        "## Open threads\n\n- none\n\n## Next actions\n\n- tag\n## Ideas\n- a blog\n\n"
        "## Blockers\n\nthe VPN\n"
    )


def test_two_rewrites_pasted_back_become_one():
    both = working_memory.merge(
        None, working_memory.fill("deploy now").encode(), working_memory.fill("do NOT deploy").encode()
    )
    filled = working_memory.fill(both.decode())
    assert len(working_memory.rewrites(filled.encode())) == filled.count("## Blockers") == 1
    assert "deploy now" in filled
    assert "do NOT deploy" in filled


@pytest.mark.slow
@seeded
@given(st.text().filter(lambda text: any(map(str.isalnum, text))))
def test_any_summary_is_one_line_that_reads_back_whole(text):
    summary = close_input.summary(text)
    line = episodic.line("2026-03-02 14:05", "s1", summary)
    assert line.splitlines() == [line]
    assert episodic.fields(line) == ("2026-03-02 14:05", "s1", summary)


def test_the_newest_episodes_go_by_time_and_skip_the_title():
    text = "# Episodes\nOne a line.\n\n- 2026-03-02 10:00 | b | x\n  more on b\n* 2026-03-02 9:05 | a | y\n"
    assert episodic.newest(text, 12) == [
        "* 2026-03-02 9:05 | a | y",
        "- 2026-03-02 10:00 | b | x",
        "more on b",
    ]


def test_working_memory_takes_underlined_headings_and_labels():
    written = "Working memory\n===\nBlockers\n---\n- the VPN\n\nNext actions:\n- tag"
    assert working_memory.fill(written) == working_memory.fill(
        "## Next actions\n- tag\n## Blockers\n- the VPN"
    )
