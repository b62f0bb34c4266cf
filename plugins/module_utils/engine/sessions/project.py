"""Which project a folder belongs to. A project is a git repo, known by its remote."""

import os
import re
import subprocess
from collections.abc import Iterator
from typing import NamedTuple

_SECTION = r'\s*\[([\w-]+)(?:\s+"(.*?)"|\.([\w.-]+))?\](.*)'
_SETTING = r'\s*([\w-]+)\s*=((?:"(?:[^"\\]|\\.)*"|\\.|[^"#;\\])*)'
# The login ends at the last @ that starts no folder name, since a password may hold an @ or a slash.
_HOST = r"(?:.*[^/]@)?(?P<host>\[[^\]]*\]|[^/:]+)"
_URL = rf"[\w+.-]+://{_HOST}(?::\d*)?(?P<path>[^?#]*).*"
_SCP = rf"(?=[^/]*:){_HOST}:(?P<path>.*)"


_FORGES = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org", "azure.com", "visualstudio.com")
# Other addresses that a forge gives to the same repo.
_SAME_REPO = (
    (r"^(?:www|ssh|altssh)\.(github\.com|gitlab\.com|bitbucket\.org)/", r"\1/"),
    (r"^(?:ssh\.dev\.azure|vs-ssh\.visualstudio)\.com/v3/", "dev.azure.com/"),
    (r"^([^./]+)\.visualstudio\.com/(?:defaultcollection/)?", r"dev.azure.com/\1/"),
    (r"^(dev\.azure\.com/[^/]+)/_git/([^/]+)$", r"\1/\2/\2"),
    (r"^(dev\.azure\.com/.*)/_git/", r"\1/"),
    ("%20", " "),
)


class Project(NamedTuple):
    """`id` is the remote, such as github.com/me/shop, or empty. `root` is this worktree's top.

    `spelled` is the remote as this clone names it. `git_dir` is the .git that all its worktrees share.
    """

    id: str
    root: str
    spelled: str = ""
    git_dir: str = ""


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
    host, path, is_ssh = _remote(common, home)
    real_host = _behind_alias(host, home) if is_ssh else host
    return Project(canonical(real_host + path), root, host + path, common)


def canonical(remote: str) -> str:
    """One id for all spellings of HOST/PATH. A local path stays as it is."""
    if remote.startswith("/"):
        return remote
    remote = remote.lower()
    for pattern, replacement in _SAME_REPO:
        remote = re.sub(pattern, replacement, remote)
    return remote


def worktrees(project: Project) -> set[str]:
    """The top of each checkout that shares this one's branches and stashes."""
    folder = os.path.join(project.git_dir, "worktrees")
    names = os.listdir(folder) if os.path.isdir(folder) else []
    links = (os.path.join(folder, name, _text(f"{folder}/{name}/gitdir").strip()) for name in names)
    return {
        project.root,
        *(os.path.realpath(each.removesuffix("/.git")) for each in (project.git_dir, *links)),
    }


def own_git_dir(root: str) -> str:
    """Where this worktree's HEAD and index are."""
    git_dir = os.path.join(root, ".git")
    if os.path.isfile(git_dir):
        git_dir = os.path.join(root, _text(git_dir).removeprefix("gitdir:").strip())
    return os.path.realpath(git_dir)


def _common_dir(root: str) -> str:
    """The .git that all worktrees of the repo share; empty if `root` is not the top of one."""
    git_dir = own_git_dir(root)
    if not os.path.isfile(os.path.join(git_dir, "HEAD")):
        return ""
    return os.path.realpath(os.path.join(git_dir, _text(os.path.join(git_dir, "commondir")).strip()))


def _remote(common: str, home: str) -> tuple[str, str, bool]:
    """Its host, its path, and whether git reaches it by ssh."""
    config = os.path.join(common, "config")
    remotes = list(_settings(config, "remote", "url"))
    urls = [url for name, url in remotes if name == "origin"] + [url for _, url in remotes]
    if not urls:
        return "", "", False
    # A host with no dot may be a short form, such as gh:me/shop.
    url = urls[0] if "." in _host_and_path(urls[0])[0] else _written_out(urls[0], config, home)
    host, path = _host_and_path(url)
    if not host:
        main_worktree = common.removesuffix("/.git")
        path = os.path.realpath(os.path.join(main_worktree, os.path.expanduser(path)))
    path = "".join(f"/{step}" for step in path.split("/") if step not in ("", "~"))
    is_ssh = bool(host) and ("://" not in url or "ssh" in url.partition("://")[0])
    return host, path.removesuffix(".git").rstrip("/"), is_ssh


def _behind_alias(host: str, home: str) -> str:
    """The host that an ssh alias stands for. Not a mere route to it, which differs by node."""
    config = f"{home}/.ssh/config"
    if host in _FORGES or not re.search(r"(?im)^\s*(hostname|include)\b", _text(config)):
        return host
    # ssh tells upper from lower case in an alias.
    typed = re.search(rf"(?i)(?<![\w.-]){re.escape(host)}(?![\w.-])", _text(config))
    command = ("ssh", "-G", "-F", config, "--", typed[0] if typed else host)
    try:
        answer = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=5).stdout
    except (OSError, subprocess.TimeoutExpired):
        return host
    found = re.search(r"(?m)^hostname (\S+\.[a-z]+)$", os.fsdecode(answer))
    real = found[1] if found else host
    return real if "." not in host or real.endswith(_FORGES) or real in host else host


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
