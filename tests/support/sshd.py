"""A real sshd on loopback, run as the current user, with a relay in front that can stall or delay."""

import getpass
import os
import queue
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")


class Server:
    """Each connection gets its own `sshd -i`, and stalls after `budget` bytes.

    The next `crowded` connections are dropped, as a listening sshd does past its MaxStartups.
    """

    def __init__(self, folder, delay=0.0):
        self.folder, self.delay, self.budget = folder, delay, float("inf")
        self.connections, self._asleep, self.crowded = [], set(), 0
        folder.mkdir()
        for name in ("host", "client"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
        self.authorized = folder / "authorized_keys"
        shutil.copy(folder / "client.pub", self.authorized)
        (folder / "config").write_text(
            f"HostKey {folder}/host\nAuthorizedKeysFile {self.authorized}\nStrictModes no\nUsePAM no\n"
            f"PasswordAuthentication no\nAcceptEnv GIT_PROTOCOL\n"
            f"SetEnv HOME={folder} PATH={os.environ['PATH']}\n"
        )
        self.known_hosts = folder / "known_hosts"
        self.known_hosts.write_text("hive " + (folder / "host.pub").read_text())
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        self._listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self._accept, daemon=True).start()

    def connect(self, node, remote):
        port = self._listener.getsockname()[1]
        node.git("config", "remote.origin.url", f"ssh://{getpass.getuser()}@127.0.0.1:{port}{remote}")
        options = (
            f"-o HostKeyAlias=hive -o UserKnownHostsFile={self.known_hosts} -o StrictHostKeyChecking=yes"
        )
        node.git(
            "config",
            "core.sshCommand",
            f"ssh -F none -i {self.folder}/client -o IdentitiesOnly=yes {options}",
        )

    def sleep(self):
        """Open connections go dead without a word, as after a laptop's sleep."""
        self._asleep.update(client for client, _ in self.connections)

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        for client, process in self.connections:
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
            process.kill()
            process.wait()

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if self.crowded:
                    self.crowded -= 1
                    with client:
                        client.sendall(b"Exceeded MaxStartups\r\n")
                else:
                    self._serve(client)

    def _serve(self, client):
        near, far = socket.socketpair()
        command = [SSHD, "-i", "-f", self.folder / "config", "-E", self.folder / "log"]
        with far:
            self.connections.append((client, subprocess.Popen(command, stdin=far, stdout=far)))
        for source, sink in ((client, near), (near, client)):
            line = queue.SimpleQueue()
            threading.Thread(target=self._read, args=(client, source, line), daemon=True).start()
            threading.Thread(target=self._write, args=(line, sink), daemon=True).start()

    def _read(self, client, source, line):
        carried = 0
        with suppress(OSError):
            while data := source.recv(262144):
                carried += len(data)
                if carried <= self.budget and client not in self._asleep:
                    line.put((time.monotonic() + self.delay, data))
        line.put((0, b""))

    def _write(self, line, sink):
        with suppress(OSError):
            while (item := line.get())[1]:
                time.sleep(max(0, item[0] - time.monotonic()))
                sink.sendall(item[1])
            sink.shutdown(socket.SHUT_WR)
