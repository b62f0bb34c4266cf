"""What has to hold under both transports."""

from tests.provision.fleet import Host

master, wsl, air = Host("master"), Host("wsl"), Host("air")

NO_CHANGE = {"master": 0, "wsl": 0, "air": 0}
ORIGIN = "ssh://pi@master.hive.test/srv/pi.git"


def travels(summary, source=wsl, target=air):
    source.remember(summary)
    source("pi-hive sync")
    target("pi-hive sync")
    return summary in target.memory()


def failed_sync(host, expect=75):
    """What a sync says when it cannot reach the master. `timeout` would turn a hang into exit 124."""
    hang_up(host)
    return host("timeout 60 pi-hive sync", expect)


def hang_up(host):
    """Policy and host keys are checked when a connection opens, so end the one that sync keeps."""
    host.root("pkill -x ssh || true")


def as_the_hive(host, words, expect):
    """Run ssh with the key and the pinned host key that git uses."""
    return host(f'eval "$(git config core.sshCommand)" {words}', expect)


def ssh_server(host=air):
    """The name by which the server on the master's tailnet address greets `host`."""
    address = master.root("tailscale ip -4")
    return host.root(f"exec 3<>/dev/tcp/{address}/22; head -n 1 <&3")


def assert_git_and_nothing_else():
    master.root("git init -q --bare /srv/other.git; chown -R pi /srv/other.git")
    assert "refs/heads/main" in air("git ls-remote origin")
    assert "refuses" in air("git ls-remote ssh://pi@master.hive.test/srv/other.git", expect=128)
    assert "refuses" in as_the_hive(air, "pi@master.hive.test id", expect=128)
    assert "uid=" not in as_the_hive(air, "-tt pi@master.hive.test <<< 'id; exit' || true", expect=0)
    as_the_hive(air, "-s pi@master.hive.test sftp", expect=128)  # an SFTP server would exit 0
