"""Long runs against the guarantees. `make soak` runs them all; name some to run only those."""

import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from pi_hive.store.layout import EPISODIC, WORKING

from tests.soak.carrying import carrying
from tests.soak.forget_kills import forget_kills
from tests.support import transcripts
from tests.support.forgetting_model import BESIDE, ForgettingWorld
from tests.support.hive import Sandbox
from tests.support.model import DIARY, FILES, GUARDED, HABITS, LOGS, NODES, World
from tests.support.writers import Appender

KINDS = ("lost", "doubled", "stuck", "leaked")
KEY = "sk-soak-0123456789abcdef"
dice = random.Random(20260301)


def report(faults, found, place=""):
    for kind, cases in found.items():
        faults[kind] += len(cases)
        if cases:
            print(f"{place}{kind}: {cases[:10]}", file=sys.stderr)


def compare(hive, expected, actual, failed):
    counts = Counter(actual)
    return {
        "lost": [item for item in expected if not counts[item]],
        "doubled": [item for item in expected if counts[item] > 1],
        "stuck": failed + [name for name, node in hive.nodes.items() if not node.clean],
        "leaked": [KEY] * (KEY.encode() in hive.everything_pushed()),
    }


def log_in(node):
    node.write("auth.json", json.dumps({"provider": {"key": KEY}}))


def family(pid):
    children = []
    with suppress(OSError):
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid, *(member for child in children for member in family(int(child)))]


def write_everywhere(world):
    for name in NODES:
        world.append(name, dice.choice(LOGS))
        world.take_notes(name, dice.random())
        world.talk(name, print_key=dice.random() < 0.2)
        world.rewrite(name, dice.choice((WORKING, *FILES)))


def kills(folder, faults):
    """Half the kills take git's processes too, as a crash would; half leave them running."""
    done, window = 0, 0.3
    while done < 1000:
        world = World(Path(tempfile.mkdtemp(dir=folder)))
        for _ in range(25):
            write_everywhere(world)
            victim, other = dice.sample(NODES, 2)
            world.sync(other)
            for _ in range(min(2, 1000 - done)):
                process = subprocess.Popen(world.nodes[victim].command("sync"), stdout=subprocess.DEVNULL)
                time.sleep(dice.uniform(0.1, 1) * window)
                for pid in family(process.pid) if dice.random() < 0.5 else [process.pid]:
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
                killed = process.wait() == -signal.SIGKILL
                faults["stuck"] += process.returncode > 0
                done += killed
                window *= 1.01 if killed else 0.95  # keeps the kills spread over the whole of a sync
                world.append(victim, dice.choice(LOGS))
        report(faults, world.audit())
    return f"{done:,} kills at random moments"


def operations(folder, faults):
    for number in range(100):
        world = ForgettingWorld(Path(tempfile.mkdtemp(dir=folder)))
        moves = [
            *[(world.append, LOGS)] * 4,
            *[(world.talk, (False, False, True))] * 3,
            *[(world.rewrite, (WORKING, *FILES))] * 4,
            *[(world.take_notes, range(10_000))] * 3,
            *[(world.sync,)] * 4,
            (world.delete, FILES),
            (world.rename, FILES),
            (world.wipe, GUARDED),
            (world.kill, range(5, 60)),
            (world.forget,),
            (world.purge, range(100)),
            *[(getattr(world, move),) for move in (*BESIDE, *HABITS)],
            (world.leak,),
            (world.toggle_network,),
        ]
        for move, *choices in dice.choices(moves, k=100):
            move(dice.choice(NODES), *map(dice.choice, choices))
        report(faults, world.audit(), f"hive {number}, ")
    return "10,000 random operations"


def crowd(folder, faults):
    hive, failed, expected = Sandbox(folder), [], []
    nodes = [hive.join(f"node{number}") for number in range(16)]
    for turn in range(20):
        running = []
        for node in nodes:
            log_in(node)
            expected.append(word := f"{node.name}-{turn}")
            close = node.command("close", "--session-id", word, "--summary", f"used {KEY}")
            running.append(subprocess.Popen(close, stdout=subprocess.DEVNULL))
        failed += [process.args for process in running if process.wait()]
    hive.converge()
    report(faults, compare(hive, expected, nodes[0].read(EPISODIC).split(), failed))
    return "16 nodes closing at once, 20 times"


def appends(folder, faults):
    """In ten hives: in one, the files would grow with each sync's length, and each sync with the files."""
    written = sum(twenty_syncs(Path(tempfile.mkdtemp(dir=folder)), faults) for _ in range(10))
    return f"{written:,} appends, a pair every 5 ms, during 200 syncs"


def twenty_syncs(folder, faults):
    hive, failed = Sandbox(folder), []
    wsl, air = hive.join("wsl"), hive.join("air")
    log_in(wsl)
    wsl.write(transcripts.PATH, transcripts.header() + transcripts.entry("a", None))
    hive.converge()
    with Appender(wsl, transcripts.PATH, "a", text=KEY) as appender:
        for turn in range(20):
            air.append(transcripts.PATH, transcripts.entry(f"air{turn}", "a"))
            air.append(EPISODIC, f"air{turn}\n")
            air.sync()
            failed += [turn] * bool(wsl.run("sync").code)
    hive.converge()
    expected = appender.written + [f"air{turn}" for turn in range(20)]
    for actual in (air.read(EPISODIC).split(), transcripts.ids(air.read(transcripts.PATH))):
        report(faults, compare(hive, expected, actual, failed))
    return 2 * len(appender.written)


def full_disk(folder, faults, place):
    """A real tmpfs, filled to leave 0, 4, 8 ... KB, so that each write in a sync fails in its turn."""
    disk, refused = folder / place, 0
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "soak", disk], check=True)
    world = World(folder)
    for free in range(0, 200_000, 4096):
        write_everywhere(world)
        world.nodes["air"].append(DIARY, dice.randbytes(3000).hex() + "\n")
        world.sync("air")
        room = os.statvfs(disk)
        (disk / "filler").write_bytes(bytes(max(0, room.f_bavail * room.f_bsize - free)))
        ran = world.nodes["wsl"].run("sync")
        refused += bool(ran.code)
        if ran.code not in (0, 1):
            report(faults, {"stuck": [ran]})
        (disk / "filler").unlink()
        if dice.random() < 0.5:
            world.sync("wsl")
    report(faults, world.audit())
    subprocess.run(["umount", "--lazy", disk], check=True)
    return f"A full disk on {'a node' if place == 'wsl' else 'the remote'} ({refused} syncs ran out of room)"


RUNS = {
    "kills": kills,
    "operations": operations,
    "forget": lambda folder, faults: forget_kills(folder, faults, dice, write_everywhere, family, report),
    "carrying": carrying,
    "crowd": crowd,
    "appends": appends,
    "full-node": lambda folder, faults: full_disk(folder, faults, "wsl"),
    "full-remote": lambda folder, faults: full_disk(folder, faults, "pi.git"),
}


def main():
    print("| Run | Lost | Doubled | Stuck | Leaked |\n|---|---|---|---|---|")
    total = 0
    for name in sys.argv[1:] or RUNS:
        faults = Counter()
        with tempfile.TemporaryDirectory() as folder:
            label = RUNS[name](Path(folder), faults)
        print("|", " | ".join([label, *(str(faults[kind]) for kind in KINDS)]), "|", flush=True)
        total += faults.total()
    return bool(total)


if __name__ == "__main__":
    sys.exit(main())
