"""A save cannot undo what it never saw."""

import pytest
from pi_hive.store.layout import SEMANTIC

from tests.memory.sessions import close_here
from tests.support.transcripts import PATH, entry, header, ids

FACTS = "# Semantic memory\n\n- Uses pnpm\n- Lives in Bern\n"
ARRIVED, TYPED = "- Postgres runs on port 5432\n", "- The cat is called Mina\n"
SKILL = "skills/deploy/SKILL.md"
STEPS = "# Deploy\n\n1. Build\n2. Test\n3. Tag\n4. Upload\n"


@pytest.fixture(autouse=True)
def past(hive, wsl, air):
    wsl.write(SEMANTIC, FACTS)
    wsl.write(SKILL, STEPS)
    wsl.sync()
    air.sync()


def arrives(wsl, air, text, path=SEMANTIC):
    air.write(path, text)
    air.sync()
    wsl.sync()


def saves(wsl, air, text, path=SEMANTIC):
    wsl.write(path, text)
    wsl.sync()
    air.sync()
    assert wsl.read(path) == air.read(path)
    return air.read(path)


@pytest.mark.slow
@pytest.mark.parametrize("allow_deletes", [False, True])
def test_an_old_copy_of_a_transcript_takes_no_turn_away(wsl, air, allow_deletes):
    turns = [header(), *(entry(f"e{n}", f"e{n - 1}" if n else None, n) for n in range(40))]
    arrives(wsl, air, "".join(turns), PATH)
    wsl.write(PATH, "".join(turns[:-4]))
    wsl.sync(allow_deletes=allow_deletes)
    assert wsl.read(PATH) == "".join(turns) and wsl.notices("put-back")
    without_one = "".join(turns[:5] + turns[6:]) + entry("late", "e39", 50)
    assert ids(saves(wsl, air, without_one, PATH)) == [*ids("".join(turns)), "late"]


def test_another_session_copied_over_a_transcript_is_set_aside(wsl, air):
    own, other = header() + entry("a", None), header("two") + entry("b", None)
    arrives(wsl, air, own, PATH)
    assert saves(wsl, air, other, PATH) == own and air.set_aside() == [other]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_editors_save_keeps_the_facts_that_arrived_while_it_was_open(wsl, air, line_end):
    arrives(wsl, air, FACTS + ARRIVED)
    arrives(wsl, air, FACTS + ARRIVED + "- Deploys on Tuesdays\n")
    wanted = FACTS + ARRIVED + "- Deploys on Tuesdays\n" + TYPED
    assert saves(wsl, air, (FACTS + TYPED).replace("\n", line_end)) == wanted and wsl.notices("stale-save")
    assert saves(wsl, air, FACTS + TYPED + "- Likes tea\n") == wanted + "- Likes tea\n"  # still not reloaded


def test_it_does_not_bring_back_a_fact_that_was_retracted(wsl, air):
    arrives(wsl, air, FACTS.replace("- Uses pnpm\n", ""))
    assert saves(wsl, air, FACTS + TYPED) == FACTS.replace("- Uses pnpm\n", "") + TYPED


def test_it_keeps_what_a_close_here_or_a_pull_by_hand_brought(wsl, air):
    close_here(wsl, "s1", semantic=ARRIVED)
    air.sync()
    air.append(SEMANTIC, "- Deploys on Tuesdays\n")
    air.sync()
    wsl.git("pull", "--no-edit")
    assert saves(wsl, air, FACTS + TYPED) == FACTS + ARRIVED + "- Deploys on Tuesdays\n" + TYPED


def test_a_close_on_top_of_such_a_save_keeps_all_three(wsl, air):
    arrives(wsl, air, FACTS + ARRIVED)
    wsl.write(SEMANTIC, FACTS + TYPED)
    close_here(wsl, "s1", semantic="- Likes tea")
    assert wsl.read(SEMANTIC) == FACTS + ARRIVED + TYPED + "- Likes tea\n"


def test_the_same_holds_for_a_skill(wsl, air):
    arrives(wsl, air, STEPS + "5. Announce it\n", SKILL)
    edited = STEPS.replace("# Deploy\n", "# Deploy\nNever on Fridays.\n")
    assert saves(wsl, air, edited, SKILL) == edited + "5. Announce it\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        FACTS,
        FACTS + ARRIVED.replace("5432", "6543"),
        FACTS + "- Postgres is on 6543 now\n" + TYPED,
        FACTS + ARRIVED + TYPED,
    ],
    ids=["deleted", "corrected", "reworded", "added to"],
)
def test_deleting_or_rewording_what_arrived_is_an_ordinary_edit(wsl, air, text):
    arrives(wsl, air, FACTS + ARRIVED)
    assert saves(wsl, air, text) == text and not wsl.notices("stale-save")


def test_a_close_may_retract_what_arrived_and_add_something_else(wsl, air):
    arrives(wsl, air, FACTS + ARRIVED)
    close_here(wsl, "s1", retract=ARRIVED, semantic=TYPED)
    assert wsl.read(SEMANTIC) == FACTS + TYPED


def test_after_the_warning_deleting_it_again_works(wsl, air):
    arrives(wsl, air, FACTS + ARRIVED)
    saves(wsl, air, FACTS + TYPED)
    assert saves(wsl, air, FACTS + TYPED) == FACTS + TYPED
