"""Where a node stands."""

from pi_hive.features import open_hive
from pi_hive.ops.status import Standing, preview
from pi_hive.store.layout import EPISODIC


def status(node, *flags):
    return node.run("status", "--json", *flags).json


def test_status_follows_the_node_from_ahead_to_in_sync_to_behind(hive, wsl, air):
    hive.converge()
    wsl.append(EPISODIC, "- wsl\n")
    assert status(wsl)["state"] == "ahead"
    wsl.sync()
    found = status(wsl)
    assert (found["state"], found["notices"]) == ("in sync", []) and "wsl" in found["nodes"]
    assert found["last_sync"] and found["size_bytes"] > 0
    assert (status(air)["state"], status(air, "--local")["state"]) == ("behind", "in sync")


def test_status_works_offline_and_keeps_the_last_good_sync(wsl):
    good = status(wsl)["last_sync"]
    wsl.go_offline()
    wsl.append(EPISODIC, "- wsl\n")
    wsl.sync("offline")
    found = status(wsl)
    assert (found["state"], found["ahead"], found["last_sync"]) == ("offline", 1, good)
    assert wsl.run("status").out.startswith(f"wsl: offline since {found['since'][:16]}\n")


def test_held_files_and_conflicts_need_attention(hive, wsl, air):
    for node in (wsl, air):
        node.write("skills/x", node.name)
    wsl.git("config", "hive.maxFileMb", "0.001")
    wsl.write("projects/big", "x" * 2000)
    hive.converge()
    found = status(wsl)
    assert found["state"] == "in sync"
    assert [each["path"] for each in found["notices"] if each["level"] == "urgent"] == [
        "projects/big",
        "skills/x",
    ]


def test_a_preview_counts_both_ways_and_writes_nothing(wsl, air):
    wsl.sync()
    for turn in range(2):
        air.append(EPISODIC, f"- {turn}\n")
        air.sync()
    wsl.git("commit", "--allow-empty", "-m", "by hand")
    wsl.write("skills/x", "x")

    def everything():
        return {path: path.read_bytes() for path in wsl.root.rglob("*") if path.is_file()}

    before = everything()
    assert preview(open_hive(str(wsl.root))) == Standing(ahead=1, behind=2, dirty=True)
    assert everything() == before
