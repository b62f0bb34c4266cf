"""Forgetting in a test, and searching a repo for any trace of what went."""

import json
import os
import signal
import sys
import traceback
from pathlib import Path

from pi_hive.errors import EXIT_OFFLINE
from pi_hive.features import open_hive
from pi_hive.forget.run import forget
from pi_hive.forget.target import session_named, texts_in
from pi_hive.store.layout import SEMANTIC

from tests.support.hive import git
from tests.support.kills import STEPS


def forget_text(node, *lines):
    hive = open_hive(str(node.root))
    return forget(hive, lambda: texts_in(hive, "\n".join(lines).encode()))


def forget_session(node, session):
    hive = open_hive(str(node.root))
    return forget(hive, lambda: session_named(hive, session))


def close(node, session, summary, **parts):
    """`parts` are the texts for the diary, and for semantic and working memory."""
    options = []
    for name, text in parts.items():
        (file := node.root.parent / f"{name}.md").write_text(text)
        options += [f"--{name}", file]
    ran = node.run("close", "--session-id", session, "--summary", summary, *options)
    assert ran.code in (0, EXIT_OFFLINE), ran.err
    return ran


def prompt(name, parent, text):
    fields = {"type": "message", "id": name, "parentId": parent, "timestamp": "2026-03-01T10:00:00.000Z"}
    return json.dumps({**fields, "message": {"role": "system", "content": text}}, ensure_ascii=False) + "\n"


def facts(node, path=SEMANTIC):
    return sorted(line for line in node.read(path).splitlines() if line.startswith("- ") and line != "- none")


def stashed(node):
    """The changes that were stashed before a forgetting."""
    branches = node.git("branch", "--list", "--format=%(refname)", "stash-*").split()
    return [node.git("stash", "show", "-p", branch) for branch in branches]


def at_a_distance(node):
    """git reads a relative path as it does a URL, and to pi-hive it is another machine."""
    node.git("config", "remote.origin.url", "../../pi.git")


def traces(folder, *texts):
    """Where any of the texts is: in a file or its name, under .git too, or in an object, reachable or not."""
    wanted = [text.encode() for text in texts]
    places = {"an object": os.fsencode(git(folder, "cat-file", "--batch-all-objects", "--batch"))}
    for file in Path(folder).rglob("*"):
        name = str(file.relative_to(folder))
        places[name] = os.fsencode(name) + (file.read_bytes() if file.is_file() else b"")
    return sorted(place for place, data in places.items() if any(text in data for text in wanted))


def traces_anywhere(hive, *texts):
    folders = {"remote": hive.remote, **{name: node.root for name, node in hive.nodes.items()}}
    for folder in folders.values():
        git(folder, "fsck", "--connectivity-only")
    return {name: found for name, folder in folders.items() if (found := traces(folder, *texts))}


def interrupted(work, step):
    """SIGKILL `work` just before its step-th process start or file move. False if it ended first."""
    if child := os.fork():
        status = os.waitpid(child, 0)[1]
        assert status in (0, signal.SIGKILL), "it failed by itself"
        return status != 0
    taken, me = iter(range(1, step)), os.getpid()

    def count(event, _):
        if event in STEPS and next(taken, None) is None:
            os.kill(me, signal.SIGKILL)
            os._exit(1)  # in the child that works as the remote's owner

    sys.addaudithook(count)
    try:
        work()
        os._exit(0)
    finally:
        traceback.print_exc()
        os._exit(1)
