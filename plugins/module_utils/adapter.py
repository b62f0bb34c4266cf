"""What every module does around its call into the engine."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from .engine.errors import SYNCED, HiveError
from .engine.provision.changes import Changes, MissingError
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
        module.fail_json(msg=str(error), changed=bool(changes.made))
    for warning in result.pop("warnings", ()):
        module.warn(_printable(warning))
    diff = [
        {
            "before_header": change.subject,
            "after_header": change.subject,
            "before": _printable(change.before),
            "after": _printable(change.after),
        }
        for change in changes.made
    ]
    module.exit_json(**{"changed": bool(diff), "diff": diff, **result})


def succeeded(result: SyncResult) -> SyncResult:
    """On the command line an offline sync is routine. In a playbook it is a failure."""
    if result.outcome != SYNCED:
        raise HiveError(f"The sync ended as {result.outcome}: {result.detail}")
    return result


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()
