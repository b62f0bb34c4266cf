"""What a name says about its value. Lists of words decide, because patterns are slow to compile."""

from enum import IntEnum
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from . import looks

_PASSWORDS = "pass passcode pw pwd psk dbpass dbpwd pgpass sshpass smtppass requirepass storepass keypass"
_CREDENTIALS = "bearer authorization credential credentials creds jwt pat"
_KINDS_OF_KEY = "api access private license auth master encryption signing client app account subscription"
_VAGUE = "key auth masterauth cookie verifier access refresh"
_QUALIFIERS = "data value prod production staging dev"  # as in client-key-data
_PUBLIC_WORDS = "pub public publishable hashed"
_PUBLIC_ENDINGS = (
    "type url uri endpoint method scope path file dir field format name model id uuid ref sha commit hash "
    "digest host region repo user email org organization project workspace tenant account team database "
    "bucket version prefix header expire issuer audience fingerprint checksum signature md arn command "
    "build revision tag image etag integrity nonce address"
)
_HANDLES = {
    "key": "cache idempotency partition object hash host site gpg",
    "token": "page next starting continuation pagination sync request change update lock idempotency",
}


class Kind(IntEnum):
    NONE = 0
    VAGUE = 1  # `key` and `auth` also name a hotkey and a method
    TOKEN = 2  # a machine makes it
    SECRET = 3  # a machine or a person does, from any characters
    PASSWORD = 4


class Name(NamedTuple):
    kind: Kind  # of its most telling word
    ending: Kind  # of its last, which for `password_policy` is NONE
    is_public: bool
    is_handle: bool  # a key or token that opens nothing
    is_variable: bool


@lru_cache(maxsize=1024)
def read_name(name: str) -> Name:
    words = ["", "", *(word for word in looks.words(name) if not word.isdigit())]
    if words[-1] in _QUALIFIERS.split():
        words.pop()
    kinds = [_kind(before, word) for before, word in pairwise(words)]
    before, last = words[-2:]
    return Name(
        kind=max(kinds),
        ending=kinds[-1],
        is_public=last.removesuffix("s") in _PUBLIC_ENDINGS.split()
        or bool({*words} & {*_PUBLIC_WORDS.split()}),
        is_handle=before in _HANDLES.get(last, "").split(),
        is_variable=name.isupper(),
    )


def _kind(before: str, word: str) -> Kind:
    if word.endswith(("password", "passwd", "passphrase")) or word in _PASSWORDS.split():
        return Kind.PASSWORD
    if word.endswith(("secret", "secretkey")) or (before, word) == ("secret", "key"):
        return Kind.SECRET
    is_key = word.endswith("key") and (word.removesuffix("key") or before) in _KINDS_OF_KEY.split()
    if is_key or word.endswith(("token", "apikey")) or word in _CREDENTIALS.split():
        return Kind.TOKEN
    return Kind.VAGUE if word in _VAGUE.split() else Kind.NONE
