"""What every module does around its call into the engine."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from itertools import groupby
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from .engine.errors import SYNCED, HiveError
from .engine.provision.changes import Change, Changes, MissingError
from .engine.results import SyncResult

Params = Mapping[str, Any]
Result = Mapping[str, Any]


def run(module: AnsibleModule, work: Callable[[Params, Changes], Result]) -> None:
    """Exit with what `work` returns, `changed` and a diff; or fail with the engine's message."""
    os.umask(0o022)  # other accounts must be able to read what root installs
    changes = Changes(dry_run=module.check_mode)
    result: dict[str, Any] = {}
    try:
        result = dict(work(module.params, changes))
    except MissingError as error:
        if not module.check_mode:
            module.fail_json(msg=str(error))
        result = {"changed": True, "msg": "This depends on an earlier change that check mode did not make."}
    except (HiveError, OSError) as error:
        module.fail_json(msg=_printable(str(error)), changed=bool(changes.made))
    for warning in result.pop("warnings", ()):
        module.warn(_printable(warning))
    diff = _diff(changes.made)
    module.exit_json(**{"changed": bool(diff), "diff": diff, **result})


def succeeded(result: SyncResult) -> SyncResult:
    """On the command line an offline sync is routine. In a playbook it is a failure."""
    if result.outcome != SYNCED:
        raise HiveError(f"The sync ended as {result.outcome}: {result.detail}")
    return result


def _diff(made: list[Change]) -> list[dict[str, str]]:
    """One entry for each subject. New things that one line describes share the first."""
    brief, entries = "", []
    for subject, group in groupby(made, lambda change: change.subject):
        parts = list(group)
        before = _printable("".join(part.before for part in parts))
        after = _printable("".join(part.after for part in parts))
        if not before and after.count("\n") == 1:
            brief += f"+ {subject}: {after}"
        else:
            entries.append(
                {"before_header": subject, "after_header": subject, "before": before, "after": after}
            )
    return [{"prepared": brief}, *entries] if brief else entries


def _printable(text: str) -> str:
    """Without the credentials in a URL. Those of ssh are only an account's name."""
    return re.sub(r"(?<!ssh)://\S*@", "://********@", text.encode(errors="replace").decode())
