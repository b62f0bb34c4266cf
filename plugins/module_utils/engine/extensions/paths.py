"""Which of the hive's files pi may load as it starts, and which extension each belongs to."""

import os
import re
from collections.abc import Collection, Iterator, Mapping

from ..settings import rules
from ..settings.followed import resolve
from ..settings.rules import Document
from ..store import files, layout
from ..store.files import Version
from ..store.git import unpack
from ..store.hive import Hive

FOLDER = "extensions"
MANIFEST = "package.json"


def is_code(path: str) -> bool:
    return bool(re.search(r"\.[cm]?[jt]sx?$", path)) or os.path.basename(path) in layout.MANIFESTS


def is_tried(path: str, used: Collection[str]) -> bool:
    """Whether a change to this file waits for a trial. `used` is from `used_elsewhere`."""
    top, name = path.partition("/")[0], os.path.basename(path)
    if top == FOLDER:
        return name != ".gitignore"  # what it ignores must stay home from the start
    if not is_code(path):
        return False
    needs_install = top in layout.RESOURCES and name in layout.MANIFESTS
    return needs_install or top not in layout.FOLDERS or owner(path) in used


def owner(path: str) -> str:
    """The file or folder that is tried as a whole, such as extensions/kiln."""
    return "/".join(path.split("/")[:2])


def tracked(hive: Hive, used: Collection[str]) -> list[str]:
    return [path for path in unpack(hive.git.run("ls-files", "-z")) if is_tried(path, used)]


def used_elsewhere(hive: Hive, document: Document, arriving: Mapping[str, Version | None]) -> list[str]:
    """The projects and skills that the settings list, or that an extension links to or mentions."""
    targets = list(listed(hive, document))
    for path in tracked(hive, ()):
        if not is_code(path) and path != owner(path):
            continue
        version = arriving.get(path) or files.version(hive.root, path)
        text = files.decode(version.data) if version else ""
        if version and version.mode == layout.LINK:
            targets.append(os.path.realpath(os.path.join(hive.root, os.path.dirname(path), text)))
        mentions = re.findall(r"\.\./((?:projects|skills)/[\w.-]+)", text)
        targets += (os.path.join(hive.root, each) for each in mentions)
    inside = (path.removeprefix(hive.root + "/") for path in targets if path.startswith(hive.root + "/"))
    return sorted({owner(path) for path in inside})


def listed(hive: Hive, document: Document) -> Iterator[str]:
    """The full path of each local extension and package in the settings."""
    for kind in rules.LOADED:
        found = (rules.local_path(kind, entry) for entry in rules.listed(document, kind))
        yield from (resolve(hive, path) for path in found if path)


def list_own_extension(root: str, document: Document) -> None:
    """pi takes extensions/ for one extension if it has an index. The settings must then name the hive's."""
    try:
        with open(os.path.join(root, FOLDER, MANIFEST), "rb") as manifest:
            has_index = bool(re.search(rb'"pi"\s*:\s*\{[^}]*"extensions"', manifest.read()))
    except OSError:
        has_index = False
    has_index |= any(os.path.exists(os.path.join(root, FOLDER, name)) for name in ("index.ts", "index.js"))
    if has_index != (rules.OWN_ENTRY in rules.listed(document, FOLDER)):
        rules.apply(document, {(FOLDER, rules.OWN_ENTRY): f'"{rules.OWN_ENTRY}"' if has_index else None})
