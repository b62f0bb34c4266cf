"""Times as people type and read them, and as files store them."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import NamedTuple

FORMS = "2026-03-02, '2026-03-02 14:30', 'March 2026', today, yesterday or '3 days ago'"
DAY = 86400
# How well a time fits a named day. People tell of things afterwards, so the week after it counts too.
ON_THE_DAY, SOON_AFTER, SOON_DAYS = 2, 1.5, 7
_UNITS = {
    "second": 1,
    "minute": 60,
    "hour": 3600,
    "day": DAY,
    "week": 7 * DAY,
    "month": 30 * DAY,
    "year": 365 * DAY,
}
_AGO = rf"(\d{{1,6}}|an?)[ .]?({'|'.join(_UNITS)})s?[ .]ago"
_ISO_DATE = r"\b((?:19|20)\d\d)-(\d\d)(?:-(\d\d))?\b"
_MONTHS = (
    "january jan januar janvier enero gennaio janeiro januari январь января январе",
    "february feb februar fevrier febrero febbraio fevereiro februari февраль февраля феврале",
    "march mar marz mars marzo marco maart март марта марте",
    "april apr avril abril aprile апрель апреля апреле",
    "may mai mayo maggio maio mei маи мая мае",
    "june jun juni juin junio giugno junho июнь июня июне",
    "july jul juli juillet julio luglio julho июль июля июле",
    "august aug aout agosto augustus август августа августе",
    "september sep sept septembre septiembre settembre setembro сентябрь сентября сентябре",
    "october oct oktober octobre octubre ottobre outubro октябрь октября октябре",
    "november nov novembre noviembre novembro ноябрь ноября ноябре",
    "december dec dezember decembre diciembre dicembre dezembro декабрь декабря декабре",
)
MONTHS = {name: number for number, names in enumerate(_MONTHS, 1) for name in names.split()}


class Span(NamedTuple):
    """The first and last second of a day, month or year, in epoch seconds. For an instant they are equal."""

    first: float
    last: float


class Period(NamedTuple):
    """A year, a month or a day that the typed `words` name. Zero stands for any."""

    words: tuple[str, ...]
    year: int
    month: int
    day: int

    @property
    def pattern(self) -> str:
        """A glob for the times in this year and month."""
        return f"{self.year or '????'}-{self.month or '??':0>2}-*"

    def holds(self, time: str) -> bool:
        from fnmatch import fnmatchcase

        return fnmatchcase(time, self.pattern)

    def nearness(self, time: str) -> float:
        """1 within the month or year, and more on or soon after the day."""
        with suppress(ValueError):
            when = date.fromisoformat(time[:10])
            late = (when - date(self.year or when.year, self.month, self.day)).days
            if 0 <= late <= SOON_DAYS:
                return SOON_AFTER if late else ON_THE_DAY
        return float(self.holds(time))

    def span(self) -> Span:
        """With no year, the last such time that has begun. Raises ValueError for an impossible day."""
        today = date.today()
        first = date(self.year or today.year, self.month or 1, self.day or 1)
        if not self.year and first > today:
            first = first.replace(year=today.year - 1)
        if self.day:
            return _days(first, first + timedelta(1))
        following = first + timedelta(31 if self.month else 366)
        return _days(first, following.replace(day=1))


def local(when: float | str | None) -> str:
    """The one form in which people read a time: local, to the minute. Zero and None stand for never.

    Text is a stored time, in UTC unless it names a zone. A bare day, or what is no time, stays as it is.
    """
    if not isinstance(when, str):
        return time.strftime("%Y-%m-%d %H:%M", time.localtime(when)) if when else "never"
    instant = seconds(when if re.search(r"(Z|[+-]\d\d:\d\d)$", when) else f"{when}Z")
    return local(instant) if instant and ":" in when else when


def stamp(seconds: float | None) -> str | None:
    """As JSON gives a time: local, with its zone. Zero stands for never."""
    return None if not seconds else datetime.fromtimestamp(seconds).astimezone().isoformat(" ", "seconds")


def minute(seconds: float) -> str:
    """In UTC, as memory stores it, so that the lines of nodes in different time zones sort by real time."""
    return time.strftime("%Y-%m-%d %H:%M", time.gmtime(seconds))


def seconds(iso: str) -> float | None:
    """Local time, unless it names a zone. Python 3.10 reads neither a Z nor Go's nanoseconds."""
    try:
        padded = re.sub(r"(?<=:\d\d\.)\d+", lambda digits: digits[0][:6].ljust(6, "0"), iso)
        return datetime.fromisoformat(padded.replace("Z", "+00:00")).timestamp()
    except (ValueError, OverflowError):
        return None


