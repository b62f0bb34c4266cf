"""A node with too little memory for one file still syncs the rest."""

import resource
import subprocess

import pytest
from pi_hive.sessions import transcripts
from pi_hive.store.layout import EPISODIC

from tests.support.transcripts import PATH, entry, header, ids


def test_a_transcript_that_cannot_be_merged_is_named_and_merges_later(hive, wsl, air, monkeypatch):
    def out_of_memory(*_):
        raise MemoryError

    wsl.write(PATH, header() + entry("a", None))
    hive.converge()
    for minute, node in enumerate((air, wsl), 1):
        node.append(PATH, entry(node.name, "a", minute))
        node.append(EPISODIC, f"- {node.name}\n")
    air.sync()
    with monkeypatch.context() as patch:
        patch.setattr(transcripts, "merge", out_of_memory)
        for _ in range(2):
            (held,) = wsl.sync().held
            assert held.path == PATH and "not enough memory" in held.reason
    air.sync()
    assert air.read(EPISODIC).endswith("- air\n- wsl\n") and ids(wsl.read(PATH))[-1] == "wsl"
    hive.converge()
    assert ids(air.read(PATH)) == ["one", "a", "air", "wsl"] and not air.set_aside()


@pytest.mark.slow
def test_two_appends_to_a_large_transcript_merge_in_six_times_its_size(hive, wsl, air):
    turns = (entry(f"e{n}", f"e{n - 1}" if n else None, text=f"{n} word " * 3000) for n in range(1000))
    wsl.write(PATH, header() + "".join(turns))
    limit = 6 * (wsl.root / PATH).stat().st_size
    wsl.sync()
    air.sync()
    for minute, node in enumerate((air, wsl), 1):
        node.append(PATH, entry(node.name, "e999", minute))
    air.sync()
    ran = subprocess.run(
        wsl.command("sync"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (limit, limit)),
        capture_output=True,
        text=True,
    )
    assert (ran.returncode, ran.stderr) == (0, "") and "Held back" not in ran.stdout
    air.sync()
    assert ids(air.read(PATH))[-2:] == ["air", "wsl"]
