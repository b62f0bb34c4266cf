"""Which project a folder belongs to. A project is a git repo, known by its remote. No process is started."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

_SECTION = r'\s*\[([\w-]+)(?:\s+"(.*?)"|\.([\w.-]+))?\](.*)'
_SETTING = r'\s*([\w-]+)\s*=((?:"(?:[^"\\]|\\.)*"|\\.|[^"#;\\])*)'
# The login ends at the last @ that starts no folder name, since a password may hold an @ or a slash.
_HOST = r"(?:.*[^/]@)?(?P<host>\[[^\]]*\]|[^/:]+)"
_URL = rf"[\w+.-]+://{_HOST}(?::\d*)?(?P<path>[^?#]*).*"
_SCP = rf"(?=[^/]*:){_HOST}:(?P<path>.*)"


class Project(NamedTuple):
    """`id` is the remote, such as github.com/me/shop, or empty. `root` is this worktree's top."""

    id: str
    root: str


def of(folder: str, hive_root: str) -> Project | None:
    """None outside a repo, and in the hive's own. A repo of dotfiles does not claim the home's folders."""
    root, home = os.path.realpath(folder), os.path.realpath(os.path.expanduser("~"))
    if not os.path.isdir(root):
        return None
    while not (common := _common_dir(root)):
        root, below = os.path.dirname(root), root
        if root in (below, home):
            return None
    if common == os.path.realpath(os.path.join(hive_root, ".git")):
        return None
    return Project(_remote_id(common, home), root)


def _common_dir(root: str) -> str:
    """The .git that all worktrees of the repo share; empty if `root` is not the top of one."""
    git_dir = os.path.join(root, ".git")
    if os.path.isfile(git_dir):
        git_dir = os.path.join(root, _text(git_dir).removeprefix("gitdir:").strip())
    if not os.path.isfile(os.path.join(git_dir, "HEAD")):
        return ""
    return os.path.realpath(os.path.join(git_dir, _text(os.path.join(git_dir, "commondir")).strip()))


def _remote_id(common: str, home: str) -> str:
    config = os.path.join(common, "config")
    remotes = list(_settings(config, "remote", "url"))
    urls = [url for name, url in remotes if name == "origin"] + [url for _, url in remotes]
    if not urls:
        return ""
    host, path = _host_and_path(urls[0])
    if "." not in host:  # it may be a short form, such as gh:me/shop
        host, path = _host_and_path(_written_out(urls[0], config, home))
    if not host:
        main_worktree = common.removesuffix("/.git")
        path = os.path.realpath(os.path.join(main_worktree, os.path.expanduser(path)))
    steps = [step for step in path.split("/") if step not in ("", "~")]
    return "/".join([host, *steps]).removesuffix(".git").rstrip("/")


def _host_and_path(url: str) -> tuple[str, str]:
    url = re.sub(r"^[\w-]+::", "", url)  # the name of a remote helper
    match = None if url.startswith("file://") else re.fullmatch(_URL, url) or re.fullmatch(_SCP, url)
    return (match["host"].lower(), match["path"]) if match else ("", url.removeprefix("file://"))


def _written_out(url: str, config: str, home: str) -> str:
    """By git's `insteadOf` rules, of which the longest wins."""
    xdg = os.environ.get("XDG_CONFIG_HOME") or f"{home}/.config"
    files = (config, f"{home}/.gitconfig", f"{xdg}/git/config")
    rules = {short: full for file in files for full, short in _settings(file, "url", "insteadof")}
    short = max(filter(url.startswith, rules), key=len, default="")
    return rules.get(short, "") + url.removeprefix(short)


def _settings(file: str, section: str, key: str) -> Iterator[tuple[str, str]]:
    """Each subsection that has this key in a git config file, with the value."""
    current, subsection = "", ""
    for line in _text(file).replace("\\\n", "").split("\n"):
        if header := re.match(_SECTION, line):
            current, subsection, line = header[1].lower(), header[2] or header[3] or "", header[4]
        setting = re.match(_SETTING, line)
        if current == section and setting and setting[1].lower() == key:
            value = re.sub(r'\\(.)|"', r"\1", setting[2].strip())
            if value:
                yield subsection, value


def _text(file: str) -> str:
    try:
        with open(file, encoding="utf-8-sig", errors="surrogateescape") as stream:
            return stream.read()
    except OSError:
        return ""
