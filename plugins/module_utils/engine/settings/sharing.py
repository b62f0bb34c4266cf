"""Sharing pi's settings: this node's changes go to the hive's file, and then the hive's come here."""

import json
import os
import re
import shlex
from collections.abc import Collection, Iterator
from typing import Any

from ..errors import UsageError
from ..secrets.scanner import Secrets
from ..sessions import headless
from ..store import layout, notices
from ..store.hive import Hive
from ..store.notices import HARMLESS, Notice, some
from ..sync.hooks import Publish
from . import hooks, rules, settings_file, switches
from .hooks import DIFFERS, KINDS, MODEL_LOGIN, PATH, SHARING, STAYS, Sharing, flat
from .rules import Changes, Document, Flat, Key

SHOWN = 200
UNSETTLED = "unsettled"  # a stamp that matches nothing, so that the next sync looks again


def share(hive: Hive, secrets: Secrets, publish: Publish) -> None:
    """Call it under the sync lock, straight after an exchange."""
    run = _Share(hive, secrets)
    run.send(publish)
    run.receive()


class _Share:
    def __init__(self, hive: Hive, secrets: Secrets) -> None:
        self.hive, self.secrets, self.note = hive, secrets, SHARING.read(hive)
        self.kept_local = hive.config.get_list("hive.settingsLocal")
        self.objections: dict[Key, str] = {}
        self.home: set[Key] = set()
        settings_file.require_writable(hive)
        with settings_file.locked(hive):  # pi writes in place
            self.content = settings_file.content(hive)
            document = switches.unmarked(settings_file.read(hive))
        self.local = self._shareable(document)
        self.shared = self._shareable(settings_file.read(hive, layout.SETTINGS))
        self._start_over_if_emptied(document)
        self.local_before, self.shared_before = flat(self.note.local), flat(self.note.shared)
        self.first = {key for key in self.local if not self.note.stamp or list(key) in self.note.home}
        for key, text in flat(self.note.sent).items():
            if self.shared.get(key) == text:  # a run that sent this was cut short
                self.first.discard(key)
                for before in (self.local_before, self.shared_before):
                    _update(before, {key: text})

    def send(self, publish: Publish) -> None:
        changes = rules.unopposed(self.local_before, self.local, self.shared_before, self.shared)
        changes = {key: changes[key] for key in _without(changes, self.home)}
        if changes:
            SHARING.write(self.hive, self.note._replace(sent=[*self.note.sent, *changes.items()]))
            document = settings_file.read(self.hive, layout.SETTINGS)
            rules.apply(document, changes)
            tops = some(sorted({" ".join(key[0].split()) for key in changes}), 5)
            publish({layout.SETTINGS: rules.dump(document)}, f"settings: {tops} from {self.hive.config.node}")
            self.shared = self._shareable(settings_file.read(self.hive, layout.SETTINGS))

    def receive(self) -> None:
        local, shared = self.local, self.shared
        differing = [
            key for key in _without({**local, **shared}, self.home) if local.get(key) != shared.get(key)
        ]
        own = [key for key in differing if self._stays_own(key)]
        wanted = {key: shared.get(key) for key in _without(differing, own)}
        models = {key: text for key in rules.MODEL_KEYS if (text := wanted.get(key))}
        missing = dict(self._missing_paths())
        absent = {key for key, path in missing.items() if key[0] == "packages" or path[0] != "~"}
        changes = {key: text for key, text in wanted.items() if key not in models and key not in absent}
        lost = {key: text for key, text in flat(self.note.lost).items() if self._is_unchanged(key)}
        lost.update(self._name_clashes(wanted))
        if changes:
            _update(local, write(self.hive, changes, local))
        stamp = hooks.sharing_stamp(self.hive, missing.values())
        note = Sharing(
            stamp=stamp if self._is_as_noted() else UNSETTLED,
            local=[(key, local[key]) for key in _without(local, self.home)],
            shared=[(key, shared[key]) for key in _without(shared, self.home)],
            own=own,
            home=sorted(self.home),
            models=list(models.items()),
            lost=list(lost.items()),
            missing=list(missing.values()),
        )
        SHARING.write(self.hive, note)
        differing_notices = (_difference(**each) for each in differences(self.hive))
        notices.stand(self.hive, KINDS, [*self._problems(missing), *differing_notices])

    def _shareable(self, document: Document) -> Flat:
        """The rest joins `home`, whichever side has it."""
        found = rules.flatten(document)
        for key, text in list(found.items()):
            if rules.is_device(key) or rules.is_named(key, self.kept_local):
                self.home.add(key)
                del found[key]
            elif reason := rules.objection(key, text, self.secrets):
                self.home.add(key)
                self.objections[key] = reason
                del found[key]
        return found

    def _start_over_if_emptied(self, document: Document) -> None:
        """Nobody removes all their settings on purpose, and pi may have made a new file by now."""
        had = {key[0] for key in _without(flat(self.note.local), self.home)}
        if had and not self.local and (not self.content or len(had - document.keys()) > 1):
            self._tell(f"{settings_file.NAME} was missing or emptied. It gets the hive's settings again.")
            self.note = Sharing()
        elif self.note.shared and not settings_file.content(self.hive, layout.SETTINGS):
            self._tell(f"{layout.SETTINGS} was missing or emptied. It gets this node's settings again.")
            self.note = Sharing()

    def _tell(self, event: str) -> None:
        notices.happened(self.hive, Notice("settings", event, level=HARMLESS))

    def _stays_own(self, key: Key) -> bool:
        if key not in self.local or key in self.first:
            return key in self.first
        never_followed = key not in self.shared and self.local[key] != self.shared_before.get(key)
        return self.local[key] == self.local_before.get(key) and (
            list(key) in self.note.own or never_followed
        )

    def _is_unchanged(self, key: Key) -> bool:
        return self.shared.get(key) == self.shared_before.get(key)

    def _name_clashes(self, wanted: Changes) -> Iterator[tuple[Key, str]]:
        for key, theirs in wanted.items():
            ours = self.local.get(key)
            if ours != self.local_before.get(key) and (ours or not self._is_unchanged(key)):
                if ours:
                    yield key, ours
                else:  # a removal leaves no value to bring back
                    self._tell(
                        f"{rules.name(key)} was removed here and changed elsewhere: it is {shown(theirs)}."
                    )

    def _missing_paths(self) -> Iterator[tuple[Key, str]]:
        for key, text in self.shared.items():
            path = rules.local_path(key[0], json.loads(text)) if key[0] in rules.SETS else ""
            matters = rules.is_outside(path) and (key not in self.local or path[0] == "~")
            if matters and not os.path.exists(hooks.resolve(self.hive, path)):
                yield key, path

    def _is_as_noted(self) -> bool:
        """Not so if pi wrote to the file during this run."""
        expected = {key: self.local[key] for key in _without(self.local, self.home)}
        now = rules.flatten(switches.unmarked(settings_file.in_force(self.hive)))
        return expected == {key: now[key] for key in _without(now, self.home)}

    def _problems(self, missing: dict[Key, str]) -> Iterator[Notice]:
        for key, reason in self.objections.items():
            name = self._masked(rules.name(key))
            remedy = f"Set it on each node that needs it, and add {name} to hive_settings_local."
            yield Notice(STAYS, f"The setting {name} is not shared: {reason}.", remedy, path=name)
        for key, path in missing.items():
            yield Notice(
                PATH,
                f"The hive's `{key[0]}` setting names {path}, which this node lacks.",
                f"Put it there, move it into the agent directory, or add {rules.name(key)} to "
                "hive_settings_local.",
                path=path,
            )

    def _masked(self, name: str) -> str:
        """A resource's key is its path or URL."""
        name = re.sub(r"(?<=://)[^/@]*@|\?.*=.*", "", name)
        return self.secrets.mask(name.encode(errors="replace")).decode(errors="replace")


