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
from ..store import layout
from ..store.hive import Hive

LOAD_SECONDS = 25
INSTALL_SECONDS = 300
MAX_ERROR = 400
_ERROR = r'(?ms)^Error: (?:Failed to load e|E)xtension "(.+?)"(?: error)?: (.*?)(?=^Error: |^Warning: |\Z)'


class Start(NamedTuple):
    """`errors` has pi's complaints by file. `failure` says why pi never listed its models."""

    models: list[str]
    errors: dict[str, str]
    failure: str
    stderr: str


class Verdict(NamedTuple):
    errors: dict[str, str]  # by extension
    models: list[str]  # PROVIDER/ID


class Trial:
    """The scratch folder links to everything in the agent directory but the settings and the extensions."""

    def __init__(self, hive: Hive, document: Document) -> None:
        self.hive, self.document = hive, switches.unmarked(document)
        self.folder = hive.state_path("trial")

    def judge(self, names: Sequence[str]) -> Verdict:
        """Of two that clash, the later in `names` fails. Raises HiveError if pi fails with none of them."""
        left, errors = list(names), dict[str, str]()
        while True:
            start = self._start(left)
            found = self._blame(start, left) or self._bisect(start, left)
            if not found:
                return Verdict(errors, start.models)
            errors.update(found)
            left = [name for name in left if name not in found]

    def install_packages(self) -> dict[str, str]:
        """pi installs what is missing as it starts. Returns its complaints by package."""
        for store in ("npm", "git"):
            os.makedirs(os.path.join(self.hive.root, store), exist_ok=True)
        said = self._start([], online=True).stderr
        found = re.findall(r'(?m)^Warning: Extension package "(.+?)": (.*)', said)
        return {rules.identity("packages", source): _one_line(text) for source, text in found}

    def node_folder(self) -> str:
        """Where the Node that runs pi is: pi's launcher may keep it off PATH."""
        script = self.hive.state_path("where.js")
        with open(script, "w", encoding="utf-8") as file:
            file.write('export default () => { console.error("node: " + process.execPath); };\n')
        found = re.search(r"(?m)^node: (.+)", self._start([], "--extension", script).stderr)
        return os.path.dirname(found[1]) if found else ""

    def _blame(self, start: Start, names: list[str]) -> dict[str, str]:
        found = {}
        for path, error in start.errors.items():
            paths = (path, error.partition(" conflicts with ")[2])
            if owners := [name for name in names if any(self._holds(name, each) for each in paths)]:
                found[owners[-1]] = _one_line(f"{path}: {error}".replace(self.hive.root + "/", ""))
        return found

    def _bisect(self, start: Start, names: list[str]) -> dict[str, str]:
        """An extension that exits or hangs is not named by pi, so find the first that makes pi fail."""
        if not self._trouble(start):
            return {}
        good, bad = -1, len(names)
        while bad - good > 1:
            middle = bad - 1 if bad == len(names) else (good + bad) // 2  # the newest is the likeliest
            if self._trouble(attempt := self._start(names[:middle])):
                bad, start = middle, attempt
            else:
                good = middle
        if not bad:
            raise HiveError(self._trouble(start))
        return {names[bad - 1]: self._trouble(start)}

    def _trouble(self, start: Start) -> str:
        errors = (error for path, error in start.errors.items() if not path.endswith(layout.EXTENSION))
        return start.failure or _one_line(next(errors, ""))

    def _holds(self, name: str, path: str) -> bool:
        return f"{path}/".startswith(switches.location(self.hive, name) + "/")

    def _start(self, names: Collection[str], *words: str, online: bool = False) -> Start:
        hive, seconds = self.hive, INSTALL_SECONDS if online else LOAD_SECONDS
        env = {**headless.environment(hive), "PI_CODING_AGENT_DIR": self.folder, "NO_COLOR": "1"}
        env.update({"GIT_TERMINAL_PROMPT": "0"} if online else {"PI_OFFLINE": "1"})
        env.pop("FORCE_COLOR", None)
        try:
            self._build(names)
            done = headless.execute(hive, (headless.program(hive), "--list-models", *words), env, seconds)
        finally:
            shutil.rmtree(self.folder, ignore_errors=True)
        said = done.stderr.replace(self.folder, hive.root)
        table = re.search(r"(?ms)^provider +model +context.*|^No models available", done.stdout)
        models = re.findall(r"(?m)^(\S+) +(\S.*?) +\S+ +\S+ +(?:yes|no) +(?:yes|no) *$", done.stdout)
        failure = ""
        if done.code is None:
            failure = f"pi did not start within {seconds:g} s"
        elif done.code or not table:
            failure = _one_line(f"pi exited with {done.code} as it started. {said}")
        return Start(["/".join(model) for model in models], dict(re.findall(_ERROR, said)), failure, said)

    def _build(self, names: Collection[str]) -> None:
        root = self.hive.root
        shutil.rmtree(self.folder, ignore_errors=True)
        os.makedirs(os.path.join(self.folder, FOLDER), mode=0o700)
        unlinked = (".git", FOLDER, layout.SESSIONS, settings_file.NAME)
        linked = [name for name in os.listdir(root) if name not in unlinked and not name.endswith(".lock")]
        if os.path.isdir(os.path.join(root, FOLDER)):
            inside = (f"{FOLDER}/{name}" for name in os.listdir(os.path.join(root, FOLDER)))
            always = (layout.EXTENSION, f"{FOLDER}/.gitignore", f"{FOLDER}/.ignore")
            linked += [p for p in inside if (FOLDER in names or p in (*names, *always))]
        for path in set(linked) - {layout.EXTENSIONS_OFF}:
            os.symlink(os.path.join(root, path), os.path.join(self.folder, path))
        document = dict(self.document)
        for kind in switches.KINDS:
            document[kind] = [self._entry(kind, entry, names) for entry in switches.entries(document, kind)]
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
    return " ".join(text.split())[:MAX_ERROR]
