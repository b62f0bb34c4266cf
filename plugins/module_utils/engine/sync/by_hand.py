"""The settings with which git, used by hand in the agent directory, calls the engine (`cli/git.py`).

A push becomes a sync. A pull merges memory and transcripts by sync's rules. Files keep their masked values.
"""

import shlex
import sys

from ..store.hive import Hive

SCHEME = "pi-hive::"
_CLEAN = "filter.pi-hive.clean"
_HELPER = "alias.remote-pi-hive"  # git runs `git remote-NAME` for a URL that begins with NAME::


def install(hive: Hive) -> None:
    """The helper comes last, because it shows that all are there."""
    settings = _settings(hive.config.get("hive.command"))
    if hive.config.get(_HELPER) != settings[_HELPER]:
        for key, value in settings.items():
            hive.git.run("config", "--replace-all", key, value)
        hive.reread_config()


def uninstall(hive: Hive) -> None:
    """For a node that leaves."""
    for key in reversed(_settings("")):
        hive.git.run("config", "--unset-all", key, ok=(0, 5))


def masking(hive: Hive) -> dict[str, str]:
    """The variables with which the engine's own git reads files masked, as git used by hand does."""
    return hive.git.with_settings({_CLEAN: hive.config.get(_CLEAN)})


def _settings(command: str) -> dict[str, str]:
    """Each has the command's whole path, for cron's bare PATH. Without site.yml, pip installed it."""
    engine = shlex.join([command] if command else [sys.executable, "-m", "pi_hive"])
    here = engine.replace("%", "%%") + " --dir . git"
    return {
        f"url.{SCHEME}.pushInsteadOf": "",  # the start of every URL
        _CLEAN: f"{here} clean -- %f",
        "filter.pi-hive.smudge": f"{here} smudge -- %f",
        "merge.pi-hive.driver": f"{here} merge -- %P %O %A %B || git merge-file --union %A %O %B",
        _HELPER: f'!{engine} --dir "${{GIT_DIR:-.git}}/.." git push --',
    }
