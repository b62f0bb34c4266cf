"""What git's merge wrote stays home. Text that only looks like it travels as it is."""

import pytest

from tests.memory.sessions import close, diaries, run

SKILL, NOTE = "skills/edit/SKILL.md", "memory/editing.md"
EXAMPLES = (
    "<<<<<<< FIND\nold\n=======\nnew\n>>>>>>> PUT\n",
    "<<<<<<< SEARCH\n=======\nnew\n>>>>>>> REPLACE\n",
    "<<<<<<< HEAD\nyours\n=======\ntheirs\n>>>>>>> feature\n",
    "```\n<<<<<<< HEAD\nyours\n||||||| 1a2b3c4\nbase\n=======\ntheirs\n>>>>>>> 5d6e7f8 (Fix)\n```\n",
)
BY_HAND = {
    "merge": ["merge side"],
    "rebase": ["rebase side"],
    "cherry-pick": ["cherry-pick side"],
    "stash pop": [
        "cherry-pick --no-commit --strategy-option=theirs side",
        "stash",
        "revert HEAD",
        "stash pop",
    ],
}


def test_examples_of_markers_keep_their_bytes_and_travel(wsl, air):
    wsl.write(SKILL, "Edit so:\nThat is all.\nold\n")
    wsl.sync()
    for example in EXAMPLES:
        page = f"Edit so:\n{example}That is all.\n"
        for path in (SKILL, NOTE):
            wsl.write(path, page)
        run(wsl, "sync")
        air.sync()
        assert air.read(SKILL) == air.read(NOTE) == wsl.read(NOTE) == page


def test_a_close_may_show_an_edit_format(wsl, air):
    close(wsl, "s1", "Learned the format", diary=EXAMPLES[0], semantic=f"## Edits\n{EXAMPLES[0]}")
    air.sync()
    assert EXAMPLES[0] in diaries(air) and EXAMPLES[0] in air.read("memory/semantic-memory.md")


@pytest.mark.slow
@pytest.mark.parametrize(("style", "fence"), [("diff3", "```\n"), ("diff3", ""), ("merge", "")])
@pytest.mark.parametrize("operation", BY_HAND)
def test_markers_that_git_wrote_never_reach_main(hive, wsl, operation, style, fence):
    def commit(word):
        wsl.write(SKILL, f"{EXAMPLES[0]}Run:\n\n{fence}make {word}\n{fence}")
        wsl.git("add", "-A")
        wsl.git("commit", "-m", word)

    wsl.git("config", "merge.conflictStyle", style)
    wsl.git("config", "core.editor", "true")
    commit("all")
    wsl.sync()
    wsl.git("checkout", "-b", "side")
    commit("side")
    wsl.git("checkout", "main")
    commit("main")
    wsl.sync()
    for command in BY_HAND[operation]:
        wsl.git(*command.split(), check=False)
    wsl.git("commit", "-am", "markers and all")
    wsl.git("rebase", "--continue", check=False)

    wsl.sync()
    held = [each.path for each in wsl.sync().held]

    pushed = hive.everything_pushed()
    assert wsl.set_aside() if operation == "merge" else [path for path in held if path.endswith(SKILL)]
    assert pushed.count(b"<<<<<<<") == pushed.count(b"<<<<<<< FIND")
