import re
import time

import pytest

from tests.memory.sessions import EPISODIC, SEMANTIC, WORKING, close, run


def notices(node, *words):
    return run(node, "load", "--json", *words).json["notices"]


def test_load_on_air_prints_what_wsl_wrote(wsl, air):
    wsl.append("AGENTS.md", "Be brief.\n")
    close(wsl, "s1", "Fixed the pump", diary="Found the leak.", working="the valve", semantic="- Use metric")

    loaded = run(air, "load").out

    assert loaded.startswith("===== AGENTS.md")
    assert re.search(
        "Be brief.*Use metric.*the valve.*s1 . Fixed the pump.*Found the leak", loaded, re.DOTALL
    )


def test_the_twelve_newest_lines_go_by_time_not_by_place_in_the_file(wsl, air):
    wsl.append(EPISODIC, "".join(f"- 2026-03-02 10:0{n} | new{n} | x\n" for n in range(3)))
    wsl.sync()
    air.append(EPISODIC, "".join(f"- 2026-03-01 10:{n} | old{n} | x\n" for n in range(10, 25)))
    air.sync()

    shown = re.findall(r"\| (\w+) \| x", run(wsl, "load").out)

    assert shown == [f"old{n}" for n in range(16, 25)] + ["new0", "new1", "new2"]


def test_only_the_three_newest_diaries_are_loaded(wsl):
    for name in ("20260104", "20251231", "20260101", "2026-01-02", "notes"):
        wsl.write(f"memory/diary/{name}.md", f"entry of {name}\n")

    assert re.findall(r"entry of (\S+)", run(wsl, "load").out) == ["20260101", "2026-01-02", "20260104"]


def test_past_the_size_limit_the_oldest_diary_text_is_cut(wsl):
    wsl.write(SEMANTIC, "".join(f"- fact {n}\n" for n in range(1000)))
    for day in "123":
        wsl.write(f"memory/diary/2026010{day}.md", "".join(f"day {day} line {n} é\n" for n in range(1500)))

    loaded = run(wsl, "load").out

    assert "diary text were cut" in loaded.splitlines()[0]
    assert len(loaded.encode()) < 50 * 1024
    assert all(text in loaded for text in ("- fact 0\n", "- fact 999", "day 3 line 0 ", "day 2 line 1499"))
    assert not any(text in loaded for text in ("day 2 line 0 ", "day 1 line"))


@pytest.mark.parametrize("ending", [b"\r\n", b"\r"])
def test_files_saved_with_a_bom_and_other_line_ends_load_like_clean_ones(wsl, ending):
    close(wsl, "s1", "pump", diary="One.\nTwo.", working="valve", semantic="- metric")
    clean = run(wsl, "load", "--no-sync").out
    for path in (wsl.root / "memory").rglob("*.md"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", ending).rstrip())

    assert run(wsl, "load", "--no-sync").out == clean


def test_a_file_in_another_encoding_is_named(wsl):
    (wsl.root / SEMANTIC).write_bytes("- café\n".encode("utf-16"))

    assert f"{SEMANTIC} is not UTF-8" in notices(wsl)[0]


def test_offline_load_says_so_and_prints_local_memory(wsl):
    close(wsl, "s1", "Fixed the pump")

    wsl.go_offline()
    loaded = run(wsl, "load").out
    wsl.go_online()

    assert "offline" in loaded.splitlines()[0]
    assert "Fixed the pump" in loaded


def test_a_laptop_that_stays_offline_is_told_since_when_and_no_more(wsl):
    wsl.go_offline()
    for _ in range(3):
        wsl.sync(expect="offline")
    first, second = (run(wsl, "load", "--json").json for _ in range(2))
    wsl.go_online()

    assert first == second
    assert (first["outcome"], first["attention"]) == ("offline", False)
    since = time.strftime("%Y-%m-%d %H:%M", time.gmtime(first["since"]))
    assert [notice.partition(",")[0] for notice in first["notices"]] == [
        f"This node has been offline since {since} UTC"
    ]
    assert notices(wsl) == []


def test_load_leads_with_one_line_while_the_remote_keeps_refusing(hive, wsl):
    hook = hive.remote / "hooks/pre-receive"
    hook.parent.mkdir()
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    wsl.append("AGENTS.md", "Be brief.\n")

    loads = [run(wsl, "load", "--json").json for _ in range(3)]

    leads = [each["notices"][0].startswith("TROUBLE: sync has kept failing since") for each in loads]
    assert leads == [False, False, True]
    assert all(each["attention"] for each in loads)


def test_a_session_checkpointed_all_day_does_not_hide_the_laptop_s_close(wsl):
    closes = [f"- 2026-03-01 10:{n} | laptop{n} | x\n" for n in range(10, 25)]
    hourly = [f"- 2026-03-02 {hour:02}:00 | bridge | hour {hour}\n" for hour in range(18)]
    wsl.append(EPISODIC, "".join(["- 2026-03-01 09:00 | laptop24 | earlier\n", *closes, *hourly]))

    shown = run(wsl, "load", "--json").json["sections"]["episodic"]

    assert shown + "\n" == "".join(closes[-11:] + hourly[-12:])


def test_two_rewrites_are_both_shown_and_flagged_until_the_next_close(wsl, air):
    close(wsl, "s1", "wsl's", working="deploy now")
    close(air, "s2", "air's", working="do NOT deploy")

    loaded = run(wsl, "load").out
    assert "two rewrites" in loaded.splitlines()[0]
    assert "## Active focus\n\ndeploy now\n" in loaded
    assert "## Active focus\n\ndo NOT deploy\n" in loaded

    close(wsl, "s3", "settled", working="deploy on Monday")
    assert notices(air) == []
    assert air.read(WORKING).count("deploy") == 1


def test_under_regenerate_the_displaced_rewrite_is_shown_until_the_next_close(wsl, air):
    for node in (wsl, air):
        node.git("config", "hive.workingMemory", "regenerate")
    close(wsl, "s1", "wsl's", working="deploy now")
    close(air, "s2", "air's", working="do NOT deploy")

    loaded = run(wsl, "load").out
    assert wsl.read(WORKING).count("deploy") == 1
    assert all(text in loaded for text in ("two rewrites", "deploy now", "do NOT deploy"))

    close(wsl, "s3", "settled", working="deploy on Monday")
    assert notices(air) == []
    assert air.git("ls-files", "conflicts") == ""


def test_a_waiting_conflict_is_named(wsl, air):
    for node in (wsl, air):
        node.write("skills/deploy/SKILL.md", f"as {node.name} has it\n")
        node.sync()

    assert notices(wsl) == ["skills/deploy/SKILL.md has an open conflict. Run `pi-hive resolve`."]
