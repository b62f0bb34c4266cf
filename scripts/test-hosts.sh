#!/bin/sh
# Get this machine ready for the molecule scenarios: a container engine and the test hosts' image.
# Exits 77 where containers cannot run.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
hosts=$root/molecule/shared/hosts.py
cache=${XDG_CACHE_HOME:-$HOME/.cache}/pi-hive

give_up() {
    echo "The container tests cannot run here: $1" >&2
    exit 77
}

install() {
    if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
        give_up "install these packages, then try again: $*"
    fi
    echo "Installing $*"
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >/dev/null
}

command -v ssh-keygen >/dev/null || install openssh-client
if ! command -v podman >/dev/null && ! docker info >/dev/null 2>&1; then
    install podman runc netavark iptables
fi
engine=$("$hosts" engine)
image=$("$hosts" image)
"$engine" info >/dev/null 2>&1 || give_up "\`$engine info\` fails."

if ! "$engine" image inspect "$image" >/dev/null 2>&1; then
    archive=$cache/host-${image##*:}.tar
    if [ ! -f "$archive" ]; then
        if ! command -v mmdebstrap >/dev/null || ! command -v dpkg-scanpackages >/dev/null; then
            install mmdebstrap dpkg-dev debian-archive-keyring
        fi
        echo "Building the test hosts' image, which takes a minute or two"
        mkdir -p "$cache"
        "$root/molecule/shared/image.sh" "$archive.$$"
        mv "$archive.$$" "$archive"
    fi
    "$engine" import "$archive" "$image" >/dev/null
fi

trap '"$hosts" --scenario "probe$$" destroy' EXIT
"$hosts" --scenario "probe$$" start probe || give_up "$engine cannot start a host with systemd."
