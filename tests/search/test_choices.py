"""The rows that the /hive picker is given."""

from pi_hive.features import open_hive
from pi_hive.results import plain
from pi_hive.search import choices

from tests.search.stories import begin, call, entry


def test_this_project_comes_first_and_the_preview_is_the_last_exchange(wsl):
    later = [entry("user", "And\nthen?"), call("bash", {"command": "ls"}, "a"), entry("assistant", "Done.")]
    begin(wsl, "here", "Fix the pump", entry("assistant", "How?"), *later, cwd="/srv/pump")
    begin(wsl, "newer", "Hello", time="2026-04-01T09:00", cwd="/srv/shop")
    begin(wsl, "scout", "Hello", path="sessions/--root--/x/run-0/session.jsonl")

    rows = plain(choices.every(open_hive(wsl.root), "/srv/pump"))

    assert [(row["session"], row["nodes"], row["project"], row["preview"]) for row in rows] == [
        ("here", ["wsl"], "pump", ["user: And then?", "assistant: Done."]),
        ("newer", ["wsl"], "shop", ["user: Hello"]),
    ]


def test_a_hit_in_memory_stands_for_its_session_and_a_session_is_listed_once(wsl):
    begin(wsl, "said", "The otter is back")
    begin(wsl, "noted", "Hello")
    lines = [f"- 2026-03-02 15:00 | {name} | Fed the otter\n" for name in ("said", "noted", "deleted")]
    wsl.append("memory/episodic-memory.md", "".join(lines))
    wsl.append("memory/semantic-memory.md", "- An otter eats fish\n")

    rows = plain(choices.matching(open_hive(wsl.root), ["otter"], print))

    assert sorted(row["session"] for row in rows) == ["noted", "said"]
    assert all("otter" in row["preview"][0] for row in rows)
