"""What `forget` removes, what it keeps, and when it refuses."""

import base64
import json
import os
import pty
import random
import subprocess

import pytest
from pi_hive.doctor.tree import secrets_in_history
from pi_hive.features import open_hive
from pi_hive.forget import replace_history
from pi_hive.store import fleet
from pi_hive.store.layout import SEMANTIC

from tests.support import transcripts
from tests.support.forgetting import forget_session, forget_text, prompt, stashed, traces, traces_anywhere
from tests.support.hive import git

CODE = 'The "back" door code is 7741-zèbre'
CORE = "7741-z"  # in every spelling of it


@pytest.fixture
def text_file(tmp_path):
    (tmp_path / "forget.txt").write_bytes(f"\ufeff\r\n- {CODE}  \r\n\r\n".encode())
    return tmp_path / "forget.txt"


@pytest.mark.slow
def test_a_door_code_leaves_every_file_name_message_ref_and_cache(hive, master, wsl, text_file):
    mirror = hive.folder / "mirror.git"
    git(hive.folder, "clone", "--quiet", "--bare", str(hive.remote), str(mirror))
    master.git("config", "hive.mirror", str(mirror))
    wsl.append(SEMANTIC, f"- Tea, no sugar\n- {CODE}\n- Note: {CODE}, since May\n")
    talk = transcripts.entry("b", "a", 1, f"say {CODE}!") + transcripts.entry(
        "c", "b", 2, json.dumps({"x": CODE})
    )
    wsl.write(transcripts.PATH, transcripts.header() + prompt("a", None, f"Memory:\n- {CODE}\n") + talk)
    wsl.write(f"projects/{CODE}/plan.md", "a plan\n")
    wsl.write("conflicts/air-12345678/skills/a.md", f"{CODE} again\n")
    wsl.write("projects/data.bin", b"\0\1" + CODE.encode() + b"\2")
    wsl.sync(message=f"learnt that {CODE}")
    wsl.git("tag", "-a", "-m", f"with {CODE}", "v1")
    wsl.push_raw("v1")
    wsl.push_raw("main:refs/heads/side")
    wsl.git("branch", "withheld-1234")
    for number in (1, 2):
        wsl.append(SEMANTIC, f"- stashed {number}: {CODE}\n")
        wsl.git("stash", "--quiet")
    for leftover in (
        "rr-cache/ab/preimage",
        "damaged/refs/x",
        "pi-hive/log",
        "pi-hive/new/cache",
        "COMMIT_EDITMSG",
    ):
        wsl.write(f".git/{leftover}", CODE)
    hive.converge()
    assert wsl.run("recall", "door").code == 0

    ran = master.run("forget", "--text-file", text_file, "--yes")
    synced = wsl.sync()

    assert ran.code == 0 and "rotate" in ran.out and "backups" in ran.out and SEMANTIC in ran.out
    assert CORE not in ran.out + ran.err + str(synced)
    assert traces_anywhere(hive, CORE) == {} and traces(mirror, CORE) == []
    assert git(mirror, "rev-parse", "main") == wsl.head == master.head and wsl.clean
    assert wsl.read(SEMANTIC).endswith("\n- Tea, no sugar\n- Note: [forgotten], since May\n")
    said = [json.loads(line)["message"]["content"] for line in wsl.read(transcripts.PATH).splitlines()[1:]]
    assert said == ["Memory:\n- [forgotten]\n", "say [forgotten]!", '{"x": "[forgotten]"}']
    assert b"a plan\n" in wsl.files().values()
    assert len(wsl.files()["projects/data.bin"]) == len(CODE.encode()) + 3
    assert wsl.git("rev-parse", "v1^{}", "withheld-1234") == git(hive.remote, "rev-parse", "v1^{}", "side")
    assert len(stashed(wsl)) == 2 and "stashed 1: [forgotten]" in "".join(stashed(wsl))
    with pytest.raises(AssertionError, match="non-fast-forward"):
        wsl.push_raw("+main~1:main")

    assert not forget_text(master, CODE).record and master.head == wsl.head


@pytest.mark.slow
def test_it_shows_what_would_go_and_changes_nothing_until_it_is_told_to(hive, master, text_file):
    master.append(SEMANTIC, f"- {CODE}\n")
    master.sync()
    master.write("projects/new.md", CODE)
    with open(text_file, "a") as file:
        file.write("never written anywhere\n")
    before = master.head, master.files(), git(hive.remote, "for-each-ref")

    dry = master.run("forget", "--text-file", text_file, "--dry-run", "--yes", "--json")
    unasked = master.run("forget", "--text-file", text_file, stdin="yes\n")

    assert (dry.code, dry.json["edited"], dry.json["unmatched"]) == (0, [SEMANTIC, "projects/new.md"], [4])
    assert unasked.code == 2 and "--yes" in unasked.err and SEMANTIC in unasked.out
    assert before == (master.head, master.files(), git(hive.remote, "for-each-ref"))
    for answer, code in (("\n", 1), ("y\n", 0)):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, answer.encode())
        ran = subprocess.run(
            master.command("forget", "--text-file", text_file), stdin=terminal, capture_output=True
        )
        assert ran.returncode == code and SEMANTIC.encode() in ran.stderr
        assert bool(traces(hive.remote, CORE)) == bool(code)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"long enough\nthe\n", "line 2 of the text file is too short"),
        (b"TimeStamp\n--------\nsemantic-memory\n", "line 1, 2, 3 of"),
        (b" \r\n\r\n", "has 0 lines"),
        ("a secret".encode("utf-16"), "not UTF-8"),
        (b"a secret\n" * 1001, "has 1001 lines"),
    ],
    ids=["short", "common", "blank", "utf-16", "long"],
)
def test_a_text_file_that_would_do_harm_or_nothing_is_refused(master, tmp_path, content, complaint):
    (tmp_path / "text").write_bytes(content)
    head = master.head
    ran = master.run("forget", "--text-file", tmp_path / "text", "--yes")
    assert ran.code == 2 and complaint in ran.err and master.head == head


