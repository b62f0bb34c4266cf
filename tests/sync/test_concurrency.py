"""Writers and other syncs that run at the same time."""

import itertools
import os
import subprocess
import time

import pytest
from pi_hive.store.layout import EPISODIC
from pi_hive.sync import safe_replace

from tests.support.transcripts import PATH, entry, header, ids
from tests.support.writers import Appender


@pytest.mark.slow
def test_appends_made_during_syncs_arrive_once_and_in_order(hive, wsl, air):
    wsl.write(PATH, header() + entry("a", None))
    hive.converge()
    with Appender(wsl, PATH, "a") as appender:
        for turn in range(12):
            air.append(PATH, entry(f"air{turn}", "a"))
            air.append(EPISODIC, f"air{turn}\n")
            air.sync()
            assert wsl.run("sync").code == 0
    hive.converge()
    expected = appender.written + [f"air{turn}" for turn in range(12)]
    assert sorted(air.read(EPISODIC).splitlines()[2:]) == sorted(ids(air.read(PATH))[2:]) == sorted(expected)
    assert [name for name in ids(air.read(PATH)) if name.startswith("wsl")] == appender.written


def test_a_writer_that_keeps_the_file_open_loses_nothing(hive, wsl, air, monkeypatch):
    monkeypatch.setattr(safe_replace, "GRACE_SECONDS", 0)
    with open(wsl.root / EPISODIC, "ab", buffering=0) as log:
        for turn in range(3):
            air.append(EPISODIC, f"air {turn}\n")
            hive.converge()
            log.write(f"wsl {turn}\n".encode())
    hive.converge()
    assert sorted(air.read(EPISODIC).splitlines()[2:]) == [
        f"{n} {t}" for n in ("air", "wsl") for t in range(3)
    ]
    assert list((wsl.root / ".git/pi-hive/swaps").iterdir()) == []


def test_an_edit_made_while_the_network_is_busy_is_kept(hive, wsl, air):
    air.write("skills/x", "air\n")
    air.append(EPISODIC, "- air\n")
    air.sync()
    meanwhile = f"cd {wsl.root}; mkdir skills; echo wsl > skills/x; echo - wsl >> {EPISODIC}; git-upload-pack"
    wsl.git("config", "remote.origin.uploadpack", meanwhile)
    wsl.sync()
    wsl.git("config", "--unset", "remote.origin.uploadpack")
    hive.converge()
    assert (air.read("skills/x"), air.set_aside()) == ("air\n", ["wsl\n"])
    assert air.read(EPISODIC).endswith("- air\n- wsl\n")


@pytest.mark.slow
def test_eight_nodes_that_push_at_once_all_succeed(hive, master):
    nodes = [hive.join(f"node{number}") for number in range(8)]
    for node in nodes:
        node.append(EPISODIC, f"- {node.name}\n")
    running = [
        subprocess.Popen(node.command("sync"), stdout=subprocess.DEVNULL) for node in nodes + nodes[:2]
    ]
    assert [process.wait() for process in running] == [0] * 10
    master.sync()
    assert sorted(master.read(EPISODIC).splitlines()[2:]) == [f"- {node.name}" for node in nodes]


def test_a_sync_gives_up_on_a_lock_that_stays_taken(wsl):
    wsl.git("config", "hive.timeout", "0.1")
    with subprocess.Popen(["flock", wsl.root / ".git", "cat"], stdin=subprocess.PIPE):
        while subprocess.run(["flock", "-n", wsl.root / ".git", "true"]).returncode == 0:
            time.sleep(0.01)
        ran = wsl.run("sync")
    assert ran.code == 1 and "another pi-hive" in ran.err


@pytest.mark.slow
@pytest.mark.parametrize("moment", [1, 2])
def test_a_save_by_rename_in_the_middle_of_a_swap_is_kept(hive, wsl, air, monkeypatch, moment):
    air.write("skills/x", "before\n")
    hive.converge()
    air.write("skills/x", "air\n")
    air.sync()
    link, links = os.link, itertools.count(1)

    def link_then_save(*paths, **options):
        try:
            link(*paths, **options)
        finally:
            if next(links) == moment:
                wsl.write("saved", "wsl\n")
                (wsl.root / "saved").rename(wsl.root / "skills/x")

    monkeypatch.setattr(os, "link", link_then_save)
    wsl.sync()
    hive.converge()
    assert (air.read("skills/x"), air.set_aside()) == ("air\n", ["wsl\n"])
