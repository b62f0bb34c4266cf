"""Format 2 put an extension in place and then switched it off. What was off now waits for a trial.

Its switches were a block at the end of extensions/.fdignore, and marks on entries of settings.json.
"""

import json
import os
from contextlib import suppress
from typing import Any

from ..extensions import paths, untried
from ..extensions.hooks import CHECKED, Checked
from ..settings import entries, entries_file, providers, rules, settings_file
from ..settings.followed import FILES, PROVIDERS, SHARING, UNSETTLED, flat, has_login
from ..settings.rules import Changes, Document
from ..settings.settings_file import UnusableError
from ..settings.share_entries import parse
from ..settings.sharing import update
from ..store import files, history, notes
from ..store.hive import Hive
from ..sync.report import SyncReport
from ..sync.tree import Tree

_IGNORE_FILE = "extensions/.fdignore"
_HEADER = "# pi-hive keeps these off on this node; `pi-hive status` says why: "
_MARK = "pi-hive-off"
_FOLDER_OFF = "!{pi-hive-off,extensions/!(pi-hive.ts),extensions/*/**}"


def migrate_setup(hive: Hive) -> None:
    for name in ("extensions", "arrival", *(file.note.name for file in FILES)):
        if os.path.exists(old := hive.state_path(f"{name}.json")):
            os.makedirs(notes.cache_path(hive, ""), exist_ok=True)
            os.replace(old, notes.cache_path(hive, f"{name}.json"))
    for file in FILES:
        if (note := file.note.read(hive)).stamp:
            file.note.write(hive, note)  # which makes its hashed copy
    checked: Document = {}
    with suppress(UnusableError):
        checked = settings_file.read(hive, notes.cache_path(hive, "extensions.json"))
    if head := hive.git.resolve("HEAD"):
        _withdraw_extensions(Tree(hive, head, SyncReport(hive)), checked.get("errors", {}))
        with suppress(UnusableError):  # format 2 could not write to such a file either
            settings_file.edit(hive, lambda document: _unmark(hive, document, checked))
        with suppress(UnusableError):
            _withdraw_gateways(hive)
    for name in ("extensions", "arrival"):
        files.remove(notes.cache_path(hive, f"{name}.json"))


def _withdraw_extensions(tree: Tree, errors: dict[str, str]) -> None:
    """One with edits that are not committed stays, since somebody is mending it."""
    hive = tree.hive
    own_lines, header, block = files.text(hive.root, _IGNORE_FILE).partition(_HEADER)
    names: list[str] = []
    with suppress(ValueError):
        names = json.loads(block.partition("\n")[0])
    names = [name for name in names if not hive.git.run("diff", "--diff-filter=M", "HEAD", "--", name)]
    committed = history.entries(hive.git, tree.head, *names) if names else {}
    if off := [path for path in committed if paths.is_tried(path, ())]:
        reasons = {name: errors.get(name, "it has not been tried yet") for name in map(paths.owner, off)}
        CHECKED.write(hive, Checked(UNSETTLED, errors=reasons))
        tree.withdraw(dict.fromkeys(off))
    untried.note_as_tried(tree, paths.used_elsewhere(hive, settings_file.in_force(hive), {}))
    if header and own_lines:
        files.replace(os.path.join(hive.root, _IGNORE_FILE), files.encode(own_lines))
    elif header:
        files.remove(os.path.join(hive.root, _IGNORE_FILE))


def _unmark(hive: Hive, document: Document, checked: Document) -> None:
    """An entry that was off, or not installed, leaves the file only if the hive has it to try again."""
    note, off = SHARING.read(hive), set()
    for kind in rules.LOADED:
        if marked := rules.listed(document, kind):
            document[kind] = [_as_it_was(entry) for entry in marked if entry != _FOLDER_OFF]
            off |= {(kind, rules.identity(kind, _as_it_was(e))) for e in marked if e != _as_it_was(e)}
    off |= {("packages", name) for name in checked.get("failed", ())}
    values, local, shared = rules.flatten(document), flat(note.local), flat(note.shared)
    waiting = {key: text for key, text in values.items() if key in off and text == shared.get(key)}
    earlier: Changes = dict.fromkeys(waiting)
    for name, source in checked.get("sources", {}).items():  # a pin that could not be moved
        if name in checked.get("failed", ()) and (text := waiting.get(("packages", name))):
            entry = json.loads(text)
            entry = {**entry, "source": source} if isinstance(entry, dict) else source
            earlier.update(rules.flatten({"packages": [entry]}))
    if waiting:
        update(local, earlier)
        SHARING.write(
            hive, note._replace(stamp=UNSETTLED, local=[*local.items()], waiting=[*waiting.items()])
        )
        rules.apply(document, earlier)


def _as_it_was(entry: Any) -> Any:
    if isinstance(entry, dict) and _MARK in entry:  # `pi install` may have given it a new version since
        source = rules.source(entry).removeprefix(f"{_MARK}:")
        return {**entry[_MARK], "source": source} if isinstance(entry[_MARK], dict) else source
    return entry.removeprefix(f"{_MARK}:") if isinstance(entry, str) else entry


def _withdraw_gateways(hive: Hive) -> None:
    """Format 2 applied another node's address for a built-in provider, which then got this node's login."""
    content, note = settings_file.content(hive, PROVIDERS.name), PROVIDERS.note.read(hive)
    shared, suspects = flat(note.shared), []
    for name, entry in parse(PROVIDERS, content).get(PROVIDERS.section, {}).items():
        is_the_hives = entries.text(entry) == shared.get((PROVIDERS.section, name))
        if is_the_hives and (has_login(hive, name) or "apiKey" not in entry):
            suspects += [name for each in entries.addresses(entry) if not _was_shared_from_here(hive, each)]
    removals: Changes = {(PROVIDERS.section, name): None for name in providers.built_in(hive, suspects)}
    if removals:
        settings_file.require_writable(hive, PROVIDERS.name)
        local = [(key, text) for key, text in note.local if tuple(key) not in removals]
        PROVIDERS.note.write(hive, note._replace(stamp=UNSETTLED, local=local))
        settings_file.replace(hive, PROVIDERS.name, entries_file.edited(content, PROVIDERS.section, removals))


def _was_shared_from_here(hive: Hive, address: str) -> bool:
    commits = history.log(hive.git, f"-S{address}", "HEAD", paths=[PROVIDERS.shared])
    return any(commit.node == hive.config.node for commit in commits)
