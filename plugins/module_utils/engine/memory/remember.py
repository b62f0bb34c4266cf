"""The model's `remember` tool: add a fact to semantic memory or retract one, with no close."""

import re
from contextlib import suppress

from ..errors import SYNCED, HiveError, UsageError
from ..markdown import semantic
from ..sessions import commits, held_files
from ..store import files, layout
from ..store.hive import Hive
from ..store.lines import one_line
from ..sync.run import sync
from ..sync.tree import Rewrite
from . import close_input, saved
from .close import CATCH_UP

REMEMBERED = "Remembered-by"
MOST_BYTES = 8 * 1024
_BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)])\s")


def remember(hive: Hive, session: str, add: str, retract: str, heading: str) -> str:
    """Returns one line that says what changed. If the fact to retract is not there, nothing does."""
    add, retract = _as_facts("add", add), _as_facts("retract", retract)
    heading = one_line(heading).strip("#* ").removesuffix(":")
    if not add and not retract:
        raise UsageError("Nothing was changed. Give `add`, `retract` or both.")
    if retract and semantic.retract(_memory(hive), retract).missing:
        with suppress(HiveError):  # the sync below reports it
            sync(hive, CATCH_UP)  # the fact may still be on its way from another node
    retract = _to_retract(_memory(hive), retract, heading, is_correction=bool(add))
    placed = _under(heading, add) if heading else _in_place_of(_memory(hive), retract, add)
    facts = saved.Facts(placed, retract)
    said: list[str] = []
    new_lines: set[str] = set()

    def change(old: bytes | None) -> bytes | None:
        text, removed, _ = semantic.retract(files.decode(old), facts.retract)
        new = semantic.add(text, facts.add) if add else text
        new_lines.update(set(new.splitlines()) - set(text.splitlines()))
        said[:] = [f"Retracted: {_in_one_line(*removed)}"] if removed else []
        if add:
            verb = "Remembered" if new != text else "Already in memory"
            said.append(f"{verb}{f' under {heading}' if heading else ''}: {_in_one_line(*add.splitlines())}")
        return files.encode(new) if new != files.decode(old) else old

    def write(rewrite: Rewrite) -> None:
        rewrite(layout.SEMANTIC, change)
        saved.record(hive, session, saved.Saved(facts=[facts]))

    # The subject holds no fact, so that forgetting one need not rewrite it.
    message = "\n".join(("remember: change semantic memory", "", *commits.trailers(REMEMBERED, [session])))
    travelled = False
    try:
        result = sync(hive, CATCH_UP._replace(message=message, edit=write))
        travelled = result.outcome == SYNCED and layout.SEMANTIC not in {each.path for each in result.held}
    except HiveError:
        if not said:
            raise
    return " | ".join(said) + _caveat(hive, new_lines, travelled=travelled)


def _caveat(hive: Hive, new_lines: set[str], *, travelled: bool) -> str:
    memory = _memory(hive)
    if held_files.holds(hive, layout.SEMANTIC, files.encode(memory)):
        return (
            " (but a private session changed this memory, so other sessions get no change to it until "
            f"the user runs `pi-hive share {layout.SEMANTIC}`)"
        )
    if not new_lines <= set(memory.splitlines()):
        return " (but it is not in memory in these words: a text that the user had forgotten is taken out)"
    return "" if travelled else " (saved on this machine; it travels later)"


def _memory(hive: Hive) -> str:
    return files.text(hive.root, layout.SEMANTIC)


def _as_facts(name: str, given: str) -> str:
    """A line that is no list item would join the paragraph above it, or be taken for a label."""
    text = close_input.text(f"`{name}`", given.encode(errors="replace"), MOST_BYTES)
    rows = (row for row in text.splitlines() if row.strip())
    return "\n".join(
        row if _BULLET.match(row) or re.match(r"#+ ", row) else f"- {row.strip()}" for row in rows
    )


def _under(heading: str, facts: str) -> str:
    return f"## {heading}\n{facts}" if heading and facts else facts


def _in_place_of(memory: str, retract: str, facts: str) -> str:
    """A correction goes under the headings of the fact that it replaces."""
    left = semantic.retract(memory, retract).text
    places = {line.headings for line in semantic.absent(semantic.outline(memory), semantic.outline(left))}
    if len(places) > 1 and facts:
        raise UsageError(
            "Nothing was changed: that stands under several headings. Give the one that you mean."
        )
    headings = [f"{'#' * level} {name}" for level, name in enumerate(next(iter(places), ()), 2)]
    return "\n".join([*headings, facts]) if facts else ""


def _to_retract(memory: str, retract: str, heading: str, *, is_correction: bool) -> str:
    """In a correction, the heading may be the new fact's. The old one then has to be in one place only."""
    if not semantic.retract(memory, _under(heading, retract)).missing:
        return _under(heading, retract)
    anywhere = semantic.retract(memory, retract)
    if anywhere.missing:
        lacking = _in_one_line(*anywhere.missing)
        raise UsageError(
            f"Nothing was changed: semantic memory has no line {lacking!r}. Copy the line exactly."
        )
    if not is_correction or len(set(anywhere.removed)) < len(anywhere.removed):
        raise UsageError(
            f"Nothing was changed: that line is not under {heading!r}. Give the heading that it is under."
        )
    return retract


def _in_one_line(*rows: str) -> str:
    return "; ".join(one_line(_BULLET.sub("", row, count=1) if _BULLET.match(row) else row) for row in rows)
