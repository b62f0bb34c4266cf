import subprocess

import pytest
from pi_hive.errors import UsageError
from pi_hive.provision import bare
from pi_hive.provision.changes import Changes


def git(folder, *words):
    identity = ("-c", "user.name=me", "-c", "user.email=me@example.com")
    return subprocess.run(["git", *identity, *words], cwd=folder, capture_output=True, text=True)


def bare_repo_with(folder, name):
    (folder / "work" / name).parent.mkdir(parents=True)
    (folder / "work" / name).write_text("text\n")
    for words in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "First"]):
        git(folder / "work", *words)
    git(folder, "clone", "--bare", "work", "pi.git")
    return folder / "pi.git"


def test_the_remote_of_an_earlier_pi_directory_is_adopted_and_guarded(tmp_path):
    path = bare_repo_with(tmp_path, "memory/semantic-memory.md")
    bare.ensure(path, None, Changes())
    assert not bare.is_empty(path)
    git(tmp_path / "work", "commit", "--amend", "-m", "Rewritten")
    assert "denying non-fast-forward" in git(tmp_path / "work", "push", "--force", path, "main").stderr
    again = Changes()
    bare.ensure(path, None, again)
    assert not again.made


@pytest.mark.parametrize("place", ["pi.git", "work", "work/.git", "work/src/main.c"])
def test_anything_else_at_the_remote_path_is_refused_untouched(tmp_path, place):
    bare_repo_with(tmp_path, "src/main.c")
    changes = Changes()
    with pytest.raises(UsageError, match="hive_remote_path"):
        bare.ensure(tmp_path / place, None, changes)
    assert not changes.made
