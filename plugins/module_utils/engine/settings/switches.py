"""Switching an extension off on this node alone, by means that pi has itself.

pi skips what extensions/.fdignore lists. An entry of settings.json gets a mark that holds the entry as it
was. Either way the switch is its own record, so no kill can lose an entry or make a switch travel.
"""

import json
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ..store import files, layout
from ..store.hive import Hive
from . import hooks, rules, settings_file
from .rules import Document

FOLDER = "extensions"
KINDS = ("packages", "extensions")
MARK = "pi-hive-off"
# With one of these files, pi takes the whole folder for one extension and reads no ignore file.
ROOT_FILES = tuple(f"{FOLDER}/{name}" for name in ("index.ts", "index.js", "package.json"))
OWN_ENTRY = f"./{FOLDER}/./pi-hive.ts"  # then loads the hive's extension; no user spells a path so
_FOLDER_OFF = f"!{{{MARK},{FOLDER}/!(pi-hive.ts),{FOLDER}/*/**}}"
_HEADER = "# pi-hive keeps these off on this node; `pi-hive status` says why: "


def name_of(hive: Hive, kind: str, entry: object) -> str:
    """The extension that an entry loads: a package's identity, or a path. Empty for a pattern."""
    if not (path := rules.local_path(kind, entry)):
        return rules.identity(kind, entry) if kind == "packages" and rules.source(entry) else ""
    full = hooks.resolve(hive, path)
    return _name_in_hive(full.removeprefix(hive.root + "/")) if full.startswith(hive.root + "/") else full


def entries(document: Document, kind: str) -> list[Any]:
    found = document.get(kind)
    return found if isinstance(found, list) else []


def extensions(hive: Hive, document: Document) -> list[str]:
    """Every extension and package of this node, on or off, but for the hive's own."""
    plain = unmarked(document)
    listed = [name_of(hive, kind, entry) for kind in KINDS for entry in entries(plain, kind)]
    names = [*([FOLDER] if is_one_extension(hive) else _children(hive)), *listed]
    return [name for name in dict.fromkeys(names) if name not in ("", layout.EXTENSION)]


def unmarked(document: Document) -> Document:
    """The settings as the user made them."""
    lists = {
        kind: [_on(entry) for entry in entries(document, kind) if entry not in (_FOLDER_OFF, OWN_ENTRY)]
        for kind in KINDS
        if entries(document, kind)
    }
    return {**document, **lists}


def switched_off(hive: Hive, document: Document) -> set[str]:
    names = set(_ignored(hive)[1])
    for kind in KINDS:
        off = (entry for entry in entries(document, kind) if entry != _on(entry))
        names.update(name_of(hive, kind, _on(entry)) for entry in off)
    return names


def _mark(hive: Hive, document: Document, off: Collection[str]) -> None:
    """Leave exactly the entries of the extensions in `off` marked."""
    plain = unmarked(document)
    for kind in KINDS:
        wanted = [marked(hive, kind, e) if name_of(hive, kind, e) in off else e for e in entries(plain, kind)]
        if kind == "extensions" and (FOLDER in off or is_one_extension(hive)):
            wanted.append(OWN_ENTRY)
        if kind == "extensions" and FOLDER in off:
            wanted.append(_FOLDER_OFF)
        if wanted != entries(document, kind) and isinstance(document.get(kind, []), list):
            document[kind] = wanted


def switch(hive: Hive, off: Collection[str], edit: Callable[[Document], None] | None = None) -> None:
    """Leave exactly these off. `edit` changes the user's settings in the same write. Needs the sync lock."""
    _write_ignored(hive, sorted(name for name in off if name.partition("/")[0] == FOLDER))

    def change(document: Document) -> None:
        if edit:
            document.update(unmarked(document))
            edit(document)
        _mark(hive, document, off)

    settings_file.edit(hive, change)


def await_check(hive: Hive, names: Collection[str], edit: Callable[[Document], None] | None = None) -> None:
    """Switch these off as well, until pi has loaded them on trial."""
    if names:
        hooks.announce(hive)
    with settings_file.locked(hive):
        off = switched_off(hive, settings_file.in_force(hive))
    switch(hive, {*off, *names}, edit)