def parse(typed: str) -> Span | None:
    """What every date option takes, in local time. None for anything else, which git would take for now."""
    text = " ".join(typed.lower().split())
    if text in (recent := ("today", "yesterday")):
        day = date.today() - timedelta(recent.index(text))
        return _days(day, day + timedelta(1))
    if ago := re.fullmatch(_AGO, "0 days ago" if text == "now" else text):
        instant: float | None = time.time() - (int(ago[1]) if ago[1].isdigit() else 1) * _UNITS[ago[2]]
    else:
        instant = seconds(text.upper().replace(" UTC", "Z")) if ":" in text else None
    if instant is not None:
        return Span(max(0, instant), max(0, instant))
    words = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text).replace(",", " ").split()
    named = periods([(word, [word]) for word in words if re.fullmatch(rf"\w+|{_ISO_DATE}", word)])
    with suppress(ValueError):
        return named[0].span() if len(named) == 1 and set(named[0].words) == set(words) else None
    return None


def periods(words: Sequence[tuple[str, Sequence[str]]]) -> list[Period]:
    """Such as `March`, `2026`, `2 March 2026`, `2026-03-02` or `2026年3月`, anywhere in a sentence.

    Each word comes with its runs of letters or digits. A year serves every month.
    """
    iso = {word: found for word, _ in words if (found := re.search(_ISO_DATE, word))}
    whole = [Period((word,), int(found[1]), int(found[2]), int(found[3] or 0)) for word, found in iso.items()]
    rest = [(word, token.lower()) for word, tokens in words if word not in iso for token in tokens]
    years = [(word, int(token)) for word, token in rest if re.fullmatch(r"(19|20)\d\d", token)]
    padded = [("", ""), *rest, ("", ""), ("", "")]
    months = [month for at in range(len(rest)) if (month := _month(*padded[at : at + 4]))]
    if months and years:
        dated = (
            each._replace(words=(*each.words, word), year=year) for each in months for word, year in years
        )
        return [*whole, *dated]
    return whole + months + [Period((word,), year, 0, 0) for word, year in years]


def _month(*around: tuple[str, str]) -> Period | None:
    """The month that the second of four words and tokens names, with its day if one stands beside it."""
    before, (word, token), after, next_but_one = around
    if token in ("月", "월") and (month := _number(before[1], 12)):
        return Period((word,), 0, month, _number(after[1], 31) if next_but_one[1] in ("日", "일") else 0)
    if not (month := MONTHS.get(token, 0)) or not _is_month(before[1], token, after[1]):
        return None
    for day_word, number in (before, after):
        if day := _number(number, 31):
            return Period((word, day_word), 0, month, day)
    return Period((word,), 0, month, 0)


def _days(first: date, following: date) -> Span:
    start, end = (datetime(day.year, day.month, day.day).timestamp() for day in (first, following))
    return Span(start, end - 1)


def _number(token: str, highest: int) -> int:
    found = re.fullmatch(r"(\d\d?)(st|nd|rd|th|er)?", token)
    return int(found[1]) if found and int(found[1]) <= highest else 0


def _is_month(before: str, token: str, after: str) -> bool:
    """Some month names are also a verb, a person or a planet."""
    if token == "may":
        return not {before, after} & {"i", "we", "you", "it", "they", "be", "have", "not"}
    if token in ("jan", "mar", "mars", "marco", "julio", "sep", "oct", "dec"):
        return before in ("in", "im", "en", "em") or before[:1].isdigit() or after[:1].isdigit()
    return True
