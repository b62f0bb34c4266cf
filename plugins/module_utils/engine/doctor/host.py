"""Doctor's checks of the machine: cron, the clock, the disk and pi."""

import os
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from ..errors import HiveError
from ..provision import schedule, survey
from ..provision.changes import read
from ..sessions import headless
from ..store.history import MAIN, REMOTE_MAIN, log
from ..store.hive import Hive
from ..store.notices import RERUN, Notice

MISSED_TICKS = 3
CLOCK_SLACK = 300
RECENT_COMMITS = 200
MIN_FREE_MB = 200
PI_TIMEOUT = 30
OLDEST_PI = (0, 87, 0)  # the first that can run the extension


def cron(hive: Hive) -> Iterator[Notice]:
    sandbox = hive.config.get("hive.crontab")
    crontab = read(Path(sandbox)) if sandbox else schedule.read_crontab()
    jobs = ("sync", "upkeep", *(("checkpoint",) if hive.config.is_on("hive.checkpoint") else ()))
    missing = [
        job for job in jobs if not re.search(rf"^[^#@\n]*pi-hive'? {job} --cron", crontab, re.MULTILINE)
    ]
    if missing:
        yield Notice("cron-job", f"The crontab has no line for {', '.join(missing)}.", RERUN)
    if sandbox:  # no daemon reads that file
        return
    if not survey.cron_running():
        yield Notice("cron-daemon", "cron is not running.", "Run `sudo service cron start`.")
    elif not missing and (silent := _minutes_silent(hive)):
        remedy = "If this machine just woke, wait one tick. Otherwise run the line from `crontab -l` by hand."
        yield Notice("cron-silent", f"cron has not run pi-hive for {silent} minutes.", remedy)


def clock(hive: Hive) -> Iterator[Notice]:
    """Only a commit from the future shows a wrong clock. One from the past may just be old."""
    commits = log(hive.git, f"-{RECENT_COMMITS}", MAIN, REMOTE_MAIN)
    when, node = max(((each.time, each.node) for each in commits), default=(0, ""))
    if (ahead := when - time.time()) > CLOCK_SLACK:
        problem = f"A commit by {node} is dated {ahead / 60:.0f} minutes from now, so episodes sort wrongly."
        remedy = f"Compare `date -u` here and on {node}. On the wrong one: `sudo timedatectl set-ntp true`."
        yield Notice("clock", problem, remedy)


def disk(hive: Hive) -> Iterator[Notice]:
    folders = [
        path for path in (hive.config.origin, hive.root) if os.path.isabs(path) and os.path.isdir(path)
    ]
    for path in {os.stat(path).st_dev: path for path in folders}.values():
        if (free := shutil.disk_usage(path).free // 2**20) < MIN_FREE_MB:
            remedy = "Free some space. `pi-hive upkeep` repacks the repo."
            yield Notice("disk", f"The disk that holds {path} has {free} MB free.", remedy)


def pi_version(hive: Hive) -> Iterator[Notice]:
    """The shell may find another pi than the one that site.yml found for cron."""
    programs = {os.path.realpath(path): path for path in (headless.find(hive), shutil.which("pi")) if path}
    for program in programs.values():
        env = {**headless.environment(hive), "PI_OFFLINE": "1"}
        done = headless.execute(hive, (program, "--version"), env, PI_TIMEOUT)
        found = re.search(r"(?m)^(\d+)\.(\d+)\.(\d+)\S*$", f"{done.stdout}\n{done.stderr}")
        if found and tuple(map(int, found.groups())) < OLDEST_PI:
            needed = ".".join(map(str, OLDEST_PI))
            problem = f"{program} is pi {found[0]}, and the hive needs {needed} or later."
            remedy = "Run `pi update`. If site.yml installed this pi, raise hive_pi_version and rerun it."
            yield Notice("pi-version", problem, remedy)


def pi(hive: Hive) -> Iterator[Notice]:
    """pi lists only the models that it has credentials for. A sandbox installs no pi."""
    if not hive.config.is_on("hive.checkpoint") or (
        hive.config.get("hive.crontab") and not hive.config.get("hive.pi")
    ):
        return
    model = re.sub(r":(off|minimal|low|medium|x?high|max)$", "", hive.config.get("hive.checkpointModel"))
    try:
        listing = headless.run(hive, "--list-models", *filter(None, [model]), timeout=PI_TIMEOUT, bare=True)
    except HiveError as error:
        remedy = "Make `pi --version` work in your shell, then rerun site.yml so that cron uses the same pi."
        yield Notice("pi", f"The checkpoint cannot use pi: {error}", remedy)
        return
    if not re.search(r"^provider\s+model\b", listing, re.MULTILINE):
        problem = (
            f"Under cron, pi has no credentials for {model or 'any model'}, so the checkpoint cannot run."
        )
        remedy = (
            "Run pi and /login: cron does not see your shell's API keys. Check hive_checkpoint_model too."
        )
        yield Notice("pi-credentials", problem, remedy)


def _minutes_silent(hive: Hive) -> int:
    """Every cron run writes to the log. Before the first, the time counts from when the node was set up."""
    log = hive.state_path("log")
    last = os.path.getmtime(log if os.path.exists(log) else os.path.join(hive.git_dir, "config"))
    minutes = int(time.time() - last) // 60
    return minutes if minutes > MISSED_TICKS * int(hive.config.get("hive.syncMinutes") or 5) else 0
