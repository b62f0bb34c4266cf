import json
import os
import subprocess
import time
from datetime import datetime, timezone

import pytest
from pi_hive.features import open_hive
from pi_hive.sessions import catalogue, private

from tests.search.stories import ask, begin, entry
from tests.support.hive import git


def listed(node, *options):
    return [each["session"] for each in ask(node, "sessions", "--json", *options).json["sessions"]]


def test_air_lists_the_sessions_of_every_node_by_last_activity(wsl, air):
    prompt = entry("system", "user " * 40_000)
    old = begin(wsl, "old", prompt, "Why is\nthe pump slow?", time="2026-03-01T09:00", cwd="/root/code/app")
    begin(wsl, "done", "hello", json.dumps({"type": "session_info", "name": "Taxes"}) + "\n")
    wsl.append("memory/episodic-memory.md", "- 2026-03-02 15:00 | done | Not the old one\r\n")
    wsl.sync()
    air.sync()
    air.append(old, entry("assistant", "x" * 200_000, "2026-03-05T08:30") + '{"type":"mess')
    begin(air, "new", "unsynced", time="2026-03-04T10:00", cwd="/home/me/apple")

    found = ask(air, "sessions", "--json").json["sessions"]

    assert [[each[key] for key in ("session", "node", "date", "title", "closed")] for each in found] == [
        ["old", "wsl", "2026-03-05 08:30", "Why is the pump slow?", False],
        ["new", "air", "2026-03-04 10:00", "unsynced", False],
        ["done", "wsl", "2026-03-02 14:05", "Taxes", True],
    ]
    assert ask(air, "sessions", "--limit", "1", TZ="JST-9").out == (
        "2026-03-05 17:30 | wsl | old | /root/code/app | open\n    Why is the pump slow?\n"
        "The newest 1; --limit gives more.\n"
    )
    assert listed(air, "--project", "app") == ["old"]
    assert listed(air, "--node", "air") == ["new"]
    assert listed(air, "--since", "2026-03-04", "--until", "2026-03-04") == ["old", "new"]
    assert listed(air, "--until", "2026-03-01") == ["old"]
    assert "such as 2026-03-02" in ask(air, "sessions", "--since", "soon", code=2).err
    assert not air.has(".git/pi-hive/recall.db")


def test_sub_agents_go_by_the_id_in_their_header(wsl):
    for name in ("scout", "critic"):
        begin(wsl, f"{name}-1", f"{name} reporting", path=f"sessions/--root--/{name}/run-0/session.jsonl")

    assert not listed(wsl)
    assert ask(wsl, "show", "scout-1", "--json").json["session"] == "scout-1"
    assert "critic reporting" in ask(wsl, "show", "crit").out


def test_the_sessions_need_no_git_once_their_nodes_are_known(wsl, air, monkeypatch):
    resumed = begin(wsl, "resumed", "hello", time="2026-01-01T09:00")
    for minute in range(40):
        begin(wsl, f"s{minute}", "hello", time=f"2026-03-02T14:{minute:02}")
    begin(wsl, "scout", "hello", time="2026-04-01T09:00", path="sessions/--root--/x/run-0/session.jsonl")
    wsl.append(resumed, entry("user", "again", "2026-03-03T09:00"))
    wsl.sync()
    air.sync()
    found = list(catalogue.Catalogue(opened := open_hive(str(air.root))).newest(catalogue.paths(opened)))
    monkeypatch.setenv("PATH", "")

    assert [(each.session, each.node) for each in found[1:3]] == [("resumed", "wsl"), ("s39", "wsl")]
    assert list(catalogue.Catalogue(opened).newest(catalogue.paths(opened))) == found


SHOP = "forge.example/me/shop"


def checkout(folder, remote=SHOP):
    (folder / "api").mkdir(parents=True)
    git(folder, "init", "--quiet")
    git(folder, "remote", "add", "origin", f"https://{remote}.git")
    return folder


