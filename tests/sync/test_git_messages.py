"""What git and ssh say. Where it is cheap the failure is real, so that a new git's wording is tested."""

import os
import re
import socket
import subprocess

import pytest
from pi_hive.errors import OFFLINE, REJECTED
from pi_hive.store import git_messages

from tests.support.hive import git

QUESTIONS = {name[3:]: ask for name, ask in vars(git_messages).items() if name.startswith("is_")}


def meanings(output):
    return {name for name, ask in QUESTIONS.items() if ask(output)}


def failure(node, *words):
    env = {**os.environ, "LC_ALL": "C", "GIT_SSH_COMMAND": "ssh -F none -o BatchMode=yes"}
    done = subprocess.run(
        ["git", "-c", "url./.pushInsteadOf=/", *words], cwd=node.root, env=env, capture_output=True, text=True
    )
    assert done.returncode
    return done.stdout + done.stderr


def commit(node):
    node.write(f"skills/{node.name}.md", "new\n")
    node.git("add", "-A")
    node.git("commit", "-m", "By hand")


def test_a_push_that_comes_second_is_a_race(wsl, air):
    commit(air)
    air.sync()
    commit(wsl)
    assert meanings(failure(wsl, "push", "--porcelain", "origin", "main")) == {"race", "behind"}


def test_a_lock_on_the_remote_is_not_damage_here(hive, wsl):
    wsl.sync()
    commit(wsl)
    (hive.remote / "refs/heads/main.lock").touch()
    output = failure(wsl, "push", "--porcelain", "origin", "main")
    assert meanings(output) == {"race", "locked"}
    assert "main is locked" in git_messages.explain(output)[1]


def test_a_ref_that_fetch_cannot_write_is_damage_here(wsl, air):
    commit(air)
    air.sync()
    (wsl.root / ".git/refs/remotes/origin/main.lock").touch()
    found = meanings(failure(wsl, "fetch", "origin"))
    assert "local_damage" in found and "network" not in found


def test_an_empty_remote_lacks_main(hive, wsl):
    git(hive.folder, "init", "--bare", "empty.git")
    assert meanings(failure(wsl, "fetch", str(hive.folder / "empty.git"), "main")) == {"missing_ref"}


def test_a_missing_repo_needs_a_person(hive, wsl):
    output = failure(wsl, "fetch", str(hive.folder / "gone.git"))
    assert (meanings(output), git_messages.explain(output)[0]) == (set(), REJECTED)


@pytest.mark.parametrize("scheme", ["ssh", "git", "http"])
def test_a_closed_port_is_the_network(wsl, scheme):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"{scheme}://127.0.0.1:{closed.getsockname()[1]}/pi.git"
        output = failure(wsl, "-c", "http.proxy=", "fetch", url)
    assert git_messages.is_network(output) and not git_messages.explain(output)[0]


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("ssh: Could not resolve hostname master: Name or service not known", {"network"}),
        ("Connection closed by 100.64.0.1 port 22", {"network", "dropped"}),
        ("mux_client_request_session: read from master failed", {"network", "shared_connection_lost"}),
        ("fetch-pack: unexpected disconnect while reading sideband packet", {"cut_off"}),
        ("fatal: write error: No space left on device", {"disk_full", "local_damage"}),
        (
            "error: couldn't write '.git/refs/remotes/origin/main.lock'\n"
            " ! 1a2b..3c4d main -> origin/main (unable to update local ref)",
            {"local_damage"},
        ),
        ("error: object file .git/objects/ab/cd is empty", {"local_damage"}),
        ("fatal: Out of memory, malloc failed (tried to allocate 104857601 bytes)", {"killed"}),
        ("error: pack-objects died of signal 9", {"killed"}),
        ("remote: error: File a.jsonl is 120 MB; this exceeds the file size limit", {"too_large"}),
        ("fatal: something that no release of git has said yet", set()),
    ],
)
def test_a_message_has_only_its_own_meaning(output, expected):
    assert meanings(output) == expected


@pytest.mark.parametrize(
    ("output", "outcome", "words"),
    [
        ("# Tailscale SSH requires an additional check.", OFFLINE, "action: accept"),
        ("pi@master: Permission denied (tailscale).", REJECTED, "tailnet policy"),
        ("pi@master: Permission denied (publickey).", REJECTED, "refuses this node's key"),
        ("Host key verification failed.", REJECTED, "host key changed"),
        ("remote: fatal: write error: No space left on device", REJECTED, "disk space"),
    ],
)
def test_a_refusal_is_explained(output, outcome, words):
    found, cause = git_messages.explain(f"{output}\nfatal: Could not read from remote repository.")
    assert found == outcome and words in cause


def test_progress_is_told_from_a_complaint():
    output = b"remote: Counting objects: 100% (5/5), done.\rReceiving objects:  40% (2/5)\rfatal: early EOF"
    assert re.sub(git_messages.PROGRESS, b"", output).strip() == b"fatal: early EOF"


def test_an_unreadable_folder_is_named():
    output = "warning: could not open directory 'projects/it's here/': Permission denied\n"
    assert git_messages.unreadable_folders(output) == ["projects/it's here"]
