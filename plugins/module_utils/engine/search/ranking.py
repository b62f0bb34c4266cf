"""The second step of a search: score each shortlisted piece as a whole and by its best turns."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import NamedTuple

from ..sessions.messages import Passage
from . import matches, text
from .candidates import TOOL_WEIGHT, Shortlist, rarity
from .matches import Match, Matcher
from .query import Query

# A longer message counts as several turns, so that a pasted log does not win by having every word.
TURN_CHARACTERS = 600
# Two terms with no more than this between them are a pair.
PAIR_GAP = 16
# BM25's usual constants. Within a few turns, a repeated word adds less than it does to a whole session.
K1, B, TURN_K1 = 1.2, 0.75, 0.5
# Wider than any gap that a phrase may have, so that none runs from one passage into the next.
_BREAK = "\0" * (matches.PHRASE_GAP + 1)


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
        for level, spans in ((2, matches.literal), (1, matches.same_words)):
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
            return (2 * whole + window + own) * (1 + 2 * nearness)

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
