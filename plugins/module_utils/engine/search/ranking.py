"""The second step of a search: find the terms in each shortlisted piece, and score it by its best turns."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from ..sessions.messages import Passage
from . import text
from .candidates import TOOL_WEIGHT, Shortlist, rarity
from .query import Phrase, Query, Term

# A longer message counts as several turns, so that a pasted log does not win by having every word.
TURN_CHARACTERS = 600
# Two terms with no more than this between them are a pair.
PAIR_GAP = 16
# How much a whole piece counts beside its best turns, and a date that the query names. Tuned on LoCoMo.
WHOLE_WEIGHT, DATE_WEIGHT = 2, 2
# BM25's usual constants. Within a few turns, a repeated word adds less than it does to a whole session.
K1, B, TURN_K1 = 1.2, 0.75, 0.5
# The most punctuation and white space between two words of a phrase.
PHRASE_GAP = 63
# Wider than any gap that a phrase may have, so that none runs from one passage into the next.
_BREAK = "\0" * (PHRASE_GAP + 1)
# What a term counts for as a part of an identifier, and as a part of a compound.
IN_IDENTIFIER, IN_COMPOUND = 0.7, 0.3
# A phrase of up to this many words may be written as one identifier. Each choice doubles the backtracking.
_MOST_PARTS = 6
# A log may repeat one word a million times. Beyond this many in a piece, the score hardly moves.
_MOST_REPEATS = 1000


class Scored(NamedTuple):
    """`exact` is 2 if a piece has the query to the letter, and 1 if only the punctuation differs.

    `passage` is the best one, and `offset` the place of the match in its plain text.
    """

    exact: int
    score: float
    passage: Passage
    offset: int
    piece: Piece


class _Turn(NamedTuple):
    """`counts` says how often each term occurs, with less for a weak match or one in a tool's output."""

    passage: int
    counts: dict[int, float]
    matches: list[Match]


class Piece:
    """A piece's passages as one plain text, and by their number the turns in it that match."""

    def __init__(self, passages: list[Passage]) -> None:
        self.passages: list[Passage] = []
        self._asking: set[int] = set()
        for each, following in pairwise([*passages, Passage("", "", "")]):
            if not each.echo:
                if following.echo and not each.from_tool:  # what led to a look-up is no answer
                    self._asking.add(len(self.passages))
                self.passages.append(each)
        texts = [text.plain(each.text) for each in self.passages]
        self.plain = _BREAK.join(texts)
        self.lower = self.plain.lower()
        self.starts = [0, *accumulate(len(each) + len(_BREAK) for each in texts)]
        self.first_turns = [0, *accumulate(len(each) // TURN_CHARACTERS + 1 for each in texts)]
        self.turns: dict[int, _Turn] = {}

    def weight(self, passage: int) -> float:
        return TOOL_WEIGHT if self.passages[passage].from_tool or passage in self._asking else 1

    def add(self, found: list[Match], mean_turn: float) -> None:
        """As in BM25, a word counts for more in a short turn."""
        for each in found:
            passage = bisect_right(self.starts, each.start) - 1
            number = self.first_turns[passage] + (each.start - self.starts[passage]) // TURN_CHARACTERS
            if number not in self.turns:
                self.turns[number] = _Turn(passage, {}, [])
            _, counts, listed = self.turns[number]
            length = min(TURN_CHARACTERS, len(self.passages[passage].text)) / mean_turn
            share = each.strength * self.weight(passage) / (1 - B + B * length)
            counts[each.term] = counts.get(each.term, 0) + share
            listed.append(each)

    def exact(self, wanted: str) -> tuple[int, int, int] | None:
        """How exactly the text is there, in which passage, and where."""
        for level, spans in ((2, literal), (1, same_words)):
            for start in spans(self.lower, wanted):
                if (passage := bisect_right(self.starts, start) - 1) not in self._asking:
                    return level, passage, start
        return None


class Ranker:
    def __init__(self, asked: Query, shortlist: Shortlist) -> None:
        self._asked, self._shortlist, self._matcher = asked, shortlist, Matcher(shortlist.terms)

    def score(self, read: dict[int, list[Passage]]) -> dict[int, Scored]:
        """By the pieces' ids. One in which nothing matches after all is left out."""
        pieces = {number: Piece(passages) for number, passages in read.items()}
        found = self._matcher.find([(each.plain, each.lower) for each in pieces.values()])
        turns = sum(piece.first_turns[-1] for piece in pieces.values())
        size = sum(len(each.text) for piece in pieces.values() for each in piece.passages)
        for piece, each in zip(pieces.values(), found, strict=True):
            piece.add(each, size / max(1, turns))
        # A word can be in every session and still in few turns, so among turns both rarities count.
        having = Counter(
            term for each in pieces.values() for turn in each.turns.values() for term in turn.counts
        )
        weights = [
            (weight + rarity(having[term], turns)) / 2 for term, weight in enumerate(self._shortlist.weights)
        ]
        weights = self._shortlist.with_light_dates(weights)
        return {
            number: self._scored(number, piece, weights) for number, piece in pieces.items() if piece.turns
        }

    def _scored(self, number: int, piece: Piece, weights: list[float]) -> Scored:
        length = 1 - B + B * len(piece.plain) / self._shortlist.mean_length
        whole = _bm25(piece.turns.values(), self._shortlist.weights, K1 * length)

        def around(at: int) -> float:
            turn = piece.turns[at]
            window = _bm25(filter(None, map(piece.turns.get, (at - 1, at, at + 1))), weights, TURN_K1)
            own = _bm25([turn], weights, TURN_K1) / 2 + _pairs(turn, weights) * piece.weight(turn.passage)
            time = piece.passages[turn.passage].time
            nearness = max((each.nearness(time) for each in self._asked.periods), default=0)
            return (WHOLE_WEIGHT * whole + window + own) * (1 + DATE_WEIGHT * nearness)

        score, at = max((around(at), at) for at in piece.turns)
        # The best window may have its answer on either side, and the turn that says most is the one to show.
        beside = filter(None, map(piece.turns.get, (at, at - 1, at + 1)))
        turn = max(beside, key=lambda each: _bm25([each], weights, TURN_K1))
        found = (
            0,
            turn.passage,
            max(turn.matches, key=lambda each: weights[each.term] * each.strength).start,
        )
        if number in self._shortlist.exact:
            found = piece.exact(self._asked.exact) or found
        exact, passage, start = found
        return Scored(exact, score, piece.passages[passage], start - piece.starts[passage], piece)


def _bm25(turns: Iterable[_Turn], weights: list[float], saturation: float) -> float:
    counts: dict[int, float] = {}
    for turn in turns:
        for term, count in turn.counts.items():
            counts[term] = counts.get(term, 0) + count
    return sum(weights[term] * count / (count + saturation) for term, count in counts.items())


def _pairs(turn: _Turn, weights: list[float]) -> float:
    close = {
        frozenset((first.term, second.term))
        for first, second in pairwise(turn.matches)
        if first.term != second.term and second.start - first.end <= PAIR_GAP
    }
    return sum(min(weights[term] for term in pair) for pair in close) / (1 + TURN_K1)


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
