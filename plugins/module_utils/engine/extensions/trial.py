"""Starting the real pi on a scratch copy of the set-up, to learn which extensions stop it."""

import os
import re
import shutil
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from ..errors import HiveError
from ..sessions import headless
from ..settings import hooks, rules, settings_file, switches
from ..settings.rules import Document
from ..settings.switches import FOLDER
from ..store import files, layout
from ..store.hive import Hive
from .patience import Patience

LOAD_SECONDS = 50  # for a start, beyond what the extensions that are known to load take
HANG_SECONDS = 35  # no extension is taken to hang before it has had this long to itself
INSTALL_SECONDS = 300
MAX_ERROR = 400
_LOADED = "pi-hive is loaded"
# pi refuses an option that it does not know after it has loaded the extensions, and before a session starts.
_UNKNOWN_OPTION = "--pi-hive-trial"
_REFUSED = f"Error: Unknown option: {_UNKNOWN_OPTION}\n"
_ERROR = (
    r'(?ms)^Error: (?:Failed to load e|E)xtension "(.+?)"(?: error)?: (.*?)(?=^(?:Error|Warning|Hint): |\Z)'
)


class Start(NamedTuple):
    """`errors` has pi's complaints by file. `failure` says why pi never got through loading."""

    errors: dict[str, str]
    failure: str
    done: headless.Done
    seconds: float


class Verdict(NamedTuple):
    errors: dict[str, str]  # by extension
    has_hive: bool  # whether pi loads the hive's own extension


