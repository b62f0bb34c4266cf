"""What belongs to this node, and must stay so: private sessions, ignored files and outside links."""

import errno
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

from ..sessions import held_files
from ..store import files, history, layout, notices
from ..store.files import Version
from ..store.git import pack, unpack
from ..store.history import Entry
from ..store.hive import Hive
from ..store.notices import some
from .report import SyncReport

TRAVELLED = "private"
_EXCLUDE = "info/exclude"
_WENT_PRIVATE = "it is a private session now, so its new turns stay here"


class OwnLinkError(OSError):
    """The path keeps this node's link. That is no fault."""


class DanglingLinkError(OSError):
    """The link would lead to a place that this node lacks."""


def name_travelled(hive: Hive) -> None:
    """Tell of the sessions that were shared before their folder became private."""
    if hive.config.get_list("hive.private") or notices.stored(hive, [TRAVELLED]):
        from ..sessions import travelled

        travelled.name_travelled(hive, TRAVELLED)


@contextmanager
def keeping_ignored(hive: Hive, changed: Iterable[str], report: SyncReport) -> Iterator[None]:
    """A file that was ignored here stays ignored, whatever happens to the rule on another node.

    All are excluded before the update, so that a kill is safe. Those that still have a rule go after.
    """
    folders = tuple(path.removesuffix(".gitignore") for path in changed if f"/{path}".endswith("/.gitignore"))
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching")
    rows = unpack(hive.git.run("status", *options)) if folders else []
    ignored = [row[3:].rstrip("/") for row in rows if row[0] == "!" and row[3:].startswith(folders)]
    # What syncs at the top of the directory is the hive's choice: see hive_sync_extra.
    if not (ignored := [path for path in ignored if "/" in path and not layout.is_local(path)]):
        yield
        return
    from ..sessions.private import literal_rule

    rules = {path: literal_rule(path) for path in ignored}
    before = os.fsdecode(files.read(hive.git_dir, _EXCLUDE) or b"").splitlines()
    _write_exclude(hive, [*before, *rules.values()])
    yield
    stdin, literal = pack(f"./{path}" for path in rules), {"GIT_LITERAL_PATHSPECS": "0"}
    found = unpack(hive.git.run("check-ignore", "-v", "-z", "--stdin", stdin=stdin, env=literal, ok=(0, 1)))
    # Each answer is the rule's file, line and pattern, then the path.
    answers = zip(found[::4], found[3::4], strict=True)
    kept = [
        path[2:] for source, path in answers if source.endswith(_EXCLUDE) and rules[path[2:]] not in before
    ]
    _write_exclude(hive, [*before, *(rules[path] for path in kept)])
    if kept:
        problem = f"The rule that ignored {some(kept, 10)} changed on another node. What was ignored stays"
        report.tell("ignored", f"{problem}; to share it, take it out of .git/{_EXCLUDE}.")


def without_private(
    hive: Hive, changed: Mapping[str, Entry | None], report: SyncReport
) -> dict[str, Entry | None]:
    """`changed` has each path's entry in HEAD. Only a session that was shared before is spoken of."""
    if not (paths := [path for path in changed if _is_of_a_session(path)]):
        return dict(changed)
    from ..sessions.private import Private

    kept = Private(hive)
    kept.add_to_list(path for path in paths if not changed[path] and kept.has(path))
    kept.add_to_list(kept.side_files(path for path in paths if not changed[path]))
    private = {path for path in paths if (kept.has(path) if changed[path] else kept.lists(path))}
    for path in filter(changed.get, private):
        report.hold(path, _WENT_PRIVATE, harmless=True)
    return {path: old for path, old in changed.items() if path not in private}


def holds_private(hive: Hive, path: str, data: bytes) -> bool:
    """For the very bytes that would leave. A shared session may become private at any turn."""
    if not _is_of_a_session(path):
        return held_files.holds(hive, path, data)
    from ..sessions.private import Private

    kept = Private(hive)
    if found := kept.has_content(data):
        kept.add_to_list([path])
    return found


def _is_of_a_session(path: str) -> bool:
    return layout.original(path).startswith(f"{layout.SESSIONS}/")


def check_link(hive: Hive, path: str, found: Entry | None, new: Entry | None, *, parked: bool) -> None:
    """Raises OSError if the update would break a link to an outside place, as Nix and stow make."""
    if found and found.mode == layout.LINK:
        works = os.path.exists(os.path.join(hive.root, path))
        outside = leads_outside(hive, path, files.version(hive.root, path))
        if works and outside and (parked or _was_made_here(hive, path, found)):
            raise OwnLinkError(errno.EEXIST, "this node keeps its own link, to a place outside the directory")
    # pi loads nothing from projects/, where a dangling link does no harm.
    if new and new.mode == layout.LINK and not path.startswith(("projects/", layout.CONFLICTS + "/")):
        link = Version(new.mode, hive.blobs.read(new.blob))
        if leads_outside(hive, path, link) and not os.path.exists(target := _target(hive, path, link)):
            raise DanglingLinkError(errno.ENOENT, f"it is a link to {target}, which this node lacks")


def leads_outside(hive: Hive, path: str, link: Version | None) -> bool:
    if not link or link.mode != layout.LINK:
        return False
    return not f"{_target(hive, path, link)}/".startswith(hive.root + "/")


def name_oversize(hive: Hive, report: SyncReport, paths: Iterable[str]) -> None:
    """The size limit applies to what leaves a node. A node with a higher one can send more."""
    for path in paths:
        with suppress(OSError):
            if os.lstat(os.path.join(hive.root, path)).st_size > (limit := hive.config.size_limit(path)):
                reason = (
                    f"it is over this node's size limit of {limit / 2**20:g} MB, so edits made here stay here"
                )
                report.hold(path, reason, harmless=True)


def _was_made_here(hive: Hive, path: str, link: Entry) -> bool:
    commits = history.log(hive.git, f"--find-object={link.blob}", "HEAD", paths=[path])
    return not commits or commits[-1].node == hive.config.node


def _target(hive: Hive, path: str, link: Version) -> str:
    return os.path.normpath(os.path.join(hive.root, os.path.dirname(path), os.fsdecode(link.data)))


def _write_exclude(hive: Hive, rules: list[str]) -> None:
    files.replace(os.path.join(hive.git_dir, _EXCLUDE), os.fsencode("".join(f"{rule}\n" for rule in rules)))
