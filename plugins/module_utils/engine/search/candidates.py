"""The first step of a search: the index orders the pieces that are worth reading."""

import json
import math
import sqlite3
from typing import NamedTuple

from . import index, query, text
from .query import Places, Query

# Only the rarest terms of a long query rank, and BM25 is computed for at most SCORED pairs of piece and term.
RANKING_TERMS, SCORED = 24, 6000
# The weight of a word in tool output. One that nobody ever said can only be meant for there, and the second
# weight makes it count about as much as a word that is said once.
TOOL_WEIGHT, UNSAID_WEIGHT = 0.5, 2
# What a word counts for, until the piece is read: within a compound, and somewhere in tool output.
PARTLY_SHARE, SCATTERED_SHARE = 0.5, 0.25
# In tool output the rarest terms count in full if they are at most this many words apart.
NEAR_TERMS, NEAR_WORDS = 3, 60


class Candidate(NamedTuple):
    """A session's matching pieces, best first, or one piece of memory.

    `found` numbers the query's terms that it has. It is `complete` if it says all of a list of keywords.
    It has them `printed` if it does not, but a tool's output has them side by side.
    """

    pieces: list[int]
    found: set[int]
    complete: bool
    printed: bool


def rarity(having: int, total: int) -> float:
    """Inverse document frequency, in the form that stays above zero."""
    return math.log(1 + (total - having + 0.5) / (having + 0.5))


class Shortlist:
    """The candidates among the pieces that were `found`, in order.

    `terms` are those that rank, with their `weights` where they were said and their `tool_weights`.
    `exact` are the pieces that may have the query word for word.
    """

    def __init__(self, database: sqlite3.Connection, asked: Query, found: set[int]) -> None:
        self._database, self._asked, self._found = database, asked, found
        count, length = database.execute("SELECT count(*), avg(length) FROM pieces").fetchone()
        self.mean_length = length or 1
        having = [(len(term.said.best | term.tools.best), term) for term in asked.terms]
        rarest = sorted((each for each in having if each[0]), key=lambda each: each[0])[:RANKING_TERMS]
        self.terms = [term for _, term in rarest]
        dates = {
            number for each in asked.periods for word in each.words for number in asked.terms_of.get(word, ())
        }
        self._dates = {asked.terms[number].forms for number in dates}
        self.weights = self.with_light_dates([rarity(len(term.said.best), count) for term in self.terms])
        self.tool_weights = self.with_light_dates(
            [
                rarity(size, count) * (TOOL_WEIGHT if term.said.whole else UNSAID_WEIGHT)
                for size, term in rarest
            ]
        )
        self.exact = self._with_phrase(index.SAID, asked.exact) | self._with_phrase(index.TOOLS, asked.exact)
        self._source_of = self._sources()
        self._complete = self._saying_every_keyword()
        self._printed = self._with_phrase(index.TOOLS, asked.pair)
        self._ranked = self._rank()

    def __len__(self) -> int:
        return len(self._ranked)

    def batch(self, start: int, size: int) -> list[Candidate]:
        candidates = []
        for ids in self._ranked[start : start + size]:
            found = {number for number, term in enumerate(self._asked.terms) if term.is_in(ids)}
            complete = self._source_of[ids[0]] in self._complete
            candidates.append(Candidate(ids, found, complete, not complete and ids[0] in self._printed))
        return candidates

    def with_light_dates(self, weights: list[float]) -> list[float]:
        """A month or year is looked for in the text too, but must not outweigh the subject."""
        pairs = [
            (weight, term.forms in self._dates) for weight, term in zip(weights, self.terms, strict=True)
        ]
        lightest = min((weight for weight, is_date in pairs if not is_date), default=math.inf)
        return [min(weight, lightest) if is_date else weight for weight, is_date in pairs]

    def _sources(self) -> dict[int, int]:
        """A transcript's pieces share a number, and each piece of memory has its own."""
        ids, sources = self._database.execute(
            "SELECT json_group_array(value), json_group_array(iif(file IN"
            " (SELECT id FROM files WHERE path > CAST('memory/' AS BLOB) AND path < CAST('memory0' AS BLOB)),"
            " -value, file)) FROM json_each(?) JOIN pieces ON pieces.id = value",
            (json.dumps(sorted(self._found)),),
        ).fetchone()
        return dict(zip(json.loads(ids), json.loads(sources), strict=True))

    def _saying_every_keyword(self) -> set[int]:
        keywords = [term.said for term in self.terms if term.forms not in self._dates]
        if self._asked.question or not keywords:
            return set()
        having = ({self._source_of[each] for each in said.every & self._found} for said in keywords)
        return set.intersection(*having)

    def _rank(self) -> list[list[int]]:
        """A rough form of the order that reading gives."""
        scores = self._said_scores()
        near = self._near_in_tools()
        for term, weight in zip(self.terms, self.tool_weights, strict=True):
            for each, share in self._shares(term.tools):
                if each not in term.said.whole:
                    scores[each] += weight * share * (1 if each in near else SCATTERED_SHARE)
        for each in self._dated():
            scores[each] *= 2
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        complete = {each for each in ranked if self._source_of[each] in self._complete}
        for first in (self._printed, complete, self.exact):  # the last sort decides
            ranked.sort(key=first.__contains__, reverse=True)
        sources: dict[int, list[int]] = {}
        for each in ranked:
            sources.setdefault(self._source_of[each], []).append(each)
        return list(sources.values())

    def _said_scores(self) -> dict[int, float]:
        """The weight of the terms that a piece has, and for the best of them BM25 on top."""
        # Of equal pieces the one indexed last comes first, which is mostly the newer.
        scores = dict.fromkeys(sorted(self._found, reverse=True), 0.0)
        for term, weight in zip(self.terms, self.weights, strict=True):
            for each, share in self._shares(term.said):
                scores[each] += weight * share
        best = sorted(scores, key=scores.__getitem__, reverse=True)[: SCORED // max(1, len(self.terms))]
        if best:
            # The + keeps SQLite from running the whole query again for each id.
            sql = "SELECT rowid, -bm25(said) FROM said(?) WHERE +rowid IN (SELECT value FROM json_each(?))"
            expression = " OR ".join(term.expression for term in self.terms)
            for each, score in self._database.execute(sql, (expression, json.dumps(best))):
                scores[each] += score
        return scores

    def _shares(self, places: Places) -> list[tuple[int, float]]:
        kinds = ((places.whole, 1), (places.partly, PARTLY_SHARE))
        return [(each, share) for ids, share in kinds for each in ids & self._found]

    def _near_in_tools(self) -> set[int]:
        printed = [term for term in self.terms if term.tools.whole][:NEAR_TERMS]
        phrases = " ".join(query.quoted(term.forms[0]) for term in printed)
        return index.matching(self._database, index.TOOLS, phrases and f"NEAR({phrases}, {NEAR_WORDS})")

    def _with_phrase(self, table: str, wanted: str) -> set[int]:
        phrase = tuple(text.TOKEN.findall(wanted))[: query.LONGEST_PHRASE]
        return index.matching(self._database, table, query.quoted(phrase)) if phrase else set()

    def _dated(self) -> set[int]:
        patterns = json.dumps(list({each.pattern for each in self._asked.periods}))
        sql = (
            "SELECT json_group_array(pieces.id) FROM json_each(?)"
            " CROSS JOIN pieces ON first GLOB value OR last GLOB value"
        )
        return self._found.intersection(json.loads(self._database.execute(sql, (patterns,)).fetchone()[0]))
