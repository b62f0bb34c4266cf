"""pi's settings as a flat map of keys: which keys may be shared, and how two sets of changes merge.

An object is opened at any depth. A list of packages or resources is a set, with one key an entry.
Any other list is one value. So are the default provider and model, which only make sense together.
"""

import json
import math
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

from ..secrets import values
from ..secrets.scanner import Found, Secrets
from ..store import lines

Document = dict[str, Any]
Key = tuple[str, ...]
Flat = dict[Key, str]  # values are JSON text, in which true and 1 differ
Changes = dict[Key, str | None]  # None removes the key

SETS = ("packages", "extensions", "skills", "prompts", "themes")
MODEL, MODEL_PARTS = ("defaultModel",), ("defaultProvider", "defaultModel")
MODEL_KEYS = (MODEL, ("enabledModels",))
FORGOTTEN = "forgotten"  # the rule under which a sync finds such a text among the secrets
LOADED = ("packages", "extensions")  # the lists that name code which pi loads
# Loads the hive's extension where pi would skip it. No user spells a path so, and it stays on its node.
OWN_ENTRY = "./extensions/./pi-hive.ts"
MAX_BYTES, MAX_DEPTH = 2**20, 100

_DEVICE = (
    r"deviceId|trackingId|lastChangelogVersion|extensionChangelogVersions|radiusIntroShown|sessionDir"
    r"|shellPath|shellCommandPrefix|npmCommand|selfUpdateCommand|externalEditor|httpProxy|defaultProjectTrust"
    r"|enableAnalytics|terminal(\..*)?|showHardwareCursor|tuiMode|fullscreen\w*|transport|websockets"
    r"|httpIdleTimeoutMs|websocketConnectTimeoutMs|retry\.provider\.timeoutMs|extensionChangelogVersions\..*"
)
_REMOTE = r"npm:|git:|(https?|ssh)://"
_TOKEN_COUNT = r"compaction(\.modelOverrides\..+)?\.(reserve|keepRecent)Tokens"
_TEXT_LISTS = ("enabledModels", "defaultTools")


def parse(data: bytes) -> Document:
    """Read a JSON file as pi does. Raises ValueError."""
    if len(data) > MAX_BYTES:
        raise ValueError("it is over 1 MB")
    try:
        text = data.decode("utf-8-sig", errors="replace") if data else "{}"
        document = json.loads(text, parse_float=_number, parse_constant=_number)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(document, dict):
        raise ValueError("it is not a JSON object")
    if lines.is_nested_deeper(document, MAX_DEPTH):
        raise ValueError("it is nested too deeply")
    return document


