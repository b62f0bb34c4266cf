"""Sharing settings.json, in which a model waits for its login and a package for its trial."""

import json
import os
from collections.abc import Collection, Iterator

from ..sessions import headless
from ..store.hive import Hive
from ..store.notices import Notice, some
from . import rules, settings_file
from .followed import DIFFERS, MODEL_LOGIN, PATH, SHARING, STAYS, Sharing, flat, resolve
from .lacking import skip_remedy
from .rules import Changes, Document, Flat, Key
from .sharing import Share, update, without

SHOWN = 200


class ShareSettings(Share):
    stays, differs = STAYS, DIFFERS

    def flatten(self, document: Document) -> Flat:
        return rules.flatten(document)

    def read(self) -> Flat:
        settings_file.require_writable(self.hive)
        with settings_file.locked(self.hive):  # pi writes in place
            self.content = settings_file.content(self.hive)
            self.document = settings_file.read(self.hive)
        return rules.flatten(self.document)

    def write(self, changes: Changes, seen: Flat) -> Changes:
        return _write(self.hive, changes, seen)

    def belongs_here(self, key: Key, text: str) -> bool:
        return rules.is_device(key)

    def objection(self, key: Key, text: str) -> str:
        return rules.objection(key, text, self.secrets)

    def is_emptied(self, had: Collection[Key]) -> bool:
        return not self.content or len({key[0] for key in had} - self.document.keys()) > 1

    def applicable(self, wanted: Changes) -> Changes:
        self.missing = dict(self._missing_paths())
        absent = {key for key, path in self.missing.items() if key[0] == "packages" or path[0] != "~"}
        possible = {key: text for key, text in wanted.items() if key not in absent}
        self.waiting = {key: text for key, text in possible.items() if self._waits(key, text)}
        return {key: text for key, text in possible.items() if key not in self.waiting}

    def conclude(self, note: Sharing) -> tuple[Sharing, list[Notice]]:
        note = note._replace(waiting=list(self.waiting.items()), missing=list(self.missing.values()))
        return note, [_missing_path(key, path) for key, path in self.missing.items()]

    def is_as_noted(self) -> bool:
        expected = {key: self.local[key] for key in without(self.local, self.home)}
        now = rules.flatten(settings_file.in_force(self.hive))
        return expected == {key: now[key] for key in without(now, self.home)}

    def difference(self, key: Key, here: str | None, *, lost: bool) -> str:
        name, ours, theirs = rules.name(key), _shown(here), _shown(self.shared.get(key))
        if lost:
            return f"{name} was changed on two nodes. It is {theirs}; this node's {ours} lost a clash."
        return f"{name} is {ours} here and {theirs} in the hive: this node keeps its own value."

    def _waits(self, key: Key, text: str | None) -> bool:
        if key[0] in rules.LOADED:  # losing sight of pi must not let in what failed
            return bool(headless.find(self.hive)) or key in flat(self.note.waiting)
        return key in rules.MODEL_KEYS and text is not None

    def _missing_paths(self) -> Iterator[tuple[Key, str]]:
        for key, text in self.shared.items():
            path = rules.local_path(key[0], json.loads(text)) if key[0] in rules.SETS else ""
            matters = rules.is_outside(path) and (key not in self.local or path[0] == "~")
            if matters and not os.path.exists(resolve(self.hive, path)):
                yield key, path


def waiting(hive: Hive) -> Changes:
    return {tuple(key): text for key, text in SHARING.read(hive).waiting}


def apply_waiting(hive: Hive, changes: Changes) -> None:
    """Make those of the waiting changes that pi has tried. Needs the sync lock."""
    if changes:
        note = SHARING.read(hive)
        local = flat(note.local)
        update(local, _write(hive, changes, local))
        others = [(key, text) for key, text in note.waiting if tuple(key) not in changes]
        SHARING.write(hive, note._replace(local=list(local.items()), waiting=others))


def apply_models(hive: Hive, models: Collection[str]) -> list[Notice]:
    """Apply the waiting model settings that work with `models`, and name the rest. Needs the sync lock."""
    wanted = {key: text for key, text in waiting(hive).items() if key in rules.MODEL_KEYS and text}
    usable: Changes = {key: text for key, text in wanted.items() if rules.can_use(key, text, models)}
    apply_waiting(hive, usable)
    return [_missing_login(key, json.loads(wanted[key]), models) for key in wanted if key not in usable]


def _write(hive: Hive, changes: Changes, seen: Flat) -> Changes:
    made: Changes = {}

    def edit(document: Document) -> None:
        now = rules.flatten(document)
        made.update({key: text for key, text in changes.items() if now.get(key) == seen.get(key)})
        rules.apply(document, made)

    settings_file.edit(hive, edit)
    return made


def _shown(text: str | None) -> str:
    return "(unset)" if text is None else text if len(text) <= SHOWN else text[:SHOWN] + "..."


def _missing_path(key: Key, path: str) -> Notice:
    problem = f"The hive's `{key[0]}` setting names {path}, which this node lacks."
    remedy = "Put it there, or move it into the agent directory for every node."
    return Notice(PATH, problem, f"{remedy} {skip_remedy(rules.name(key))}", path=path)


def _missing_login(key: Key, value: Document | list[str], models: Collection[str]) -> Notice:
    wanted = (
        ["/".join(value[p] for p in rules.MODEL_PARTS if p in value)] if isinstance(value, dict) else value
    )
    providers = {name.partition("/")[0] for name in wanted} - {name.partition("/")[0] for name in models}
    cause = f"pi has no login for {', '.join(sorted(providers))}" if providers else "pi knows no such model"
    return Notice(
        MODEL_LOGIN,
        f"The hive's {key[0]}, {some(wanted, 5)}, is not applied on this node: {cause}.",
        "Run pi and /login. If its provider is on a loopback address, add that to models.json here. "
        f"To keep this node's own model, run `pi-hive settings --skip {key[0]}`.",
    )
