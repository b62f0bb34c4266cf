"""A key of no known form may have travelled before it became known. Each new one is looked for once."""

from ..secrets import credentials
from ..store import history, notices
from ..store.git import unpack
from ..store.hive import Hive
from ..store.notices import URGENT, Notice

TRAVELLED_KEY = "travelled-key"
_REMEDY = (
    "Change the key. To remove it from the hive, run `pi-hive doctor --history` here, and then "
    "`pi-hive forget --secrets` on the master. If it is no secret, add it to hive_secret_allow."
)


def search(hive: Hive, published: str) -> None:
    """In the hive's current files. A notice stands for as long as its file holds the key."""
    new, paths = credentials.unsearched(hive), {each.path for each in notices.stored(hive, [TRAVELLED_KEY])}
    if not new and not paths:
        return
    if new:
        openings = b"\n".join({bytes.fromhex(mark.start) for mark in new})
        options = ("-l", "-z", "--fixed-strings", "--threads=1", "-f", "-")
        rows = unpack(hive.git.run("grep", *options, published, "--", stdin=openings, ok=(0, 1)))
        paths.update(row.partition(":")[2] for row in rows)
    keys, entries, standing = credentials.keys(hive), history.entries(hive.git, published), []
    for path in sorted(paths & entries.keys()):
        if found := keys.find_known(hive.blobs.read(entries[path].blob)):
            problem = f"A key ({found[0].rule}) reached the other nodes before it was known, in {path}."
            standing.append(Notice(TRAVELLED_KEY, problem, _REMEDY, URGENT, path, found[0].rule))
    notices.stand(hive, [TRAVELLED_KEY], standing)
    credentials.searched(hive, new)
