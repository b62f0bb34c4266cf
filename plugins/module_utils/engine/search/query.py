"""Reading a query: its terms, the dates that it names, and whether to look for it word for word."""

import os
import re
import sqlite3
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ..errors import UsageError
from ..store.dates import Period, periods
from . import index, text

MAX_WORDS, MAX_CHARACTERS = 1000, 10_000
# Of a very long query only the longest words are looked up, since those tend to be the rarest.
MOST_TERMS = 96
LONGEST_PHRASE = 64
COMPOUNDS = 24

Phrase = tuple[str, ...]

# What ends a word even with no space after it. Other punctuation holds a path or an identifier together.
_CLAUSE = re.compile("['\u2019,;?!\u2014\u3001\u3002]")


class Places(NamedTuple):
    """The pieces that have a term as a `whole` word, and those that have it only `partly`, in a compound."""

    whole: set[int]
    partly: set[int]

    @property
    def best(self) -> set[int]:
        return self.whole or self.partly

    @property
    def every(self) -> set[int]:
        return self.whole | self.partly


class Term(NamedTuple):
    """One thing to look up: a word, a path, or a few characters of a script that has no spaces.

    `forms` are its spellings, and `compounds` the longer words that have it. A `prefix` term also matches
    the start of any word. `said` is where people or the model wrote it, and `tools` where tools have it.
    """

    forms: tuple[Phrase, ...]
    compounds: tuple[str, ...] = ()
    prefix: bool = False
    said: Places = Places(set(), set())
    tools: Places = Places(set(), set())

    @property
    def is_known(self) -> bool:
        return bool(self.said.whole or self.tools.whole)

    def is_in(self, pieces: list[int]) -> bool:
        return any(ids.intersection(pieces) for ids in (*self.said, *self.tools))

    @property
    def expression(self) -> str:
        forms = [f"{quoted(form)}*" if self.prefix else quoted(form) for form in self.forms]
        return " OR ".join(forms)


class Query(NamedTuple):
    """`words` are as typed, in lower case. `exact` is the whole text, if it may be an error or a name.

    `pair` is the whole text if it is just two plain words.
    `terms_of` numbers each word's terms. A stop word has none, and makes the query a `question`.
    """

    words: tuple[str, ...]
    terms: list[Term]
    terms_of: dict[str, set[int]]
    periods: list[Period]
    exact: str
    pair: str
    question: bool


def checked(typed: list[str]) -> str:
    query = os.fsencode(" ".join(typed)).decode(errors="replace")
    if len(query) > MAX_CHARACTERS or not 0 < len(_words(query)) <= MAX_WORDS:
        raise UsageError(
            f"give 1 to {MAX_WORDS:,} words to search for, each with a letter or digit in it,"
            f" and at most {MAX_CHARACTERS:,} characters."
        )
    return query


def read(database: sqlite3.Connection, query: str) -> Query:
    typed = _words(query)
    phrases = [(word.lower(), phrase) for word in typed for phrase in _phrases(word)]
    stop_words = _stop_words([phrase for _, phrase in phrases])
    wanted = [each for each in phrases if not _is_stop_word(each[1], stop_words)] or phrases
    question = len(wanted) < len(phrases)
    terms: list[Term] = []
    numbers: dict[Phrase, int] = {}
    terms_of: dict[str, set[int]] = {}
    for word, phrase in sorted(dict.fromkeys(wanted), key=lambda each: -len("".join(each[1]))):
        if len(terms) >= MOST_TERMS:
            break
        for term in _terms(database, phrase, question):
            if numbers.setdefault(term.forms[0], len(terms)) == len(terms):
                terms.append(term)
            terms_of.setdefault(word, set()).add(numbers[term.forms[0]])
    # One or two plain words are a topic, and what was said about it matters more than their order.
    spelled = text.plain(query)
    topic = len(typed) < 3 and all(each.isalpha() and len(text.parts(each)) == 1 for each in typed)
    exact = "" if topic and len(spelled.split()) < 3 else " ".join(spelled.lower().split())
    words = tuple(dict.fromkeys(map(str.lower, typed)))
    pair = spelled if len(typed) == 2 and not exact else ""
    dates = periods([(word.lower(), tokens(word)) for word in typed])
    return Query(words, terms, terms_of, dates, exact, pair, question)


