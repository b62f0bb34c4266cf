"""Databases, links, ignored, deep and oversized files: each travels whole, or stays and is named."""

import os
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from pi_hive.store.layout import EPISODIC, MAX_DEPTH

DATABASE = "projects/app/data.db"
MB = 2**20


def held(result):
    return {item.path: item.reason for item in result.held}


@pytest.mark.parametrize("change", ["rename", "edit"])
def test_what_was_ignored_stays_home_when_its_rule_goes(hive, wsl, air, change):
    wsl.write("projects/app/.gitignore", "local*.yml\nbuild/\n*.o\n")
    for name in ("local [1].yml", "build/out", "a.o"):
        wsl.write(f"projects/app/{name}", "only for wsl")
    hive.converge()
    if change == "rename":
        (air.root / "projects/app").rename(air.root / "projects/shop")
    else:
        air.write("projects/app/.gitignore", "*.o\n")
    air.sync()
    assert "projects/app/local [1].yml" in wsl.sync().warnings[0]
    hive.converge()
    assert b"only for wsl" not in hive.everything_pushed()
    assert wsl.has("projects/app/local [1].yml") and wsl.clean
    assert ("a.o" in wsl.read(".git/info/exclude")) == (change == "rename")


def test_a_folder_that_the_hive_starts_to_share_travels_from_every_node(hive, wsl, air):
    wsl.write("notes/one.md", "one")
    air.append(".gitignore", "!/notes\n")
    hive.converge()
    hive.converge()
    assert air.read("notes/one.md") == "one"


class Program:
    """SQLite in a process of its own, since a process that closes a file drops all its locks on it."""

    SCRIPT = (
        "import sqlite3, sys\n"
        "db = sqlite3.connect(sys.argv[1], isolation_level=None)\n"
        "for line in sys.stdin: print(db.execute(line).fetchall(), flush=True)\n"
        "db.close()"
    )

    def __init__(self, file):
        pipe = subprocess.PIPE
        command = [sys.executable, "-c", self.SCRIPT, file]
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, bufsize=1)

    def run(self, statement):
        self.process.stdin.write(statement + "\n")
        return self.process.stdout.readline().strip()

    def close(self):
        if self.process.returncode is None:
            self.process.communicate()


def rows(file):
    with closing(sqlite3.connect(file)) as database:
        return [name for (name,) in database.execute("SELECT name FROM plants")]


@pytest.fixture(params=["wal", "delete"])
def database(hive, wsl, air, request):
    (wsl.root / DATABASE).parent.mkdir(parents=True)
    with closing(sqlite3.connect(wsl.root / DATABASE)) as created:
        created.executescript(f"PRAGMA journal_mode={request.param}; CREATE TABLE plants (name)")
    hive.converge()
    with closing(Program(wsl.root / DATABASE)) as program:
        yield program


@pytest.mark.slow
def test_an_open_database_is_named_and_travels_whole_once_closed(hive, wsl, air, database):
    for number in range(3):
        database.run(f"INSERT INTO plants VALUES ({number})")
        assert "has it open" in held(wsl.sync())[DATABASE]
        air.sync()
        assert rows(air.root / DATABASE) == []
        air.sync()
    assert database.run("PRAGMA integrity_check") == "[('ok',)]"
    database.close()
    hive.converge()
    assert os.listdir(air.root / "projects/app") == ["data.db"]
    assert rows(air.root / DATABASE) == rows(wsl.root / DATABASE) == [0, 1, 2]


@pytest.mark.slow
def test_a_database_is_not_replaced_under_the_program_that_has_it_open(hive, wsl, air, database):
    database.run("INSERT INTO plants VALUES ('fern')")
    with closing(sqlite3.connect(air.root / DATABASE)) as other, other:
        other.execute("INSERT INTO plants VALUES ('moss')")
    air.sync()
    assert "has it open" in held(wsl.sync())[DATABASE]
    database.run("INSERT INTO plants VALUES ('ivy')")
    database.close()
    hive.converge()
    (copy,) = air.root.glob(f"conflicts/*/{DATABASE}")
    assert (rows(air.root / DATABASE), rows(copy)) == (["moss"], ["fern", "ivy"])


def test_text_that_is_only_named_like_a_journal_travels(hive, wsl, air):
    for name in ("travel", "travel-journal", "berlin-wal"):
        wsl.write(f"projects/{name}", "words")
    hive.converge()
    assert len(os.listdir(air.root / "projects")) == 3