def write(hive: Hive, changes: Changes, seen: Flat) -> Changes:
    """Make the changes whose keys still have the value in `seen`, and return those."""
    made: Changes = {}

    def edit(document: Document) -> None:
        now = rules.flatten(document)
        made.update({key: text for key, text in changes.items() if now.get(key) == seen.get(key)})
        rules.apply(document, made)

    unchecked: set[str] = set()
    for key, text in changes.items():
        if key[0] in switches.KINDS and headless.find(hive):
            unchecked |= switches.affected_by_entry(hive, key[0], json.loads(text or seen[key]))
    switches.await_check(hive, unchecked, edit)
    return made


def apply_models(hive: Hive, models: Collection[str]) -> list[Notice]:
    """Apply the waiting model settings that work with `models`, and name the rest. Needs the sync lock."""
    note = SHARING.read(hive)
    local, waiting = flat(note.local), flat(note.models)
    usable: Changes = {key: text for key, text in waiting.items() if rules.can_use(key, text, models)}
    if usable:
        _update(local, write(hive, usable, local))
        waiting = {key: text for key, text in waiting.items() if key not in usable}
        SHARING.write(hive, note._replace(local=list(local.items()), models=list(waiting.items())))
    return [_missing_login(key, json.loads(text), models) for key, text in waiting.items()]


