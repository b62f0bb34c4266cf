"""Taking facts out of semantic memory, seeing what went, and bringing it back."""

import re

import pytest
from pi_hive.doctor import tree as checks
from pi_hive.markdown import semantic
from pi_hive.memory import distil
from pi_hive.ops.history import restore
from pi_hive.sessions.messages import Passage

from tests.memory.sessions import SEMANTIC, close, close_here, hive_of, run

FACTS = """\
# Semantic memory

## Shop

- Postgres is on port 5432
- status: broken
- Deploys
  - need a tag
  - status: broken

## Blog

- status: broken
- is static

```sh
- is static
```
"""
OLD, NEW = "- Postgres is on port 5432", "- Postgres is on port 6543"


@pytest.fixture
def facts(hive, wsl, air):
    wsl.write(SEMANTIC, FACTS)
    wsl.sync()
    air.sync()


def without(*numbers):
    return "".join(line for n, line in enumerate(FACTS.splitlines(True), 1) if n not in numbers)


@pytest.mark.parametrize(
    ("asked", "gone", "missing"),
    [
        ("* postgres is on  port 5432.", [5], []),
        ("## blog\n- status: broken", [13], []),
        ("# Semantic memory\n\nstatus: broken", [6, 9, 13], []),
        ("- Deploys", [7, 8, 9], []),
        ("- Deploys\n  - status: broken", [7, 8, 9], []),
        ("  - need a tag", [8], []),
        ("- is static", [14], []),
        ("```sh\n- is static\n```", [16, 17, 18], []),
        ("- Postgres\n- is static", [14], ["- Postgres"]),
        (f"## Blog\n{OLD}", [], [OLD]),
        ("## Blog", [], ["## Blog"]),
    ],
)
def test_a_retraction_takes_the_lines_meant_and_names_the_rest(asked, gone, missing):
    done = semantic.retract(FACTS, asked)

    assert (done.text, list(done.missing)) == (without(*gone), missing)
    assert done.removed == semantic.removed(FACTS, done.text)
    assert "\n".join(done.removed) == "\n".join(FACTS.split("\n")[n - 1] for n in gone)


@pytest.mark.slow
def test_a_retraction_is_logged_survives_a_merge_and_is_undone_without_loss(facts, hive, master, wsl, air):
    air.go_offline()
    close_here(air, "s2", semantic=f"## Shop\n{OLD}\n- Redis is on 6379")
    air.go_online()
    closed = close(
        wsl, "s1", "Moved", retract=f"\ufeff{OLD}\r\n- no such fact\r\n", semantic=f"## Shop\n{NEW}"
    )
    hive.converge()

    assert f"Retracted: {OLD}\nNot found among the facts in semantic memory: - no such fact\n" in closed.out
    assert re.findall(r"\d{4}", master.read(SEMANTIC)) in (["6543", "6379"], ["6379", "6543"])
    assert f"\n    retracted {OLD}\n" in run(master, "log").out

    close_here(master, "s3", semantic="- a later fact")
    before = master.read(SEMANTIC)
    run(air, "restore", SEMANTIC)
    hive.converge()

    assert wsl.read(SEMANTIC) == before.replace("## Shop\n\n", f"## Shop\n\n{OLD}\n")
    restore(hive_of(wsl), SEMANTIC, None)
    assert wsl.read(SEMANTIC) == before


@pytest.mark.parametrize(("path", "at", "back"), [(SEMANTIC, "", 1), (SEMANTIC, "^", 2), ("memory", "^", 2)])
def test_an_older_retraction_is_undone_by_its_commit_or_from_before_it(facts, wsl, path, at, back):
    close_here(wsl, "s1", retract=OLD)
    first = wsl.head
    close_here(wsl, "s2", retract="## Blog\n- status: broken", semantic="- a later fact")

    restore(hive_of(wsl), path, first + at)

    expected = FACTS if back == 2 else without(13)
    assert wsl.read(SEMANTIC) == expected.replace("## Shop", "- a later fact\n\n## Shop")


def test_restore_still_undoes_a_plain_change_to_semantic_memory(facts, wsl):
    close_here(wsl, "s1", semantic="- a mistake")

    restore(hive_of(wsl), SEMANTIC, None)

    assert wsl.read(SEMANTIC) == FACTS


def test_a_fact_that_has_not_arrived_yet_can_be_retracted(wsl, air):
    close_here(air, "s1", semantic=OLD)

    assert close_here(wsl, "s2", retract=OLD).retracted == (OLD,)
    assert OLD not in wsl.read(SEMANTIC)


