"""Episodic memory: one `- YYYY-MM-DD HH:MM | SESSION-ID | SUMMARY` line a session."""

import re

_TIME = r"\s*(?:[-*+]\s+)?(\d{4}-\d\d-\d\d)(?:[\sT]+(\d\d?:\d\d))?"
_LINE = re.compile(_TIME + r"[^|]*\|\s*([^|]*?)\s*\|\s*(.*?)\s*$")
_DATED = re.compile(_TIME)


def line(time: str, session: str, summary: str) -> str:
    return f"- {time} | {session} | {summary}"


def append(old: str, new: str) -> str:
    return (old if old.endswith("\n") or not old else old + "\n") + new + "\n"


def fields(text: str) -> tuple[str, str, str] | None:
    """The time, session id and summary of a line. The summary may itself hold `|`."""
    match = _LINE.match(text)
    return (_time(match), match[3], match[4]) if match else None


def of_session(text: str, session: str) -> list[tuple[str, str]]:
    """The time and summary of each line that points to `session`."""
    found = (fields(each) for each in (text.split("\n") if session in text else ()) if session in each)
    return [(each[0], each[2]) for each in found if each and each[1] == session]


def newest(text: str, count: int) -> list[str]:
    """The newest lines, oldest first. A merge leaves the file out of order, so this goes by time.

    A session that is checkpointed hourly could fill them all, so each of the `count` newest sessions also
    gets its newest line. A line with no time of its own stays with the line above it.
    """
    dated = []
    time = ""
    for each in text.split("\n"):
        if match := _DATED.match(each):
            time = _time(match)
        if each.strip() and not each.startswith("#"):
            dated.append((time, each.strip()))
    if time:
        dated = [each for each in dated if each[0]]
    dated.sort(key=lambda each: each[0])
    chosen: list[str] = []
    sessions: set[str] = set()
    for _, each in reversed(dated):
        if len(sessions) == count:
            break
        found = fields(each)
        if len(chosen) < count or (found and found[1] not in sessions):
            chosen.append(each)
        sessions.update(found[1:2] if found else ())
    return chosen[::-1]


def _time(match: re.Match[str]) -> str:
    return f"{match[1]} {match[2] or '00:00':0>5}"
