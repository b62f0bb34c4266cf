"""What a value looks like, whatever its name: a token, words, a place, a placeholder or a reference."""

import re
from itertools import pairwise

SHORTEST_GENERATED = 16
UUID = r"(?i:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})"

_WORD = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+"
_HOST = r"([a-z0-9-]+\.)+[a-z]{2,12}(:\d+)?"
_SOURCE_FILES = "[cm]?[jt]sx?|py|go|rs|rb|java|kt|php|cs|cpp|sh|exs?|md|json|ya?ml|toml|txt"
_JWT_SAMPLE = ".eyJzdWIiOiIxMjM0NTY3ODkw"  # the subject 1234567890, which is copied from jwt.io
_FILLER_WORDS = (
    "no not none dummy fake placeholder example sample your here change changeme replace todo unused "
    "required needed redacted masked forgotten"
)
# Each letter, then the letters that commonly follow it. These 220 pairs are 93% of those in the words of
# Python's standard library, and a third of those that chance makes.
_FOLLOWERS = (
    "abcdgiklmnprstuvy baeilosu cacehiklortu dadeilosu eacdefglmnpqrstvx faefioru gehinrsu haeio "
    "iabcdefglmnoprstvxz keis ladeilostuy mabeimopsu nacdefginostuv obcdgklmnoprstuvw paeiloprtu qu "
    "racdegimnorstuy sacehiopstuy tacehilorstuy uabceilmnprst vaei waehior xceipt yp ze"
)
_COMMON_PAIRS = {(row[0], letter) for row in _FOLLOWERS.split() for letter in row[1:]}


def words(text: str) -> list[str]:
    """In lower case, however the text joins them."""
    return [word.lower() for word in re.findall(_WORD, text)]


def is_generated(value: str) -> bool:
    """Whether it has the shape of a token that a machine made, and not of a name, host or path."""
    if len(value) < SHORTEST_GENERATED or not re.fullmatch(r"[\w+/=.~:|%-]+", value) or is_place(value):
        return False
    runs = re.findall(r"[A-Za-z0-9]{12,}", value)
    if re.fullmatch(r"(?=.*\d)(?=(.*?[a-z][A-Z]){3})[\w+/=-]{20,64}", value[:65]):  # Base64, cut up by signs
        runs.append(value)
    return any(map(is_random, runs)) or bool(re.search(UUID, value))


def is_random(text: str) -> bool:
    """Whether most of its neighbouring letters and digits would not stand together in a word."""
    run = "".join(filter(str.isalnum, text))
    if re.fullmatch(r"[0-9a-fA-F]{16,}", run):
        return not run.isalpha() and (not run.isdigit() or len(run) >= 24)
    pairs = [(first, second) for first, second in pairwise(run) if not (first + second).isdigit()]
    usual = sum(
        (first.lower(), second.lower()) in _COMMON_PAIRS and not (first.islower() and second.isupper())
        for first, second in pairs
    )
    return usual < len(pairs) / 2


def is_scrambled(value: str) -> bool:
    """As a password manager makes one, perhaps with punctuation."""
    return bool(re.fullmatch(r"(?=.*[a-z])(?=.*[A-Z])[!-~]+", value)) and is_random(value)


def is_words(value: str) -> bool:
    word = r"([A-Z]?[a-z]{1,15}|[A-Z]{1,15})"
    return bool(re.fullmatch(rf"{word}([-_. /+]{word})*", value))


def has_digits(value: str) -> bool:
    """Other than those of a technical term."""
    term = (
        r"(?i)u?int(8|16|32|64)|utf-?(8|16)|(base|b|zip)(32|64)|sha-?(1|256|512)|md5|x509|(oauth|ssh)2|krb5"
    )
    return any(map(str.isdigit, re.sub(term, "", value)))


def is_identifier(value: str) -> bool:
    """As a programmer names things. One with abbreviations can look random."""
    if len(value) < 3 or not value.isidentifier() or has_digits(value):
        return False
    return not is_random(value) or not {"key", "token", "secret", "password"}.isdisjoint(words(value))


def is_place(value: str) -> bool:
    """A host, a path or an image. Base64 has slashes too, but no dots, and is not made of words."""
    if re.fullmatch(rf"{_HOST}(/.*)?|(~|\.\.?)/.*|sha\d+:.*", value):
        return True
    if re.fullmatch(rf"([\w.@-]+/)*[\w.-]+\.({_SOURCE_FILES})(:[\w:\[\]-]+)?", value):
        return not is_random(value)
    return value.startswith("/") and not (re.fullmatch(r"[A-Za-z0-9+/=]{20,}", value) and is_random(value))


def is_reference(value: str) -> bool:
    """To a variable, as shells and templates write one."""
    return bool(re.fullmatch(r"\$\w+|.*\$[{(].*|<.*>|\{.*\}|%\w+%", value))


def is_sample(value: str) -> bool:
    """As documentation writes a key."""
    marks = r"EXAMPLE|[Ee]xample|(?i:x{6}|your[_-]?(api|key|token))|\*{4}|\.{3}|(.)\2{15}"
    return _JWT_SAMPLE in value or bool(re.search(marks, value))


def is_placeholder(value: str) -> bool:
    if is_sample(value) or re.fullmatch(
        r"(?i)(my|the|some)?[_-]?(pass(word|wd)?|secret|token)[_-]?\d*", value
    ):
        return True
    has_filler = not set(re.split(r"[\W_]+", value.lower())).isdisjoint(_FILLER_WORDS.split())
    return has_filler and not is_generated(value)
