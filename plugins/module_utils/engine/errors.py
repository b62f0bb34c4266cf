"""Failures that reach the user as one message and an exit code."""

EXIT_FAILED = 1
EXIT_USAGE = 2
EXIT_OFFLINE = 75
# How a sync, or any other job, ended.
SYNCED, OFFLINE, REJECTED, FAILED = "synced", "offline", "rejected", "failed"


class HiveError(Exception):
    """Its text names the cause and the next step."""

    exit_code = EXIT_FAILED


class UsageError(HiveError):
    """The command's words or input are wrong; nothing was changed."""

    exit_code = EXIT_USAGE


class GitError(HiveError):
    """A local git command failed, which may mean damage under .git."""


class KilledError(HiveError):
    """git was killed or ran out of memory, which says nothing about the repo."""


class BusyError(HiveError):
    """Another live process holds a lock that the command needs."""


def describe(error: Exception) -> str:
    """Any failure as a message. One that nobody foresaw names its place in the code."""
    if isinstance(error, HiveError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error}. Fix that and run the command again."
    if isinstance(error, MemoryError):
        return "there was not enough memory. Free some and run the command again."
    import traceback

    place = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{place.filename.rpartition('/')[2]}:{place.lineno}"
    return f"unexpected {type(error).__name__} at {where}: {str(error)[:300]}. Run `pi-hive doctor`."