def quoted(phrase: Phrase) -> str:
    """As text, never as query syntax: a token has no quote in it."""
    return f'"{" ".join(phrase)}"'


def tokens(typed: str) -> Phrase:
    return tuple(text.TOKEN.findall(text.plain(typed)))


def _words(query: str) -> list[str]:
    return [word for word in query.split() if any(map(str.isalnum, word))]


def _phrases(word: str) -> Iterator[Phrase]:
    for clause in _CLAUSE.split(text.plain(word)):
        for _, run in groupby(text.TOKEN.findall(clause), text.is_unspaced):
            yield tuple(run)


def _stop_words(phrases: list[Phrase]) -> frozenset[str]:
    """Those of the query's language. `can bus` and `os error` are too short to have any."""
    lone = {phrase[0].lower() for phrase in phrases if len(phrase) == 1}
    best = max(text.STOP_WORDS, key=lambda language: len(language & lone))
    if len(phrases) < 3:
        return frozenset()
    return best if len(best & lone) > 1 else text.STOP_WORDS[0]


def _is_stop_word(phrase: Phrase, stop_words: frozenset[str]) -> bool:
    """`IT` and `US` are names."""
    word = phrase[0]
    return len(phrase) == 1 and word.lower() in stop_words and not (word.isupper() and len(word) > 1)


def _terms(database: sqlite3.Connection, phrase: Phrase, question: bool) -> list[Term]:
    if text.is_unspaced(phrase[0]):
        return _unspaced_terms(database, phrase[:MOST_TERMS])
    term = _term(database, phrase[:LONGEST_PHRASE])
    if question and len(phrase) > 1 and not term.is_known:
        return [_term(database, (token,)) for token in phrase[:LONGEST_PHRASE]]
    return [term]


def _term(database: sqlite3.Connection, phrase: Phrase) -> Term:
    """One that is nowhere whole is tried as the start of a word."""
    lower = tuple(map(str.lower, phrase))
    forms = [lower, tuple(part.lower() for token in phrase for part in text.parts(token))]
    compounds: tuple[str, ...] = ()
    if len(phrase) == 1:
        forms += [(form,) for form in text.FORMS.get(lower[0], ())]
        compounds = _compounds(database, lower[0])
    term = _looked_up(database, Term(tuple(dict.fromkeys(forms)), compounds))
    return term if term.is_known else _looked_up(database, term._replace(prefix=True))


def _looked_up(database: sqlite3.Connection, term: Term) -> Term:
    def places(table: str) -> Places:
        whole = index.matching(database, table, term.expression)
        partly = index.matching(database, table, " OR ".join(f'"{each}"' for each in term.compounds))
        return Places(whole, partly - whole)

    return term._replace(said=places(index.SAID), tools=places(index.TOOLS))


def _compounds(database: sqlite3.Connection, token: str) -> tuple[str, ...]:
    """The shortest words that join this one to another. One or two letters more make no compound."""
    if len(token) < 4 or not token.isalpha():
        return ()
    splits = ((each, *each.partition(token)) for each in index.words_with(database, token))
    found = [each for each, before, _, after in splits if len(before or after) >= 3]
    return tuple(sorted(found, key=len)[:COMPOUNDS])


def _unspaced_terms(database: sqlite3.Connection, characters: Phrase) -> list[Term]:
    """With no dictionary to find the words, each two neighbours are a term, or three in an alphabet.

    In a sentence, a Chinese character that is in no known pair may be a word by itself.
    """
    size = 2 if characters[0] >= "\u3040" else 3
    groups = dict.fromkeys(characters[at : at + size] for at in range(max(1, len(characters) - size + 1)))
    terms = [_looked_up(database, Term((each,))) for each in groups]
    if len(characters) > 5:
        known = {each for term in terms if term.is_known for each in term.forms[0]} | text.PARTICLES
        alone = [
            (each,) for each in dict.fromkeys(characters) if "\u3400" <= each < "\ua000" and each not in known
        ]
        terms += [_looked_up(database, Term((each,))) for each in alone]
    return terms
