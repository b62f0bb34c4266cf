#!/bin/sh
# See that sshd is there for the tests, which run it themselves on loopback.
set -eu
PATH=$PATH:/usr/sbin

command -v sshd >/dev/null && exit 0
if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
    echo "The tests over SSH need sshd. Install openssh-server." >&2
    exit 77
fi
echo "Installing openssh-server. Its service stays off while /etc/ssh/sshd_not_to_be_run exists."
mkdir -p /etc/ssh && touch /etc/ssh/sshd_not_to_be_run
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends openssh-server >/dev/null
