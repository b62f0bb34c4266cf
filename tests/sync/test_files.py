"""Skills, projects and other ordinary files."""

import os

import pytest
from pi_hive.store.layout import EPISODIC

SKILL = "skills/deploy/SKILL.md"
STEPS = "".join(f"step {number}\n" for number in range(9))


@pytest.fixture
def skill(hive, master, wsl, air):
    master.write(SKILL, STEPS)
    hive.converge()


def test_edits_to_different_lines_merge(hive, master, wsl, air, skill):
    wsl.write(SKILL, STEPS.replace("step 1", "wsl").replace("\n", "\r\n"))
    air.write(SKILL, STEPS.replace("step 7", "air"))
    (air.root / SKILL).chmod(0o755)
    hive.converge()
    assert master.read(SKILL) == STEPS.replace("step 1", "wsl").replace("step 7", "air")
    assert os.access(master.root / SKILL, os.X_OK)


def test_a_clash_keeps_both_versions_without_markers_and_memory_still_flows(hive, master, wsl, air, skill):
    wsl.write(SKILL, STEPS.replace("step 1", "wsl"))
    air.write(SKILL, STEPS.replace("step 1", "air"))
    air.append(EPISODIC, "- air\n")
    wsl.sync()
    assert air.sync().conflicts == (SKILL,)
    hive.converge()
    assert master.read(SKILL) == air.read(SKILL) == STEPS.replace("step 1", "wsl")
    assert master.set_aside() == [STEPS.replace("step 1", "air")]
    assert "- air" in master.read(EPISODIC)
    assert b"<<<<<<<" not in hive.everything_pushed()


@pytest.mark.parametrize("paths", [("projects/x", "projects/x/y"), ("projects/x/y", "projects/x")])
def test_when_a_file_meets_a_folder_the_remote_keeps_the_path(hive, master, wsl, air, paths):
    wsl.write(paths[0], "wsl")
    air.write(paths[1], "air")
    hive.converge()
    assert (air.read(paths[0]), master.set_aside()) == ("wsl", ["air"])
    assert air.clean and air.files() == master.files()


def test_any_name_run_bit_or_link_arrives(hive, wsl, air):
    names = [
        "a b",
        "-rf",
        ":(top)x",
        "new\nline",
        'q"uote',
        "*",
        "é",
        os.fsdecode(b"\xff"),
        "git~1",
        "b\\s",
        "n" * 255,
    ]
    for name in names:
        wsl.write(f"projects/{name}", os.fsencode(name))
    wsl.write("projects/run.bat", "echo\r\n")
    wsl.write("projects/.gitattributes", "* text eol=crlf ident filter=lfs\n")
    (wsl.root / "projects/run.bat").chmod(0o755)
    (wsl.root / "projects/link").symlink_to("/nowhere/at/all")
    hive.converge()
    assert air.files() == wsl.files()
    assert os.access(air.root / "projects/run.bat", os.X_OK) and (air.root / "projects/link").is_symlink()
    assert air.clean and wsl.clean


def test_a_nested_repo_travels_as_plain_files(hive, wsl, air):
    for path, text in {
        ".gitignore": "*.o\n",
        "a.c": "a",
        "a.o": "",
        "notes": "",
        "lib/b.c": "b",
        ".env": "",
    }.items():
        wsl.write(f"skills/tool/{path}", text)
    for folder in ("skills/tool", "skills/tool/lib", "projects/empty"):
        wsl.git("init", "-q", folder)
    wsl.write("skills/tool/.git/info/exclude", "notes\n")
    hive.converge()
    wsl.write("skills/tool/later.c", "later")
    hive.converge()
    assert sorted(path[12:] for path in air.files() if path.startswith("skills/tool/")) == [
        ".gitignore",
        "a.c",
        "later.c",
        "lib/b.c",
    ]
    assert not air.has("skills/tool/.git") and wsl.has("skills/tool/.git")


def test_a_nested_repo_committed_by_hand_as_a_link_travels_too(hive, wsl, air):
    wsl.write("projects/app/main.py", "pass\n")
    wsl.git("init", "-q", "projects/app")
    wsl.git("-C", "projects/app", "add", ".")
    wsl.git("-C", "projects/app", "-c", "user.name=x", "-c", "user.email=x@x", "commit", "-m", "one")
    wsl.git("add", "-A")
    wsl.git("commit", "-m", "by hand")
    hive.converge()
    assert air.read("projects/app/main.py") == "pass\n"
    assert wsl.clean


def test_project_lock_files_sync_and_node_local_files_do_not(hive, wsl, air):
    shared = ["projects/app/uv.lock", "skills/x/Cargo.lock", "projects/app/.env.example", "keybindings.json"]
    local = [
        "models-store.json",
        "settings.json",
        "auth.json.lock",
        "bin/rg",
        "unknown.txt",
        "projects/app/.env",
    ]
    local += [
        "skills/x/node_modules/a.js",
        "projects/app/.venv/x",
        "projects/env/pyvenv.cfg",
        "projects/env/lib/x",
    ]
    for path in shared + local:
        wsl.write(path, "{}")
    air.write("models-store.json", "air's own")
    hive.converge()
    assert [path for path in shared + local if air.has(path)] == [*shared, "models-store.json"]
    assert air.read("models-store.json") == "air's own"


def test_a_line_in_gitignore_extends_the_allowlist(hive, wsl, air):
    wsl.append(".gitignore", "!/notes\n")
    wsl.write("notes/one.md", "one")
    hive.converge()
    assert air.read("notes/one.md") == "one"


def test_a_file_over_the_limit_is_held_back_and_named(hive, wsl, air):
    wsl.write("projects/small", "small")
    with open(wsl.root / "projects/video", "wb") as file:
        file.truncate(200 * 2**20)
    ran = wsl.run("sync")
    air.sync()
    assert ran.code == 0 and "projects/video: it is over the size limit of 50 MB" in ran.out
    assert air.has("projects/small") and not air.has("projects/video")


def test_a_file_with_conflict_markers_is_held_unless_they_are_an_example(hive, wsl, air):
    conflict = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> 5d6e7f8\n"
    wsl.write("extensions/broken.ts", conflict)
    wsl.write("skills/git/SKILL.md", f"```\n{conflict}```\n")
    assert [held.path for held in wsl.sync().held] == ["extensions/broken.ts"]
    air.sync()
    assert air.has("skills/git/SKILL.md") and not air.has("extensions/broken.ts")


def test_a_pipe_in_place_of_a_file_blocks_nothing(wsl, air, skill):
    wsl.delete(SKILL)
    os.mkfifo(wsl.root / SKILL)
    wsl.append(EPISODIC, "- wsl\n")
    wsl.sync()
    air.sync()
    assert "- wsl" in air.read(EPISODIC) and air.read(SKILL) == STEPS
