"""Which values in pi's files and environment are secrets. A value's name and its shape both count."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

SHORTEST_PASSWORD = 8
SHORTEST_KEY = 12  # models.json needs some key for local servers: "lm-studio", "not-needed"

_PASSWORD_NAMES = r"\w*pass(word|wd|phrase)|pass|pwd|\w*secret"
_KEY_NAMES = (
    r"(api|access)?key|\w*token|pat|auth|authorization|bearer|credentials?|cookie|verifier|access|refresh"
)
_SURE_NAMES = (
    rf"({_PASSWORD_NAMES}|(api|access|private|secret|license) ?key|credential)s?"
    r"|\w*token|bearer|authorization|cookie"
)
_PUBLIC_NAMES = (
    r"(type|url|uri|endpoint|method|scope|path|file|dir|field|format|name|model|id|uuid|ref|sha|commit|hash"
    r"|digest|host|region|repo|user|email|org|organization|project|workspace|tenant|account|team|database"
    r"|bucket|version|prefix|header|expire|issuer|audience)s?"
)
_FILLER_WORDS = (
    r"no|not|none|dummy|fake|placeholder|example|sample|your|here|change|changeme|replace|todo|unused"
    r"|required|needed|redacted|masked"
)
# By pattern, so that a file that is cut short or has a stray comma still gives up its secrets.
_STRING = r'(?:"([^"\\]*)"\s*:\s*)?"((?:[^"\\]|\\.)*)"(?!\s*:)|"(?:[^"\\]|\\.)*"'
_VARIABLE = r"\$\{(\w+)[^}]*\}|\$([A-Za-z_]\w*)"
_WORD = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+"
_UNSPEAKABLE = r"(?i)[^aeiouy\d]{5}|(\d+[a-z]+){3}"  # five consonants, or digits all through it
_UUID = r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_URL_LOGIN = r"://[^/@\s]*:[^/@\s$][^/@\s]*@|https?://[^/@\s$]{16,}@"
_HOST = r"([a-z0-9-]+\.)+[a-z]{2,12}(:\d+)?"


def strings(data: bytes) -> Iterator[tuple[str, str]]:
    """Each string in a JSON file, with its name. In a list, an option names the word after it."""
    option = ""
    for name, text in re.findall(_STRING, data.decode(errors="replace")):
        value = _unescape(text).strip()
        yield name or option, value
        option = value if re.fullmatch(r"--?[\w-]+", value) else ""


def in_file(data: bytes, *, credentials: bool) -> set[str]:
    return {secret for name, value in strings(data) for secret in of(name, value, credentials=credentials)}


def referenced(data: bytes, environment: Mapping[str, str]) -> set[str]:
    """The secrets that a file takes from the environment, as `$VAR` or `${VAR}`."""
    found = set()
    for name, value in strings(data):
        for variable in map("".join, re.findall(_VARIABLE, value)):
            found |= of(variable, environment.get(variable, ""))
        if "$" in value:
            found |= of(name, re.sub(_VARIABLE, lambda m: environment.get(m[1] or m[2], m[0]), value))
    return found


def of(name: str, value: str, *, credentials: bool = False) -> set[str]:
    """The secrets in one setting, which may be a URL, a header or a command line."""
    return {part for label, part in _parts(name, value.strip()) if _is_secret(label, part, credentials)}


def in_setting(names: Sequence[str], value: object) -> bool:
    """Whether a JSON value, under these names from the top down, holds a secret.

    A setting that stays home loses nothing, so under a name such as `password` any text counts.
    """
    if isinstance(value, Mapping):
        return any(in_setting((*names, name), inner) for name, inner in value.items())
    if isinstance(value, list):  # a word may be the value of the option before it
        options = ["", *(item if isinstance(item, str) and item[:1] == "-" else "" for item in value)]
        return any(in_setting((*names, option), item) for option, item in zip(options, value, strict=False))
    if not isinstance(value, str) or re.fullmatch(r"(\$\{?\w+\}?)?", value):
        return False
    if any(map(_names_only_secrets, names)):
        return True
    parts = (part for name in names for part in _parts(name, value.strip()))
    named = ((label, part) for label, part in parts if _has(label, f"{_KEY_NAMES}|{_PASSWORD_NAMES}"))
    return any(_is_secret(label, part, credentials=False) for label, part in named) or bool(
        re.search(_URL_LOGIN, value)
    )


def _names_only_secrets(name: str) -> bool:
    """Unlike `key` or `auth`, which also name a hotkey or a method."""
    return bool(re.search(rf"(?:^| )(?:{_SURE_NAMES})$", " ".join(re.findall(_WORD, name)).lower()))


def is_generated(value: str) -> bool:
    """Whether it has the shape of a token that a machine made, and not of a name, host or path."""
    if len(value) < 16 or not re.fullmatch(r"[\w+/=.~:|-]+", value) or _is_place(value):
        return False
    runs = re.findall(r"[A-Za-z0-9]{12,}", value)
    if re.fullmatch(r"(?=.*\d)(?=(.*?[a-z][A-Z]){3})[\w-]{22,64}", value):  # Base64, cut up by its - and _
        runs.append(re.sub(r"[-_]", "", value))
    return bool(re.search(_UUID, value)) or any(map(_is_random, runs))


def is_password(value: str) -> bool:
    """Not so for a reference, a placeholder or one plain word, which ordinary text has too."""
    plain = r"[A-Z]?[a-z]{1,15}|[A-Z]{1,15}|(?i:(my|the|some)?[_-]?(pass(word|wd)?|secret|token)[_-]?\d*)"
    reference = r"\$\w+|.*\$[{(].*|<.*>|\{.*\}|%\w+%"
    if len(value) < SHORTEST_PASSWORD or re.fullmatch(f"{plain}|{reference}", value) or is_sample(value):
        return False
    filler = any(re.fullmatch(_FILLER_WORDS, word) for word in re.split(r"[\W_]+", value.lower()))
    return is_generated(value) or not filler


def is_sample(value: str) -> bool:
    """As documentation writes a key."""
    return bool(
        re.search(r"EXAMPLE|[Ee]xample|(?i:x{6}|your[_-]?(api|key|token))|\*{4}|\.{3}|(.)\2{15}", value)
    )


def is_words(value: str) -> bool:
    return bool(
        re.fullmatch(r"([A-Z]?[a-z]{1,15}|[A-Z]{1,15})([-_. /]([A-Z]?[a-z]{1,15}|[A-Z]{1,15}))*", value)
    )


def _parts(name: str, value: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    """Take a setting apart into named values."""
    if value.startswith("!") or depth > 4:  # pi runs a `!command`; pi-hive never does
        return
    inner: list[tuple[str, str]] = []
    if match := re.fullmatch(r"(?i)(?:bearer|basic|token) +(\S+)", value):
        yield "token", match[1]
    elif match := re.fullmatch(r"[\w+:]+://(?:([^/@:]*)(?::([^/]*))?@)?[^/?#\s]*([^?#\s]*)(\S*)", value):
        from urllib.parse import unquote

        yield from (("", match[1] or ""), ("password", match[2] or ""), ("password", unquote(match[2] or "")))
        steps = pairwise(match[3].split("/"))
        yield from ((above if _is_public(above) else "", step) for above, step in steps)
        yield from re.findall(r"([\w.-]+)=([^&;#]+)", match[4])
    elif value.startswith("{"):
        inner = list(strings(value.encode()))
    elif (match := re.fullmatch(r"([\w-]+)(?:=|: *)([^=;][^;]*)", value)) and _is_label(name, match[1]):
        inner = [(match[1], match[2])]
    elif re.search(r"[\s;]", value) and not _has(name, _PASSWORD_NAMES) and "PRIVATE KEY" not in value:
        words = ["".join(word) for word in re.findall(r""""([^"]*)"|'([^']*)'|([^\s;]+)""", value)]
        inner = [(before if before[:1] == "-" else "", word) for before, word in pairwise(["", *words])]
    else:
        yield name, value
    for label, part in inner:
        yield from _parts(label, part, depth + 1)


