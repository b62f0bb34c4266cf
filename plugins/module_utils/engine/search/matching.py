"""Where a text has the query's terms, or the query word for word."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from . import text
from .query import Phrase, Term

# The most punctuation and white space between two words of a phrase.
PHRASE_GAP = 63
# What a term counts for as a part of an identifier, and as a part of a compound.
IN_IDENTIFIER, IN_COMPOUND = 0.7, 0.3
# A phrase of up to this many words may be written as one identifier. Each choice doubles the backtracking.
_MOST_PARTS = 6
# A log may repeat one word a million times. Beyond this many in a piece, the score hardly moves.
_MOST_REPEATS = 1000


class Match(NamedTuple):
    start: int
    end: int
    term: int
    strength: float


class Matcher:
    """Finds the letters that all of a term's inflections share, then asks the stemmer about what it found."""

    def __init__(self, terms: list[Term]) -> None:
        self._terms = terms
        self._stems = text.stems(token for term in terms for form in term.forms for token in form)
        self._patterns = [[self._pattern(form) for form in term.forms] for term in terms]

    def find(self, texts: list[tuple[str, str]]) -> list[list[Match]]:
        """The matches in each of these plain texts, each given with its lower case."""
        sightings = [list(self._sightings(*each)) for each in texts]
        seen = {(term, words) for found in sightings for _, _, term, words in found}
        tokens = {token for _, words in seen for token in (*text.TOKEN.findall(words), *_parts(words))}
        self._stems |= text.stems(tokens - self._stems.keys())
        strengths = {(term, words): self._strength(self._terms[term], words) for term, words in seen}
        return [
            sorted({Match(*each[:3], strength) for each in found if (strength := strengths[each[2:]])})
            for found in sightings
        ]

    def _pattern(self, form: Phrase) -> re.Pattern[str]:
        """Stemming changes a word's end: `happy` and `happiness` share only `happ`."""
        gap = rf"[^\W_]{{0,12}}[\W_]{{1,{PHRASE_GAP}}}"
        pattern = ""
        for number, token in enumerate(form, 1):
            stem = self._stems[token]
            shared = stem if token.startswith(stem) else token[: max(1, len(stem) - 1)]
            shared = shared[:-1] if shared[-1] in "eil" and len(shared) > 2 else shared
            if number == len(form):
                pattern += rf"{shared}[^\W_]{{0,{text.LONGEST_WORD}}}"
            elif len(form) <= _MOST_PARTS:
                pattern += f"{shared}(?:{gap}|{token[len(shared) :]}s?)"
            else:
                pattern += shared + gap
        return re.compile(pattern)

    def _sightings(self, plain: str, lower: str) -> Iterator[tuple[int, int, int, str]]:
        """Where a term may be, with the whole words at that place."""
        for number, (term, patterns) in enumerate(zip(self._terms, self._patterns, strict=True)):
            counts: dict[str, int] = {}
            for found in (found for pattern in patterns for found in pattern.finditer(lower)):
                start, end = found.span()
                if start and lower[start - 1].isalnum():
                    if not (plain[start].isupper() or term.compounds):
                        continue
                    while start and lower[start - 1].isalnum() and found.start() - start < text.LONGEST_WORD:
                        start -= 1
                words = plain[start:end]
                counts[words] = count = counts.get(words, 0) + 1
                if count <= _MOST_REPEATS:
                    yield start, end, number, words

    def _strength(self, term: Term, words: str) -> float:
        for tokens, strength in ((text.TOKEN.findall(words), 1.0), (_parts(words), IN_IDENTIFIER)):
            stems = f" {' '.join(self._stems[token] for token in tokens)} "
            for form in term.forms:
                if f" {' '.join(self._stems[token] for token in form)}{'' if term.prefix else ' '}" in stems:
                    return strength
        return IN_COMPOUND if words.lower() in term.compounds else 0


def literal(lower: str, wanted: str) -> Iterator[int]:
    """Where the text has exactly this. Only white space may differ."""
    return _standing_alone(lower, r"\s+".join(map(re.escape, wanted.split())), "_")


def same_words(lower: str, wanted: str) -> Iterator[int]:
    """Where the text has these words in this order, with any punctuation."""
    return _standing_alone(lower, rf"[\W_]{{1,{PHRASE_GAP}}}".join(text.TOKEN.findall(wanted)), "")


def _standing_alone(lower: str, pattern: str, joiner: str) -> Iterator[int]:
    """Not within a longer word. A `\\b` in the pattern would keep the search from skipping ahead."""
    for found in re.finditer(pattern, lower):
        edges = (lower[at - 1 : at + 1] for at in found.span() if 0 < at < len(lower))
        if not any(all(each.isalnum() or each == joiner for each in edge) for edge in edges):
            yield found.start()


def _parts(words: str) -> list[str]:
    return [part for token in text.TOKEN.findall(words) for part in text.parts(token)]
