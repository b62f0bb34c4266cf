import json

import pytest

from tests.memory.sessions import assistant, close, message, path_of, run, system, talk, tool, user


def recall(node, *words):
    return run(node, "recall", "--json", *words).json["hits"]


def sessions(node, *words):
    return [hit["session"] for hit in recall(node, *words)]


def test_air_finds_wsl_s_session_with_date_node_id_and_snippet(wsl, air):
    talk(wsl, "s1", user("hello"), assistant("The invoices were rounded twice."))
    wsl.sync()
    air.sync()
    talk(air, "s1", user("thanks"))
    air.sync()

    printed = run(air, "recall", "INVOICE", "rounding", env={"TZ": "JST-9"}).out

    assert printed.startswith(
        "2026-03-02 23:05 | wsl | s1 | assistant\n    The invoices were rounded twice.\nTimes are local."
    )


def test_memory_is_found_with_the_node_and_session_that_wrote_it(wsl, air):
    close(wsl, "s1", "Fixed the pump", diary="First.\n\nThe pump leaked.", semantic="- The pump is metric")
    close(air, "s2", "Other work", diary="Nothing of the kind.")

    found = {(hit["path"].split("/")[1], hit["node"], hit["session"]) for hit in recall(air, "pump")}

    assert found == {
        ("episodic-memory.md", "wsl", "s1"),
        ("diary", "wsl", "s1"),
        ("semantic-memory.md", "wsl", ""),
    }


def test_accented_words_are_written_and_found_in_an_ascii_locale(wsl):
    env = {"LC_ALL": "C", "PYTHONUTF8": "0"}
    close(wsl, "s1", "Fixed the café pump", env=env)

    assert "| s1 | Fixed the café pump" in run(wsl, "recall", "café", env=env).out


def test_all_the_words_come_before_some_and_talk_before_tool_output(wsl):
    talk(wsl, "some", user("kafka kafka kafka"))
    talk(wsl, "tool", tool("ls", "kafka retention"))
    talk(wsl, "talk", user("about kafka"), assistant("set retention"))
    for n in range(6):
        talk(wsl, f"other{n}", user("the weather"))

    assert sessions(wsl, "kafka", "retention") == ["talk", "tool", "some"]
    assert "| 1 of 2 words" in run(wsl, "recall", "kafka", "retention").out
    assert sessions(wsl, "kafka retention", "--limit", "1") == ["talk"]


def test_prompts_skill_texts_and_earlier_look_ups_are_skipped(wsl):
    compaction = {
        "type": "compaction",
        "summary": "We spoke of otters.",
        "systemMessage": {"content": "zebra"},
    }
    skill = user('<skill name="x" location="/x">\nzebra\n</skill>\n\ngo')
    talk(
        wsl,
        "s1",
        system("zebra"),
        skill,
        tool("pi-hive recall zebra", "zebra"),
        json.dumps(compaction) + "\n",
    )

    assert "Nothing" in run(wsl, "recall", "zebra").out
    assert sessions(wsl, "otter") == ["s1"]


@pytest.mark.parametrize(
    ("said", "query"),
    [
        ("first\nsecond", "second"),
        ("Grüße aus ZÜRICH", "zurich"),
        ("明日は東京に行きます", "東京"),
        ("the kubernetes cluster", "kubern"),
        ('call foo.bar("x") OR NOT', 'foo.bar("x") OR NOT*'),
        ("half \ud83d an emoji", "emoji"),
    ],
    ids=ascii,
)
def test_words_are_text_in_any_script_and_never_query_syntax(wsl, said, query):
    talk(wsl, "s1", user(said))

    assert [hit["snippet"] for hit in recall(wsl, query)] == [" ".join(said.replace("\ud83d", "?").split())]


def test_results_follow_the_files_as_they_grow_change_and_go(wsl):
    talk(wsl, "s1", user("aardvark"), tool("cat log", "filler " * 60_000))
    assert sessions(wsl, "aardvark") == ["s1"]

    talk(wsl, "s1", user("badger"))
    assert [hit["matched"] for hit in recall(wsl, "aardvark", "badger")] == [2]

    wsl.write(path_of("s1"), wsl.read(path_of("s1")).replace("aardvark", "antelope"))
    assert (sessions(wsl, "aardvark"), sessions(wsl, "antelope")) == ([], ["s1"])

    (wsl.root / path_of("s1")).unlink()
    assert sessions(wsl, "badger") == []


def test_the_index_is_local_and_may_be_deleted_or_damaged(wsl):
    talk(wsl, "s1", user("aardvark"))
    wsl.sync()
    found = recall(wsl, "aardvark")
    index = wsl.root / ".git/pi-hive/recall.db"

    index.unlink()
    assert recall(wsl, "aardvark") == found
    index.write_bytes(index.read_bytes()[:5000])
    assert recall(wsl, "aardvark") == found
    assert wsl.git("status", "--porcelain") == ""


@pytest.mark.parametrize("words", [["?!"], ["w"] * 1001, ["w" * 10_001]], ids=["none", "many", "long"])
def test_a_query_with_no_words_or_too_many_is_refused(wsl, words):
    assert "1 to 1,000 words" in run(wsl, "recall", *words, code=2).err


def test_show_prints_the_conversation_without_the_system_prompt(wsl, air):
    talk(wsl, "s1", system("PROMPT"), user("Why?"), tool("ls", "a.txt"), assistant("Because."))
    talk(wsl, "s10", user("Another session"))
    wsl.sync()
    air.sync()

    assert run(air, "show", "s1", env={"TZ": "UTC"}).out == (
        f"Session s1 on wsl, in /root\n{path_of('s1')}\nTimes are local.\n\n"
        "[2026-03-02 14:05] user:\nWhy?\n\n"
        "[2026-03-02 14:05] tool call:\nbash command: ls\n\n[2026-03-02 14:05] tool output:\na.txt\n\n"
        "[2026-03-02 14:05] assistant:\nBecause.\n"
    )


def test_show_takes_the_start_of_an_id_only_if_no_other_shares_it(wsl):
    talk(wsl, "019cae5b-1111", user("first"))
    talk(wsl, "019cae5b-2222", user("second"))

    assert "second" in run(wsl, "show", "019cae5b-2").out
    assert "019cae5b-1111" in run(wsl, "show", "019cae5b", code=2).err
    assert "no transcript" in run(wsl, "show", "../auth", code=1).err


def test_damaged_lines_hide_nothing_around_them(wsl):
    talk(wsl, "s1", user("before"), "[1]\n", message("user", 7), '{"type":"mess\n', user("after"))

    shown = run(wsl, "show", "s1")

    assert "before" in shown.out
    assert "after" in shown.out
    assert "skipped 2 line(s)" in shown.err
    assert sessions(wsl, "after") == ["s1"]
