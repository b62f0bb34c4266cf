"""A node with a past of its own joins."""

import json

from pi_hive.store.layout import AGENTS, EPISODIC, SEMANTIC, WORKING

from tests.support.transcripts import PATH, entry, header

DIARY = "memory/diary/20260301.md"


def commit_all(node):
    node.git("init", "-q", "-b", "master")
    node.git("add", "-A")
    node.git("-c", "user.name=old", "-c", "user.email=old@old", "commit", "-m", "the past")
    return node.head


def test_everything_of_both_is_kept_and_shared_text_stands_once(hive, master):
    air = hive.bare_node("air")
    for node in (master, air):
        for path in (SEMANTIC, EPISODIC, DIARY):
            node.write(path, f"# Title\n\n- shared\n- from {node.name}\n")
        node.write(WORKING, "# Working\n- shared\n")
    master.sync()
    air.write(PATH, header())
    air.write("settings.json", "{}")
    air.write(".gitignore", "auth.json\n*.lock\nprivate/\n")
    past = commit_all(air)
    hive.join("air")
    air.write("projects/uv.lock", "")
    hive.converge()
    for path in (SEMANTIC, EPISODIC, DIARY):
        assert master.read(path) == "# Title\n\n- shared\n- from master\n- from air\n"
    assert master.read(WORKING) == "# Working\n- shared\n"
    assert master.read(".gitignore").endswith("# END pi-hive\nprivate/\n") and master.has("projects/uv.lock")
    assert past in master.git("rev-list", "HEAD") and master.has(PATH)
    assert air.has("settings.json") and not master.has("settings.json")
    assert air.clean and not master.set_aside()


def test_real_memory_replaces_the_untouched_starters(hive, master):
    air = hive.bare_node("air")
    for path in (AGENTS, WORKING, SEMANTIC):
        air.write(path, "mine\n")
    air.write("settings.json", "{}")
    hive.join("air")
    hive.converge()
    assert [master.read(path) for path in (AGENTS, WORKING, SEMANTIC)] == ["mine\n"] * 3
    assert not master.set_aside() and not master.has("settings.json")


def test_a_newcomers_own_gitignore_never_replaces_the_hives(hive, master):
    hive.bare_node("air").write(".gitignore", "private/\n")
    hive.join("air")
    hive.converge()
    assert "!/memory\n" in master.read(".gitignore") and "private/\n" in master.read(".gitignore")


def test_a_history_that_once_held_a_credential_stays_on_the_node(hive, master):
    air, key = hive.bare_node("air"), "sk-test-retired-0123456789"
    air.write("auth.json", json.dumps({"provider": {"key": key}}))
    air.write(PATH, header() + entry("a", None, text=key))
    commit_all(air)
    air.delete("auth.json")
    past = commit_all(air)
    hive.join("air")
    hive.converge()
    assert key.encode() not in hive.everything_pushed() and master.has(PATH)
    assert "before-pi-hive" in air.git("branch", "--contains", past) and air.clean


def test_the_files_of_a_shallow_clone_join_and_its_commits_stay_on_the_node(hive, master):
    old, air = hive.bare_node("old"), hive.bare_node("air")
    for line in ("- first\n", "- second\n"):
        old.append(SEMANTIC, line)
        past = commit_all(old)
    del hive.nodes["old"]
    air.git("clone", "--depth=1", "--origin=previous", f"file://{old.root}", ".")
    hive.join("air")
    hive.converge()
    assert master.read(SEMANTIC) == "- first\n- second\n"
    assert "before-pi-hive" in air.git("branch", "--contains", past) and air.clean