class Trial:
    """The scratch folder links to everything in the agent directory but the settings and the extensions."""

    def __init__(self, hive: Hive, document: Document) -> None:
        self.hive, self.document = hive, switches.unmarked(document)
        self.folder = hive.state_path("trial")
        self.places: dict[str, str] = {}  # where pi has each package that it downloads
        self.limit = float(LOAD_SECONDS)

    def location(self, name: str) -> str:
        """Empty for a package that is not installed."""
        downloaded = name.startswith(("npm:", "git:"))
        return self.places.get(name, "") if downloaded else os.path.join(self.hive.root, name)

    def judge(self, names: Sequence[str]) -> Verdict:
        """Of two that clash, the later in `names` fails. Raises HiveError if pi fails with none of them."""
        left, errors = list(names), dict[str, str]()
        while True:
            start = self._start(left)
            found = self._blame(start, left)
            if not found and not self._trouble(start):
                return Verdict(errors, _LOADED in start.done.stderr)
            found = found or self._bisect(start, left)
            errors.update(found)
            left = [name for name in left if name not in found]

    def models(self, names: Collection[str]) -> list[str]:
        """PROVIDER/ID of each model that pi can use with these extensions."""
        table = self._run(names, ["--list-models"], Patience(self.limit)).stdout
        rows = re.findall(r"(?m)^(\S+) +(\S.*?) +\S+ +\S+ +(?:yes|no) +(?:yes|no) *$", table)
        return ["/".join(row) for row in rows]

    def install_packages(self) -> dict[str, str]:
        """pi installs what is missing as it starts. Returns its complaints by package."""
        for store in ("npm", "git"):
            os.makedirs(os.path.join(self.hive.root, store), exist_ok=True)
        said = self._start([], online=True).done.stderr
        said = re.sub(r'\.? Run "pi remove .*', "", said)  # that would take the package from every node
        found = re.findall(r'(?m)^Warning: Extension package "(.+?)": (.*)', said)
        return {rules.identity("packages", source): _one_line(text) for source, text in found}

    def locate_packages(self) -> None:
        done = self._run([], ["list"], Patience(LOAD_SECONDS))
        if done.code != 0:
            raise HiveError(_one_line(f"pi does not list its packages. {done.stderr}"))
        found = re.findall(r"(?m)^  (\S.*?)(?: \(filtered\))?\n    (/.*)", done.stdout)
        self.places = {rules.identity("packages", source): place for source, place in found}

    def update_package(self, source: str) -> str:
        """pi's complaint; empty on success."""
        done = self._run([], ["update", "--extension", source], None)
        return "" if done.code == 0 else _one_line(done.stderr) or f"pi took over {INSTALL_SECONDS} s"

    def node_folder(self) -> str:
        """Where the Node that runs pi is: pi's launcher may keep it off PATH."""
        script = self.hive.state_path("where.js")
        with open(script, "w", encoding="utf-8") as file:
            file.write('export default () => { console.error("node: " + process.execPath); };\n')
        found = re.search(r"(?m)^node: (.+)", self._start([], "--extension", script).done.stderr)
        return os.path.dirname(found[1]) if found else ""

    def _blame(self, start: Start, names: list[str]) -> dict[str, str]:
        found = {}
        for path, error in start.errors.items():
            paths = (path, error.partition(" conflicts with ")[2])
            if owners := [name for name in names if any(self._holds(name, each) for each in paths)]:
                found[owners[-1]] = _one_line(f"{path}: {error}".replace(self.hive.root + "/", ""))
        return found

    def _bisect(self, start: Start, names: list[str]) -> dict[str, str]:
        """An extension that exits or hangs is not named by pi, so find the first that makes pi fail.

        Empty if the others only left it too little time. The next start then has more.
        """
        good, bad, others = -1, len(names), 0.0
        while bad - good > 1:
            middle = bad - 1 if bad == len(names) else (good + bad) // 2  # the newest is the likeliest
            if self._trouble(attempt := self._start(names[:middle])):
                bad, start = middle, attempt
            else:
                good, others = middle, attempt.seconds
        if not bad:
            raise HiveError(self._trouble(start))
        if start.done.code is None and self.limit - others < HANG_SECONDS:
            self.limit = others + LOAD_SECONDS
            return {}
        return {names[bad - 1]: self._trouble(start)}

    def _trouble(self, start: Start) -> str:
        errors = (error for path, error in start.errors.items() if not path.endswith(layout.EXTENSION))
        return start.failure or _one_line(next(errors, ""))

    def _holds(self, name: str, path: str) -> bool:
        return f"{path}/".startswith(self.location(name) + "/")

    def _start(self, names: Collection[str], *words: str, online: bool = False) -> Start:
        patience = Patience(self.limit)
        words = ("--print", "--no-session", *words, _UNKNOWN_OPTION)
        done = self._run(names, words, None if online else patience)
        said, failure = done.stderr.replace(f"{_LOADED}\n", ""), ""
        if done.code is None:
            failure = f"pi did not start within {self.limit:.0f} s"
        elif _REFUSED not in said:
            failure = _one_line(f"pi exited with {done.code} as it started. {said}")
        errors = dict(re.findall(_ERROR, said))
        return Start(errors, failure, done, patience.used)

    def _run(self, names: Collection[str], words: Sequence[str], patience: Patience | None) -> headless.Done:
        """With no `patience` it is a download, which goes by the clock."""
        hive = self.hive
        env = {**headless.environment(hive), "PI_CODING_AGENT_DIR": self.folder, "NO_COLOR": "1"}
        env.update({"PI_OFFLINE": "1"} if patience else {"GIT_TERMINAL_PROMPT": "0"})
        env.pop("FORCE_COLOR", None)
        command = (headless.program(hive), *words)
        try:
            self._build(names)
            if patience:
                done = patience.execute(hive, command, env)
            else:
                done = headless.execute(hive, command, env, INSTALL_SECONDS)
        finally:
            shutil.rmtree(self.folder, ignore_errors=True)
        stdout, stderr = (said.replace(self.folder, hive.root) for said in (done.stdout, done.stderr))
        return headless.Done(done.code, stdout, stderr)

    def _build(self, names: Collection[str]) -> None:
        root = self.hive.root
        shutil.rmtree(self.folder, ignore_errors=True)
        os.makedirs(os.path.join(self.folder, FOLDER), mode=0o700)
        unlinked = (".git", FOLDER, layout.SESSIONS, settings_file.NAME)
        linked = [name for name in os.listdir(root) if name not in unlinked and not name.endswith(".lock")]
        if os.path.isdir(os.path.join(root, FOLDER)):
            inside = (f"{FOLDER}/{name}" for name in os.listdir(os.path.join(root, FOLDER)))
            always = (f"{FOLDER}/.gitignore", f"{FOLDER}/.ignore")
            linked += [p for p in inside if (FOLDER in names or p in (*names, *always))]
        for path in set(linked) - {layout.EXTENSIONS_OFF, layout.EXTENSION}:
            os.symlink(os.path.join(root, path), os.path.join(self.folder, path))
        own = files.text(root, layout.EXTENSION) or "export default () => {};"
        own += f'\nconsole.error("{_LOADED}");\n'
        files.replace(os.path.join(self.folder, layout.EXTENSION), files.encode(own))
        document = dict(self.document)
        for kind in switches.KINDS:
            document[kind] = [self._entry(kind, entry, names) for entry in switches.entries(document, kind)]
        if FOLDER in names:
            document["extensions"].append(switches.OWN_ENTRY)
        with open(os.path.join(self.folder, settings_file.NAME), "wb") as file:
            file.write(rules.dump(document))

    def _entry(self, kind: str, entry: Any, names: Collection[str]) -> Any:
        """As the scratch folder needs it: with its path adjusted, and off unless it is among `names`."""
        name, source = switches.name_of(self.hive, kind, entry), rules.source(entry)
        if rules.local_path(kind, entry).startswith(".."):
            source = hooks.resolve(self.hive, source)
        source = source.replace(self.hive.root + "/", self.folder + "/")
        moved = {**entry, "source": source} if isinstance(entry, dict) else source
        return switches.marked(self.hive, kind, moved) if name and name not in names else moved


def _one_line(text: str) -> str:
    """A package's address may hold a login."""
    return " ".join(re.sub(r"(?<=://)[^/@\s]*@", "", text).split())[:MAX_ERROR]
