"""What pi's extension asks around a private session. Each returns something, since silence means failure."""

import os

from ..sessions import held_files, paused
from ..sessions import project as projects
from ..store.hive import Hive


def serve_before_message(hive: Hive) -> bool:
    """The user may edit the project by hand while they talk."""
    paused.pause_around(hive, [os.getcwd()])
    return True


def serve_before_tool(hive: Hive, folder: str, texts: list[str], watch: str) -> bool:
    """`texts` are the tool's arguments."""
    paused.pause_named(hive, folder, texts)
    held_files.watch(hive, watch)
    return True


def serve_after_tool(hive: Hive, folder: str, texts: list[str], watch: str) -> list[str]:
    """Returns the files that now stay home. The tool may have made a project, or outlasted a release."""
    paused.pause_named(hive, folder, texts)
    return held_files.end_watch(hive, watch)


def serve_paused(hive: Hive) -> str:
    """The project here, if the user is to be asked whether to carry it again."""
    project = projects.of(os.getcwd(), hive.root)
    return project.root if project and paused.should_ask(hive, project) else ""


def serve_answer(hive: Hive, release: bool) -> bool:
    if project := projects.of(os.getcwd(), hive.root):
        paused.answer(hive, project, paused.RELEASED if release else paused.ASKED)
    return True
