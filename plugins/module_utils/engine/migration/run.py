"""The steps to the current format. Each can run twice, and does nothing where there is nothing to change.

What lives in history or in transcripts is not changed: it is read where it is.
"""

import json
import os
from typing import Any

from ..secrets import credentials
from ..secrets.scanner import KnownSecret
from ..store import files, notices
from ..store.hive import Hive
from .caches import move_caches
from .setup import migrate_setup

_UNJUDGED = "earlier-key"  # format 1 took every long value in pi's files for a key, host names too


def migrate(hive: Hive) -> None:
    """The caller holds the sync lock."""
    for step in (move_caches, _end_cut_fetch, _adopt_retired_keys, _end_withheld_notices, migrate_setup):
        step(hive)


def _end_cut_fetch(hive: Hive) -> None:
    """To resume a fetch, format 2 posed as a shallow clone. A kill left the repo so."""
    if tip := _old_note(hive, "cut-fetch").get("tip"):
        shallow = os.path.join(hive.git_dir, "shallow")
        if others := [commit for commit in files.text(hive.git_dir, "shallow").split() if commit != tip]:
            files.replace(shallow, "".join(f"{commit}\n" for commit in others).encode())
        elif os.path.exists(shallow):
            os.unlink(shallow)
    _delete_note(hive, "cut-fetch")


def _adopt_retired_keys(hive: Hive) -> None:
    """What is still in pi's files is judged afresh. The rest cannot be, so it counts as keys."""
    note = credentials.KNOWN.read(hive)
    unjudged = [mark for mark in note.known if mark.rule == _UNJUDGED]
    if not note.sources:  # otherwise format 2 has taken them in
        rows = _old_note(hive, "secrets").get("known", ())
        unjudged += [KnownSecret(start, length, digest, _UNJUDGED) for start, length, digest in rows]
    if unjudged:
        present = credentials.digests_in_files(hive)
        is_allowed = _UNJUDGED in hive.config.get_list("hive.secretAllow")
        retired = [] if is_allowed else [mark for mark in unjudged if mark.digest not in present]
        known = [mark for mark in note.known if mark.rule != _UNJUDGED]
        known += [mark._replace(rule=credentials.LOGIN) for mark in retired]
        credentials.KNOWN.write(hive, note._replace(known=known))
    _delete_note(hive, "secrets")


def _end_withheld_notices(hive: Hive) -> None:
    """The branches keep their commits."""
    notices.stand(hive, ["withheld"])


def _old_note(hive: Hive, name: str) -> dict[str, Any]:
    try:
        return dict(json.loads(files.text(hive.state_dir, f"{name}.json")))
    except (ValueError, TypeError):
        return {}


def _delete_note(hive: Hive, name: str) -> None:
    files.remove(hive.state_path(f"{name}.json"))