def differences(hive: Hive) -> list[dict[str, Any]]:
    """As of the last sync. Values are JSON text, or None. With `lost`, `here` is what a clash replaced."""
    note = SHARING.read(hive)
    local, shared = flat(note.local), flat(note.shared)
    own = [(key, local.get(key), False) for key in map(tuple, note.own)]
    lost = [(key, text, True) for key, text in flat(note.lost).items()]
    return [
        {"key": rules.name(key), "here": text, "hive": shared.get(key), "lost": was_lost}
        for key, text, was_lost in (*own, *lost)
    ]


def _difference(key: str, here: str | None, hive: str | None, lost: bool) -> Notice:
    word = shlex.quote(key)
    if lost:
        problem = (
            f"{key} was changed on two nodes. It is {shown(hive)}; this node's {shown(here)} lost a clash."
        )
        remedy = f"Run `pi-hive settings --share {word}` to bring that back, or --take to let it go."
    else:
        problem = f"{key} is {shown(here)} here and {shown(hive)} in the hive: this node keeps its own value."
        remedy = f"Run `pi-hive settings --take {word}`, or --share."
    return Notice(DIFFERS, problem, remedy, HARMLESS, key, reason=problem)


def settle(hive: Hive, names: Collection[str], *, take: bool) -> None:
    """Have the next sync take the hive's value of these keys, or share this node's. Needs the sync lock."""
    note = SHARING.read(hive)
    local, shared = flat(note.local), flat(note.shared)
    differing = [*map(tuple, note.own), *flat(note.lost), *(flat(note.models).keys() & local.keys())]
    for name in names:
        if not any(rules.is_named(key, [name]) for key in differing):
            raise UsageError(
                f"{name} does not differ on this node. `pi-hive settings` lists the keys that do."
            )
    chosen = {key for key in differing if rules.is_named(key, names)}
    lost = flat(note.lost)
    if take:
        _update(shared, {key: local.get(key) for key in chosen})
    else:
        write(hive, {key: lost[key] for key in chosen & lost.keys()}, local)
        _update(local, {key: shared.get(key) for key in chosen | rules.overlapping(shared, chosen)})
    note = note._replace(
        stamp=UNSETTLED,
        local=list(local.items()),
        shared=list(shared.items()),
        own=[key for key in note.own if tuple(key) not in chosen],
        lost=[pair for pair in lost.items() if pair[0] not in chosen],
    )
    SHARING.write(hive, note)


def shown(text: str | None) -> str:
    return "(unset)" if text is None else text if len(text) <= SHOWN else text[:SHOWN] + "..."


def _missing_login(key: Key, value: Document | list[str], models: Collection[str]) -> Notice:
    wanted = (
        ["/".join(value[p] for p in rules.MODEL_PARTS if p in value)] if isinstance(value, dict) else value
    )
    providers = {name.partition("/")[0] for name in wanted} - {name.partition("/")[0] for name in models}
    cause = f"pi has no login for {', '.join(sorted(providers))}" if providers else "pi knows no such model"
    return Notice(
        MODEL_LOGIN,
        f"The hive's {key[0]}, {some(wanted, 5)}, is not applied on this node: {cause}.",
        f"Run pi and /login, or add it to models.json. To keep a model of this node's own, add {key[0]} to "
        "hive_settings_local.",
    )


def _without(keys: Collection[Key], others: Collection[Key]) -> list[Key]:
    """The keys that are not among the others, inside one or around one."""
    out = {*others, *rules.overlapping(keys, others)}
    return [key for key in keys if key not in out]


def _update(values: Flat, changes: Changes) -> None:
    for key, text in changes.items():
        if text is None:
            values.pop(key, None)
        else:
            values[key] = text
