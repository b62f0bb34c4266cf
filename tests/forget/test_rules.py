"""The rules have a version, so that nodes on different releases agree, whatever their commands print."""

import json
import os
import subprocess
import sys

import pytest
from pi_hive.forget.forgotten import RULES, Forgotten
from pi_hive.store.layout import EPISODIC, FORGOTTEN, SEMANTIC

from tests.support import releases, transcripts
from tests.support.forgetting import forget_text, traces_anywhere
from tests.support.hive import git

CODE = "door code 7741-zebra"
PRIVATE = "019c0ffe-0000-7000-8000-00000000aaaa"
OTHER = "019c0ffe-0000-7000-8000-00000000bbbb"


@pytest.fixture(scope="module")
def old_engine(tmp_path_factory):
    """Runs a command of release 1.1 on a node."""
    folder = tmp_path_factory.mktemp("released")
    try:
        checkout = releases.check_out(folder / "checkout", "1.1.0")
    except LookupError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    (folder / "pi_hive").symlink_to(checkout / releases.ENGINE)

    def run(node, *words):
        command = [sys.executable, "-S", "-m", "pi_hive", "--dir", node.root, *words]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout

    assert "1.1.0" in subprocess.getoutput(f"cd {folder} && {sys.executable} -S -m pi_hive --version")
    return run


def message(**fields):
    return {"type": "message", "message": fields}


def look_up(name, arguments, output):
    call = message(role="assistant", content=[{"type": "toolCall", "id": name, "arguments": arguments}])
    return call, message(role="toolResult", toolCallId=name, content=[{"type": "text", "text": output}])


def after_forgetting(*entries):
    forgotten = Forgotten()
    forgotten.add_session(PRIVATE)
    diary = f"## 2026-03-01 10:00 | wsl | {PRIVATE}\n\nThe diagnosis was hard.\n"
    forgotten.learn([("memory/diary/20260301.md", diary.encode())], ())
    text = "".join(json.dumps(entry, separators=(",", ":")) + "\n" for entry in entries)
    return [json.loads(line) for line in forgotten.content(transcripts.PATH, text.encode()).splitlines()]


@pytest.mark.parametrize(
    ("row", "shown"),
    [
        (
            "2026-03-01 10:00 | wsl | {} | user\n    {}",
            "Session {} on wsl, in /w\npath\nTimes are UTC.\n\n{}",
        ),
        ("* {} (yesterday, on wsl)\n  > {}\n  > more", "== a talk ==\nid: {}\n\nuser: {}"),
    ],
)
def test_what_a_look_up_quoted_goes_however_it_was_worded(row, shown):
    kept = row.format(OTHER, "The pump leaks") + "\nTwo found."
    whole = shown.format(PRIVATE, "My diagnosis")

    after = after_forgetting(
        *look_up("a", {"query": "news"}, f"{row.format(PRIVATE, 'My diagnosis')}\n{kept}"),
        *look_up("b", {"command": f"pi-hive show {PRIVATE[:13]}"}, whole),
        *look_up("c", {"session": OTHER}, f"The fan hums\nSee {PRIVATE}\nThe end"),
        message(role="bashExecution", command=f"pi-hive show {PRIVATE}", output=whole),
        message(role="user", content=f"Mend {PRIVATE} today"),
    )

    outputs = [entry["message"]["content"][0]["text"] for entry in after[1:6:2]]
    assert outputs == [kept, "[forgotten]", "The fan hums\nThe end"]
    assert after[6]["message"]["output"] == "[forgotten]"
    assert after[7]["message"]["content"] == "Mend [forgotten] today"


def test_the_extensions_own_entries_lose_a_sessions_memory_and_other_extensions_keep_theirs():
    line, episode = "The diagnosis was hard.", f"- 2026-03-01 10:00 | {PRIVATE} | A diagnosis"
    news = {"content": f"News:\n+ {episode}\n- {line}\n+ Tea", "details": {"edits": {"a": [[0, 2], line]}}}

    start, told, foreign = after_forgetting(
        {"type": "custom", "customType": "pi-hive-start", "data": {"memory": {"a": [f"Tea\n{line}"]}}},
        {"type": "custom_message", "customType": "pi-hive-news", **news},
        {"type": "custom", "customType": "todo", "data": line},
    )

    assert start["data"] == {"memory": {"a": ["Tea\n[forgotten]"]}} and foreign["data"] == line
    assert "diagnosis" not in str(told) and told["content"].endswith("\n+ Tea")
    assert told["details"] == {"edits": {"a": [[0, 2], "[forgotten]"]}}


@pytest.mark.slow
def test_both_releases_rewrite_alike_by_a_record_of_the_old_one(hive, master, wsl, air, old_engine):
    wsl.append(SEMANTIC, f"- {CODE}\n")
    wsl.sync()
    air.sync()
    wsl.write("projects/bot.yml", f"note: the {CODE}\n")  # where the two versions of the rules differ
    wsl.git("add", "-A")
    wsl.git("commit", "--quiet", "-m", "on both laptops")
    air.git("pull", "--quiet", str(wsl.root), "main")
    (text := hive.folder / "text").write_text(CODE)

    old_engine(master, "forget", "--text-file", text, "--yes")
    old_engine(air, "sync")
    wsl.sync()

    assert git(hive.remote, "log", "--format=%s").count("on both laptops") == 1
    wsl.write("projects/new.yml", f"note: {CODE}, they said\n")
    hive.converge()
    assert master.read("projects/new.yml").startswith("note: forgotten") and master.set_aside() == []
    assert traces_anywhere(hive, CODE) == {}


@pytest.mark.slow
def test_a_node_on_the_old_release_follows_a_new_record(hive, master, wsl, old_engine):
    wsl.write("projects/bot.json", '{"chatId": 918273645}\n')
    old_engine(wsl, "sync")
    wsl.append(EPISODIC, "- Unpushed, about 918273645\n")

    result = forget_text(master, "918273645")
    old_engine(wsl, "sync")
    master.sync()

    assert (
        json.loads(master.read(result.record))["rules"] == RULES and "follows on wsl" in result.warnings[-1]
    )
    assert wsl.head == master.head and traces_anywhere(hive, "918273645") == {}
    assert json.loads(wsl.read("projects/bot.json")) == {"chatId": 0}
    assert master.read(EPISODIC).endswith("- Unpushed, about [forgotten]\n")


def test_a_node_that_meets_newer_rules_commits_its_work_and_sends_none(hive, master, wsl):
    master.write(f"{FORGOTTEN}/later.commits", "")
    master.write(f"{FORGOTTEN}/later.json", json.dumps({"rules": RULES + 1}))
    master.git("add", "-A")
    master.git("commit", "--quiet", "-m", "forget: a text")
    master.git("push", "--quiet")

    for fact in ("- First\n", "- Second\n"):
        wsl.append(SEMANTIC, fact)
        ran = wsl.run("sync")
        assert ran.code == 1 and "newer rules" in ran.err and wsl.clean
    assert git(hive.remote, "rev-parse", "main") == master.head