def test_it_refuses_on_a_side_node_for_an_unknown_session_and_while_a_node_is_on_an_old_engine(master, wsl):
    assert "has no session" in master.run("forget", "--session", "", "--yes").err
    wsl.write(transcripts.PATH, transcripts.header())
    wsl.git("add", "-A")
    wsl.git("commit", "--quiet", "--author=air <pi@air>", "-m", "sync: 1 file from air")
    wsl.push_raw()
    wsl.sync()
    wsl.go_offline()
    assert "on the master" in wsl.run("forget", "--session", "one", "--yes").err

    ran = master.run("forget", "--session", "one", "--yes")
    assert ran.code == 1 and "bring it back: air." in ran.err and master.has(transcripts.PATH)

    master.write(fleet.record_path("air"), fleet.record(left=True))
    assert forget_session(master, "one").removed == (transcripts.PATH,) and not master.has(transcripts.PATH)


def test_a_push_that_lands_during_the_rewrite_is_kept(hive, master, wsl, monkeypatch):
    wsl.append(SEMANTIC, f"- {CODE}\n")
    wsl.sync()
    move = replace_history._move_refs

    def push_first(*arguments):
        monkeypatch.setattr(replace_history, "_move_refs", move)
        wsl.append(SEMANTIC, f"- Just in time: {CODE}\n")
        wsl.sync()
        move(*arguments)

    monkeypatch.setattr(replace_history, "_move_refs", push_first)
    forget_text(master, CODE)

    assert master.read(SEMANTIC).endswith("- Just in time: [forgotten]\n") and traces(hive.remote, CORE) == []


def test_trailers_name_the_new_commits_and_blobs(master):
    master.write("skills/a.md", f"{CODE}\n")
    master.sync()
    blob, through = master.git("rev-parse", "HEAD:skills/a.md"), master.head
    master.write("skills/b.md", "b\n")
    master.sync(message=f"checkpoint: b\n\nDistilled-through: {through}\nResolution: {blob}")

    forget_text(master, CODE)

    through, blob = master.git("rev-parse", "HEAD~2", "HEAD:skills/a.md").split()
    assert (
        master.git("log", "-1", "--format=%b", "HEAD~1")
        == f"Distilled-through: {through}\nResolution: {blob}"
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "known", "later"),
    [("Mara Lindqvist", "mara lindqvist", "mara LINDQVIST"), ("Åsa Öberg", "åsa öberg", "ÅSA ÖBERG")],
)
def test_other_letter_cases_are_shown_and_go_too(hive, master, wsl, tmp_path, name, known, later):
    master.append(SEMANTIC, f"- Ask {name}\n")
    master.write(transcripts.PATH, transcripts.header() + transcripts.entry("a", None, 0, f"who is {known}?"))
    master.write("projects/call.md", f"call {known}\n")
    master.sync()
    wsl.write("projects/unpushed.md", f"From {later}\n")
    (text := tmp_path / "text").write_text(name)

    shown = master.run("forget", "--text-file", text, "--dry-run")
    done = master.run("forget", "--text-file", text, "--yes", "--json")
    hive.converge()

    assert known in shown.out and done.json["recased"] == [1] and known not in str(done.json)
    assert traces_anywhere(hive, name, known, later, json.dumps(known)[1:-1]) == {}
    assert master.read("projects/unpushed.md") == "From [forgotten]\n"


def test_a_short_word_stays_in_an_image_that_has_its_letters_by_chance(master):
    encoded = base64.b64encode(random.Random(3).randbytes(120)).decode()
    talk = transcripts.header() + transcripts.entry("a", None, 0, f"{encoded}qUArrY{encoded}")
    master.write(transcripts.PATH, talk + transcripts.entry("b", "a", 1, "see myQuarryPlan"))

    forget_text(master, "quarry")

    assert master.read(transcripts.PATH) == talk + transcripts.entry("b", "a", 1, "see my[forgotten]Plan")


@pytest.mark.slow
def test_doctor_finds_secrets_in_history_and_names_the_forget_that_removes_them(hive, master, wsl):
    token = "ghp_" + base64.b32encode(random.Random(1).randbytes(30)).decode()[:36].title()
    body = base64.encodebytes(random.Random(2).randbytes(200)).decode()
    key = f"-----BEGIN {'PRIVATE'} KEY-----\n{body}-----END PRIVATE KEY-----"
    wsl.write(transcripts.PATH, transcripts.header() + transcripts.entry("a", None, 0, f"use {key} now"))
    wsl.write("projects/deploy.sh", f"TOKEN={token}\n")
    wsl.git("add", "-A")
    wsl.git("commit", "--quiet", "-m", "as an older engine did")
    wsl.git("rm", "--quiet", "projects/deploy.sh")
    wsl.git("commit", "--quiet", "-m", "too late")
    wsl.push_raw()
    master.sync()

    found = master.run("doctor", "--history")
    assert "(github-token) in projects/deploy.sh" in found.out and "(private-key)" in found.out
    assert "`pi-hive forget --secrets`" in found.out and token not in found.out + found.err

    assert master.run("forget", "--secrets", "--yes").code == 0
    wsl.sync()
    assert (
        traces_anywhere(hive, token, body[:40]) == {}
        and list(secrets_in_history(open_hive(str(wsl.root)))) == []
    )
    assert '"use [forgotten] now"' in wsl.read(transcripts.PATH)