def dump(document: Document) -> bytes:
    return json.dumps(document, indent=2, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def flatten(document: Document) -> Flat:
    flat: Flat = {}
    if model := {part: document[part] for part in MODEL_PARTS if part in document}:
        flat[MODEL] = _text(model)
    for top, value in document.items():
        if top in SETS and isinstance(value, list):
            for entry in value:
                flat.setdefault((top, identity(top, entry)), _text(entry))
        elif top in (*SETS, *_TEXT_LISTS):
            flat[(top,)] = _text(value)
        elif top not in MODEL_PARTS:
            flat.update(_leaves((top,), value))
    return flat


def apply(document: Document, changes: Changes) -> None:
    """Whatever the changes do not name keeps its value and its place."""
    for key, text in sorted(changes.items(), key=lambda change: change[1] is not None):
        if key == MODEL:
            parts = json.loads(text or "{}")
            for part in MODEL_PARTS:
                _put(document, (part,), _text(parts[part]) if part in parts else None)
        elif key[0] in SETS and len(key) == 2:
            entries = listed(document, key[0])
            same = [identity(key[0], entry) == key[1] for entry in entries]
            others = [entry for entry, replaced in zip(entries, same, strict=True) if not replaced]
            if text:
                others.insert([*same, True].index(True), json.loads(text))
            document[key[0]] = others
        else:
            _put(document, key, text)


def unopposed(ours_before: Flat, ours: Flat, theirs_before: Flat, theirs: Flat) -> Changes:
    """Our changes to keys that they left alone. We can only remove a value that they have too."""
    changed: Changes = {}
    for key in {**ours_before, **ours}:
        is_news = ours.get(key) not in (ours_before.get(key), theirs.get(key))
        is_left_alone = theirs.get(key) == theirs_before.get(key)
        if is_news and is_left_alone and (key in ours or ours_before[key] == theirs[key]):
            changed[key] = ours.get(key)
    blocked = overlapping(changed, [key for key in theirs if key not in changed])
    return {key: text for key, text in changed.items() if key not in blocked}


def overlapping(keys: Iterable[Key], others: Collection[Key]) -> set[Key]:
    """The keys that lie inside one of the others, or contain one: `a` and `a.b` cannot both have a value."""
    whole, parents = set(others), {other[:end] for other in others for end in range(1, len(other))}
    return {key for key in keys if key in parents or any(key[:end] in whole for end in range(1, len(key)))}


def merge(
    base: bytes | None, ours: bytes, theirs: bytes, flatten: Callable[[Document], Flat] = flatten
) -> bytes:
    """The merge rule of a shared file. On a clash theirs wins; the node that lost says so."""
    before, mine, merged = (_readable(data) for data in (base, ours, theirs))
    if merged is None or mine is None:
        return ours if merged is None else theirs
    old = flatten(before or {})
    apply(merged, unopposed(old, flatten(mine), old, flatten(merged)))
    return dump(merged)


def name(key: Key) -> str:
    return ".".join(key)


def is_named(key: Key, names: Iterable[str]) -> bool:
    """Whether one of the dotted names is this key or an object above it."""
    spellings = MODEL_PARTS if key == MODEL else [name(key[: end + 1]) for end in range(len(key))]
    return any(given in spellings for given in names)


def is_device(key: Key) -> bool:
    return key == ("extensions", OWN_ENTRY) or bool(re.fullmatch(_DEVICE, name(key), re.S))


def objection(key: Key, text: str, secrets: Secrets) -> str:
    """Why this value travels in neither direction; empty if it may."""
    value, data = json.loads(text), f"{name(key)} {text}".encode(errors="replace")
    if (found := secrets.find(data)) or values.in_setting(key[:1] if key[0] in SETS else key, value):
        return why_held(found)
    return "" if _is_valid(key, value) else "pi does not accept a value of that kind"


def why_held(found: Iterable[Found]) -> str:
    is_forgotten = any(each.rule == FORGOTTEN for each in found)
    return "it holds a forgotten text" if is_forgotten else "it looks like a secret"


def listed(document: Document, kind: str) -> list[Any]:
    found = document.get(kind)
    return found if isinstance(found, list) else []


def source(entry: object) -> str:
    """Where a package or resource comes from."""
    found = entry.get("source") if isinstance(entry, dict) else entry
    return found.strip() if isinstance(found, str) else ""


def identity(kind: str, entry: object) -> str:
    """Entries with one identity replace each other. As in pi, a package's version is no part of it."""
    text = source(entry)
    if kind != "packages":
        return text
    if npm := re.match(r"npm:\s*(@?[^@]+)", text):
        return f"npm:{npm[1]}"
    if git := re.match(
        r"(?=git:|\w+://)(?:git:(?!//))?(?:\w+://)?(?:[^/@]*@)?([^/:]+)(?::\d+)?[:/]([^@#?]+)", text
    ):
        host = {"github": "github.com", "gitlab": "gitlab.com"}.get(git[1], git[1])
        return f"git:{host}/{git[2].strip('/').removesuffix('.git')}"
    return posixpath.normpath(text)


def local_path(kind: str, entry: object) -> str:
    """The file or folder that an entry names; empty for a pattern, or a package that pi downloads."""
    text = source(entry)
    if re.match(_REMOTE if kind == "packages" else r"[!+-]|builtin:|.*[*?]", text):
        return ""
    return text and posixpath.normpath(text.removeprefix("file://"))


def is_outside(path: str) -> bool:
    """Whether a path from `local_path` leads out of the agent directory."""
    return path.partition("/")[0] in ("", "~", "..") and bool(path)


def can_use(key: Key, text: str, models: Collection[str]) -> bool:
    """Whether a model setting names one of `models`: PROVIDER/ID, or PROVIDER/* if only a login is known."""
    from fnmatch import fnmatchcase

    value = json.loads(text)
    if key == MODEL:
        patterns = [f"{value.get('defaultProvider', '*')}/{value.get('defaultModel', '*')}"]
    else:
        bare = (re.sub(r":(off|minimal|low|medium|x?high|max)$", "", each) for each in value or ["*"])
        patterns = [f"*{each}*" if "/" not in each else each for each in bare]
    pairs = ((model.lower(), pattern.lower()) for model in models for pattern in patterns)
    return any(fnmatchcase(model, pattern) or fnmatchcase(pattern, model) for model, pattern in pairs)


def _number(text: str) -> float:
    """JavaScript has one kind of number, so pi writes 1.0 back as 1."""
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(f"{text} is not a number that JSON allows")
    return int(number) if number.is_integer() else number


def _text(value: object) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def _readable(data: bytes | None) -> Document | None:
    try:
        return parse(data or b"")
    except ValueError:
        return None


def _leaves(key: Key, value: object) -> Iterator[tuple[Key, str]]:
    if isinstance(value, dict):
        for part, inner in value.items():
            yield from _leaves((*key, part), inner)
    else:
        yield key, _text(value)


def _put(document: Document, key: Key, text: str | None) -> None:
    top, rest = key[0], key[1:]
    if not rest and text:
        document[top] = json.loads(text)
    elif not rest:
        document.pop(top, None)
    elif text or isinstance(document.get(top), dict):
        if not isinstance(document.get(top), dict):
            document[top] = {}
        _put(document[top], rest, text)
        if not document[top]:
            del document[top]


def _is_valid(key: Key, value: Any) -> bool:
    """pi checks few settings as it reads them, and crashes later on these."""
    if key[0] in SETS:
        if key[0] == "packages" and isinstance(value, dict) and len(key) == 2:
            return bool(source(value)) and all(_is_text_list(value.get(kind, [])) for kind in SETS)
        return len(key) == 2 and isinstance(value, str)
    if key[0] in _TEXT_LISTS:
        return _is_text_list(value)
    if key == MODEL:
        return _is_text_list(list(value.values()))
    if re.fullmatch(_TOKEN_COUNT, name(key)):
        return type(value) is int and 0 <= value < 2**53
    return key[:2] != ("compaction", "modelOverrides") or len(key) > 3


def _is_text_list(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)
