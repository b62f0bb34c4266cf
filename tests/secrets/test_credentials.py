"""Credentials stay home."""

import json
import re

import pytest
from pi_hive.features import open_hive
from pi_hive.secrets import credentials
from pi_hive.secrets.scanner import fingerprints
from pi_hive.store.layout import EPISODIC

from tests.support.keys import made_up
from tests.support.transcripts import PATH, entry, header, ids

KEY = "sk-test-4f9a8b7c6d5e4f3a2b1c"
MASK = r"\[masked by pi-hive \w+\]"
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
    assert wsl.read(PATH) == header() + entry("a", None, text=AUTH) and wsl.clean


@pytest.mark.slow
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
    wsl.sync("offline", message="session: pasted\n\nClosed-session: one")
    wsl.write("auth.json", AUTH.replace(KEY, pasted))
    wsl.go_online()
    hive.converge()
    assert pasted.encode() not in hive.everything_pushed() and pasted in wsl.read(PATH)
    assert air.git("log", "--format=%B", "--", PATH) == "session: pasted\n\nClosed-session: one"


@pytest.mark.parametrize("where", ["auth.json", "projects/notes", "message"])
def test_a_key_committed_by_hand_stays_in_the_reflog(hive, wsl, air, where):
    wsl.write("projects/fine", "fine")
    wsl.write("projects/notes", KEY if where == "projects/notes" else "notes")
    wsl.git("add", "-f", "projects", *["auth.json"] * (where == "auth.json"))
    wsl.git("commit", "-m", KEY if where == "message" else "by hand")
    commit = wsl.head
    wsl.sync()
    air.sync()
    assert KEY.encode() not in hive.everything_pushed()
    assert air.read("projects/fine") == "fine" and wsl.read("auth.json") == AUTH
    assert commit in wsl.git("log", "--walk-reflogs", "--format=%H")


def test_a_pasted_token_is_masked_and_status_tells_what_cron_did(hive, wsl):
    token = "ghp_" + made_up(36)
    wsl.write(PATH, header() + entry("a", None, text=f"use\n{token}"))
    assert wsl.run("sync", "--cron").code == 0
    for told in (wsl.run("status").out, wsl.read(".git/pi-hive/log")):
        assert f"(github-token) in {PATH}" in told and token not in told
    assert token.encode() not in hive.everything_pushed() and ids(wsl.read(PATH)) == ["one", "a"]


def test_keys_from_the_environment_and_from_pi_are_masked_by_a_later_sync(hive, wsl, monkeypatch):
    keys, ran = [made_up(32) for _ in range(3)], wsl.root.parent / "ran"
    wsl.write("models.json", json.dumps({"a": {"apiKey": "$WORK"}, "b": {"apiKey": f"!touch {ran}"}}))
    with monkeypatch.context() as shell:
        shell.setenv("MISTRAL_API_KEY", keys[0])
        shell.setenv("WORK", keys[1])
        wsl.sync()
    credentials.learn(open_hive(str(wsl.root)), [keys[2], "sk-no-key-required"])
    wsl.append(EPISODIC, f"- {' '.join(keys)} sk-no-key-required\n")
    assert len(wsl.sync().warnings) == 2
    assert re.search(rf"- ({MASK} ){{3}}sk-no-key-required$", wsl.git("show", f"HEAD:{EPISODIC}"))
    kept = b"".join(note.read_bytes() for note in (wsl.root / ".git/pi-hive").glob("keys*.json"))
    assert not ran.exists() and not [key for key in keys if key.encode() in kept]


def test_an_allowed_token_travels_and_what_is_on_the_remote_is_left_alone(hive, wsl, air):
    line = f"- ghp_{made_up(36)}\n"
    wsl.git("config", "hive.secretAllow", '["github-token"]')
    for path in (EPISODIC, "projects/notes"):
        wsl.append(path, line)
    hive.converge()
    for path in (EPISODIC, "projects/notes"):
        air.append(path, "- more\n")
    air.git("commit", "-m", "by hand", "projects")
    result = air.sync()
    assert not result.warnings and not result.held and line in air.read(EPISODIC)


def test_of_what_format_1_fingerprinted_only_keys_are_still_masked(hive):
    node, retired = hive.configure(hive.bare_node("old")), made_up(32)
    known = [mark[:3] for value in ("db.staging.example.com", retired) for mark in fingerprints(value, "")]
    node.write(".git/pi-hive/secrets.json", json.dumps({"format": 1, "known": known}))
    node.write("mcp.json", json.dumps({"db": {"env": {"PGHOST": "db.staging.example.com"}}}))
    node.write("memory/hosts.md", f"db.staging.example.com {retired}\n")
    node.sync()
    assert re.fullmatch(f"db.staging.example.com {MASK}", node.git("show", "HEAD:memory/hosts.md"))


@pytest.mark.parametrize("escaped", [True, False])
def test_a_known_password_is_masked_however_json_spells_its_letters(hive, wsl, escaped):
    ending = made_up(10)
    config = json.dumps({"db": {"env": {"PGPASSWORD": f"Kä{ending}"}}}, ensure_ascii=escaped)
    wsl.write("mcp.json", config)
    wsl.write(PATH, header() + entry("a", None, text=config) + entry("b", "a", text=f"Kä{ending}"))
    wsl.sync()
    assert ending.encode() not in hive.everything_pushed() and ids(wsl.read(PATH)) == ["one", "a", "b"]
