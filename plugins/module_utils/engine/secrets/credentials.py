"""The secrets that this node knows by value: pi's keys, those of its projects, and what it has masked.

Keys are kept as fingerprints, with the last few that were in use.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from ..store import layout
from ..store.git import blob_id
from ..store.hive import Hive
from ..store.notes import State
from . import masks
from .scanner import KnownSecret, Secrets, fingerprints

LOGIN, CONFIG, ENVIRONMENT, IN_USE = "login-key", "config-key", "environment-key", "pi-key"
PROJECT, FORGOTTEN = "project-key", "forgotten"
# A token can be refreshed between pi printing it and the next sync, and cron has no key in its environment.
RETIRED_KEPT = 64
PROJECT_KEYS_KEPT = 1000
_LARGEST_ENV = 2**20
_MOST_FOLDERS = 200  # searched for `.env` files below a project
# pi's other provider variables all end in _API_KEY.
_PROVIDER_VARIABLES = (
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_OAUTH_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "COPILOT_GITHUB_TOKEN",
    "HF_TOKEN",
)


class _Known(NamedTuple):
    """Fingerprints, newest first, and a hash of the files and variables that were last read for them.

    `unsearched` are those that the hive's files have not been searched for.
    """

    known: Sequence[KnownSecret] = ()
    sources: str = ""
    unsearched: Sequence[KnownSecret] = ()


KNOWN = State("keys", _Known(), known=KnownSecret, unsearched=KnownSecret)
HANDED_OVER = State("keys-in-use", _Known(), known=KnownSecret, unsearched=KnownSecret)


def secrets(hive: Hive) -> Secrets:
    return Secrets(chain(_keys(hive), masks.Masks(hive).known()), _allowed(hive))


def keys(hive: Hive) -> Secrets:
    """Like `secrets`, without the values that are known only for having been masked."""
    return Secrets(_keys(hive), _allowed(hive))


def stamp(hive: Hive) -> str:
    """Changes when what is noted as a secret does."""
    parts = [hive.config.get("hive.secretAllow")]
    for file in (KNOWN.path(hive), HANDED_OVER.path(hive), hive.state_path(masks.FILE)):
        with suppress(FileNotFoundError):
            status = os.stat(file)
            parts.append(f"{status.st_mtime_ns} {status.st_size}")
    return " ".join(parts)


def remember(hive: Hive, old_files: Sequence[bytes] = ()) -> None:
    """Note the keys in pi's files for later. `old_files` are credential files found in history."""
    KNOWN.write(hive, _refreshed(hive, old_files))


def learn(hive: Hive, keys: Iterable[str]) -> int:
    """Note the keys that pi uses, and those in this process's environment. Returns how many there are."""
    from . import values

    files = _key_files(hive)
    in_use = {value for key in keys for value in values.of("key", key)}
    rules = dict.fromkeys(in_use, IN_USE) | dict.fromkeys(
        _from_environment(files, _variables(files)), ENVIRONMENT
    )
    HANDED_OVER.change(hive, lambda note: _with(note, rules))
    return len(rules)


def learn_project(hive: Hive, folder: str, *, deep: bool) -> None:
    """Note the generated values in the `.env` files of a folder, and of those above it in its repo.

    With `deep`, also in those of the two levels below it.
    """
    if not (contents := list(_env_files(folder, deep))):
        return
    from . import values

    rules = {value: PROJECT for data in contents for value in values.in_environment_file(data)}
    if not set(HANDED_OVER.read(hive).known) >= _marks(rules, PROJECT):
        HANDED_OVER.change(hive, lambda note: _with(note, rules))


def unsearched(hive: Hive) -> list[KnownSecret]:
    return [*KNOWN.read(hive).unsearched, *HANDED_OVER.read(hive).unsearched]


def searched(hive: Hive, done: Collection[KnownSecret]) -> None:
    for state in (KNOWN, HANDED_OVER) if done else ():
        state.change(hive, lambda note: note._replace(unsearched=sorted(set(note.unsearched) - set(done))))


def digests_in_files(hive: Hive) -> set[str]:
    """Of every string in pi's files of keys, be it a secret or not."""
    from . import values

    strings = (value for data in _key_files(hive).values() for _, value in values.strings(data))
    return {mark.digest for mark in _marks(strings, "")}


