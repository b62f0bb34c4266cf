"""recall against `grep -ri`, and on a long pasted log. `make bench` runs this."""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from benchmarks.corpus import RARE_WORD, Corpus
from benchmarks.timing import COMPARED, Work, compare, install, table

ROUNDS = 7


def against_grep(program: Path, root: Path, corpus: Corpus) -> None:
    """The rows for a hive that holds this corpus. grep is given one word, even for the question."""
    common, *others = (corpus.words[rank] for rank in (300, 60, 150, 900, 2500))
    question = "What did we decide about the {} {} and the {} {} for {} in March?".format(common, *others)
    count = sum(1 for _ in root.glob("sessions/*/*"))
    for label, query, word in (
        ("a rare word", RARE_WORD, RARE_WORD),
        ("a common word", common, common),
        ("a whole question", question, common),
    ):
        grep = Work(["sh", "-c", f"grep -ri {word} sessions memory | wc -l"], root)
        ours = recall(program, root, query)
        compare(f"Recall of {label} at {count:,}, against `grep -ri`", ours, grep, 0.35, ROUNDS)


def pasted_log(program: Path, folder: Path, corpus: Corpus) -> None:
    works = []
    for lines in (350_000, 35_000):
        root = hive(folder / f"log-{lines}", corpus, 0)
        log = "\n".join(
            f"12:00:{number % 60:02} error: request {number} timed out" for number in range(lines)
        )
        header = json.dumps({"type": "session", "version": 3, "id": "log", "cwd": "/work"})
        (root / "sessions/log.jsonl").write_text(
            f"{header}\n{corpus.entry(None, corpus.said('user', log))[1]}"
        )
        works.append(recall(program, root, "error", afresh=True))
    compare("Indexing and searching a message of 350,000 lines, against 35,000", works[0], works[1], 12, 3)


def hive(root: Path, corpus: Corpus, transcripts: int) -> Path:
    subprocess.run(["git", "init", "--quiet", "-b", "main", root], check=True)
    for name in ("memory", "sessions"):
        (root / name).mkdir()
    for _ in range(transcripts):
        corpus.write(root)
    return root


def index(root: Path) -> Path:
    return root / ".git/pi-hive/recall.db"


def recall(program: Path, root: Path, query: str, *, afresh: bool = False) -> Work:
    def prepare() -> None:
        if afresh:
            index(root).unlink(missing_ok=True)

    return Work([str(program), "--dir", str(root), "recall", query], root, prepare)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transcripts", type=int, metavar="N", help="also search a hive of this size")
    transcripts = parser.parse_args().transcripts
    table(*COMPARED)
    with tempfile.TemporaryDirectory() as scratch:
        folder, corpus = Path(scratch), Corpus()
        install(program := folder / "pi-hive")
        pasted_log(program, folder, corpus)
        if transcripts:
            against_grep(program, hive(folder / "large", corpus, transcripts), corpus)


if __name__ == "__main__":
    main()
