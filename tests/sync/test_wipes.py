"""A precious file that is emptied or overwritten is put back. Ordinary edits spread."""

import pytest
from pi_hive.store.layout import AGENTS, EPISODIC, SEMANTIC, WORKING

from tests.support.transcripts import PATH, entry, header, ids

DIARY = "memory/diary/20260301.md"
EPISODES = "".join(f"- 2026-03-01 10:{n % 60:02} | session{n} | Worked on part{n}\n" for n in range(500))
FACTS = [f"- The host node{n} listens on port {5000 + n}\n" for n in range(40)]
TURNS = header() + "".join(entry(f"e{n}", f"e{n - 1}" if n else None, n % 60) for n in range(200))
NEW = "- 2026-03-02 09:00 | late | Booked the train\n"
PAST = {
    EPISODIC: EPISODES,
    SEMANTIC: "# Semantic memory\n\n## Hosts\n\n" + "".join(FACTS),
    WORKING: "## Active focus\n\nThe greenhouse sensor, its battery and its case.\n",
    AGENTS: "".join(f"Rule {n}: be careful.\n" for n in range(50)),
    DIARY: "## 2026-03-01 10:00 | wsl | one\n\nThe battery was cold.\n",
    PATH: TURNS,
}


@pytest.fixture(autouse=True)
def past(hive, master, wsl):
    for path, text in PAST.items():
        master.write(path, text)
    master.sync()
    wsl.sync()


def test_a_single_arrow_for_a_double_is_undone_and_its_line_kept(hive, master, wsl):
    wsl.write(EPISODIC, NEW)
    wsl.write(DIARY, "Went to the market and bought seeds, soil and a watering can.\n")
    for path, text in {SEMANTIC: "", WORKING: "\n", AGENTS: "\0" * 99, PATH: TURNS[:4096]}.items():
        wsl.write(path, text)
    wsl.sync()
    master.sync()
    told = str(wsl.notices("put-back"))
    assert "--allow-deletes" in told and all(path in told for path in PAST)
    assert master.read(EPISODIC) == EPISODES + NEW
    assert master.read(DIARY).startswith(PAST[DIARY]) and "market" in master.read(DIARY)
    assert all(master.read(path) == PAST[path] for path in (SEMANTIC, WORKING, AGENTS, PATH))
    assert wsl.clean and wsl.files() == master.files() and not master.set_aside()


def test_a_turn_added_to_a_cut_transcript_is_kept(master, wsl):
    wsl.write(PATH, header() + entry("e0", None) + entry("late", "e0", 59))
    wsl.sync()
    master.sync()
    assert sorted(ids(master.read(PATH))) == sorted([*ids(TURNS), "late"])


def test_a_close_on_top_of_an_accident_does_not_make_it_deliberate(master, wsl):
    wsl.write(EPISODIC, "")
    assert "put back" in wsl.run("close", "--session-id", "late", "--summary", "Booked the train").out
    master.sync()
    assert master.read(EPISODIC).startswith(EPISODES) and "Booked" in master.read(EPISODIC)


def test_an_overwritten_gitignore_uploads_nothing(hive, master, wsl):
    wsl.append(".gitignore", "/projects/private\n")
    wsl.write("projects/private", "door code")
    wsl.sync()
    wsl.write(".gitignore", "*.iso\n")
    wsl.sync()
    assert wsl.read(".gitignore").endswith("/projects/private\n*.iso\n")
    assert b"door code" not in hive.everything_pushed()


@pytest.mark.parametrize("pushed", [False, True])
def test_a_wipe_committed_by_hand_is_put_back(hive, master, wsl, pushed):
    wsl.write(EPISODIC, NEW)
    wsl.write(PATH, TURNS[:4096])
    wsl.git("commit", "-am", "oops")
    wsl.append(EPISODIC, "- and on\n")
    wsl.git("commit", "-am", "more")
    if pushed:
        wsl.git("push")
    hive.converge()
    assert wsl.notices("put-back")
    assert (wsl.read(EPISODIC), wsl.read(PATH)) == (EPISODES + NEW + "- and on\n", TURNS)


def test_rewriting_pruning_and_reformatting_need_no_flag(master, wsl):
    edits = {
        AGENTS: "Be brief.\n",
        WORKING: "Idle.\n",
        SEMANTIC: "".join(fact.replace("- The", "* the") for fact in reversed(FACTS[:16])),
        EPISODIC: EPISODES[EPISODES.index("- 2026-03-01 10:00 | session300") :],
        DIARY: PAST[DIARY].replace("cold", "frozen"),
    }
    for path, text in edits.items():
        wsl.write(path, text)
    assert not wsl.sync().warnings and not master.sync().warnings
    assert {path: master.read(path) for path in edits} == edits


def test_pruning_in_steps_spreads_to_a_node_that_missed_them(master, wsl):
    for count in (20, 10, 5):
        wsl.write(SEMANTIC, "".join(FACTS[:count]))
        wsl.sync()
    assert not master.sync().warnings and master.read(SEMANTIC) == "".join(FACTS[:5])


def test_the_flag_and_a_restore_let_a_wipe_spread(master, wsl):
    wsl.write(EPISODIC, NEW)
    wsl.sync(allow_deletes=True)
    assert wsl.run("restore", SEMANTIC, "--at", "HEAD~2").code == 0
    assert not master.sync().warnings
    assert (master.read(EPISODIC), master.read(SEMANTIC)) == (NEW, "# Semantic memory\n\n")
