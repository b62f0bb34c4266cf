"""The one rewrite of the hive's history, made on the master."""

from collections.abc import Callable
from typing import NamedTuple

from ..errors import FAILED, SYNCED, HiveError, UsageError
from ..results import SyncResult
from ..secrets.scanner import spellings
from ..sessions import catalogue
from ..store import files, fleet, history, layout, notes, notices
from ..store.hive import Hive
from ..store.locks import sync_lock
from ..store.notices import some
from ..sync.mirror import update_mirror
from ..sync.remote import Remote
from ..sync.run import ORDINARY, Request, sync
from ..sync.scan import scan
from . import forgettings
from .follow import UNPURGED, local_refs
from .forgettings import Forgettings
from .forgotten import in_every_case, is_parsed
from .purge import purge_later
from .remains import in_own_files
from .replace_history import clean_mirror, fetch_refs, replace_history
from .rewrite import Rewriter
from .target import FOUND, Target, secrets_found

OLDEST_ENGINE = "1.1.0"  # the first that knows of forgettings
LISTED = 20


class Forgetting(NamedTuple):
    """`removed` files go whole, `edited` ones lose a part. `unmatched` are lines of the text file.

    `record` is the file that a new forgetting is recorded in. `mirror` says why the mirror is not done.
    `recased` are the lines that also occur in other letter cases, which a preview has in `other_cases`.
    Only a preview has `facts` too: the lines that semantic and working memory lose with a session.
    """

    done: bool
    removed: tuple[str, ...]
    edited: tuple[str, ...]
    messages: int
    unmatched: tuple[int, ...]
    record: str = ""
    mirror: str = ""
    warnings: tuple[str, ...] = ()
    recased: tuple[int, ...] = ()
    other_cases: tuple[str, ...] = ()
    facts: tuple[str, ...] = ()


_NOTHING = Forgetting(False, (), (), 0, ())


def forget(
    hive: Hive, choose: Callable[[], Target], *, confirm: Callable[[Forgetting], bool] | None = None
) -> Forgetting:
    """`choose` runs once the hive is up to date. Without `confirm`, nobody is asked."""
    remote = _remote(hive)
    _sync(hive)
    if not (target := choose()).is_anything:
        return _NOTHING._replace(done=True, mirror=_finish(hive))
    job = _Job(hive, target)
    if confirm and not confirm(plan := job.survey(remote)):
        return plan
    job.rewriter.rewrite(list(fetch_refs(remote).values()))  # the long part needs no lock
    with sync_lock(hive, 3 * hive.config.timeout):
        purge_later(hive, remote.path)
        forgettings.note(hive, names=[])  # a rerun finishes whatever an earlier run left
        replace_history(remote, job.rewriter, job.with_record)
        remote.fetch()  # or the sync would purge the new objects as unreachable, and fetch them again
    synced = _sync(hive)
    mirror, result = _finish(hive), job.result()
    stayed = (each.text for each in synced.held if each.path in result.edited)
    warnings = tuple(dict.fromkeys((*synced.warnings, *stayed, *result.warnings)))
    return result._replace(done=True, record=job.record, mirror=mirror, warnings=warnings, other_cases=())


def hand_over_secrets(hive: Hive) -> int:
    """Tell the master what this node finds in history, by fingerprint. Returns how many texts that is.

    A key that is known by its value is known only on the node that uses it.
    """
    _sync(hive)
    if (target := secrets_found(hive)).texts:
        path, record = f"{FOUND}/{hive.config.node}.json", target.forgotten().record()
        message = f"forget: secrets found on {hive.config.node}"
        _sync(hive, Request(message, edit=lambda rewrite: rewrite(path, lambda _: record)))
    return len(target.texts)


def preview(hive: Hive, choose: Callable[[], Target]) -> Forgetting:
    """What `forget` would remove. It fetches, and commits nothing."""
    remote = _remote(hive)
    with sync_lock(hive, 3 * hive.config.timeout):
        remote.fetch()
    return _Job(hive, target).survey(remote) if (target := choose()).is_anything else _NOTHING


def describe(result: Forgetting) -> str:
    verb = "Removed" if result.done else "Would remove"
    rows = [f"{verb} whole: {path}" for path in result.removed[:LISTED]]
    rows += [f"{verb} text from: {path}" for path in result.edited[:LISTED]]
    rows += [f"{verb} from memory: {fact}" for fact in result.facts]
    counts = f"{len(result.removed)} whole files, and text from {len(result.edited)} more"
    rows.append(f"{verb} {counts} and from {result.messages} commit messages, in every version.")
    if result.unmatched:
        numbers = some([str(number) for number in result.unmatched], LISTED)
        rows.append(f"Line {numbers} of the text file is nowhere in the hive's history.")
        rows.append(
            "If such a line has a secret in it, also give it with its mask, as `pi-hive recall` shows it."
        )
    if result.recased:
        numbers = some([str(number) for number in result.recased], LISTED)
        spelt = f": {some(result.other_cases, LISTED)}" if result.other_cases else ""
        rows.append(f"{verb} line {numbers} of the text file in other letter cases too{spelt}.")
    if result.record:
        rows.append(f"Every other node follows at its next sync. The record is {result.record}.")
    rows += [f"Warning: {warning}" for warning in result.warnings]
    rows.append(
        "Out of reach: files that do not sync, a node that never syncs again, backups, a mirror host's "
        "caches, and what a model's provider was sent.\nIf a key or password leaked, rotate it."
    )
    return "\n".join(rows)


