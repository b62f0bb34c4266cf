"""The user's own cron jobs and skill that do what pi-hive does, as in a hive that was built by hand."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..errors import HiveError
from ..provision import schedule
from ..provision.changes import read, with_block
from ..store import files
from ..store.hive import Hive
from ..store.notices import HARMLESS, Notice

SYSTEM_CRONTABS = ("crontab", "cron.d/*")
SYSTEM_SCRIPTS = ("cron.hourly/*", "cron.daily/*")
SCRIPT_BYTES = 256 * 1024

_NAME = re.compile(r"""^name:\s*["']?remember["']?\s*$""", re.MULTILINE)
_GIT = re.compile(r"\bgit\s+(?:-[Cc]\s+\S+\s+)*(add|commit|pull|push|merge|rebase|reset|stash)\b")
_FORBIDDING = re.compile(r"\b(?:never|not|don.t|no)\s+(?:\w+\s+){0,2}`?git\b", re.IGNORECASE)
_TIER = re.compile(r"\b(?:working|episodic|semantic)-memory\.md")
_HANDS_OVER = re.compile(r"\bpi-hive\s+(?:close|sync)\b")
_PATH = re.compile(r"""(?:~|\$HOME|\$\{HOME\})?/[^\s;&|<>'"`()]+""")


def redundant(hive: Hive) -> list[Notice]:
    return [*_cron_jobs(hive), *_skills(hive)]


def _cron_jobs(hive: Hive) -> Iterator[Notice]:
    remedy = (
        "You can delete it: the block in `crontab -l` runs `pi-hive sync`, and on the master "
        "`pi-hive checkpoint`, which distils memory."
    )
    for place, text in _scheduled(hive):
        if _GIT.search(text) and (".pi/agent" in text or hive.root in text):
            problem = f"Your own cron job, {place}, runs git in the agent directory."
            yield Notice("own-cron", problem, remedy, HARMLESS, place)


def _scheduled(hive: Hive) -> Iterator[tuple[str, str]]:
    """Each job that is not the hive's: where it stands, and its text with that of the scripts it names."""
    sandbox, crontabs = hive.config.get("hive.crontab"), {}
    with suppress(HiveError):  # the check of cron says what is wrong with it
        own = read(Path(sandbox)) if sandbox else schedule.read_crontab()
        crontabs["your crontab"] = own, with_block(own, "", "The crontab")
    if not sandbox:
        crontabs |= {path: (_read(path), _read(path)) for path in _found("/etc", *SYSTEM_CRONTABS)}
        yield from ((path, _read(path)) for path in _found("/etc", *SYSTEM_SCRIPTS))
    for name, (whole, theirs) in crontabs.items():
        for number, line in enumerate(whole.splitlines(), 1):
            if line in theirs.splitlines() and not line.lstrip().startswith("#"):
                paths = (os.path.expanduser(os.path.expandvars(path)) for path in _PATH.findall(line))
                scripts = [_read(path) for path in paths if _is_script(path)]
                yield f"line {number} of {name}", "\n".join([line, *scripts])


def _is_script(path: str) -> bool:
    return os.path.isfile(path) and (path.endswith(".sh") or _read(path).startswith("#!"))


def _skills(hive: Hive) -> Iterator[Notice]:
    remedy = (
        "You can delete it and rerun site.yml, which installs the hive's: that calls `pi-hive close`, and "
        "the extension loads memory. To keep yours, have it run `pi-hive load` and `pi-hive close`."
    )
    for path, text in _remember_skills(hive):
        verbs = {
            verb for line in text.split("\n") if not _FORBIDDING.search(line) for verb in _GIT.findall(line)
        }
        jobs = [f"runs git {', '.join(sorted(verbs))}"] if verbs else []
        if _TIER.search(text) and not _HANDS_OVER.search(text):
            jobs.append("writes the memory files")
        if jobs:
            problem = f"Your remember skill, {path}, {' and '.join(jobs)} itself."
            yield Notice("remember-skill", problem, remedy, HARMLESS, path)


def _remember_skills(hive: Hive) -> Iterator[tuple[str, str]]:
    """Each skill that /remember may run, with the text of its scripts too."""
    for top in (os.path.join(hive.root, "skills"), os.path.expanduser("~/.agents/skills")):
        for path in _found(top, "*.md", "*/SKILL.md", "*/*/SKILL.md"):
            folder, text = os.path.dirname(path), _read(path)
            if _NAME.search(text) or "remember" in (os.path.basename(folder), os.path.basename(path)[:-3]):
                scripts = _found(folder, "*.sh", "*.py", "scripts/*", "bin/*") if folder != top else []
                yield path.removeprefix(hive.root + "/"), "\n".join((text, *map(_read, scripts)))


def _found(folder: str, *patterns: str) -> list[str]:
    paths = (path for pattern in patterns for path in glob.glob(f"{glob.escape(folder)}/{pattern}"))
    return sorted(filter(os.path.isfile, paths))


def _read(path: str) -> str:
    with suppress(PermissionError), open(path, "rb") as file:
        return files.decode(file.read(SCRIPT_BYTES))
    return ""