def _is_label(name: str, text: str) -> bool:
    """Whether the text before a `=` or `:` names what follows. In a key or password it is part of it."""
    if _has(name, f"{_KEY_NAMES}|{_PASSWORD_NAMES}"):
        return text.startswith("--") or _has(name, "cookie")
    return not is_generated(text)


def _is_secret(name: str, value: str, credentials: bool) -> bool:
    if _is_public(name) or _is_place(value) or not is_password(value):
        return False
    if _has(name, _PASSWORD_NAMES):
        return True
    if _has(name, _KEY_NAMES):
        return credentials or (len(value) >= SHORTEST_KEY and not is_words(value))
    return is_generated(value)


def _is_public(name: str) -> bool:
    words = [word.lower() for word in re.findall(_WORD, name)]
    return (
        bool(words and re.fullmatch(_PUBLIC_NAMES, words[-1])) or "public" in words or "publishable" in words
    )


def _has(name: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word.lower()) for word in re.findall(_WORD, name))


def _is_place(value: str) -> bool:
    """A host, a path or an image. Base64 has slashes too, but no dots, and is not made of words."""
    if re.fullmatch(rf"{_HOST}(/.*)?|(~|\.\.?)/.*|sha\d+:.*", value):
        return True
    return value.startswith("/") and not (re.fullmatch(r"[A-Za-z0-9+/=]{32,}", value) and _is_random(value))


def _is_random(run: str) -> bool:
    """Words are longer than the stretches of one kind of character that chance makes."""
    if re.fullmatch(r"(?i)(?=.*\d)(?=.*[a-f])[0-9a-f]{16,}", run):
        return True
    if len(run) >= 20 and len(re.findall(r"\d+", run)) >= 2 and re.search(_UNSPEAKABLE, run):
        return True
    stretches = re.findall(_WORD, run)
    return len(run) < 3.2 * len(stretches) or max(map(len, stretches), default=0) >= 24


def _unescape(text: str) -> str:
    try:
        return str(json.loads(f'"{text}"', strict=False))
    except ValueError:
        return text
