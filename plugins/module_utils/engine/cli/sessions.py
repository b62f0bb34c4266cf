"""The commands that list a session and carry it on: sessions and continue."""

import os
import shutil
import signal
from argparse import SUPPRESS, ArgumentParser, Namespace
from itertools import islice, takewhile
from typing import NamedTuple, NoReturn

from ..errors import SYNCED, HiveError, UsageError
from ..features import open_hive
from ..search import filters
from ..sessions import catalogue, transcripts
from ..sessions.folders import Folders
from ..store import layout
from ..store.dates import local
from ..store.hive import Hive
from .reply import Reply, warn

SHOWN = 50
SYNC_SECONDS = 10
HANDOVER = "PI_HIVE_SESSION"  # the extension opens this transcript in pi's current folder


def sessions_arguments(parser: ArgumentParser) -> None:
    filters.add_arguments(parser)
    parser.add_argument(
        "--limit", type=int, metavar="N", help=f"how many (default: {SHOWN}; all with --json)"
    )


def run_sessions(options: Namespace) -> Reply:
    wanted, hive = filters.from_options(options), open_hive(options.dir)
    sessions = catalogue.Catalogue(hive)
    paths = [path for path in catalogue.paths(hive) if not transcripts.is_sub_agent(path)]
    if wanted.project:
        paths = Folders(hive).named(options.project, paths)
    if wanted.node:
        paths = [path for path in paths if wanted.has_node(sessions.past.nodes(path))]
    new_enough = takewhile(lambda each: each.date >= wanted.since, sessions.newest(paths))
    matching = (each for each in new_enough if wanted.has_time(each.started, each.date))
    limit = options.limit or (len(paths) if options.json else SHOWN)
    found = list(islice(matching, min(limit, len(paths))))
    more = next(matching, None) is not None
    footer = [f"The newest {len(found)}; --limit gives more."] if more else []
    text = "\n".join([*map(_session_text, found), *footer]) or "No session matches."
    return Reply(
        {"sessions": found, "more": more},
        text,
        problem="" if found else filters.unknown_node(hive, wanted.node),
    )


def _session_text(each: catalogue.Session) -> str:
    fields = (
        local(each.date),
        ", ".join(each.nodes),
        each.session,
        each.cwd or "-",
        "closed" if each.closed else "open",
    )
    return f"{' | '.join(fields)}\n    {each.title}".rstrip()


class Found(NamedTuple):
    """`cwd` is the folder where the session began, and `folder` the one where it goes on here.

    `node` is where it began.
    """

    session: str
    path: str
    cwd: str
    folder: str
    node: str


def continue_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "id", nargs="?", metavar="ID", help="a session id or its start (default: the newest for this project)"
    )
    parser.add_argument("--no-sync", action="store_true", help="go by what this node has already")
    parser.add_argument("--dry-run", action="store_true", help="name the session and its folder; run no pi")
    parser.add_argument("--program", action="store_true", help=SUPPRESS)  # pi has no terminal interface
    parser.epilog = "Whatever follows -- goes to pi."


def run_continue(options: Namespace) -> Reply:
    hive = open_hive(options.dir)
    if not options.no_sync:
        _sync(hive)
    found = _find(hive, options.id, by_program=options.program)
    if not options.dry_run:
        _run_pi(hive, found, options.pi_args)
    return Reply(found, f"Session {found.session} would go on in {found.folder}.")


def _sync(hive: Hive) -> None:
    """A failure is only a warning: the copy on this node is still worth continuing."""
    from ..sync.run import Request, sync

    try:
        result = sync(hive, Request(timeout=SYNC_SECONDS, mirror=False, wait=False))
    except (HiveError, OSError) as error:
        warn(f"sync failed, so this session may be behind: {error}")
        return
    for warning in result.warnings:
        warn(warning)
    if result.outcome != SYNCED:
        warn(f"{result.outcome}, so this session may be behind: {result.detail}")


def _find(hive: Hive, wanted: str | None, *, by_program: bool) -> Found:
    folders, here = Folders(hive), os.getcwd()
    if wanted is None:
        if not (newest := folders.newest_in(here, by_program=by_program)):
            raise HiveError(f"no node has a session for {here}. `pi-hive sessions` lists the others.")
        header = catalogue.header(hive, newest)
        return Found(header.session, os.path.join(hive.root, newest), header.cwd, here, folders.node(newest))
    if not wanted or not (path := catalogue.transcript(hive, wanted)):
        raise UsageError(f"no session has the id {wanted!r}. `pi-hive sessions` lists them.")
    session, cwd, _, _ = catalogue.header(hive, path)
    if not cwd:
        raise HiveError(f"{path} has lost its header, so pi cannot open it. Try `pi-hive restore`.")
    if not (folder := folders.to_open(path, here)):
        warn(f"this node has no folder for {cwd}, so the session goes on in {here}.")
    return Found(session, os.path.join(hive.root, path), cwd, folder or here, folders.node(path))


def _run_pi(hive: Hive, found: Found, words: list[str]) -> NoReturn:
    env = {**os.environ, "PI_CODING_AGENT_DIR": hive.root, "PWD": found.folder}
    if not (program := shutil.which("pi")):
        program = hive.config.get("hive.pi") or "pi"
        env["PATH"] = os.pathsep.join(filter(None, (hive.config.get("hive.path"), env.get("PATH"))))
    extension = os.path.join(hive.root, layout.EXTENSION)
    if found.folder == found.cwd:
        opening = ["--session", found.path]
    elif os.path.exists(extension):  # pi alone opens a session only in its recorded folder
        opening, env[HANDOVER] = ["--extension", extension], found.path
    else:
        warn(f"{layout.EXTENSION} is missing, so this is a copy with a new id. Rerun site.yml.")
        opening = ["--fork", found.path]
    program = os.path.abspath(program) if os.sep in program else program
    os.chdir(found.folder)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would hand that on
    try:
        os.execvpe(program, [program, *opening, *words], env)
    except OSError as error:
        raise HiveError(f"cannot run {program}: {error.strerror}. Install pi, or put it on PATH.") from None