def work(node, session, root, day, *, inside="", project=SHOP, program=False):
    """A session as the extension records it, in a home of the node's own."""
    cwd = f"{root}/{inside}".rstrip("/")
    data = {"session": session, "home": str(node.root.parent), "cwd": cwd, "root": str(root)}
    record = {
        "type": "custom",
        "customType": "pi-hive",
        "data": {**data, "project": project, "program": program},
    }
    begin(node, session, json.dumps(record) + "\n", "hello", time=f"2026-03-{day:02}T10:00", cwd=cwd)
    node.sync()


def continued(node, folder, *words):
    command = node.command("continue", "--dry-run", "--json", *words)
    env = {"PATH": os.environ["PATH"], "HOME": str(node.root.parent)}
    found = json.loads(subprocess.run(command, cwd=folder, env=env, capture_output=True).stdout)
    return found.get("session"), found.get("folder")


@pytest.mark.slow
def test_continue_follows_the_project_but_prefers_this_very_folder_on_one_node(wsl, air):
    store, fix = (checkout(air.root.parent / name) for name in ("src/store", "src/fix"))
    work(air, "own", store, 1)
    assert continued(air, fix) == ("own", str(fix))
    work(air, "worktree", fix, 5)
    assert continued(air, store)[0] == "own"

    work(wsl, "moved", wsl.root.parent / "code/shop", 2)
    work(wsl, "inner", wsl.root.parent / "code/shop", 3, inside="api")
    work(wsl, "twin", wsl.root.parent / "src/fix", 4)
    work(wsl, "namesake", wsl.root.parent / "src/store", 6, project="forge.example/you/store")

    assert [continued(air, folder)[0] for folder in (store, store / "api", fix)] == [
        "moved",
        "inner",
        "worktree",
    ]
    assert continued(air, store, "inner") == ("inner", str(store / "api"))
    assert continued(air, "/", "moved")[1] in (str(store), str(fix))
    assert set(listed(air, "--project", "shop")) == {"own", "worktree", "moved", "inner", "twin"}
    assert listed(air, "--project", str(fix)) == listed(air, "--project", "shop")
    assert listed(air, "--project", "api") == ["inner"]


def test_a_program_s_session_on_the_master_is_opened_elsewhere_only_by_its_id(master, wsl, air):
    work(wsl, "printed", wsl.root.parent, 1, project="", program=True)
    work(master, "bridge", master.root.parent, 2, project="", program=True)

    assert continued(air, air.root.parent)[0] == "printed"
    assert continued(air, air.root.parent, "bridge")[0] == "bridge"
    assert continued(master, master.root.parent)[0] == "bridge"


@pytest.mark.parametrize(
    ("kind", "seconds_later", "opened"),
    [("message", 0.2, "shared"), ("message", -0.2, "private"), ("model_change", 0.2, "private")],
)
@pytest.mark.parametrize("committed_later", [0, 60])
def test_only_a_later_message_here_ends_the_turn_of_a_private_session(
    wsl, air, kind, seconds_later, opened, committed_later
):
    folder = str(wsl.root.parent)
    marker = json.dumps({"type": "custom", "customType": private.MARKER}) + "\n"
    shared = begin(air, "shared", "hello", time="2026-03-01T10:00", cwd=folder)
    air.sync()
    own = begin(wsl, "private", marker, "my medical notes", cwd=folder)
    wsl.sync()
    ended = int(time.time()) - committed_later + 0.5
    os.utime(wsl.root / own, (ended, ended))

    written = datetime.fromtimestamp(ended + seconds_later, timezone.utc).isoformat()
    wsl.append(shared, json.dumps({"type": kind, "id": "here", "timestamp": written}) + "\n")
    wsl.sync()
    air.sync()
    air.append(shared, entry("user", "and on air", "2099-01-01T10:00"))
    air.sync()

    assert continued(wsl, folder)[0] == opened
