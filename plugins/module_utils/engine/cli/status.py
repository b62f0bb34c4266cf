"""The commands that say how this node is: status and doctor."""

from argparse import ArgumentParser, Namespace

from ..errors import EXIT_FAILED
from ..features import open_hive
from ..ops.status import Job, Status, status
from ..results import findings_view
from ..store import notices
from ..store.dates import local
from ..store.notices import Notice, folded
from .reply import Reply


def status_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--local", action="store_true", help="go by the last sync; do not ask the remote")
    parser.add_argument("--dismiss", action="store_true", help="drop the notices of past events")


def run_status(options: Namespace) -> Reply:
    hive = open_hive(options.dir)
    if options.dismiss:
        notices.dismiss_events(hive)
    found = status(hive, ask=not options.local)
    return Reply(found, _text(found))


def doctor_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--history", action="store_true", help="also search all history for secrets (slow)")
    parser.epilog = "Changes no file, and exits 1 only if something needs a person."


def run_doctor(options: Namespace) -> Reply:
    from ..doctor.run import diagnose

    found = folded(diagnose(open_hive(options.dir), history=options.history))
    faults = [each for each in found if each.needs_person]
    notes = [each for each in found if not each.needs_person]
    rows = [_finding(each) for each in faults] or ["No problems found."]
    rows += [f"Note: {each.kind}: {_dated(each, each.text)}" for each in notes]
    result = {"findings": findings_view(faults), "notes": findings_view(notes)}
    return Reply(result, "\n".join(rows), EXIT_FAILED if faults else 0)


def _finding(notice: Notice) -> str:
    remedy = notice.remedy
    if notice.time:
        remedy += " `pi-hive status --dismiss` then drops this notice."
    return f"{notice.kind}: {_dated(notice, notice.problem)}" + (f"\n    Remedy: {remedy}" if remedy else "")


def headline(found: Status) -> str:
    return f"{found.node}: {found.state}" + (f" since {local(found.since)}" if found.since else "")


def _text(found: Status) -> str:
    counts = ((found.ahead, "to send"), (found.behind, "to fetch"))
    waiting = [f"{count} {words}" for count, words in counts if count]
    if found.dirty:
        waiting.append("changes to commit")
    rows = [
        ("commits", ", ".join(waiting)),
        ("last sync", local(found.last_sync)),
        ("checkpoint", _job(found.checkpoint)),
        ("mirror", _job(found.mirror)),
        ("size", f"{found.size_bytes / 2**20:.1f} MB"),
        *((f"from {node}", local(when)) for node, when in found.nodes.items()),
        *((each.kind, _dated(each, each.text)) for each in folded(found.notices) if not each.needs_person),
    ]
    width = max(len(label) for label, _ in rows)
    return "\n".join(
        [
            headline(found),
            *(f"  {label:{width}}  {value}" for label, value in rows if value),
            *(f"! {sentence}" for sentence in found.attention),
        ]
    )


def _dated(notice: Notice, text: str) -> str:
    return f"{local(notice.time)}: {text}" if notice.time else text


def _job(job: Job | None) -> str:
    return f"{job.outcome} since {local(job.since)}; last good: {local(job.last_good)}" if job else ""
