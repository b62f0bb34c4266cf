"""Sharing one of pi's files key by key: this node's changes go to the hive, and the hive's come here."""

import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator

from ..secrets.scanner import MARKER, Secrets
from ..store import notices
from ..store.hive import Hive
from ..store.notices import HARMLESS, Notice, some
from ..sync.hooks import Publish
from . import rules, settings_file
from .followed import UNSETTLED, Followed, Sharing, flat, sharing_stamp
from .rules import Changes, Document, Flat, Key


class Share(ABC):
    """One run, under the sync lock. Subclasses know how their file is made."""

    stays: str  # kinds of notice
    differs: str

    def __init__(self, hive: Hive, file: Followed, secrets: Secrets) -> None:
        self.hive, self.file, self.secrets, self.note = hive, file, secrets, file.note.read(hive)
        self.kept_local = hive.config.get_list("hive.settingsLocal")
        self.objections: dict[Key, str] = {}
        self.shared = self._read_shared()
        self.local = self.read()
        if not self.note.stamp:
            self.note = file.note.recover(hive, self.local, self.shared)
        self.home: set[Key] = set(map(tuple, self.note.skipped))
        self.shared, self.local = self._shareable(self.shared), self._shareable(self.local)
        self._start_over_if_emptied()
        self.local_before, self.shared_before = flat(self.note.local), flat(self.note.shared)
        self.first = {key for key in self.local if self.is_first(key)}
        for key, text in flat(self.note.sent).items():
            if self.shared.get(key) == text:  # a run that sent this was cut short
                self.first.discard(key)
                for before in (self.local_before, self.shared_before):
                    update(before, {key: text})

    @abstractmethod
    def flatten(self, document: Document) -> Flat: ...

    @abstractmethod
    def read(self) -> Flat:
        """This node's file, in the form in which it would travel."""

    @abstractmethod
    def write(self, changes: Changes, seen: Flat) -> Changes:
        """Make the changes whose keys still have the value in `seen`, and return those."""

    @abstractmethod
    def belongs_here(self, key: Key, text: str) -> bool:
        """Whether it describes one machine, and stays there as a matter of course."""

    @abstractmethod
    def objection(self, key: Key, text: str) -> str:
        """Why this value travels in neither direction; empty if it may."""

    @abstractmethod
    def is_emptied(self, had: Collection[Key]) -> bool:
        """For a file that has none of the shared keys that it `had`: whether that is an accident."""

    @abstractmethod
    def applicable(self, wanted: Changes) -> Changes:
        """Those of the hive's changes that can be made now."""

    @abstractmethod
    def conclude(self, note: Sharing) -> tuple[Sharing, list[Notice]]:
        """Fill in the note's fields that only this kind of file has. Returns it with the file's notices."""

    @abstractmethod
    def is_as_noted(self) -> bool:
        """Whether the file is still as this run left it. pi may have written to it meanwhile."""

    @abstractmethod
    def difference(self, key: Key, here: str | None, *, lost: bool) -> str:
        """A sentence on how this node's value differs from the hive's, or on one that `lost` a clash."""

    def is_first(self, key: Key) -> bool:
        """Whether the node had this value before it followed the hive's."""
        return not self.note.stamp or list(key) in self.note.home

    def outgoing(self) -> Changes:
        return rules.unopposed(self.local_before, self.local, self.shared_before, self.shared)

    def stays_own(self, key: Key) -> bool:
        """Whether this node keeps its value, though the hive has another."""
        if key not in self.local or key in self.first:
            return key in self.first
        is_untouched = self.local[key] == self.local_before.get(key)
        never_followed = key not in self.shared and self.local[key] != self.shared_before.get(key)
        return is_untouched and (list(key) in self.note.own or never_followed)

    def send(self, publish: Publish) -> None:
        changes = self.outgoing()
        changes = {key: changes[key] for key in without(changes, self.home)}
        if changes:
            self.file.note.write(self.hive, self.note._replace(sent=[*self.note.sent, *changes.items()]))
            document = settings_file.read(self.hive, self.file.shared)
            rules.apply(document, changes)
            tops = some(sorted({" ".join(key[0].split()) for key in changes}), 5)
            subject = f"settings: {tops} from {self.hive.config.node}"
            publish({self.file.shared: rules.dump(document)}, subject)
            self.shared = self._shareable(self._read_shared())

    def receive(self) -> None:
        local, shared = self.local, self.shared
        followed = without({**local, **shared}, self.home)
        differing = [key for key in followed if local.get(key) != shared.get(key)]
        own = [key for key in differing if self.stays_own(key)]
        wanted = {key: shared.get(key) for key in without(differing, own)}
        lost = {key: text for key, text in flat(self.note.lost).items() if self._is_unchanged(key)}
        lost.update(self._clashes(wanted))
        if changes := self.applicable(wanted):
            update(local, self.write(changes, local))
        note, problems = self.conclude(
            Sharing(
                local=[(key, local[key]) for key in without(local, self.home)],
                shared=[(key, shared[key]) for key in without(shared, self.home)],
                own=own,
                home=sorted(key for key in self.home if self._masked(rules.name(key)) == rules.name(key)),
                skipped=self.note.skipped,
                lost=list(lost.items()),
            )
        )
        stamp = sharing_stamp(self.hive, self.file, note)
        self.file.note.write(self.hive, note._replace(stamp=stamp if self.is_as_noted() else UNSETTLED))
        differences = [self._difference(key, local.get(key), lost=False) for key in own]
        differences += [self._difference(key, text, lost=True) for key, text in lost.items()]
        notices.stand(self.hive, self.file.kinds, [*self._staying(), *problems, *differences])

    def _read_shared(self) -> Flat:
        """A value that lost a forgotten text would be wrong on any node, so it counts as absent."""
        found, marker = self.flatten(settings_file.read(self.hive, self.file.shared)), MARKER.decode()
        return {key: text for key, text in found.items() if marker not in f"{key} {text}"}

    def _shareable(self, found: Flat) -> Flat:
        """The values that may travel. The keys of the others are added to `home`."""
        for key, text in found.items():
            if self.belongs_here(key, text) or rules.is_named(key, self.kept_local):
                self.home.add(key)
            elif list(key) not in self.note.skipped and (reason := self.objection(key, text)):
                self.home.add(key)
                self.objections[key] = reason
        return {key: text for key, text in found.items() if key not in self.home}

    def _start_over_if_emptied(self) -> None:
        """Nobody removes all their settings on purpose, and pi may have made a new file by now."""
        had = without(flat(self.note.local), self.home)
        if had and not self.local and self.is_emptied(had):
            self._tell(f"{self.file.name} was missing or emptied. It gets the hive's settings again.")
        elif self.note.shared and not settings_file.content(self.hive, self.file.shared):
            self._tell(f"{self.file.shared} was missing or emptied. It gets this node's settings again.")
        else:
            return
        self.note = Sharing(skipped=self.note.skipped)

    def _tell(self, event: str) -> None:
        notices.happened(self.hive, Notice("settings", event, level=HARMLESS))

    def _is_unchanged(self, key: Key) -> bool:
        return self.shared.get(key) == self.shared_before.get(key)

    def _clashes(self, wanted: Changes) -> Iterator[tuple[Key, str]]:
        """This node's new values that the hive's are about to replace."""
        for key in wanted:
            ours = self.local.get(key)
            if ours == self.local_before.get(key):
                continue
            if ours:
                yield key, ours
            elif not self._is_unchanged(key):  # a removal leaves no value to bring back
                self._tell(f"{rules.name(key)} was removed here and changed elsewhere, so it is back.")

    def _difference(self, key: Key, here: str | None, *, lost: bool) -> Notice:
        problem, word = self.difference(key, here, lost=lost), shlex.quote(rules.name(key))
        if lost:
            remedy = f"Run `pi-hive settings --share {word}` to give every node that, or --take to drop it."
        else:
            remedy = f"Run `pi-hive settings --take {word}`, or --share to give every node this one's."
        return Notice(self.differs, problem, remedy, HARMLESS, rules.name(key), reason=problem)

    def _staying(self) -> Iterator[Notice]:
        for key, reason in self.objections.items():
            name = self._masked(rules.name(key))
            remedy = f"Set it on each node that needs it, and add {name} to hive_settings_local."
            problem = f"The setting {name} is not shared: {reason}."
            yield Notice(self.stays, problem, remedy, path=name, reason=reason)

    def _masked(self, name: str) -> str:
        """A key's name without secrets. That of a package is its URL, which may hold a login."""
        name = re.sub(r"(?<=://)[^/@]*@|\?.*=.*", "", name)
        return self.secrets.mask(name.encode(errors="replace")).decode(errors="replace")


def without(keys: Collection[Key], others: Collection[Key]) -> list[Key]:
    """The keys that are not among the others, inside one or around one."""
    out = {*others, *rules.overlapping(keys, others)}
    return [key for key in keys if key not in out]


def update(values: Flat, changes: Changes) -> None:
    for key, text in changes.items():
        if text is None:
            values.pop(key, None)
        else:
            values[key] = text
