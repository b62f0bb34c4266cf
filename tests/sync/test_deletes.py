"""Accidents do not spread."""

import pytest
from pi_hive.store.layout import AGENTS, EPISODIC, SEMANTIC

from tests.support.transcripts import header

DIARY = "memory/diary/20260301.md"


@pytest.fixture(autouse=True)
def past(hive, master, wsl, air):
    master.write(DIARY, "A day.\n")
    for number in range(12):
        master.write(f"sessions/--work--/{number}.jsonl", header(str(number)))
    hive.converge()


def transcripts(node):
    return len(list(node.root.glob("sessions/*/*")))


def test_a_wipe_is_put_back_with_a_warning(hive, master, wsl):
    wsl.append(".gitignore", "/projects/private\n")
    hive.converge()
    before = master.files()
    wsl.write("auth.json", "{}")
    wsl.write("projects/private", "mine")
    for path in ("memory", ".gitignore", AGENTS, "sessions"):
        wsl.delete(path)
    assert "put back .gitignore, AGENTS.md" in wsl.sync().warnings[0]
    master.sync()
    assert master.files() == before
    assert wsl.read(DIARY) == "A day.\n" and wsl.clean


def test_ten_transcripts_may_go_at_once_and_more_over_time(hive, master, wsl):
    for batch in (range(10), range(10, 12)):
        for number in batch:
            wsl.delete(f"sessions/--work--/{number}.jsonl")
        assert not wsl.sync().warnings
    master.sync()
    assert transcripts(master) == 0


@pytest.mark.slow
@pytest.mark.parametrize("command", ["rm -r skills projects", "rm -r skills/* projects/*"])
def test_losing_a_whole_folder_is_an_accident_and_deleting_one_skill_or_project_is_not(master, wsl, command):
    paths = [
        f"{folder}/{name}/{number}.md"
        for folder in ("skills", "projects")
        for name in "abc"
        for number in (1, 2)
    ]
    for path in paths:
        wsl.write(path, path)
    wsl.sync()
    wsl.shell(command)
    wsl.sync()
    master.sync()
    assert all(master.has(path) and wsl.has(path) for path in paths) and wsl.notices("put-back")
    for name in "abc":
        wsl.shell(f"rm -r skills/{name} projects/{name}")
        wsl.sync()
    master.sync()
    assert not any(map(master.has, paths))


def test_moving_transcripts_is_not_deleting_them(hive, master, wsl):
    (wsl.root / "sessions/--work--").rename(wsl.root / "sessions/--home--")
    hive.converge()
    assert transcripts(master) == 12 and master.has("sessions/--home--/0.jsonl")


def test_allow_deletes_lets_them_spread(hive, master, wsl):
    wsl.delete(DIARY)
    wsl.delete("sessions")
    assert wsl.run("sync", "--allow-deletes").code == 0
    hive.converge()
    assert not master.has(DIARY) and transcripts(master) == 0


@pytest.mark.slow
@pytest.mark.parametrize("pushed", [False, True])
def test_a_deletion_committed_by_hand_is_put_back(hive, master, wsl, pushed):
    wsl.git("rm", "-q", DIARY, SEMANTIC)
    wsl.git("commit", "-m", "oops")
    if pushed:
        wsl.git("push")
    hive.converge()
    assert wsl.notices("put-back")
    assert all(node.has(DIARY) and node.has(SEMANTIC) for node in (master, wsl))


def test_allow_deletes_covers_a_deletion_committed_by_hand(hive, master, wsl):
    wsl.git("rm", "-q", DIARY)
    wsl.git("commit", "-m", "on purpose")
    wsl.sync(allow_deletes=True)
    hive.converge()
    assert not master.has(DIARY)


def test_a_folder_moved_behind_a_link_is_held_and_catches_up_when_it_returns(hive, master, wsl, tmp_path):
    (wsl.root / "memory").rename(tmp_path / "elsewhere")
    (wsl.root / "memory").symlink_to(tmp_path / "elsewhere")
    master.append(EPISODIC, "- meanwhile\n")
    master.sync()
    assert [held.path for held in wsl.sync().held] == ["memory", EPISODIC]
    assert "meanwhile" not in (tmp_path / "elsewhere/episodic-memory.md").read_text()
    (wsl.root / "memory").unlink()
    (tmp_path / "elsewhere").rename(wsl.root / "memory")
    wsl.append(EPISODIC, "- back\n")
    hive.converge()
    assert master.read(EPISODIC).endswith("- meanwhile\n- back\n") and master.has(DIARY)
    assert wsl.clean and wsl.files() == master.files()


@pytest.mark.slow
@pytest.mark.parametrize("by_hand", [False, True])
def test_a_move_that_loses_no_text_is_no_accident(hive, wsl, air, by_hand):
    days = {f"memory/diary/2026030{day}.md": f"Day {day}.\n" for day in (1, 2, 3, 4)}
    episodes = [f"- 2025-01-01 10:{minute} | s{minute} | work\n" for minute in range(10, 50)]
    for path, text in {**days, EPISODIC: "".join(episodes)}.items():
        wsl.write(path, text)
    hive.converge()
    wsl.write("memory/diary/archive/20260301.md", "Day 1.\n")
    wsl.write("memory/diary/archive/march.md", "Day 2.\n\nDay 3.\n")
    wsl.write("memory/episodic-2025.md", "".join(episodes[:-1]))
    wsl.write(EPISODIC, episodes[-1])
    for path in days:
        wsl.delete(path)
    if by_hand:
        wsl.git("add", "-A")
        wsl.git("commit", "-m", "archive")
    hive.converge()
    assert [path for path in days if air.has(path)] == ["memory/diary/20260304.md"]
    assert air.read(EPISODIC) == episodes[-1] and air.has("memory/diary/archive/march.md")
