"""The second step of a search: read each shortlisted piece, and score it by its best turns.

What was said is scored on its own. Tool output adds its best turn, for the words that were not said,
so its amount wins nothing.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import NamedTuple

from ..sessions.messages import Passage
from . import matching, text
from .candidates import Shortlist, rarity
from .matching import Match, Matcher
from .query import Query

# A longer message counts as several turns, so that a pasted log does not win by having every word.
TURN_CHARACTERS = 600
# Two terms with no more than this between them are a pair.
PAIR_GAP = 16
# These three were tuned on LoCoMo. Beside the best three turns in a row, which count 1: all that a piece
# says, and a pair of terms in the middle turn.
WHOLE_WEIGHT, PAIR_WEIGHT = 2, 2 / 3
# The share of its score that a turn gains by being from a month or year that the query names.
DATE_WEIGHT = 2
# BM25's usual constants. Within a few turns, a repeated word adds less than it does to a whole session.
K1, B, TURN_K1 = 1.2, 0.75, 0.5
# What a word counts for in a message that led straight to a look-up. Such a message is mostly the question.
ASKING_SHARE = 0.25
# Wider than any gap that a phrase may have, so that none runs from one passage into the next.
_BREAK = "\0" * (matching.PHRASE_GAP + 1)


class Scored(NamedTuple):
    """`exact` is 2 if a piece has the query to the letter, and 1 if only the punctuation differs.

    `passage` is the best one, and `offset` the place of the match in its plain text. `text` is the whole
    piece, plain and in lower case.
    """

    exact: int
    score: float
    passage: Passage
    offset: int
    text: str = ""


class _Turn(NamedTuple):
    """`counts` says how often each term occurs, with less for a weak match."""

    passage: int
    counts: dict[int, float]
    matches: list[Match]


class _Text:
    """Passages as one plain text, and by their number the turns in it that match.

    Those that are `asking` led to a look-up.
    """

    def __init__(self, passages: list[Passage], asking: set[Passage]) -> None:
        self.passages, self.asking = passages, asking
        texts = [text.plain(each.text) for each in passages]
        self.plain = _BREAK.join(texts)
        self.lower = self.plain.lower()
        self.starts = [0, *accumulate(len(each) + len(_BREAK) for each in texts)]
        self.first_turns = [0, *accumulate(len(each) // TURN_CHARACTERS + 1 for each in texts)]
        self.turns: dict[int, _Turn] = {}

    def add(self, found: Iterable[Match], mean_turn: float = TURN_CHARACTERS) -> None:
        """As in BM25, a word counts for more in a short turn."""
        for each in found:
            passage = self._passage_at(each.start)
            number = self.first_turns[passage] + (each.start - self.starts[passage]) // TURN_CHARACTERS
            _, counts, listed = self.turns.setdefault(number, _Turn(passage, {}, []))
            length = min(TURN_CHARACTERS, len(self.passages[passage].text)) / mean_turn
            count = each.strength * self.share(passage) / (1 - B + B * length)
            counts[each.term] = counts.get(each.term, 0) + count
            listed.append(each)

    def share(self, passage: int) -> float:
        return ASKING_SHARE if self.passages[passage] in self.asking else 1

    def around(self, turn: int) -> list[_Turn]:
        return [self.turns[each] for each in (turn, turn - 1, turn + 1) if each in self.turns]

    def scored(self, exact: int, score: float, start: int) -> Scored:
        passage = self._passage_at(start)
        return Scored(exact, score, self.passages[passage], start - self.starts[passage])

    def _passage_at(self, offset: int) -> int:
        return bisect_right(self.starts, offset) - 1


class Ranker:
    def __init__(self, asked: Query, shortlist: Shortlist) -> None:
        self._asked, self._shortlist, self._matcher = asked, shortlist, Matcher(shortlist.terms)

    def score(self, read: dict[int, list[Passage]]) -> dict[int, Scored]:
        """By the pieces' ids. One in which nothing matches after all is left out."""
        pieces = {number: _divided(passages) for number, passages in read.items()}
        texts = [each for both in pieces.values() for each in both]
        matches = self._matcher.find([(each.plain, each.lower) for each in texts])
        found = dict(zip(texts, matches, strict=True))
        talk = [said for said, _ in pieces.values()]
        turns = sum(said.first_turns[-1] for said in talk)
        size = sum(len(each.text) for said in talk for each in said.passages)
        for said, tools in pieces.values():
            said.add(found[said], size / max(1, turns))
            spoken = {each.term for each in found[said] if each.strength > matching.IN_COMPOUND}
            tools.add(each for each in found[tools] if each.term not in spoken)
        weights = self._turn_weights(talk, turns)
        return {
            number: self._scored(number, said, tools, weights)._replace(text=f"{said.lower} {tools.lower}")
            for number, (said, tools) in pieces.items()
            if said.turns or tools.turns
        }

    def _turn_weights(self, talk: list[_Text], turns: int) -> list[float]:
        """A word can be in every session and still in few turns, so among turns both rarities count."""
        having = Counter(term for said in talk for turn in said.turns.values() for term in turn.counts)
        weights = enumerate(self._shortlist.weights)
        return self._shortlist.with_light_dates(
            [(weight + rarity(having[term], turns)) / 2 for term, weight in weights]
        )

    def _scored(self, number: int, said: _Text, tools: _Text, weights: list[float]) -> Scored:
        best = [self._best_said(said, weights)] if said.turns else []
        if tools.turns:
            best.append(self._best_printed(tools))
        score = sum(each.score for each in best)
        if number in self._shortlist.exact:
            for exact, places in ((2, matching.literal), (1, matching.same_words)):
                for each in (said, tools):
                    for start in places(each.lower, self._asked.exact):
                        if (found := each.scored(exact, score, start)).passage not in said.asking:
                            return found
        return max(best, key=lambda each: each.score)._replace(score=score)

    def _best_said(self, said: _Text, weights: list[float]) -> Scored:
        length = 1 - B + B * len(said.plain) / self._shortlist.mean_length
        whole = _bm25(said.turns.values(), self._shortlist.weights, K1 * length)

        def score_at(number: int) -> float:
            turn = said.turns[number]
            pairs = _pairs(turn, weights) * said.share(turn.passage)
            score = WHOLE_WEIGHT * whole + _bm25(said.around(number), weights) + PAIR_WEIGHT * pairs
            return score * self._date_factor(said.passages[turn.passage])

        score, best = max((score_at(number), number) for number in said.turns)
        # The answer may be on either side, and the turn that says most is the one to show.
        shown = max(said.around(best), key=lambda turn: _bm25([turn], weights))
        return said.scored(0, score, _rarest(shown, weights))

    def _best_printed(self, tools: _Text) -> Scored:
        weights = self._shortlist.tool_weights

        def score_of(turn: _Turn) -> float:
            return _bm25([turn], weights) * self._date_factor(tools.passages[turn.passage])

        best = max(tools.turns.values(), key=score_of)
        return tools.scored(0, score_of(best), _rarest(best, weights))

    def _date_factor(self, passage: Passage) -> float:
        return 1 + DATE_WEIGHT * max((each.nearness(passage.time) for each in self._asked.periods), default=0)


def _divided(passages: list[Passage]) -> tuple[_Text, _Text]:
    """What was said, and what tools were given and printed. Look-ups are in neither."""
    asking = {each for each, following in pairwise(passages) if following.echo and not each.from_tool}
    kept = [each for each in passages if not each.echo]
    said = _Text([each for each in kept if not each.from_tool], asking)
    return said, _Text([each for each in kept if each.from_tool], set())


def _bm25(turns: Iterable[_Turn], weights: list[float], saturation: float = TURN_K1) -> float:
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
    return sum(min(weights[term] for term in pair) for pair in close)


def _rarest(turn: _Turn, weights: list[float]) -> int:
    """Where the turn's most telling match starts."""
    return max(turn.matches, key=lambda each: weights[each.term] * each.strength).start
