"""What `pi-hive` prints when it is given no command."""

from argparse import Namespace

from ..features import open_hive
from ..ops.overview import Overview, overview
from ..sessions.catalogue import Session
from ..store.dates import local
from ..store.notices import folded
from .reply import Reply
from .status import headline

ONWARD = "`pi-hive continue ID` carries on a session. `pi-hive help` lists the commands."


def run_overview(options: Namespace) -> Reply:
    found = overview(open_hive(options.dir))
    nodes = (_node_text(node, sessions) for node, sessions in found.sessions.items())
    return Reply(found, "\n\n".join([_state_text(found), *nodes, ONWARD]))


def _state_text(found: Overview) -> str:
    status = found.status
    rows = [headline(status), *(f"! {sentence}" for sentence in status.attention)]
    if status.behind:
        rows.append("The remote has news that is not listed here. `pi-hive sync` fetches it.")
    if lesser := sum(not each.needs_person and not each.harmless for each in folded(status.notices)):
        rows.append(f"`pi-hive status` has {lesser} {'notice' if lesser == 1 else 'notices'} that can wait.")
    return "\n".join(rows)


def _node_text(node: str, sessions: list[Session]) -> str:
    """A title is indented under its id, which is how forget finds it in a transcript that quotes this."""
    rows = (f"{local(each.date)} | {each.session} | {each.cwd or '-'}\n    {each.title}" for each in sessions)
    return "\n".join([f"Last on {node}:", *rows]) if sessions else f"No session on {node} yet."
