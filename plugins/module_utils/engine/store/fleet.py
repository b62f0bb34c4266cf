"""The hive's format, its nodes, and the engine that each of them runs."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from .. import __version__
from ..errors import HiveError
from . import files, layout
from .hive import Hive, node_name
from .notes import Cache

FORMAT = 3
FORMAT_MARK = b"%d\n" % FORMAT
UNRECORDED = "1.0.0"  # the only engine that does not record itself


class Record(NamedTuple):
    """`trouble` has the kinds of notice that need a person on that node."""

    engine: str = UNRECORDED
    trouble: Sequence[str] = ()
    left: bool = False


class _Contributions(NamedTuple):
    tip: str
    nodes: dict[str, int]


_CONTRIBUTIONS = Cache("nodes", _Contributions("", {}))


def check_format(mark: bytes | None) -> None:
    """`mark` is the content of the hive's format file. Format 1 has none."""
    found = re.search(rb"\d{1,9}", mark or b"")
    if found and int(found[0]) > FORMAT:
        raise HiveError(
            f"the hive is in format {int(found[0])}, newer than this node's pi-hive {__version__}. "
            "Update your pi-hive checkout and rerun site.yml. Until then, work is committed on this node."
        )


def record_path(node: str) -> str:
    return f"{layout.NODES}/{node_name(node)}.json"


def record(engine: str = UNRECORDED, trouble: Sequence[str] = (), *, left: bool = False) -> bytes:
    fields = {"engine": engine, "trouble": trouble} if trouble else {"engine": engine}
    return json.dumps({"left": True} if left else fields).encode() + b"\n"


def records(hive: Hive) -> dict[str, Record]:
    """What each node has said of itself."""
    return records_at(hive.root)


def records_at(root: str) -> dict[str, Record]:
    found = files.walk(root, layout.NODES)
    return {entry.name.removesuffix(".json"): parse_record(files.text(root, path)) for path, entry in found}


def parse_record(text: str) -> Record:
    """A damaged record says nothing."""
    try:
        fields = json.loads(text)
        trouble = [str(kind) for kind in fields.get("trouble", ())]
        return Record(str(fields.get("engine", UNRECORDED)), trouble, bool(fields.get("left")))
    except (ValueError, TypeError, AttributeError, RecursionError):
        return Record()


def outdated_records(hive: Hive, trouble: Sequence[str]) -> dict[str, bytes]:
    """The format file and this node's own record, where the hive does not have them as they should be."""
    wanted = {layout.FORMAT: FORMAT_MARK, record_path(hive.config.node): record(__version__, trouble)}
    return {path: data for path, data in wanted.items() if files.read(hive.root, path) != data}


def engines(hive: Hive) -> dict[str, str]:
    """The engine version of each node that has not left."""
    found = dict.fromkeys(contributions(hive), Record()) | records(hive)
    return {node: found[node].engine for node in sorted(found) if not found[node].left}


def behind(versions: dict[str, str], wanted: str = "") -> dict[str, str]:
    """The nodes whose engine is older than `wanted`, by default the newest that is known."""
    least = _numbers(wanted) if wanted else max(map(_numbers, (__version__, *versions.values())))
    return {node: version for node, version in versions.items() if _numbers(version) < least}


def contributions(hive: Hive) -> dict[str, int]:
    """Each node's last commit time. Reads only the history after upkeep's last summary of it."""
    note = _CONTRIBUTIONS.read(hive)
    latest = dict(note.nodes)
    after = [f"^{note.tip}"] if note.tip else []
    form = "--format=%at %ae %an"
    rows = hive.git.text("log", "--no-merges", form, "--ignore-missing", "HEAD", *after, "--")
    # Adopted history has people among its authors.
    for seconds, node in re.findall(r"(?m)^(\d+) pi@(\S+) \2$", rows):
        latest[node] = max(latest.get(node, 0), int(seconds))
    return latest


def summarise(hive: Hive) -> None:
    if tip := hive.git.resolve("HEAD"):
        _CONTRIBUTIONS.write(hive, _Contributions(tip, contributions(hive)))


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", version)]
