"""What arrives from the remote writes only where it should."""

import pytest
from pi_hive.store.layout import EPISODIC


def push_tree(node, rows):
    """Push main's tree with raw entries added or replaced, as (mode, name, content or rows)."""

    def build(rows, inherited=()):
        listing = [row for row in inherited if row.split("\t")[1] not in [name for _, name, _ in rows]]
        for mode, name, content in rows:
            if mode == "040000":
                listing.append(f"{mode} tree {build(content)}\t{name}")
            else:
                blob = node.git("hash-object", "-w", "--stdin", stdin=content.encode())
                listing.append(f"{mode} blob {blob}\t{name}")
        return node.git("mktree", stdin="\n".join(listing).encode() + b"\n")

    tree = build(rows, node.git("ls-tree", "HEAD").splitlines())
    node.push_raw(f"{node.git('commit-tree', tree, '-p', 'HEAD', '-m', 'odd')}:refs/heads/main")


def file(name, text="theirs"):
    return ("100644", name, text)


def folder(name, *rows):
    return ("040000", name, rows)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("row", "target"),
    [
        (file("auth.json"), "auth.json"),
        (file("settings.json"), "settings.json"),
        (folder("projects", file(".env")), "projects/.env"),
        (folder("extensions", file("pi-hive.ts")), "extensions/pi-hive.ts"),
        (folder("..", file("outside")), "../outside"),
        (folder(".git", file("description")), ".git/description"),
        (folder("projects", folder("..", folder(".git", file("description")))), ".git/description"),
    ],
)
def test_a_path_that_must_not_arrive_is_taken_off_main(hive, wsl, air, row, target):
    air.write(target, "mine")
    push_tree(wsl, [row, file("SYSTEM.md")])
    assert "off main" in air.sync().warnings[0]
    assert (air.read(target), air.read("SYSTEM.md")) == ("mine", "theirs")
    hive.converge()
    assert air.clean and not wsl.has(target)


def test_a_link_cannot_take_the_place_of_memory(hive, wsl, air, tmp_path):
    push_tree(wsl, [("120000", "memory", str(tmp_path)), ("120000", "AGENTS.md", "auth.json")])
    hive.converge()
    assert not any((air.root / path).is_symlink() for path in ("memory", "AGENTS.md"))
    assert air.read(EPISODIC).startswith("# Episodic")


def test_nothing_is_written_through_a_link(hive, wsl, air, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    push_tree(wsl, [folder("skills", ("120000", "x", str(outside)))])
    hive.converge()
    push_tree(wsl, [folder("skills", ("120000", "x", str(outside)), folder("x", file("planted")))])
    air.sync()
    air.sync()
    assert list(outside.iterdir()) == []


def test_an_ignored_local_file_is_neither_overwritten_nor_published(hive, wsl, air):
    air.write("notes.txt", "air's own")
    push_tree(wsl, [file("notes.txt")])
    assert [held.path for held in air.sync().held] == ["notes.txt"]
    air.git("rm", "-q", "--cached", "AGENTS.md")  # makes sync rebuild the index
    hive.converge()
    assert air.read("notes.txt") == "air's own" and b"air's own" not in hive.everything_pushed()
    assert air.clean
    air.delete("notes.txt")
    assert not air.sync().held and air.read("notes.txt") == "theirs"


def test_a_name_that_this_disk_refuses_blocks_nothing_and_is_not_deleted(hive, wsl, air):
    push_tree(wsl, [folder("skills", file("n" * 300), file("fine"))])
    assert len(air.sync().held) == 1
    air.delete(".git/pi-hive")
    air.append(EPISODIC, "- air\n")
    air.sync()
    assert air.has("skills/fine") and "n" * 300 in air.git("ls-tree", "-r", "origin/main")
