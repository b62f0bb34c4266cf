"""What may leave this node: as it is, masked, or not at all.

`Door.judge` answers for each file of the hive, and `Door.carried` for each file of carried work. The lists of
names that they go by are in `store/layout.py`. A file that git ignores never gets this far, and neither does
one that holds a forgotten text (`Hooks.keeps_home`).
"""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from ..markdown import markers
from ..secrets import credentials, masks
from ..secrets.masks import Masks
from ..secrets.scanner import Found, Secrets, joined
from ..sessions import transcripts
from ..store import files, history, layout, lines, notices
from ..store.files import Version
from ..store.git import blob_id
from ..store.hive import Hive
from ..store.lines import Loader
from ..store.notes import State
from ..store.notices import HARMLESS, URGENT, Notice
from . import stay_home
from .hooks import features

MASKED = "masked"
UNSAID = ""  # a level below that of any notice


class Verdict(NamedTuple):
    """With a `reason` the file stays home, and `level` says how loudly. Otherwise `to_mask` is masked."""

    reason: str = ""
    level: str = URGENT
    to_mask: Sequence[Found] = ()


class _Allowed(NamedTuple):
    """A hash of hive_secret_allow, as the last sync found it."""

    digest: str = blob_id(b"")


_ALLOWED = State("allowed", _Allowed())


