"""What a sync and `pi-hive settings` do with pi's files. Whatever changes them needs the sync lock."""

import shlex
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from ..errors import UsageError
from ..secrets import credentials
from ..secrets.scanner import Secrets
from ..store import files
from ..store.hive import Hive
from ..store.notices import HARMLESS, Notice
from ..sync.hooks import Publish
from . import entries, rules, settings_file
from .followed import DIFFERS, FILES, PROVIDERS, SERVERS, UNSETTLED, Followed, Sharing, flat
from .lacking import title
from .rules import Key
from .settings_file import UnusableError
from .share_entries import ShareEntries, parse
from .share_settings import ShareSettings
from .sharing import Share, update


def share(hive: Hive, file: Followed, secrets: Secrets, publish: Publish) -> None:
    """Send this node's changes to one file, and make the hive's. Call it straight after an exchange."""
    run = _start(hive, file, secrets)
    run.send(publish)
    run.receive()


def differences(hive: Hive) -> list[dict[str, Any]]:
    """The keys that differed at the last sync, as JSON text. With `lost`, `here` is what a clash replaced."""
    found = []
    for file in FILES:
        note = file.note.read(hive)
        local, shared = flat(note.local), flat(note.shared)
        own = [(key, local.get(key), False) for key in map(tuple, note.own)]
        lost = [(key, text, True) for key, text in flat(note.lost).items()]
        found += [
            {"key": rules.name(key), "here": text, "hive": shared.get(key), "lost": was_lost}
            for key, text, was_lost in (*own, *lost)
        ]
    return found


def staying(hive: Hive) -> list[Notice]:
    """What does not follow the user, by no fault: entries on a loopback address, and skipped keys."""
    found = []
    outcomes = {PROVIDERS: "it stays on this node", SERVERS: "another node uses it only after --take"}
    for file, outcome in outcomes.items():
        with suppress(UnusableError):
            section = parse(file, settings_file.content(hive, file.name)).get(file.section, {})
            for name in (name for name, entry in section.items() if entries.is_on_loopback(entry)):
                shown = credentials.secrets(hive).mask(files.encode(name)).decode(errors="replace")
                problem = f"{title(file, shown)} is on a loopback address, so {outcome}."
                found.append(Notice(file.kinds[0], problem, level=HARMLESS, path=f"{file.section}.{shown}"))
    for name in (rules.name(tuple(key)) for file in FILES for key in file.note.read(hive).skipped):
        remedy = f"`pi-hive settings --take {shlex.quote(name)}` follows it again."
        found.append(Notice(DIFFERS, f"This node skips {name}.", remedy, HARMLESS, name))
    return found


def settle(hive: Hive, names: Collection[str], *, take: bool) -> None:
    """Have the next sync take the hive's value of these keys, or share this node's."""
    differing = {file: _differing(file.note.read(hive)) for file in FILES}
    refusal = "does not differ on this node. `pi-hive settings` lists the keys that do."
    for file, chosen in _choose(differing, names, refusal).items():
        note = file.note.read(hive)
        resumed = chosen.intersection(map(tuple, note.skipped))
        note = note._replace(skipped=[key for key in note.skipped if tuple(key) not in chosen])
        file.note.write(hive, note)
        run = _start(hive, file, credentials.secrets(hive))
        local, shared, lost = flat(note.local), flat(note.shared), flat(note.lost)
        update(local, {key: run.local.get(key) for key in resumed})  # the note has neither side of these
        update(shared, {key: run.shared.get(key) for key in resumed})
        if take:
            update(shared, {key: local.get(key) for key in chosen})
        else:
            run.write({key: lost[key] for key in chosen & lost.keys()}, local)
            update(local, {key: shared.get(key) for key in chosen | rules.overlapping(shared, chosen)})
        note = note._replace(
            stamp=UNSETTLED,
            local=list(local.items()),
            shared=list(shared.items()),
            own=[key for key in note.own if tuple(key) not in chosen],
            home=[key for key in note.home if tuple(key) not in chosen],
            taken=sorted(chosen) if take else [],
            lost=[pair for pair in lost.items() if pair[0] not in chosen],
        )
        file.note.write(hive, note)


def skip(hive: Hive, names: Collection[str]) -> None:
    """Stop following these keys. A package, resource, server or provider also leaves this node's file."""
    followed = {file: list(flat(file.note.read(hive).shared)) for file in FILES}
    for file, chosen in _choose(followed, names, "is not among the hive's settings.").items():
        note = file.note.read(hive)
        file.note.write(hive, note._replace(stamp=UNSETTLED, skipped=[*note.skipped, *sorted(chosen)]))
        local = flat(note.local)
        arrived = chosen & local.keys() - set(map(tuple, note.own))
        removals = dict.fromkeys(key for key in arrived if file.section or key[0] in rules.SETS)
        _start(hive, file, credentials.secrets(hive)).write(removals, local)


def _start(hive: Hive, file: Followed, secrets: Secrets) -> Share:
    return ShareEntries(hive, file, secrets) if file.section else ShareSettings(hive, file, secrets)


def _differing(note: Sharing) -> list[Key]:
    waiting = [key for key in flat(note.waiting) if key[0] in rules.LOADED or key in flat(note.local)]
    return [*map(tuple, (*note.own, *note.skipped, *note.refused)), *flat(note.lost), *waiting]


def _choose(
    keys: Mapping[Followed, list[Key]], names: Collection[str], refusal: str
) -> dict[Followed, set[Key]]:
    for name in names:
        if not any(rules.is_named(key, [name]) for each in keys.values() for key in each):
            raise UsageError(f"{name} {refusal}")
    chosen = {file: {key for key in each if rules.is_named(key, names)} for file, each in keys.items()}
    return {file: each for file, each in chosen.items() if each}
