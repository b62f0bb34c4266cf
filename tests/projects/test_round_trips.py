"""Random work goes back and forth between nodes. Nothing is lost."""

import os
import random
import shutil

import pytest

from tests.soak import carrying

PATHS = ("cart.py", "README.md", "a", "a/b", "a/b/c.txt", "src", "src/old.py", "ü x.md")
LINES = ("a line that is long enough to copy\n", "\n", "crlf ends this one\r\n", 'q"\\\n', "é", "=======\n")
SEEDS = int(os.environ.get("ROUND_TRIP_SEEDS", "2"))


def clear(clone, path):
    """Make room for a file at `path`."""
    file = clone.root / path
    for folder in reversed(file.parents):
        if folder.is_relative_to(clone.root) and (folder.is_symlink() or folder.is_file()):
            folder.unlink()
    if file.is_dir() and not file.is_symlink():
        shutil.rmtree(file)
    file.unlink(missing_ok=True)
    file.parent.mkdir(parents=True, exist_ok=True)
    return file


def work_on(clone, dice):
    for _ in range(dice.randint(2, 5)):
        path, step = dice.choice(PATHS), dice.randrange(11)
        if step < 4:
            rows = clone.files().get(path, b"").splitlines(keepends=True)
            rows.insert(dice.randint(0, len(rows)), "".join(dice.choices(LINES, k=3)).encode())
            clear(clone, path).write_bytes(b"".join(rows))
            (clone.root / path).chmod(dice.choice((0o644, 0o755)))
        elif step == 4:
            clear(clone, path)
        elif step == 5:
            clear(clone, path).symlink_to("nowhere")
        elif step == 6:
            clone.git("add", "--all")
        elif step == 7:
            clone.git("switch", "--quiet", *dice.choice((["--detach"], ["-c", f"b{dice.getrandbits(24)}"])))
        elif step == 8 and clone.git("rev-list", "HEAD", "--not", "--remotes"):
            clone.git("commit", "--quiet", "--amend", "--allow-empty", "-am", "Amended")
        else:
            clone.commit()
    clone.write("log.txt", f"{dice.random()}\n")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS))
def test_work_of_any_shape_arrives_as_it_was(on_wsl, on_air, seed):
    dice, here, there = random.Random(seed), on_wsl, on_air
    for _ in range(4):
        work_on(here, dice)
        wanted, before = here.state(), there.state()
        here.answer()
        assert here.state() == wanted
        there.node.sync()

        there.bring(sync=False)
        assert there.state() == wanted
        if dice.random() < 0.4:
            there.undo()
            assert there.state() == before
            there.bring(sync=False)
            assert there.state() == wanted
        here, there = there, here
    here.git("fsck", "--connectivity-only")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_word_leaves_the_reach_of_git_and_no_private_one_the_node(tmp_path, seed):
    assert carrying.play(tmp_path, seed)["brings"]
