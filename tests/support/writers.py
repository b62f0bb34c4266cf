"""Programs that keep writing while syncs run."""

import threading

from pi_hive.store import layout

from tests.support import transcripts


class Appender(threading.Thread):
    """Appends by path to a transcript and to episodic memory every 5 ms, as pi does."""

    def __init__(self, node, transcript, parent, text="hello"):
        super().__init__()
        self.node, self.transcript, self.parent, self.text = node, transcript, parent, text
        self.written, self._stop_writing = [], threading.Event()

    def run(self):
        while not self._stop_writing.wait(0.005):
            name = f"{self.node.name}{len(self.written)}"
            self.node.append(self.transcript, transcripts.entry(name, self.parent, 30, self.text))
            self.node.append(layout.EPISODIC, f"{name}\n")
            self.written.append(name)
            self.parent = name

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._stop_writing.set()
        self.join()
