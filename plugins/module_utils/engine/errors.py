"""Failures that reach the user as one message and an exit code."""

EXIT_FAILED = 1
EXIT_USAGE = 2
EXIT_OFFLINE = 75


class HiveError(Exception):
    """Its text names the cause and the next step."""

    exit_code = EXIT_FAILED


class UsageError(HiveError):
    """The command's words or input are wrong; nothing was changed."""

    exit_code = EXIT_USAGE


class GitError(HiveError):
    """A local git command failed, which may mean damage under .git."""


class BusyError(HiveError):
    """Another live process holds a lock that the command needs."""