def affected(hive: Hive, paths: Collection[str], uses: Mapping[str, Sequence[str]]) -> set[str]:
    """The extensions that a change to these files could break. `uses` has the paths that each imports."""
    names = {_name_in_hive(path) for path in paths if path.startswith(FOLDER + "/")}
    unhidden = any(path in (f"{FOLDER}/.gitignore", f"{FOLDER}/.ignore") for path in paths)
    if unhidden or names & {*ROOT_FILES}:
        names.update(_children(hive))
    if names and (names & {*ROOT_FILES} or is_one_extension(hive)):
        names.add(FOLDER)
    for name, stems in uses.items():
        starts = tuple(stem + end for stem in stems for end in "./")
        if any(f"{path}/".startswith(starts) for path in paths):
            names.add(name)
    return names - {layout.EXTENSION}


def affected_by_entry(hive: Hive, kind: str, entry: object) -> set[str]:
    """The same for an entry of the settings. A pattern can switch on what has never been loaded."""
    if name := name_of(hive, kind, entry):
        return {name}
    pattern, names = rules.source(entry), extensions(hive, settings_file.in_force(hive))
    return {name for name in names if "*" in pattern or os.path.basename(name) in pattern}


def _name_in_hive(path: str) -> str:
    return "/".join(path.split("/")[:2]) if path.startswith(FOLDER + "/") else path


def _children(hive: Hive) -> list[str]:
    folder = os.path.join(hive.root, FOLDER)
    return [
        f"{FOLDER}/{name}"
        for name in (sorted(os.listdir(folder)) if os.path.isdir(folder) else ())
        if name[0] != "." and name != "node_modules"
        if name.endswith((".ts", ".js")) or os.path.isdir(os.path.join(folder, name))
    ]


def is_one_extension(hive: Hive) -> bool:
    *indexes, manifest = ROOT_FILES
    listed = re.search(rb'"pi"\s*:\s*\{[^}]*"extensions"', files.read(hive.root, manifest) or b"")
    return bool(listed) or any(os.path.exists(os.path.join(hive.root, index)) for index in indexes)


def marked(hive: Hive, kind: str, entry: Any) -> Any:
    """A package keeps its skills and themes. pi filters no single file, but skips a missing one."""
    source = rules.source(entry)
    if kind == "extensions":
        return f"{MARK}:{entry}" if isinstance(entry, str) else entry
    path = os.path.join(hive.root, name_of(hive, kind, entry))
    single = os.path.isfile(path) or source.endswith((".ts", ".js"))
    hidden = f"{MARK}:{source}" if single and rules.local_path(kind, entry) else source
    return {**(entry if isinstance(entry, dict) else {}), "source": hidden, "extensions": [], MARK: entry}


def _on(entry: Any) -> Any:
    if isinstance(entry, dict) and MARK in entry:  # `pi install` may have given it a new version since
        source = rules.source(entry).removeprefix(f"{MARK}:")
        return {**entry[MARK], "source": source} if isinstance(entry[MARK], dict) else source
    return entry.removeprefix(f"{MARK}:") if isinstance(entry, str) else entry


def _ignored(hive: Hive) -> tuple[str, list[str]]:
    """The user's own lines in the ignore file, and the names that follow them."""
    own, _, ours = files.text(hive.root, layout.EXTENSIONS_OFF).partition(_HEADER)
    try:
        return own, list(map(str, json.loads(ours.partition("\n")[0])))
    except (ValueError, TypeError):
        return own, []


def _write_ignored(hive: Hive, names: list[str]) -> None:
    own, before = _ignored(hive)
    if names == before:
        return
    path, scratch = os.path.join(hive.root, layout.EXTENSIONS_OFF), hive.state_path("ignored.new")
    if not names and not own:
        with suppress(FileNotFoundError):
            os.unlink(path)
        return
    _hide_from_git(hive)
    children = (name.removeprefix(FOLDER + "/") for name in names if name != FOLDER)
    patterns = ("/" + re.sub(r"[^\w.-]", "?", child) + "\n" for child in children)
    ours = f"{_HEADER}{json.dumps(names)}\n{''.join(patterns)}" if names else ""
    files.replace(path, files.encode((own and own.rstrip("\n") + "\n") + ours), scratch=scratch)


def _hide_from_git(hive: Hive) -> None:
    line = f"\n/{layout.EXTENSIONS_OFF}\n".encode()
    os.makedirs(os.path.join(hive.git_dir, "info"), exist_ok=True)
    with open(os.path.join(hive.git_dir, "info", "exclude"), "a+b") as file:
        file.seek(0)
        if line not in file.read():
            file.write(line)
