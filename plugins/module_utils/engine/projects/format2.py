"""Reading work that was carried in format 2. Its node may be off for long, so it is read where it is."""

from collections.abc import Sequence
from typing import Any

from ..store import files, history, layout
from ..store.git import Blobs
from ..store.hive import Hive


def upgraded(rows: list[Any], footer: Any) -> tuple[list[Any], Any]:
    """Its rows and last line, as format 3 has them. Nothing was staged."""
    commits = (row["commit"] for row in rows if "commit" in row)
    steps = [{**_step(changes), "commit": text, "parent": parent} for _, text, parent, changes in commits]
    steps += [_step([]), _step([row["file"] for row in rows if "file" in row])]
    clock = footer["clock"]
    line = max(clock, key=clock.get, default="")
    taken = {key: [time, ""] for key, time in clock.items() if key != line}
    return [{"step": step} for step in steps], {
        **footer,
        "line": line,
        "time": clock.get(line, 0),
        "taken": taken,
    }


def _step(changes: list[Any]) -> dict[str, Any]:
    return {
        "entries": {path: [mode, blob] if blob else None for path, mode, blob, _, _ in changes},
        "edits": [[old, pieces] for *_, old, pieces in changes if pieces is not None],
    }


def write_blobs(blobs: Blobs, edits: Sequence[Any]) -> None:
    """Each is an old blob, and pieces: new text, or a range of the old lines."""
    for old, pieces in edits:
        lines = blobs.read(old).splitlines(keepends=True) if old else []
        parts = (
            files.encode(each) if isinstance(each, str) else b"".join(lines[slice(*each)]) for each in pieces
        )
        blobs.write(b"".join(parts))


def blob_of(hive: Hive, line: str, time: int) -> str:
    """Format 2 named the work that it grew from only by checkout and time."""
    commits = history.log(hive.git, f'-S"{line}":{time}', "HEAD", paths=[layout.WORK], files=True)
    versions = ((path, new) for commit in reversed(commits) for path, new in commit.files.items())
    return next((new.blob for path, new in versions if new and path.endswith(f"-{line}.jsonl")), "")
