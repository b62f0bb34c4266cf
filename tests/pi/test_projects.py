"""A project is a repo, wherever each node has cloned it."""

from tests.memory.sessions import EPISODIC
from tests.support.hive import git


def clone(folder, url):
    folder.mkdir(parents=True)
    git(folder, "init", "--quiet")
    git(folder, "remote", "add", "origin", url)
    return folder


def test_pi_c_continues_in_another_clone_and_load_has_the_project_s_last_sessions(
    pi_on, model, wsl, air, tmp_path
):
    there = clone(tmp_path / "wsl-home/code/shop", "git@forge.example:me/shop.git")
    here = clone(tmp_path / "air-home/src/store", "https://forge.example/me/shop")
    pi_on(wsl, tmp_path / "wsl-home", there).run("Add a basket")
    (transcript,) = (wsl.root / "sessions").rglob("*.jsonl")
    wsl.append(EPISODIC, f"- 2026-01-05 10:00 | {transcript.stem.split('_')[1]} | Began the basket\n")
    wsl.append(EPISODIC, "".join(f"- 2026-02-{day:02} 10:00 | s{day} | Elsewhere\n" for day in range(1, 20)))
    wsl.sync()
    pi = pi_on(air, tmp_path / "air-home", here)

    pi.run("-c", "Go on")
    assert model.turns()[0] == "Add a basket" and model.turns()[-1] == "Go on"

    model.will()
    pi.run("Something new")
    assert "Began the basket" in model.heard() and "Add a basket" not in model.turns()
