"""The first step of a search: the index orders the pieces that are worth reading."""

import json
import math
import sqlite3
from typing import NamedTuple

from ..store.dates import Period
from . import index, query, text
from .query import Query

TOOL_WEIGHT = 0.25
# Only the rarest terms of a long query rank, and BM25 is computed for at most SCORED pairs of piece and term.
RANKING_TERMS, SCORED = 24, 6000
NEAR_WORDS = 60
_EXACT = 1e6


class Candidate(NamedTuple):
    """A session's matching pieces, best first, or one piece of memory.

    `found` numbers the query's terms that it has. It is `complete` if it has all of a list of keywords.
    """

    pieces: list[int]
    found: set[int]
    complete: bool


def rarity(having: int, total: int) -> float:
    """Inverse document frequency, in the form that stays above zero."""
    return math.log(1 + (total - having + 0.5) / (having + 0.5))


class Shortlist:
    """The candidates among the pieces that were `found`, in order.

    `terms` are those that rank, `weights` their rarity, and `exact` the pieces with the whole phrase.
    """

    def __init__(self, database: sqlite3.Connection, asked: Query, found: set[int]) -> None:
        self._database, self._asked = database, asked
        count, length = database.execute("SELECT count(*), avg(length) FROM pieces").fetchone()
        self.mean_length = length or 1
        present = [term for term in asked.terms if term.whole or term.partly]
        self.terms = sorted(present, key=lambda term: len(term.whole or term.partly))[:RANKING_TERMS]
        dates = {
            number for each in asked.periods for word in each.words for number in asked.terms_of.get(word, ())
        }
        self._dates = {asked.terms[number].forms for number in dates}
        self.weights = self.with_light_dates(
            [rarity(len(term.whole or term.partly), count) for term in self.terms]
        )
        self.exact = self._exact()
        self._source_of = self._sources(found)
        self._complete = self._with_every_keyword(found)
        self._ranked = self._rank(found)

    def __len__(self) -> int:
        return len(self._ranked)

    def batch(self, start: int, size: int) -> list[Candidate]:
        terms = list(enumerate(self._asked.terms))
        return [
            Candidate(
                ids,
                {
                    number
                    for number, term in terms
                    if term.whole.intersection(ids) or term.partly.intersection(ids)
                },
                self._source_of[ids[0]] in self._complete,
            )
            for ids in self._ranked[start : start + size]
        ]

    def with_light_dates(self, weights: list[float]) -> list[float]:
        """A month or year is looked for in the text too, but must not outweigh the subject."""
        pairs = [
            (weight, term.forms in self._dates) for weight, term in zip(weights, self.terms, strict=True)
        ]
        lightest = min((weight for weight, is_date in pairs if not is_date), default=math.inf)
        return [min(weight, lightest) if is_date else weight for weight, is_date in pairs]

    def _sources(self, found: set[int]) -> dict[int, int]:
        """A transcript's pieces share a number, and each piece of memory has its own."""
        ids, sources = self._database.execute(
            "SELECT json_group_array(value), json_group_array(iif(file IN"
            " (SELECT id FROM files WHERE path > CAST('memory/' AS BLOB) AND path < CAST('memory0' AS BLOB)),"
            " -value, file)) FROM json_each(?) JOIN pieces ON pieces.id = value",
            (json.dumps(sorted(found)),),
        ).fetchone()
        return dict(zip(json.loads(ids), json.loads(sources), strict=True))

    def _with_every_keyword(self, found: set[int]) -> set[int]:
        keywords = [term for term in self.terms if term.forms not in self._dates]
        if self._asked.question or len(keywords) < 2:
            return set()
        having = ({self._source_of[each] for each in (term.whole | term.partly) & found} for term in keywords)
        return set.intersection(*having)

    def _rank(self, found: set[int]) -> list[list[int]]:
        """By the weight of the terms that a piece has. BM25 then orders the best of them."""
        # Of equal pieces the one indexed last comes first, which is mostly the newer.
        scores = dict.fromkeys(sorted(found, reverse=True), 0.0)
        for term, weight in zip(self.terms, self.weights, strict=True):
            for ids, share in ((term.whole, weight), (term.partly, weight / 2)):
                for each in found & ids:
                    scores[each] += share
        near, dated = self._near() & found, self._dated(self._asked.periods) & found
        for each in (*near, *dated):
            scores[each] *= 2
        for each in self.exact & found:
            scores[each] += _EXACT
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        best = ranked[: SCORED // max(1, len(self.terms))]
        for each, score in self._bm25(best):
            scores[each] += score * (1 + (each in dated))
        ranked[: len(best)] = sorted(best, key=scores.__getitem__, reverse=True)
        sources: dict[int, list[int]] = {}
        for each in ranked:
            sources.setdefault(self._source_of[each], []).append(each)
        first = {
            source: ids for source, ids in sources.items() if source in self._complete or ids[0] in self.exact
        }
        return list((first | sources).values())

    def _bm25(self, ids: list[int]) -> list[tuple[int, float]]:
        # The + keeps SQLite from running the whole query again for each id.
        sql = (
            f"SELECT rowid, -bm25(words, 1, {TOOL_WEIGHT}) FROM words(?)"
            " WHERE +rowid IN (SELECT value FROM json_each(?))"
        )
        expression = " OR ".join(term.expression for term in self.terms)
        return self._database.execute(sql, (expression, json.dumps(ids))).fetchall() if ids else []

    def _near(self) -> set[int]:
        """The pieces in which the rarest terms stand close together."""
        phrases = [query.quoted(term.forms[0]) for term in self.terms[:3]]
        if len(phrases) < 2:
            return set()
        return index.matching(self._database, f"NEAR({' '.join(phrases)}, {NEAR_WORDS})")

    def _exact(self) -> set[int]:
        phrase = tuple(text.TOKEN.findall(self._asked.exact))[: query.LONGEST_PHRASE]
        return index.matching(self._database, query.quoted(phrase)) if phrase else set()

    def _dated(self, periods: list[Period]) -> set[int]:
        if not periods:
            return set()
        patterns = json.dumps(list({each.pattern for each in periods}))
        sql = (
            "SELECT json_group_array(pieces.id) FROM json_each(?)"
            " CROSS JOIN pieces ON first GLOB value OR last GLOB value"
        )
        return set(json.loads(self._database.execute(sql, (patterns,)).fetchone()[0]))
