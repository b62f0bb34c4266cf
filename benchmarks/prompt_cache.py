"""How much of each request the next one begins with, while the hive changes. `make bench` runs this."""

import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.pi_start import installed_pi
from benchmarks.timing import row, table
from tests.pi.harness import Pi
from tests.pi.model import MID_CONVERSATION, Model
from tests.support.hive import Node, Sandbox
from tests.support.sshd import Server
from tests.support.transcripts import entry, header

MESSAGES = 50
SEMANTIC = "memory/semantic-memory.md"
FACTS = [
    f"- Sensor {number:03} hangs in bay {number * 7:04} of the north greenhouse\n" for number in range(560)
]
MODELS = {"No": "m1", "Yes": MID_CONVERSATION["id"]}


def stir(number: int, pi: Pi, other: Node) -> None:
    """Before each message one thing happens, in turn."""
    other.sync()
    match number % 6:
        case 0:
            said = entry("a", None, text=f"Topic {number}").replace("2026-03-01", time.strftime("%Y-%m-%d"))
            other.write(f"sessions/--work--/open_t{number}.jsonl", header(f"t{number}") + said)
        case 1:
            (working := other.root.parent / "working").write_text(f"## Active focus\nStep {number}\n")
            other.run(
                "close", "--session-id", f"s{number}", "--summary", f"Did {number}", "--working", working
            )
        case 2:
            other.write(SEMANTIC, other.read(SEMANTIC).replace(FACTS[number], ""))
        case 3:
            other.write(
                f"skills/s{number}/SKILL.md", f"---\nname: s{number}\ndescription: Does it.\n---\nGo.\n"
            )
        case 4:
            pi.node.go_offline()
        case 5:
            pi.node.go_online()
    other.sync()


def shares(folder: Path, server: Server, name: str) -> list[float]:
    model = Model()
    pi = installed_pi(folder, model, server)
    other = Sandbox(folder).join("wsl")
    other.append(SEMANTIC, "".join(FACTS))
    with pi.endless("--model", f"mock/{name}") as send:
        for number in range(MESSAGES):
            stir(number, pi, other)
            send(f"Question {number}")
    model.stop()
    return list(model.shared_beginnings())


def main() -> None:
    table("Takes system messages mid-conversation", "Requests kept whole", "Mean share", "Least")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        with closing(Server(folder / "sshd")) as server:
            for takes, name in MODELS.items():
                found = shares(folder / str(name), server, str(name))
                whole = f"{found.count(1)} of {len(found)}"
                row(takes, whole, f"{statistics.mean(found):.0%}", f"{min(found):.0%}")


if __name__ == "__main__":
    main()
