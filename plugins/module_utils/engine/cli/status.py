"""The commands that say how this node is: status and doctor."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ..errors import EXIT_FAILED
from ..ops.status import Job, Status, status
from ..secrets import masking
from ..settings.hooks import URGENT
from ..store.hive import Hive
from .reply import Reply
from .settings import describe


def status_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--local", action="store_true", help="go by the last sync; do not ask the remote")


def run_status(options: Namespace) -> Reply:
    found = status(Hive(options.dir), ask=not options.local)
    return Reply(found, _text(found))


def _text(found: Status) -> str:
    waiting = [f"{found.ahead} to send"] * bool(found.ahead) + [f"{found.behind} to fetch"] * bool(
        found.behind
    )
    rows = [
        ("commits", ", ".join(waiting + ["changes to commit"] * found.dirty)),
        ("last sync", found.last_sync or "never"),
        ("checkpoint", _job(found.checkpoint)),
        ("mirror", _job(found.mirror)),
        ("size", f"{found.size_bytes / 2**20:.1f} MB"),
        *(("held", f"{item.path}: {item.reason}") for item in found.held if item.harmless),
        *(("secret", f"{each.time}: {masking.describe(each.path, each.rule)}") for each in found.masked),
        *(("setting", line) for line in describe(found.settings)),
        *(("set-up", each.sentences) for each in found.setup if each.name not in URGENT),
        ("stays here", ", ".join(found.left_behind)),
        *((f"from {node}", when) for node, when in found.nodes.items()),
    ]
    width = max(len(label) for label, _ in rows)
    return "\n".join(
        [
            f"{found.node}: {found.state}" + (f" since {found.since}" if found.since else ""),
            *(f"  {label:{width}}  {value}" for label, value in rows if value),
            *(f"! {sentence}" for sentence in found.attention),
        ]
    )


def _job(job: Job | None) -> str:
    return f"{job.outcome} since {job.since}; last good: {job.last_good or 'never'}" if job else ""


def doctor_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--history", action="store_true", help="also search all history for secrets (slow)")
    parser.epilog = "Changes no file, and exits 1 if it finds anything."


def run_doctor(options: Namespace) -> Reply:
    from ..doctor.run import diagnose
    from ..doctor.tree import secrets_in_history

    hive = Hive(options.dir)
    findings = (*diagnose(hive), *(secrets_in_history(hive) if options.history else ()))
    text = "\n".join(f"{each.name}: {each.problem}\n    Remedy: {each.remedy}" for each in findings)
    return Reply({"findings": findings}, text or "No problems found.", EXIT_FAILED if findings else 0)