@pytest.mark.slow
def test_a_tidy_is_shown_first_keeps_what_air_added_and_can_be_undone(hive, wsl, air, tmp_path):
    untidy = "# Semantic memory\n\n## Shop\n\n" + "".join(f"- deploy note {n}\n" for n in range(2000))
    wsl.write(SEMANTIC, untidy)
    wsl.sync()
    air.sync()
    assert "2002 lines" in next(checks.semantic_size(hive_of(air))).problem
    before, after = tmp_path / "before", tmp_path / "after"
    before.write_text(untidy)
    after.write_text("# Semantic memory\n\n## Shop\n\n- Deploy with make\n")
    close_here(air, "s1", semantic="## Shop\n- pulled meanwhile")
    wsl.sync()
    current = wsl.read(SEMANTIC)

    preview = run(wsl, "tidy", before, after).out
    assert "  remove - deploy note 1999\n  add    - Deploy with make\n" in preview
    assert "meanwhile" not in preview
    assert (
        "not for these two files"
        in run(wsl, "tidy", after, before, "--apply", preview.split()[-1], code=2).err
    )
    assert wsl.read(SEMANTIC) == current

    close_here(air, "s2", semantic="## Shop\n- pushed meanwhile")
    run(wsl, "tidy", before, after, "--apply", preview.split()[-1])
    hive.converge()

    added = {"- pulled meanwhile", "- pushed meanwhile"}
    assert set(air.read(SEMANTIC).splitlines()) == set(after.read_text().splitlines()) | added
    assert list(checks.semantic_size(hive_of(air))) == []

    restore(hive_of(air), SEMANTIC, None)
    assert set(air.read(SEMANTIC).splitlines()) == set(untidy.splitlines()) | added


def test_the_checkpoint_is_shown_the_fact_in_question_but_may_not_tidy():
    notes = [f"- The deploy note number {n} is about nothing much" for n in range(2000)]
    large = "\n".join([*notes[:1000], OLD, *notes[1000:]])
    activity = {"s1": [Passage("", "user", "The Postgres port is 6543 now")]}
    reply = '{"summary": "s", "diary": "d", "working": "## Blockers", "retract": "%s"}'

    prompt = distil.prompt(activity, large, "")
    one, many = (distil.words_in(reply % "\n".join(each), activity, large) for each in ([OLD], notes))

    assert OLD in prompt and len(prompt) < 35_000
    assert (one.retract, one.working, many.retract) == (OLD, "", "")
    assert "2000 lines of semantic memory looked wrong" in many.diary


@pytest.mark.slow
@pytest.mark.parametrize("style", ["{}:", "**{}**", "{}\n---"])
def test_close_restore_and_tidy_keep_each_fact_under_its_label(hive, wsl, air, style, tmp_path):
    always, never = style.format("Always do"), style.format("Never do")
    rules = f"{always}\n- run the tests\n{never}\n- force-push\n- deploy on Friday\n"
    wsl.write(SEMANTIC, rules)
    wsl.sync()

    close(wsl, "s1", "Fridays are fine", retract=f"{never}\n- deploy on Friday")
    assert wsl.read(SEMANTIC) == rules.replace("- deploy on Friday\n", "")
    assert "retracted - deploy on Friday\n" in run(wsl, "log").out

    close(wsl, "s2", "Signing", semantic=f"{always}\n- sign commits")
    run(air, "restore", SEMANTIC)
    assert air.read(SEMANTIC).split() == rules.replace("tests\n", "tests\n- sign commits\n").split()

    (tmp_path / "before").write_text(rules)
    (tmp_path / "after").write_text(
        rules.replace("- force-push\n", "").replace("tests", "tests\n- force-push")
    )
    preview = run(air, "tidy", tmp_path / "before", tmp_path / "after").out
    assert "Under never do:\n  remove - force-push\nUnder always do:\n  add    - force-push\n" in preview


def test_a_fact_with_no_heading_joins_no_section(wsl, air):
    wsl.write(SEMANTIC, "# Semantic memory\n\n## Never\n\n- force-push\n")
    wsl.sync()

    close(wsl, "s1", "Tests", semantic="- run the tests")
    air.sync()

    assert air.read(SEMANTIC) == "# Semantic memory\n\n- run the tests\n\n## Never\n\n- force-push\n"
    assert "below the heading that they belong" in distil.prompt({}, air.read(SEMANTIC), "")


def test_a_label_that_one_node_empties_does_not_take_the_others_fact(hive, wsl, air):
    rules = "Safe to run:\n- ls\n\nNever run:\n- reboot\n"
    wsl.write(SEMANTIC, rules)
    hive.converge()

    wsl.write(SEMANTIC, rules.replace("- reboot\n", ""))
    run(wsl, "sync")
    air.write(SEMANTIC, rules.replace("- ls\n", "- ls\n- make test\n"))
    run(air, "sync")

    assert air.read(SEMANTIC) == "Safe to run:\n- ls\n- make test\n\nNever run:\n"


def test_a_tidy_s_deletion_beats_a_move_that_came_meanwhile(wsl, tmp_path):
    before, after = tmp_path / "before", tmp_path / "after"
    before.write_text("Later:\n- tabs\n- uv\nAlways:\n- test\n")
    after.write_text("Later:\n- uv\nAlways:\n- test\n")
    wsl.write(SEMANTIC, "Later:\n- uv\nAlways:\n- test\n- tabs\n")
    wsl.sync()

    ran = run(wsl, "tidy", before, after, "--apply", run(wsl, "tidy", before, after).out.split()[-1])

    assert ran.code == 0 and wsl.read(SEMANTIC) == after.read_text()
