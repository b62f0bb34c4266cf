"""Starting the real pi on a scratch copy of the set-up, to learn which arrivals it loads."""

import copy
import json
import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..sessions import headless
from ..settings import rules, settings_file
from ..settings.followed import resolve
from ..settings.rules import Document
from ..store import files, layout
from ..store.files import Version
from ..store.hive import Hive
from . import paths
from .arrivals import Arrival
from .scratch import Scratch

LOAD_SECONDS = 90  # for all extensions together. What misses it is tried again later.
MAX_ERROR = 400
_LOADED = "pi-hive is loaded"
# pi refuses an option that it does not know after it has loaded the extensions, and before a session starts.
_UNKNOWN_OPTION = "--pi-hive-trial"
_REFUSED = f"Error: Unknown option: {_UNKNOWN_OPTION}\n"
_ERROR = (
    r'(?ms)^Error: (?:Failed to load e|E)xtension "(.+?)"(?: error)?: (.*?)(?=^(?:Error|Warning|Hint): |\Z)'
)


class Start(NamedTuple):
    errors: list[str]  # pi's complaints, each beginning with its file
    failure: str  # why pi did not get through loading: an extension exited or hung
    has_hive: bool  # whether it loaded the hive's own extension


class Trial:
    """`modules` and `places` say where the arrivals' dependencies and packages were downloaded to."""

    def __init__(self, hive: Hive, document: Document, code: Sequence[str]) -> None:
        self.hive, self.document, self.code = hive, document, code
        self.modules: dict[str, dict[str, str]] = {}  # by arrival, and by the path of its node_modules
        self.places: dict[str, str] = {}  # by arrival
        self.accepted: list[Arrival] = []
        self.errors: dict[str, str] = {}  # by arrival
        self._starts: dict[frozenset[str], Start] = {}

    def choose(self, arrivals: Sequence[Arrival]) -> None:
        """Accept those that pi loads on top of what works. Mostly that is all of them, in one start."""
        self._try_together(list(arrivals))
        for arrival in arrivals:
            self._try_together([arrival])
        # Two may work only together. One that exits or hangs would hide that, since pi does not name it.
        self._try_together([each for each in arrivals if each.is_named_in(self.errors.get(each.name, ""))])

    def start(self, arrivals: Sequence[Arrival]) -> Start:
        names = frozenset(each.name for each in arrivals)
        if names not in self._starts:
            done = self._run(arrivals, "--print", "--no-session", _UNKNOWN_OPTION)
            said, failure = done.stderr.replace(f"{_LOADED}\n", ""), ""
            if done.code is None:
                failure = f"pi did not start within {LOAD_SECONDS} s"
            elif _REFUSED not in said:
                failure = one_line(f"pi exited with {done.code} as it started. {said}")
            errors = [one_line(f"{path}: {error}") for path, error in re.findall(_ERROR, said)]
            self._starts[names] = Start(errors, failure, _LOADED in done.stderr)
        return self._starts[names]

    def models(self) -> list[str]:
        """PROVIDER/ID of each model that pi can use. An extension may supply some."""
        table = self._run(self.accepted, "--list-models").stdout
        rows = re.findall(r"(?m)^(\S+) +(\S.*?) +\S+ +\S+ +(?:yes|no) +(?:yes|no) *$", table)
        return ["/".join(row) for row in rows]

    def _try_together(self, group: list[Arrival]) -> None:
        """Accept the group, or what is left of it without those that pi complains of."""
        group = [each for each in group if each not in self.accepted]
        if not group:
            return
        start, known = self.start([*self.accepted, *group]), self.start([]).errors
        blamed = [each for each in group if any(map(each.is_named_in, start.errors))]
        errors = [e for e in start.errors if e not in known or any(each.is_named_in(e) for each in blamed)]
        if not errors and not start.failure:
            self.accepted += group
            for each in group:
                self.errors.pop(each.name, None)
        elif len(group) == 1:
            name = group[0].name
            own_error = next(filter(group[0].is_named_in, errors), "")
            self.errors[name] = start.failure or own_error or f"with {name}, {errors[0]}"
        elif blamed:
            self._try_together([each for each in group if each not in blamed])

    def _run(self, arrivals: Sequence[Arrival], *words: str) -> headless.Done:
        """In its complaints, paths are as they would be for real, and relative to the agent directory."""
        scratch = self._build(arrivals)
        env = pi_environment(self.hive, scratch.root) | {"PI_OFFLINE": "1"}
        if scratch.mirrors_home:
            env["HOME"] = scratch.top
        done = headless.execute(self.hive, (headless.program(self.hive), *words), env, LOAD_SECONDS)
        said = done.stderr
        for name, place in sorted(self.places.items(), key=lambda item: -len(item[1])):
            said = said.replace(place, name)
        return done._replace(
            stderr=said.replace(scratch.top, scratch.real_top).replace(self.hive.root + "/", "")
        )

    def _build(self, arrivals: Sequence[Arrival]) -> Scratch:
        scratch, document = Scratch(self.hive, "start"), copy.deepcopy(self.document)
        if any(each.files for each in arrivals):
            scratch.copy(self.code)
        for each in arrivals:
            scratch.put(each.files)
            for path, installed in self.modules.get(each.name, {}).items():
                os.symlink(installed, scratch.clear(path))
            rules.apply(document, each.settings)
        paths.list_own_extension(scratch.root, document)
        for kind in rules.LOADED:
            document[kind] = [self._entry(scratch, kind, e, arrivals) for e in rules.listed(document, kind)]
        own = files.text(self.hive.root, layout.EXTENSION) or "export default () => {};"
        own += f"\nconsole.error({json.dumps(_LOADED)});\n"
        contents = {layout.EXTENSION: files.encode(own), settings_file.NAME: rules.dump(document)}
        scratch.put({path: Version(layout.FILE, data) for path, data in contents.items()})
        return scratch

    def _entry(self, scratch: Scratch, kind: str, entry: Any, arrivals: Sequence[Arrival]) -> Any:
        """An entry of the settings, made to name the scratch copy or the package that was just downloaded."""
        name, path = rules.identity(kind, entry), rules.local_path(kind, entry)
        if name in self.places and any(each.name == name for each in arrivals):
            source = self.places[name]
        elif path:
            source = scratch.mirrored(resolve(self.hive, path))
        else:
            return entry
        return {**entry, "source": source} if isinstance(entry, dict) else source


def pi_environment(hive: Hive, folder: str) -> dict[str, str]:
    """For a pi that has `folder` as its agent directory, prints plain text and asks nothing."""
    env = {name: value for name, value in headless.environment(hive).items() if name != "FORCE_COLOR"}
    return env | {"PI_CODING_AGENT_DIR": folder, "NO_COLOR": "1", "GIT_TERMINAL_PROMPT": "0"}


def one_line(text: str) -> str:
    """Shortened, and without the login that a URL may hold."""
    return " ".join(re.sub(r"(?<=://)[^/@\s]*@", "", text).split())[:MAX_ERROR]
