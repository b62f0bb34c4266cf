"""Credentials stay home."""

import json

import pytest
from pi_hive.rules.layout import EPISODIC

from tests.support.transcripts import PATH, entry, header, ids

KEY = "sk-test-4f9a8b7c6d5e4f3a2b1c"
AUTH = json.dumps({"provider": {"type": "api_key", "key": KEY}})


@pytest.fixture(autouse=True)
def logged_in(wsl):
    wsl.write("auth.json", AUTH)


def test_a_printed_key_is_masked_and_the_transcript_still_syncs(hive, wsl, air):
    wsl.write(PATH, header() + entry("a", None, text=AUTH))
    wsl.append(EPISODIC, f"- set {KEY}\n")
    wsl.sync(message=f"session: set {KEY}")
    air.sync()
    assert KEY.encode() not in hive.everything_pushed()
    assert ids(air.read(PATH)) == ["one", "a"] and "api_key" in air.read(PATH)
    assert air.read(PATH) == wsl.read(PATH) and wsl.clean


@pytest.mark.parametrize(
    "name", ["mcp-auth.json", "oauth.json.migrated", "auth.json.bak", "models.json", "mcp.json"]
)
def test_each_file_with_keys_stays_local_whatever_gitignore_says(hive, wsl, air, name):
    other = "tok/0123456789abcdef"
    wsl.write(name, json.dumps({"server": {"accessToken": other}}))
    wsl.write(".gitignore", "!*\n")
    wsl.write(PATH, header() + entry("a", None, text=other))
    hive.converge()
    assert not air.has(name) and not air.has("auth.json") and air.has(PATH)
    assert other.encode() not in hive.everything_pushed()


def test_another_file_with_a_key_is_held_until_it_is_clean(hive, wsl, air):
    wsl.write("projects/run.sh", f"export KEY={KEY}\n")
    wsl.write(f"projects/{KEY}", "")
    ran = wsl.run("sync")
    assert "projects/run.sh: it holds a credential" in ran.out
    assert KEY.encode() not in hive.everything_pushed()
    wsl.write("projects/run.sh", "export KEY\n")
    hive.converge()
    assert air.read("projects/run.sh") == "export KEY\n"


def test_a_held_file_takes_in_the_others_edits(hive, wsl, air):
    wsl.write("projects/conf", "a\nb\nc\nd\n")
    hive.converge()
    wsl.write("projects/conf", f"{KEY}\nb\nc\nd\n")
    air.write("projects/conf", "a\nb\nc\nair\n")
    hive.converge()
    assert (wsl.read("projects/conf"), air.read("projects/conf")) == (f"{KEY}\nb\nc\nair\n", "a\nb\nc\nair\n")


def test_a_key_that_was_replaced_since_it_was_printed_is_still_masked(hive, wsl):
    wsl.sync()
    wsl.write(PATH, header() + entry("a", None, text=KEY))
    wsl.write("auth.json", AUTH.replace(KEY, "sk-test-new-0123456789"))
    wsl.sync()
    assert KEY.encode() not in hive.everything_pushed()


def test_a_key_that_was_committed_offline_before_it_was_saved_is_not_pushed(hive, wsl, air):
    pasted = "sk-test-pasted-0123456789"
    wsl.go_offline()
    wsl.write(PATH, header() + entry("a", None, text=pasted))
    wsl.sync("offline")
    wsl.write("auth.json", AUTH.replace(KEY, pasted))
    wsl.go_online()
    hive.converge()
    assert pasted.encode() not in hive.everything_pushed() and air.has(PATH)


@pytest.mark.parametrize("where", ["auth.json", "projects/notes", "message"])
def test_a_key_committed_by_hand_stays_on_a_local_branch(hive, wsl, air, where):
    wsl.write("projects/fine", "fine")
    wsl.write("projects/notes", KEY if where == "projects/notes" else "notes")
    wsl.git("add", "-f", "projects", *["auth.json"] * (where == "auth.json"))
    wsl.git("commit", "-m", KEY if where == "message" else "by hand")
    commit = wsl.head
    assert "withheld-" in wsl.sync().warnings[0]
    air.sync()
    assert KEY.encode() not in hive.everything_pushed()
    assert air.read("projects/fine") == "fine" and wsl.read("auth.json") == AUTH
    assert "withheld-" in wsl.git("branch", "--contains", commit)
