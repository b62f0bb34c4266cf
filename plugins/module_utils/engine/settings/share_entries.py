"""Sharing the servers in mcp.json and the providers in models.json, each entry as one value."""

import json
import os
import re
import shutil
from collections.abc import Collection

from ..errors import BusyError
from ..secrets.scanner import Secrets
from ..sessions import headless
from ..store import files
from ..store.hive import Hive
from ..store.notices import Notice, some
from . import entries, entries_file, hooks, rules, settings_file
from .entries import STAND_IN, Slot
from .hooks import PROGRAM, PROVIDERS, VARIABLE, Followed, Need, Sharing, flat
from .lacking import skip_remedy, title
from .rules import Changes, Document, Flat, Key
from .settings_file import UnusableError
from .sharing import Share

ASK_SECONDS = 30


class ShareEntries(Share):
    def __init__(self, hive: Hive, file: Followed, secrets: Secrets) -> None:
        self.stays = self.differs = file.kinds[0]
        self.keys: dict[Key, dict[Slot, str]] = {}  # this node's literal keys, which no note may hold
        self.refused: dict[Key, tuple[str, str]] = {}  # why an entry is not applied, and the remedy
        super().__init__(hive, file, secrets)

    def flatten(self, document: Document) -> Flat:
        return entries.flatten(document, self.file.section)

    def read(self) -> Flat:
        self.content = settings_file.content(self.hive, self.file.name)
        self.document = parse(self.file, self.content)
        before, found = flat(self.note.local), {}
        for key, text in self.flatten(self.document).items():
            entry = json.loads(text)
            earlier = (json.loads(side.get(key, "{}")) for side in (self.shared, before))
            known = [slot for each in earlier for slot in entries.stand_ins(each)]
            self.keys[key] = entries.keys(entry, self.secrets, known)
            found[key] = entries.text(entries.filled(entry, dict.fromkeys(self.keys[key], STAND_IN)))
        return found

    def write(self, changes: Changes, seen: Flat) -> Changes:
        """pi has no lock for these files, so a change since they were read is left to the next sync."""
        if not changes:
            return {}
        whole = {key: text and self._with_keys(key, text) for key, text in changes.items()}
        content = entries_file.edited(self.content, self.file.section, whole)
        if settings_file.content(self.hive, self.file.name) != self.content:
            raise BusyError(f"{self.file.name} is being changed")
        settings_file.replace(self.hive, self.file.name, content)
        self.content, self.document = content, parse(self.file, content)
        return changes

    def belongs_here(self, key: Key, text: str) -> bool:
        entry = self.document[key[0]].get(key[1]) if key in self.keys else None
        return self.file is PROVIDERS and any(map(entries.is_on_loopback, (json.loads(text), entry)))

    def objection(self, key: Key, text: str) -> str:
        if found := self.secrets.find(f"{key[1]} {text}".replace(STAND_IN, "").encode(errors="replace")):
            return rules.why_held(found)
        return "" if isinstance(json.loads(text), dict) else "pi does not accept a value of that kind"

    def is_emptied(self, had: Collection[Key]) -> bool:
        return self.file.section not in self.document

    def is_first(self, key: Key) -> bool:
        """Also an entry that was made here while the hive had, or got, another of that name."""
        return super().is_first(key) or key not in self.local_before or list(key) in self.note.own

    def outgoing(self) -> Changes:
        own = {key for key in self.first if key in self.shared or list(key) in self.note.own}
        return {key: text for key, text in super().outgoing().items() if key not in own}

    def stays_own(self, key: Key) -> bool:
        return super().stays_own(key) or (list(key) not in self.note.taken and self._would_lose_key(key))

    def applicable(self, wanted: Changes) -> Changes:
        if wanted:
            settings_file.require_writable(self.hive, self.file.name)
        if self.file is PROVIDERS:
            for key, text in wanted.items():
                if text and (harm := self._harm(key, json.loads(self._with_keys(key, text)))):
                    self.refused[key] = harm, f"To have it, copy it from {self.file.shared}, with its key."
            providers = {key[1]: json.loads(text) for key, text in wanted.items() if text}
            for name, error in _rejected(self.hive, providers):
                remedy = "Fix it on the node that has it."
                self.refused[self.file.section, name] = f"pi rejects it ({error})", remedy
        return {key: text for key, text in wanted.items() if key not in self.refused}

    def conclude(self, note: Sharing) -> tuple[Sharing, list[Notice]]:
        following = [key for key, text in flat(note.local).items() if text == self.shared.get(key)]
        needs = dict.fromkeys(
            Need(name, kind, what, self.file is PROVIDERS and self._is_login(name, what))
            for section, name in following
            for kind, what in entries.needs(self.document[section][name])
        )
        varying = (need for need in needs if need.kind in (VARIABLE, PROGRAM))
        found = [need for need in varying if need in self.note.found or hooks.is_met(self.hive, need)]
        note = note._replace(found=found, lacking=[need for need in needs if need not in found])
        return note, [self._refusal(key, *words) for key, words in self.refused.items()]

    def is_as_noted(self) -> bool:
        return settings_file.content(self.hive, self.file.name) == self.content

    def difference(self, key: Key, here: str | None, *, lost: bool) -> str:
        """It names fields and no value, since a value may be a key that nothing recognised."""
        name, ours, theirs = rules.name(key), json.loads(here or "{}"), json.loads(self.shared.get(key, "{}"))
        fields = some(sorted(each for each in {**ours, **theirs} if ours.get(each) != theirs.get(each)), 5)
        if lost:
            return f"{name} was changed on two nodes, and this node's lost a clash over {fields}."
        how = f"differs from the hive's in {fields}" if theirs else "is no longer in the hive"
        warning = ", whose key --take would drop" if self._would_lose_key(key) else ""
        return f"{name} {how}: this node keeps its own entry{warning}."

    def _with_keys(self, key: Key, text: str) -> str:
        entry, keys = json.loads(text), self.keys.get(key, {})
        known = {slot: keys[slot] for slot in entries.stand_ins(entry) if slot in keys}
        return entries.text(entries.filled(entry, known))

    def _harm(self, key: Key, provider: Document) -> str:
        """One with no models changes a built-in provider, which may work here with another login."""
        is_built_in, open_slots = not provider.get("models"), entries.stand_ins(provider)
        if open_slots and (is_built_in or ("baseUrl",) in open_slots):
            return "it lacks its key, and could break a provider that works"
        is_new_gateway = is_built_in and key not in self.local and {"baseUrl", "apiKey"} <= provider.keys()
        if is_new_gateway and hooks.has_login(self.hive, key[1]):
            return "pi would send this node's own login to its address"
        return ""

    def _would_lose_key(self, key: Key) -> bool:
        if key not in self.keys:
            return False
        here, incoming = self.document[key[0]].get(key[1]), json.loads(self.shared.get(key, "{}"))
        return entries.would_lose_key(here, self.keys[key], incoming)

    def _is_login(self, provider: str, need: str) -> bool:
        """pi prefers a login to the provider's apiKey."""
        return need == "apiKey" or need in str(self.document[self.file.section][provider].get("apiKey", ""))

    def _refusal(self, key: Key, reason: str, remedy: str) -> Notice:
        problem = f"{title(self.file, key[1])} is not applied on this node: {reason}."
        name = rules.name(key)
        return Notice(self.stays, problem, f"{remedy} {skip_remedy(name)}", path=name, reason=problem)


