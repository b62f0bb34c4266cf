"""pi's real terminal interface, on a pty."""

import os
import pty
import re
import select
import subprocess
import time
from contextlib import contextmanager

from tests.pi.harness import PI_BIN, TIMEOUT

ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|[\]_P].*?(\x07|\x1b\\))", re.DOTALL)
DOWN, ENTER = "\x1b[B", "\r"


class Terminal:
    def __init__(self, descriptor):
        self._descriptor, self._output = descriptor, b""

    @property
    def drawn(self):
        """The text that pi has drawn since the last key."""
        return ESCAPES.sub("", self._output.decode(errors="replace"))

    def sees(self, *texts):
        self.until(lambda: all(text in self.drawn for text in texts))

    def until(self, condition):
        """pi stops when nobody reads what it draws."""
        deadline = time.monotonic() + TIMEOUT
        while not condition():
            assert time.monotonic() < deadline, self.drawn[-4000:]
            if select.select([self._descriptor], [], [], 0.2)[0]:
                self._output += os.read(self._descriptor, 1 << 16)

    def press(self, keys):
        self._output = b""
        os.write(self._descriptor, keys.encode())

    def enter(self, text):
        self.press(text)
        self.sees(text)
        self.press(ENTER)


@contextmanager
def terminal(pi, *words):
    ours, theirs = pty.openpty()
    subprocess.run(["stty", "rows", "60", "cols", "180"], stdin=theirs, check=True)
    env = {**pi.env, "TERM": "xterm-256color"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(
        [PI_BIN / "pi", *words], cwd=pi.cwd, env=env, start_new_session=True, **streams
    ) as process:
        os.close(theirs)
        try:
            yield Terminal(ours)
        finally:
            process.kill()
            os.close(ours)