class Door:
    """`folder` is a project whose `.env` files hold secrets to look for."""

    def __init__(self, hive: Hive, folder: str = "") -> None:
        self._hive = hive
        self.masks = Masks(hive)
        self._secrets, self._secrets_at = Secrets(), "never"
        if folder:
            credentials.learn_project(hive, folder, deep=True)

    def judge(self, path: str, file: Version, earlier: Sequence[Loader] = ()) -> Verdict:
        """`earlier` gives committed versions of the file. Their lines have been judged already."""
        if stay_home.holds_private(self._hive, path, file.data):
            return Verdict("it is private", UNSAID)
        if reason := layout.refusal(path, file.mode):
            return Verdict(reason, HARMLESS if layout.is_local(path) else URGENT)
        if len(file.data) > (limit := self._hive.config.size_limit(path)):
            return Verdict(files.too_large(limit))
        if found := self.secrets.find(os.fsencode(path)):
            return Verdict(_holds(found))
        if path.startswith(layout.WORK + "/"):  # it passed `carried`, but a key may have become known since
            found = credentials.keys(self._hive).find_known(file.data, earlier)
            return Verdict(_holds(found))
        if found := self.secrets.find(lines.from_utf16(file.data)):
            return Verdict(_holds(found))
        found = self.secrets.find(file.data, earlier)
        if found and not is_masked(path, file):
            return Verdict(_holds(found))
        if lines.is_text(file.data) and markers.present(file.data, earlier):
            return Verdict("it holds conflict markers; finish that merge, or put an example in a code fence")
        return Verdict(to_mask=found)

    def carried(
        self, path: str, data: bytes, old: bytes = b"", is_pushed: Callable[[bytes], bool] | None = None
    ) -> str:
        """Why a project's file stays home; empty if it may leave. Code is never masked: it would break.

        Only the lines that `old` lacks are judged, and a value passes that the project has pushed.
        """
        if layout.may_hold_keys(path):
            return layout.KEY_FILE
        found = self._secret_or_forgotten.find(
            lines.from_utf16(data) or data, [lambda: lines.from_utf16(old) or old]
        )
        new = [each for each in found if not (is_pushed and is_pushed(each.value))]
        return self.text(os.fsencode(path)) or _holds(new)

    def text(self, data: bytes) -> str:
        """Why a name or a commit of carried work stays home; empty if it may leave."""
        return _holds(self._secret_or_forgotten.find(data))

    def through(self, path: str, file: Version, earlier: Sequence[Loader] = ()) -> tuple[Verdict, bytes]:
        """The verdict on a working file, and the bytes to commit. `earlier` begins with its last commit."""
        if not is_masked(path, file):
            return self.judge(path, file, earlier), file.data
        committed = earlier[0] if earlier else bytes
        if layout.is_transcript(path):
            self._learn_project_keys(file.data, committed)
        data = self.masks.as_committed(file.data, path, committed(), self.secrets)
        verdict = self.judge(path, Version(file.mode, data), earlier)
        return verdict, data if verdict.reason else self._masked(path, data, verdict.to_mask, earlier)

    def message(self, text: str) -> str:
        """A commit message, masked."""
        data = text.encode(errors="replace")
        self._tell("a commit message", {each.rule for each in self.secrets.find(data)})
        return self.secrets.mask(data).decode(errors="replace")

    def send_allowed(self, head: str | None) -> None:
        """Have the next snapshot read the files again in which a value that is now allowed was masked."""
        hive = self._hive
        if _ALLOWED.read(hive).digest == (
            digest := blob_id(files.encode(hive.config.get("hive.secretAllow")))
        ):
            return
        allows = self.secrets.allows
        if homes := {mask.home for mask in self.masks.all() if allows(files.encode(mask.value), mask.rule)}:
            entries = history.entries(hive.git, head).items()
            history.stage(hive.git, {path: entry for path, entry in entries if masks.home(path) in homes})
        _ALLOWED.write(hive, _Allowed(digest))

    @property
    def secrets(self) -> Secrets:
        """Those that are known just now: each file that is judged may add to them."""
        if self._secrets_at != (stamp := credentials.stamp(self._hive)):
            self._secrets, self._secrets_at = credentials.secrets(self._hive), stamp
        return self._secrets

    @cached_property
    def _secret_or_forgotten(self) -> Secrets:
        secrets = self.secrets
        for feature in features(self._hive):
            secrets = feature.unshareable(self._hive, secrets)
        return secrets

    def _learn_project_keys(self, transcript: bytes, committed: Loader) -> None:
        """Folders below the session's own are searched only when its new lines mention a `.env`."""
        if (header := transcripts.header(transcript)) and os.path.isabs(header.cwd):
            mention = transcript.rfind(b".env")
            is_new = mention >= 0 and mention >= lines.shared_lines(committed(), transcript)
            credentials.learn_project(self._hive, header.cwd, deep=is_new)

    def _masked(self, path: str, data: bytes, found: Sequence[Found], earlier: Sequence[Loader]) -> bytes:
        """A model that has read a key goes on to use it, so a new value is also masked without its name."""
        own = self.masks.of(path).values()
        listed = {files.encode(mask.value) for mask in own}
        new = [each for each in found if each.value not in listed]
        travelled = any(each.value in load() for load in earlier[:1] for each in new)
        self._tell(path, {each.rule for each in new}, travelled=travelled)
        added = self.masks.add(path, new)
        if layout.is_transcript(layout.original(path)):  # where a plain word may be part of pi's own format
            again = [mask for mask in added if mask.distinctive]
        else:
            again = [*added, *(mask for mask in own if not mask.distinctive)]
        if again:
            by_value = Secrets(
                (mark for mask in again for mark in masks.marks_of(mask)), self.secrets.allowed
            )
            found = joined(data, [*found, *by_value.find_known(data, earlier)])
            self.masks.add(path, found)
        return self.masks.apply(data, path, found)

    def _tell(self, place: str, rules: set[str], *, travelled: bool = False) -> None:
        outcome = "it did not leave this machine"
        if travelled:
            outcome = "an earlier line has it unmasked, which `pi-hive forget` removes"
        for rule in sorted(rules):
            problem = f"Masked a secret ({rule}) in {place}; {outcome}."
            notices.happened(self._hive, Notice(MASKED, problem, "", HARMLESS, place, rule))


def is_masked(path: str, file: Version) -> bool:
    """Transcripts and memory must keep flowing, so they are masked where another file would stay home."""
    is_text = layout.is_transcript(layout.original(path)) or lines.is_text(file.data)
    return bool(masks.home(path)) and file.mode != layout.LINK and is_text


def _holds(found: Sequence[Found]) -> str:
    if not found:
        return ""
    if found[0].rule == credentials.FORGOTTEN:
        return "it holds a text that the hive has forgotten"
    return f"it holds a credential (rule: {found[0].rule}); take that out, or add it to hive_secret_allow"
