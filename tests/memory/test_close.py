import re
import time
from datetime import datetime, timedelta, timezone

import pytest
from pi_hive.memory import shown
from pi_hive.memory.load import load

from tests.memory.sessions import (
    EPISODIC,
    SEMANTIC,
    WORKING,
    close,
    close_here,
    diaries,
    hive_of,
    memory,
    run,
    subjects,
    talk,
    user,
)

SESSION = "019cae5b-7c1e-7a40-9d3b-5f2a8c41e6d7"
TEXTS = {
    "diary": "Found the leak.",
    "working": "## Active focus\nthe pump",
    "semantic": "- Valves are metric",
}


def test_a_close_on_wsl_reaches_air_in_the_formats_of_the_spec(wsl, air):
    close(wsl, SESSION, "Fixed the pump", **TEXTS)
    air.sync()

    line = air.read(EPISODIC).splitlines()[-1]
    when = re.fullmatch(rf"- (\d{{4}}-\d\d-\d\d \d\d:\d\d) \| {SESSION} \| Fixed the pump", line)[1]
    day = when[:10].replace("-", "")
    assert air.read(f"memory/diary/{day}.md") == f"## {when} | wsl | {SESSION}\n\nFound the leak.\n"
    assert air.read(WORKING).startswith("# Working memory\n\n## Active focus\n\nthe pump\n\n## Projects\n")
    assert air.read(SEMANTIC).endswith("\n- Valves are metric\n")
    assert f"session: Fixed the pump ({when})" in subjects(air)


def test_a_second_entry_of_the_day_follows_a_separator(wsl):
    close(wsl, "s1", "one", diary="Same words.")
    close(wsl, "s2", "two", diary="Same words.")

    assert re.search(r"Same words\.\n\n---\n\n## .* \| s2\n\nSame words\.\n$", diaries(wsl))


def test_a_repeated_close_adds_nothing_and_says_so(wsl):
    close(wsl, SESSION, "Fixed the pump", **TEXTS)
    before = memory(wsl), subjects(wsl)

    again = close(wsl, SESSION, "Fixed the pump", **TEXTS)

    assert "nothing changed" in again.out
    assert (memory(wsl), subjects(wsl)) == before


def test_a_close_repeated_days_later_finds_its_diary_entry(wsl):
    wsl.append(EPISODIC, "- 2020-01-01 23:59 | s1 | late\n")
    wsl.write("memory/diary/20200101.md", "## 2020-01-01 23:59 | wsl | s1\n\nWorked late.\n")

    assert "nothing changed" in close(wsl, "s1", "late", diary="Worked late.").out


def test_a_key_is_masked_everywhere_and_its_close_is_still_known_when_repeated(wsl, air):
    key = "sk-test-4f9a8b7c6d5e4f3a2b1c0d9e"
    wsl.write("auth.json", f'{{"mock": {{"type": "api_key", "key": "{key}"}}}}')

    first = close(wsl, "s1", f"set {key}", diary=f"The key is {key}", semantic=f"- key {key}")
    again = close(wsl, "s1", f"set {key}", diary=f"The key is {key}", semantic=f"- key {key}")
    air.sync()

    assert "nothing changed" in again.out
    assert "(login-key) in memory/" in first.out and key not in first.out
    assert "The key is" in diaries(air)
    assert key not in air.git("log", "-p")
    assert close_here(wsl, "s2", retract=f"- key {key}").retracted


def test_a_repeated_close_keeps_the_rewrite_that_air_made_meanwhile(wsl, air):
    close(air, "s1", "air's", working="do NOT deploy")
    close(wsl, "s2", "wsl's", working="deploy now")

    close(wsl, "s2", "wsl's", working="deploy now")

    assert "do NOT deploy" in wsl.read(WORKING)


@pytest.mark.parametrize("mode", ["union", "regenerate"])
def test_a_close_replaces_what_its_session_saw_or_wrote_and_keeps_the_rest(wsl, air, mode):
    wsl.git("config", "hive.workingMemory", mode)
    close_here(wsl, "s0", working="the old plan")
    air.sync()
    load(hive_of(wsl), "s1")
    close_here(air, "s2", working="air's thread")
    wsl.sync()

    close_here(wsl, "s1", "draft", caller="s1", working="first draft")
    close_here(wsl, "s1", "final", caller="s1", working="wsl's thread")

    texts = ("the old plan", "air's thread", "first draft", "wsl's thread")
    assert [text for text in texts if text in wsl.read(WORKING)] == ["air's thread", "wsl's thread"]


def test_a_slow_load_that_pi_gave_up_on_does_not_count_as_seen(wsl):
    slow_start = time.time()
    load(hive_of(wsl), "s1", synced=False)
    close_here(wsl, "s2", working="another terminal's thread")
    shown.record_load(hive_of(wsl), "s1", slow_start, [wsl.read(WORKING)])

    close_here(wsl, "s1", caller="s1", working="mine")

    assert "another terminal's thread" in wsl.read(WORKING)


def test_a_pi_that_loaded_nothing_replaces_nothing_and_a_close_from_outside_replaces_all(wsl):
    close_here(wsl, "s0", working="first thread")
    close(
        wsl, "s1", "inside", working="second thread", env={"PI_SESSION_ID": "s1", "PI_CODING_AGENT": "true"}
    )
    assert wsl.read(WORKING).count(" thread\n") == 2

    close(wsl, "s1", "outside", working="only thread")
    assert wsl.read(WORKING).count(" thread\n") == 1


