"""Memory and transcripts that two nodes change at once."""

import json
import os
import re
from datetime import datetime, timezone

import pytest
from pi_hive.markdown import working_memory
from pi_hive.store.layout import EPISODIC, SEMANTIC, WORKING

from tests.support.transcripts import PATH, entry, header, ids

DIARY = "memory/diary/20260301.md"


def share(hive, node, path, text):
    node.write(path, text)
    hive.converge()


def test_two_nodes_that_commit_apart_merge(hive, master, wsl, air):
    wsl.append(EPISODIC, "- from wsl\n")
    air.append(EPISODIC, "- from air\n")
    hive.converge()
    assert master.read(EPISODIC) == "# Episodic memory\n\n- from wsl\n- from air\n"
    assert master.files() == wsl.files() == air.files()
    assert master.clean and wsl.clean and air.clean


def test_an_idle_sync_makes_no_commit(wsl):
    before = wsl.head
    assert not wsl.sync().changed
    assert wsl.head == before


@pytest.mark.parametrize("earlier", [None, "## Morning\n\nQuiet.\n"])
def test_diary_entries_that_share_lines_both_stay_whole(hive, wsl, air, earlier):
    if earlier:
        share(hive, wsl, DIARY, earlier)
    entries = [f"## Session\n\nWorked on {topic}.\n\nAll tests pass.\n" for topic in ("ssh", "cron")]
    wsl.append(DIARY, entries[0])
    air.append(DIARY, entries[1])
    hive.converge()
    assert [wsl.read(DIARY).count(text) for text in (*entries, earlier or entries[0])] == [1, 1, 1]


def test_two_rewrites_of_working_memory_both_stay_whole(hive, master, wsl, air):
    texts = [f"## Active focus\n{focus}\n\n## Blockers\nnone\n" for focus in ("deploy now", "do NOT deploy")]
    wsl.write(WORKING, texts[0])
    air.write(WORKING, texts[1])
    hive.converge()
    assert working_memory.rewrites(master.read(WORKING).encode()) == [text.encode() for text in texts]
    share(hive, master, WORKING, "settled\n")
    assert air.read(WORKING) == "settled\n"


