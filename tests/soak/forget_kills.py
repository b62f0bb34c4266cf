"""Kills during a forget: nothing else is lost, and nothing returns."""

import os
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.support.forgetting_model import BESIDE, ForgettingWorld
from tests.support.hive import git
from tests.support.model import NODES

KILLS = 100


def forget_kills(folder, faults, dice, write_everywhere, family, report, kills=KILLS):
    """Two in three hit `forget` itself, and the rest a node that follows it."""
    done, windows = 0, {"forget": 1.0, "sync": 0.5}

    def killed(command, kind):
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        with suppress(subprocess.TimeoutExpired):
            process.wait(dice.uniform(0.1, 1) * windows[kind])
        for pid in family(process.pid) if dice.random() < 0.5 else [process.pid]:
            if process.poll() is None or pid != process.pid:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        hit = process.wait() == -signal.SIGKILL
        faults["stuck"] += process.returncode > 0
        windows[kind] *= 1.05 if hit else 0.8  # keeps the kills spread over the whole of a run
        return hit

    while done < kills:
        world = ForgettingWorld(Path(tempfile.mkdtemp(dir=folder)))
        master, text = world.nodes["master"], world.hive.folder / "text"
        for _ in range(4):
            write_everywhere(world)
            _beside(world, dice)
            world.sync(dice.choice(NODES))
            text.write_text(word := world.doom(dice.choice(NODES), dice.randrange(100)))
            forget, records = master.command("forget", "--text-file", text, "--yes"), _records(world)
            for _ in range(min(2, kills - done)):
                done += killed(forget, "forget")
                main = git(world.hive.remote, "rev-parse", "main")
                if _records(world, main) > records and word in git(world.hive.remote, "log", "-p", main):
                    report(faults, {"leaked": [f"{word}, in a hive that is neither old nor new"]})
                world.sync(dice.choice(NODES))
            faults["stuck"] += bool(subprocess.run(forget, stdout=subprocess.DEVNULL).returncode)
            _beside(world, dice)
            if done < kills:
                done += killed(world.nodes[dice.choice(NODES[1:])].command("sync"), "sync")
        report(faults, world.audit())
    return f"{done} kills during a forget"


def _beside(world, dice):
    for name in NODES:
        getattr(world, dice.choice(BESIDE))(name)


def _records(world, commit="main"):
    return len(git(world.hive.remote, "ls-tree", "-r", commit, ".hive/forgotten").splitlines())