def parse(file: Followed, content: bytes) -> Document:
    try:
        return entries_file.parse(content, file.section, comments=file is PROVIDERS)
    except ValueError as error:
        raise UnusableError(f"{file.name} cannot be read: {error}") from None


def _rejected(hive: Hive, providers: Document) -> list[tuple[str, str]]:
    """pi drops the whole file for one provider that it cannot accept. It names only the first few."""
    if not providers or not headless.find(hive):
        return []
    folder = hive.state_path("providers-trial")
    env = {**headless.environment(hive), "PI_CODING_AGENT_DIR": folder, "PI_OFFLINE": "1", "NO_COLOR": "1"}
    try:
        files.replace(os.path.join(folder, PROVIDERS.name), rules.dump({PROVIDERS.section: providers}))
        done = headless.execute(hive, (headless.program(hive), "--list-models"), env, ASK_SECONDS)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    if done.code is None:
        raise BusyError(f"pi did not judge the new providers within {ASK_SECONDS} s")
    found = {}
    for error in re.findall(r"(?m)^ +- providers\.(.+)", done.stderr):
        owners = [name for name in providers if error.startswith(name.replace("/", "~1"))]
        if owners:
            found[max(owners, key=len)] = error
    rest = {name: entry for name, entry in providers.items() if name not in found}
    return [*found.items(), *_rejected(hive, rest)] if found else []