def _finish(hive: Hive) -> str:
    """Check that the remote is purged, and clean the mirror. Returns why the mirror is not done, if so."""
    if forgettings.FOLLOWED.read(hive).remotes:
        causes = (each.text for each in notices.stored(hive, [UNPURGED]))
        raise HiveError(f"the history is rewritten, but {' '.join(causes)}")
    if not hive.config.mirror or not forgettings.recorded_in(hive, "HEAD"):
        return ""
    if path := Remote(hive, hive.config.timeout, mirror=True).path:
        purge_later(hive, path)
    try:
        clean_mirror(hive)
        update_mirror(hive, hive.git.text("rev-parse", "HEAD"))
    except HiveError as error:
        notes.MIRROR.record(hive, FAILED, str(error), good=False, sent="")
    note = notes.MIRROR.read(hive)
    return f"the mirror was not updated: {note.detail}" if note.failures else ""


def _remote(hive: Hive) -> Remote:
    remote = Remote(hive, hive.config.timeout)
    if not remote.path:
        raise HiveError("the remote is not on this machine. Run `pi-hive forget` on the master.")
    return remote


def _sync(hive: Hive, request: Request = ORDINARY) -> SyncResult:
    result = sync(hive, request._replace(mirror=False))
    if result.outcome != SYNCED:
        raise HiveError(f"this node cannot sync: {result.detail} Fix that, and run this again.")
    return result


class _Job:
    def __init__(self, hive: Hive, target: Target) -> None:
        if old := fleet.behind(fleet.engines(hive), OLDEST_ENGINE):
            raise HiveError(
                f"nothing was forgotten, because an older engine would bring it back: {', '.join(old)}. "
                "Upgrade with site.yml, or remove a node that is gone with playbooks/leave.yml."
            )
        self.hive, self.target, self.record = hive, target, ""
        self.forgotten = target.forgotten()
        self.rewriter = Rewriter(hive, self.forgotten)
        self._refuse_breaking()
        # A sub-agent's transcript has its id only in the header, where the rewrite does not look for entries.
        paths = catalogue.paths(hive) if target.session else []
        for path in paths:
            if catalogue.header(hive, path).session == target.session:
                data = files.read(hive.root, path) or b""
                if self.forgotten.sessions.owns(path, data):
                    self.forgotten.sessions.add_entries(data)

    def _refuse_breaking(self) -> None:
        """Earlier versions of such a file are changed all the same: nothing runs them."""
        hive, forgotten = self.hive, self.forgotten
        holding = [
            forgotten.name(path)
            for path, entry in history.entries(hive.git, hive.git.resolve(history.REMOTE_MAIN)).items()
            if is_parsed(path) and forgotten.would_break(path, hive.blobs.read(entry.blob))
        ]
        if holding:
            raise UsageError(
                f"nothing was forgotten, because the text is in {some(holding, 10)}, outside quotes or in an "
                "ignore rule, and removing it would break that. Take it out there by hand, and run this "
                "again. A rule that is still needed can go in .git/info/exclude on each node."
            )

    def survey(self, remote: Remote) -> Forgetting:
        hive = self.hive
        self.rewriter.survey([*fetch_refs(remote).values(), *local_refs(hive).values()])
        for path in scan(hive, {"GIT_OPTIONAL_LOCKS": "0"}).changed:
            if found := files.version(hive.root, path):
                self.rewriter.content(path, found.data)
        texts = [files.read(hive.root, path) or b"" for path in (layout.SEMANTIC, layout.WORKING)]
        fetched = history.entries(hive.git, history.REMOTE_MAIN, layout.SEMANTIC, layout.WORKING)
        facts: list[str] = []
        for text in (*texts, *(hive.blobs.read(entry.blob) for entry in fetched.values())):
            kept = set(self.forgotten.sessions.without_facts(text).split(b"\n"))
            facts += [files.decode(row).strip() for row in text.split(b"\n") if row not in kept]
        return self.result()._replace(facts=tuple(dict.fromkeys(filter(None, facts))))

    def result(self) -> Forgetting:
        rewriter, met = self.rewriter, self.forgotten.texts.met
        lines = [(number, text) for number, text in self.target.texts if number]
        unmatched, other_cases = {number for number, _ in lines}, dict[bytes, int]()
        for number, text in lines:
            cases = in_every_case(text)
            if found := {each for each in met if each.lower() in cases}:
                unmatched.discard(number)
            other_cases |= dict.fromkeys(sorted(found - spellings(text)), number)
        name = str if self.target.session else self.forgotten.name  # an id is no secret
        removed, edited = (sorted(map(name, paths)) for paths in (rewriter.removed, rewriter.edited))
        warnings = [each.text for each in in_own_files(self.hive, self.forgotten)]
        if old := fleet.behind(fleet.engines(self.hive)):
            warnings.append(
                f"The text may stay on {', '.join(old)} until site.yml upgrades the engine there."
            )
        return Forgetting(
            False,
            tuple(removed),
            tuple(edited),
            len(rewriter.messages),
            tuple(sorted(unmatched)),
            warnings=tuple(warnings),
            recased=tuple(dict.fromkeys(other_cases.values())),
            other_cases=tuple(each.decode(errors="replace") for each in other_cases),
        )

    def with_record(self, main: str) -> str:
        """Text that is nowhere in history is recorded too: a node that is off may hold it."""
        hive, target, replaced = self.hive, self.target, self.rewriter.replaced
        recorded = Forgettings(hive, main).forgotten.texts.fingerprints
        if (
            not (replaced or target.session or target.handed_over)
            and self.forgotten.texts.fingerprints <= recorded
        ):
            return main
        subject = "a session" if target.session else "a text"
        main, self.record = forgettings.record(
            hive, main, subject, replaced, self.forgotten.record(), *target.handed_over
        )
        return main