def test_under_regenerate_one_rewrite_stays_and_the_other_is_set_aside(hive, master, wsl, air):
    air.git("config", "hive.workingMemory", "regenerate")
    wsl.write(WORKING, "deploy now\n")
    air.write(WORKING, "do NOT deploy\n")
    hive.converge()
    assert (master.read(WORKING), master.set_aside()) == ("deploy now\n", ["do NOT deploy\n"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "saved",
    [
        b"- old\n- wsl",
        b"- old\r\n- wsl\r\n",
        b"- old\r- wsl\r",
        b"\xef\xbb\xbf- old\n- wsl\n",
        b"- old \n- wsl\n",
    ],
    ids=["cut", "crlf", "cr", "bom", "trailing-space"],
)
def test_episodic_lines_stay_separate_however_the_file_was_saved(hive, wsl, air, saved):
    share(hive, wsl, EPISODIC, "- old\n")
    wsl.write(EPISODIC, saved)
    air.append(EPISODIC, "- air\n")
    hive.converge()
    assert wsl.read(EPISODIC) == air.read(EPISODIC) == "- old\n- wsl\n- air\n"
    assert wsl.clean


def test_semantic_memory_keeps_both_additions_and_honours_both_deletions(hive, master, wsl, air):
    share(hive, master, SEMANTIC, "- one\n- two\n- three\n")
    wsl.write(SEMANTIC, "- two\n- three\n- wsl\n- both\n")
    air.write(SEMANTIC, "- both\n- one\n- three\n- air\n")
    hive.converge()
    assert sorted(master.read(SEMANTIC).splitlines()) == ["- air", "- both", "- three", "- wsl"]


@pytest.mark.slow
@pytest.mark.parametrize("first", ["wsl", "air"])
def test_an_edit_under_memory_beats_a_delete_or_rename(hive, master, wsl, air, first):
    share(hive, master, "memory/notes.md", "one\n")
    os.rename(wsl.root / "memory/notes.md", wsl.root / "memory/renamed.md")
    air.append("memory/notes.md", "two\n")
    hive.nodes[first].sync()
    hive.converge()
    assert (master.read("memory/notes.md"), master.read("memory/renamed.md")) == ("one\ntwo\n", "one\n")


def test_both_versions_of_a_binary_under_memory_are_kept(hive, master, wsl, air):
    wsl.write("memory/map.png", b"\0wsl")
    air.write("memory/map.png", b"\0air")
    hive.converge()
    assert (master.read("memory/map.png"), master.set_aside()) == ("\0wsl", ["\0air"])


@pytest.mark.parametrize("first", ["wsl", "air"])
def test_a_transcript_resumed_on_two_nodes_ends_on_the_newest_branch(hive, master, wsl, air, first):
    share(hive, master, PATH, header() + entry("a", None))
    wsl.append(PATH, entry("w1", "a", 1) + entry("w2", "w1", 9))
    air.append(PATH, entry("r1", "a", 2) + entry("r2", "r1", 3))
    hive.nodes[first].sync()
    hive.converge()
    assert ids(master.read(PATH)) == ["one", "a", "r1", "r2", "w1", "w2"]


def test_only_whole_transcript_lines_travel(hive, wsl, air):
    whole, line = header() + entry("a", None), entry("b", "a")
    share(hive, wsl, PATH, whole + line[:20])
    assert (air.read(PATH), wsl.read(PATH)) == (whole, whole + line[:20])
    air.append(PATH, entry("c", "a", 5))
    hive.converge()
    wsl.append(PATH, line[20:])
    hive.converge()
    assert sorted(ids(air.read(PATH))) == ["a", "b", "c", "one"]


def test_a_transcript_keeps_its_exact_bytes(hive, wsl, air):
    text = (header() + entry("a", None)).replace("\n", "\r\n")
    share(hive, wsl, PATH, text)
    assert air.read(PATH) == wsl.read(PATH) == text
    assert air.clean


def test_a_pulled_transcript_is_dated_by_its_last_entry(hive, wsl, air):
    share(hive, wsl, PATH, header() + entry("a", None, 7))
    assert (air.root / PATH).stat().st_mtime == datetime(2026, 3, 1, 10, 7, tzinfo=timezone.utc).timestamp()


def test_a_transcript_deleted_under_a_running_pi_gets_its_past_back(hive, wsl, air):
    share(hive, wsl, PATH, header() + entry("a", None))
    air.delete(PATH)
    hive.converge()
    assert not wsl.has(PATH)
    wsl.append(PATH, entry("b", "a", 1))
    hive.converge()
    assert ids(air.read(PATH)) == ids(wsl.read(PATH)) == ["one", "a", "b"]


@pytest.mark.slow
def test_nodes_converge_whatever_their_clocks_say(hive, master, wsl, air, monkeypatch):
    for turn, (node, year) in enumerate([(wsl, 2090), (air, 1999), (wsl, 2001), (air, 2080)]):
        for role in ("AUTHOR", "COMMITTER"):
            monkeypatch.setenv(f"GIT_{role}_DATE", f"{year}-01-01T00:00:00Z")
        node.append(EPISODIC, f"- {turn}\n")
        node.git("commit", "-am", "by hand")
        master.append(EPISODIC, f"- master {turn}\n")
        master.sync()
        node.sync()
    hive.converge()
    lines = master.read(EPISODIC).splitlines()[2:]
    assert len(lines) == len(set(lines)) == 8


def closing(node, session, **texts):
    options = []
    for name, text in texts.items():
        (file := node.root.parent / name).write_text(text)
        options += [f"--{name}", file]
    node.go_offline()
    assert node.run("close", "--session-id", session, "--summary", "Done", *options).code == 75
    node.go_online()


def test_two_closes_keep_their_facts_and_diary_entries_apart(hive, master, wsl, air):
    diaries = [f"Fixed {topic}.\n\n---\n\nAll tests pass.\n" for topic in ("ssh", "cron")]
    closing(wsl, "w", semantic="## Never do\n- force-push\n## Safe\n- run the tests\n", diary=diaries[0])
    closing(air, "a", semantic="## Never do\n- drop the database\n", diary=diaries[1])
    hive.converge()
    assert master.read(SEMANTIC).endswith("- force-push\n- drop the database\n\n## Safe\n\n- run the tests\n")
    days = "".join(day.read_text() for day in (master.root / "memory/diary").glob("*.md"))
    assert [days.count(text) for text in diaries] == [1, 1]


def test_an_addition_to_a_renamed_section_keeps_its_heading_and_sync_says_so(hive, wsl, air):
    share(hive, wsl, SEMANTIC, "## Safe\n\n- reboot\n")
    wsl.write(SEMANTIC, "## Never do\n\n- reboot\n")
    wsl.sync()
    air.append(SEMANTIC, "- run the tests\n")
    assert f'kept both sides in {SEMANTIC}: under "Safe"' in air.sync().warnings[0]
    assert air.read(SEMANTIC) == "## Never do\n\n- reboot\n\n## Safe\n\n- run the tests\n"


def test_two_nodes_that_repeat_their_rewrites_keep_both(hive, wsl, air):
    for _ in range(2):
        wsl.write(WORKING, "focus: one\n")
        air.write(WORKING, "focus: two\n")
        hive.converge()
        assert working_memory.rewrites(wsl.read(WORKING).encode()) == [b"focus: one\n", b"focus: two\n"]


@pytest.mark.slow
@pytest.mark.parametrize("upgraded", [("wsl", "air"), ("wsl",), ("air",)])
def test_a_version_1_transcript_resumed_on_two_nodes_has_each_turn_once(hive, wsl, air, upgraded):
    def transcript(name, texts):
        """pi gives the old entries random ids when it opens the file."""
        names = [None, *(f"{name}{number}" for number in range(len(texts)))]
        rows = [header(), *(entry(names[at + 1], names[at], at, text) for at, text in enumerate(texts))]
        old = re.sub(r'"version": 3, |"id": "\w+", "parentId": \S+ ', "", "".join(rows))
        return "".join(rows) if name in upgraded else old

    share(hive, wsl, PATH, transcript("old", ["first", "second"]))
    for node in (wsl, air):
        node.write(PATH, transcript(node.name, ["first", "second", node.name]))
    hive.converge()
    entries = [json.loads(line) for line in air.read(PATH).splitlines()[1:]]
    assert sorted(each["message"]["content"] for each in entries) == ["air", "first", "second", "wsl"]
    assert [each["parentId"] for each in entries] == [None, entries[0]["id"], *[entries[1]["id"]] * 2]


def test_a_line_nested_too_deeply_travels_and_readers_skip_it(hive, wsl, air):
    call = '[{"type": "toolCall", "name": "x", "arguments": ' + '{"a":' * 600 + '"abyss"' + "}" * 600 + "}]"
    deep = entry("b", "a", 1, "DEEP").replace('"DEEP"', call).replace('"user"', '"assistant"')
    share(hive, wsl, PATH, header() + entry("a", None, text="kiln"))
    wsl.append(PATH, deep + entry("c", "b", 9))
    air.append(PATH, entry("d", "a", 2))
    hive.converge()
    assert ids(air.read(PATH)) == ["one", "a", "d", "b", "c"]
    for command in (("recall", "kiln"), ("show", "one")):
        ran = air.run(*command)
        assert ran.code == 0 and "kiln" in ran.out and "abyss" not in ran.out
    assert [air.run(command).code for command in ("upkeep", "load", "sessions")] == [0, 0, 0]


@pytest.mark.parametrize("path", ["skills/deploy/SKILL.md", "projects/README.md"])
def test_markers_that_a_merge_by_hand_left_in_a_code_fence_stay_home(hive, wsl, air, path):
    page = "Run:\n\n```sh\nmake {}\n```\n"
    share(hive, wsl, path, page.format("all"))
    wsl.write(path, page.format("wsl"))
    wsl.sync()
    air.write(path, page.format("air"))
    air.git("commit", "-am", "by hand")
    air.git("pull", check=False)
    air.git("commit", "-am", "merged")
    assert air.sync().conflicts == (path,) and air.set_aside() == [page.format("air")]
    assert b"<<<<<<<" not in hive.everything_pushed()


def test_a_clash_in_a_structured_file_of_memory_is_a_conflict(hive, wsl, air):
    wsl.write("memory/ports.json", '{\n "shop": 1\n}\n')
    hive.converge()
    for node, port in ((air, 2), (wsl, 3)):
        node.write("memory/ports.json", f'{{\n "shop": {port}\n}}\n')
    air.sync()

    assert wsl.sync().conflicts == ("memory/ports.json",)
    assert wsl.read("memory/ports.json") == air.read("memory/ports.json")