def test_a_huge_file_committed_by_hand_is_judged_by_its_size(hive, wsl):
    wsl.write("projects/video", b"")
    os.truncate(wsl.root / "projects/video", 150 * MB)
    wsl.git("-c", "core.bigFileThreshold=1m", "-c", "core.compression=1", "add", "-A")
    wsl.git("commit", "-m", "by hand")
    wsl.append(EPISODIC, "- wsl\n")
    ran = subprocess.run(
        wsl.command("sync"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (100 * MB, 100 * MB)),
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0 and "projects/video: it is over the size limit" in ran.stdout, ran
    assert b"- wsl" in hive.everything_pushed()


def dig(folder, depth):
    descriptor = os.open(folder, os.O_RDONLY)
    for _ in range(depth):
        os.mkdir("d", dir_fd=descriptor)
        descriptor, outer = os.open("d", os.O_RDONLY, dir_fd=descriptor), descriptor
        os.close(outer)
    os.close(os.open("leaf", os.O_CREAT, 0o644, dir_fd=descriptor))
    os.close(descriptor)


@pytest.mark.slow
@pytest.mark.parametrize(("depth", "by_hand"), [(1100, False), (1100, True), (2500, False)])
def test_a_folder_too_deep_is_named_and_jams_nobody(hive, wsl, air, depth, by_hand):
    fine = "projects/" + "f/" * (MAX_DEPTH - 1) + "leaf"
    wsl.write(fine, "at the limit")
    dig(wsl.root / "projects", depth)
    try:
        if by_hand:
            wsl.git("add", "-A")
            wsl.git("commit", "-m", "deep")
            wsl.push_raw()
            assert "folders deep" in air.sync().warnings[0]
        hive.converge()
        assert "100 folders deep" in held(wsl.sync())["projects/d/d/..."]
        assert air.has(fine) and not air.has("projects/d") and air.clean
    finally:
        wsl.delete("projects/d")
    assert not wsl.sync().held


@pytest.mark.slow
def test_nodes_with_different_size_limits_converge_and_the_file_is_named(hive, wsl, air):
    air.git("config", "hive.maxFileMb", "0.01")
    for letter in "ab":
        wsl.write("projects/big", letter * 20_000)
        hive.converge()
        assert air.files() == wsl.files() and "size limit" in held(air.sync())["projects/big"]
    wsl.delete("projects/big")
    hive.converge()
    assert not air.has("projects/big") and not air.sync().held


@pytest.mark.slow
@pytest.mark.parametrize("line", ["step 8", "step 0"])
def test_a_held_file_is_still_named_when_an_edit_arrives(hive, wsl, air, line):
    steps, key = "".join(f"step {number}\n" for number in range(9)), os.urandom(12).hex()
    wsl.write("auth.json", f'{{"provider": {{"key": "{key}"}}}}')
    air.write("skills/x", steps)
    hive.converge()
    wsl.write("skills/x", steps.replace("step 0", key))
    air.write("skills/x", steps.replace(line, "air"))
    air.sync()
    for _ in range(2):
        (path,) = held(wsl.sync())
        assert path.endswith("skills/x") and key in wsl.read(path)


def link(node, path, target):
    (target / "SKILL.md").parent.mkdir(exist_ok=True)
    (target / "SKILL.md").write_text(node.name)
    (node.root / path).parent.mkdir(exist_ok=True)
    (node.root / path).unlink(missing_ok=True)
    (node.root / path).symlink_to(target)


@pytest.mark.slow
@pytest.mark.parametrize("path", ["skills/kiln", "projects/kiln"])
@pytest.mark.parametrize("at_once", [True, False])
def test_each_node_keeps_its_own_link_to_an_outside_folder(hive, wsl, air, tmp_path, path, at_once):
    for generation in range(2):
        for node in (wsl, air):
            link(node, path, tmp_path / f"store-{node.name}-{generation}")
            if not at_once:
                hive.converge()
        hive.converge()
        assert [node.read(f"{path}/SKILL.md") for node in (wsl, air)] == ["wsl", "air"]
    assert not wsl.set_aside() and not wsl.sync().changed and not air.sync().changed
    air.delete(path)
    hive.converge()
    assert wsl.read(f"{path}/SKILL.md") == "wsl"


def test_a_link_that_would_dangle_is_named_and_arrives_once_it_would_not(hive, wsl, air, tmp_path):
    link(wsl, "skills/kiln", tmp_path / "store")
    wsl.sync()
    (tmp_path / "store").rename(tmp_path / "away")
    assert "which this node lacks" in held(air.sync())["skills/kiln"] and not air.has("skills/kiln")
    (tmp_path / "away").rename(tmp_path / "store")
    assert not air.sync().held and air.read("skills/kiln/SKILL.md") == "wsl"