def _keys(hive: Hive) -> Iterator[KnownSecret]:
    yield from _refreshed(hive, ()).known
    yield from HANDED_OVER.read(hive).known


def _allowed(hive: Hive) -> list[str]:
    return hive.config.get_list("hive.secretAllow")


def _refreshed(hive: Hive, old_files: Sequence[bytes]) -> _Known:
    note, files = KNOWN.read(hive), _key_files(hive)
    variables = _variables(files)
    sources = blob_id(ascii((sorted(files.items()), sorted(variables.items()))).encode())
    if sources == note.sources and not old_files:
        return note
    from . import values

    rules = dict.fromkeys(_from_environment(files, variables), ENVIRONMENT)
    for name, data in [*files.items(), *(("auth.json", data) for data in old_files)]:
        is_login = layout.is_credentials(name)
        rules |= dict.fromkeys(values.in_file(data, credentials=is_login), LOGIN if is_login else CONFIG)
    return _with(note, rules)._replace(sources=sources)


def _with(note: _Known, rules: Mapping[str, str]) -> _Known:
    """With these values first. Each rule has its own allowance, so hourly tokens push no other key out."""
    marks = {value: fingerprints(value, rule) for value, rule in rules.items()}
    current = {mark for each in marks.values() for mark in each}
    retired: dict[str, list[KnownSecret]] = {}
    for mark in note.known:
        if mark not in current:
            retired.setdefault(mark.rule, []).append(mark)
    most = {PROJECT: PROJECT_KEYS_KEPT}
    kept = [mark for rule, older in retired.items() for mark in older[: most.get(rule, RETIRED_KEPT)]]
    # A key that its form gives away was masked all along.
    new = (value for value in rules if marks[value].isdisjoint(note.known))
    unseen = {
        mark for value in new if not Secrets().find(value.encode(errors="replace")) for mark in marks[value]
    }
    return note._replace(known=sorted(current) + kept, unsearched=sorted(unseen.union(note.unsearched)))


def _env_files(folder: str, deep: bool) -> Iterator[bytes]:
    above = [folder, *reversed(layout.parents(folder)[1:])]
    top = next((at for at, each in enumerate(above) if os.path.exists(f"{each}/.git")), 0)
    folders, level = above[: top + 1], [folder]
    for _ in range(2 if deep else 0):
        inside = (entry for each in level for entry in _listing(each) if entry.is_dir(follow_symlinks=False))
        level = [entry.path for entry in inside if entry.name[0] != "." and entry.name != "node_modules"]
        level = level[:_MOST_FOLDERS]
        folders += level
    for entry in (entry for each in folders for entry in _listing(each)):
        if (".env" in entry.name or ".vars" in entry.name) and layout.may_hold_keys(f"./{entry.name}"):
            with suppress(OSError):
                if entry.is_file():  # a password manager may serve it as a pipe
                    with open(entry.path, "rb") as file:
                        yield file.read(_LARGEST_ENV)


def _listing(folder: str) -> list[os.DirEntry[str]]:
    with suppress(OSError, ValueError):
        return list(os.scandir(folder))
    return []


def _key_files(hive: Hive) -> dict[str, bytes]:
    found = {}
    for name in os.listdir(hive.root):
        path = os.path.join(hive.root, name)
        if (layout.is_credentials(name) or name in layout.KEYED_CONFIG) and os.path.isfile(path):
            with open(path, "rb") as file:
                found[name] = file.read()
    return found


def _variables(files: Mapping[str, bytes]) -> dict[str, str]:
    """The part of the environment that pi may take a key from."""
    text = os.fsdecode(b"".join(files.values())).replace("${", "$")
    return {name: value for name, value in os.environ.items() if _is_provider(name) or f"${name}" in text}


def _is_provider(variable: str) -> bool:
    return variable.endswith("_API_KEY") or variable in _PROVIDER_VARIABLES


def _from_environment(files: Mapping[str, bytes], variables: Mapping[str, str]) -> set[str]:
    from . import values

    direct = (values.of("key", value) for name, value in variables.items() if _is_provider(name))
    return set().union(*direct, *(values.referenced(data, variables) for data in files.values()))


def _marks(values: Iterable[str], rule: str) -> set[KnownSecret]:
    return {mark for value in values for mark in fingerprints(value, rule)}
