"""Sharing the servers in mcp.json and the providers in models.json, each entry as one value."""

import json
import shlex
from collections.abc import Collection

from ..errors import BusyError
from ..secrets.scanner import Secrets
from ..store.hive import Hive
from ..store.notices import FAULT, HARMLESS, Notice, some
from . import entries, entries_file, providers, rules, settings_file
from .entries import STAND_IN, Slot
from .followed import PROGRAM, PROVIDERS, VARIABLE, Followed, Need, Sharing, flat, has_login, is_met
from .lacking import skip_remedy, title
from .rules import Changes, Document, Flat, Key
from .settings_file import UnusableError
from .sharing import Share


class ShareEntries(Share):
    def __init__(self, hive: Hive, file: Followed, secrets: Secrets) -> None:
        self.stays = self.differs = file.kinds[0]
        self.keys: dict[Key, dict[Slot, str]] = {}  # this node's literal keys, which no note may hold
        self.refused: dict[Key, Notice] = {}  # why an entry is not applied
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
        whole: Changes = {
            key: text and entries.text(self._with_keys(key, json.loads(text)))
            for key, text in changes.items()
        }
        content = entries_file.edited(self.content, self.file.section, whole)
        if settings_file.content(self.hive, self.file.name) != self.content:
            raise BusyError(f"{self.file.name} is being changed")
        settings_file.replace(self.hive, self.file.name, content)
        self.content, self.document = content, parse(self.file, content)
        return changes

    def belongs_here(self, key: Key, text: str) -> bool:
        sides = (json.loads(text), self._here(key))
        return self.file is PROVIDERS and any(map(entries.is_on_loopback, sides))

    def objection(self, key: Key, text: str) -> str:
        if found := self.secrets.find(f"{key[1]} {text}".replace(STAND_IN, "").encode(errors="replace")):
            return rules.why_held(found)
        return "" if isinstance(json.loads(text), dict) else "pi does not accept a value of that kind"

    def is_emptied(self, had: Collection[Key]) -> bool:
        return self.file.section not in self.document

    def is_first(self, key: Key) -> bool:
        """An entry that was made here counts too, since the hive may have another of that name."""
        return super().is_first(key) or key not in self.local_before or list(key) in self.note.own

    def outgoing(self) -> Changes:
        own = {key for key in self.first if key in self.shared or list(key) in self.note.own}
        return {key: text for key, text in super().outgoing().items() if key not in own}

    def stays_own(self, key: Key) -> bool:
        return super().stays_own(key) or (list(key) not in self.note.taken and self._would_lose_key(key))

    def applicable(self, wanted: Changes) -> Changes:
        if wanted:
            settings_file.require_writable(self.hive, self.file.name)
        arriving = {key: json.loads(text) for key, text in wanted.items() if text}
        by_name = {key[1]: entry for key, entry in arriving.items() if self.file is PROVIDERS}
        built_in = providers.built_in(self.hive, by_name)
        for key, entry in arriving.items():
            remedy = f"To have it all the same, run `pi-hive settings --take {shlex.quote(rules.name(key))}`."
            if list(key) in self.note.taken:
                continue
            if harm := self._harm(key, self._with_keys(key, entry), is_built_in=key[1] in built_in):
                self._refuse(key, harm, remedy)
            elif entries.is_on_loopback(entry) and not entries.is_on_loopback(self._here(key)):
                self._refuse(key, "it is on a loopback address of another machine", remedy, HARMLESS)
        for name, error in providers.rejected(self.hive, by_name).items():
            self._refuse((self.file.section, name), f"pi rejects it ({error})", "Fix it where it was made.")
        return {key: text for key, text in wanted.items() if key not in self.refused}

    def conclude(self, note: Sharing) -> tuple[Sharing, list[Notice]]:
        following = [key for key, text in flat(note.local).items() if text == self.shared.get(key)]
        needs = dict.fromkeys(
            Need(name, kind, what, self.file is PROVIDERS and self._is_login(name, what))
            for section, name in following
            for kind, what in entries.needs(self.document[section][name])
        )
        varying = (need for need in needs if need.kind in (VARIABLE, PROGRAM))
        found = [need for need in varying if need in self.note.found or is_met(self.hive, need)]
        lacking = [need for need in needs if need not in found]
        return note._replace(found=found, lacking=lacking, refused=[*self.refused]), [*self.refused.values()]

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

    def _here(self, key: Key) -> Document:
        """This node's entry, with its keys; empty if it has none."""
        entry = self.document.get(key[0], {}).get(key[1])
        return entry if isinstance(entry, dict) else {}

    def _with_keys(self, key: Key, entry: Document) -> Document:
        keys = self.keys.get(key, {})
        return dict(
            entries.filled(entry, {slot: keys[slot] for slot in entries.stand_ins(entry) if slot in keys})
        )

    def _harm(self, key: Key, entry: Document, *, is_built_in: bool) -> str:
        """Why this entry could send a key of this node's to a new host, or break a provider; or empty."""
        here, open_slots = self._here(key), entries.stand_ins(entry)
        if self.file is PROVIDERS:
            changes_another = is_built_in or not entry.get("models")
            if open_slots and (changes_another or ("baseUrl",) in open_slots):
                return "it lacks its key, and could break a provider that works"
            # A built-in provider's login may be in a variable that cron lacks, or be made tomorrow.
            uses_login = changes_another or has_login(self.hive, key[1])
        else:
            uses_login = "auth" in entry  # it names a provider, whose login the server is sent
        known = entries.hosts(entries.addresses(here)) if entry.get("auth") == here.get("auth") else set()
        if uses_login and (new := entries.hosts(entries.addresses(entry)) - known):
            return f"pi would send this node's own login to {', '.join(sorted(new))}"
        old, new = (entries.hosts(entries.strings(each).values()) for each in (here, entry))
        if self.keys.get(key) and old != new:
            return "its address has changed, and this node's own key would go to the new one"
        return ""

    def _would_lose_key(self, key: Key) -> bool:
        incoming = json.loads(self.shared.get(key, "{}"))
        return key in self.keys and entries.would_lose_key(self._here(key), self.keys[key], incoming)

    def _is_login(self, provider: str, need: str) -> bool:
        """Whether a login would meet this need. pi prefers a login to the provider's apiKey."""
        return need == "apiKey" or need in str(self.document[self.file.section][provider].get("apiKey", ""))

    def _refuse(self, key: Key, reason: str, remedy: str, level: str = FAULT) -> None:
        problem, name = f"{title(self.file, key[1])} is not applied on this node: {reason}.", rules.name(key)
        self.refused[key] = Notice(self.stays, problem, f"{remedy} {skip_remedy(name)}", level, name, reason)


def parse(file: Followed, content: bytes) -> Document:
    try:
        return entries_file.parse(content, file.section, comments=file is PROVIDERS)
    except ValueError as error:
        raise UnusableError(f"{file.name} cannot be read: {error}") from None