def test_load_counts_each_close_of_its_session_even_a_repeated_one(wsl):
    counts = []
    for _ in range(3):
        counts.append(tuple(load(hive_of(wsl), "s1").closed[:2]))
        close_here(wsl, "s1", "Fixed the pump", caller="s1")

    assert counts == [(0, ""), (1, "Fixed the pump"), (2, "Fixed the pump")]


def test_a_summary_stays_one_line_of_text(wsl):
    close(wsl, "s1", "-a | b\r\n$(touch pwned) `id`\n# 100% 'é'\u2028end")

    text = "-a | b $(touch pwned) `id` # 100% 'é' end"
    assert wsl.read(EPISODIC).splitlines()[-1].endswith(f" | s1 | {text}")
    assert subjects(wsl)[0].startswith(f"session: {text} (")


def test_lines_from_different_time_zones_carry_the_real_time(wsl, air):
    close(wsl, "s1", "east", env={"TZ": "EAST-14"})
    close(air, "s2", "west", env={"TZ": "WEST+12"})

    times = re.findall(r"^- (.*?) \| s\d", air.read(EPISODIC), re.MULTILINE)
    ages = [datetime.now(timezone.utc) - datetime.fromisoformat(f"{when}+00:00") for when in times]
    assert [timedelta(0) <= age < timedelta(minutes=10) for age in ages] == [True, True]


@pytest.mark.parametrize(
    "saved", ["- 2020-01-01 10:00 | s0 | old", "\ufeff- 2020-01-01 10:00 | s0 | old\r\n"]
)
def test_a_line_is_never_glued_to_one_that_an_editor_saved(wsl, saved):
    wsl.write(EPISODIC, saved)

    close(wsl, "s1", "new")

    assert re.fullmatch(
        rb"- 2020-01-01 10:00 \| s0 \| old\n- .* \| s1 \| new\n", (wsl.root / EPISODIC).read_bytes()
    )


def test_texts_saved_on_windows_count_as_the_same_close(wsl):
    close(wsl, "s1", "pump", **TEXTS)
    windows = {name: "\ufeff\r\n" + text.replace("\n", "\r\n") + "\r\n\r\n" for name, text in TEXTS.items()}

    assert "nothing changed" in close(wsl, "s1", "pump", **windows).out


def test_bytes_that_are_not_utf8_survive_in_the_file_that_close_adds_to(wsl):
    (wsl.root / SEMANTIC).write_bytes(b"- caf\xe9\n")

    close(wsl, "s1", "tea", semantic="- tea")

    assert (wsl.root / SEMANTIC).read_bytes() == b"- caf\xe9\n- tea\n"


def test_a_close_after_memory_was_deleted_does_not_spread_the_loss(wsl, air):
    close(wsl, "s1", "first", semantic="- old fact")
    (wsl.root / EPISODIC).unlink()
    (wsl.root / SEMANTIC).unlink()

    close(wsl, "s2", "second", semantic="- new fact")
    air.sync()

    assert re.findall(r"\| (s\d) \|", air.read(EPISODIC)) == ["s1", "s2"]
    assert air.read(SEMANTIC).endswith("- old fact\n- new fact\n")


def test_a_shortened_id_is_written_whole_unless_two_sessions_share_it(wsl):
    talk(wsl, SESSION, user("hello"))
    close(wsl, SESSION[:8], "short")
    assert f"| {SESSION} | short" in wsl.read(EPISODIC)

    talk(wsl, SESSION[:9] + "ffff-7a40-9d3b-5f2a8c41e6d7", user("hello"))
    assert "fits 2 sessions" in close(wsl, SESSION[:8], "vague", code=2).err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("session", "summary", "texts", "cause"),
    [
        ("", "fine", {}, "not a session id"),
        ("a | b", "fine", {}, "not a session id"),
        ("s1", " \n", {}, "summary has 0 characters"),
        ("s1", "x" * 1001, {}, "summary has 1001 characters"),
        ("s1", "fine", {"working": "\n"}, "would wipe"),
        ("s1", "fine", {"working": "# Working memory\r\n## Blockers\r\n- none\r\n-\r\n"}, "unfilled"),
        ("s1", "One line on what this session did", {}, "placeholder"),
        ("s1", "fine", {"semantic": "café".encode("utf-16")}, "not UTF-8"),
        ("s1", "fine", {"semantic": "x" * (256 * 1024 + 1)}, "over 256 KB"),
        ("s1", "fine", {"working": "<<<<<<< HEAD\n1\n=======\n2\n>>>>>>> 5d6e7f8\n"}, "conflict markers"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_named_and_changes_no_file(wsl, session, summary, texts, cause):
    before = memory(wsl), subjects(wsl)

    refused = close(wsl, session, summary, diary="A good entry.", code=2, **texts)

    assert cause in refused.err
    assert (memory(wsl), subjects(wsl)) == before


@pytest.mark.parametrize(("path", "cause"), [("/no/such/file", "cannot read"), ("/dev/zero", "over 256 KB")])
def test_a_file_that_is_missing_or_endless_is_refused(wsl, path, cause):
    assert cause in run(wsl, "close", "--session-id", "s1", "--summary", "x", "--diary", path, code=2).err


def test_a_close_made_offline_is_committed_and_travels_later(wsl, air):
    wsl.go_offline()
    close(wsl, "s1", "on the train", code=75)
    wsl.go_online()
    assert subjects(wsl)[0].startswith("session: on the train")

    wsl.sync()
    air.sync()

    assert "| s1 | on the train" in air.read(EPISODIC)
