#!/bin/sh
# Install the pinned pi, a Node that can run it, and TypeScript into .cache/pi for the tests.
# Afterwards .cache/pi/bin holds node, pi and tsc, and .cache/pi/node_modules the packages.
# `test-pi.sh VERSION` installs that pi instead, into $PI_PREFIX, where the tests then look.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
prefix=$root/${PI_PREFIX:-.cache/pi}
version=${1:-$(sed -n 's/^hive_pi_version: *//p' "$root/roles/pi/defaults/main.yml")}
packages="@earendil-works/pi-coding-agent@$version typescript@5 @types/node@22"

runs_pi() {
    "$1" -e 'const [major, minor] = process.versions.node.split(".").map(Number);
             process.exit(major > 22 || (major === 22 && minor >= 19) ? 0 : 1)' 2>/dev/null
}

if runs_pi "$prefix/bin/node" && [ "$(cat "$prefix/installed" 2>/dev/null)" = "$packages" ]; then
    exit 0
fi

if runs_pi node; then
    node=$(node -p process.execPath)
elif runs_pi "$prefix/node/bin/node"; then
    node=$prefix/node/bin/node
elif command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$prefix/node" --override-channels --channel conda-forge 'nodejs>=22.19,<23'
    node=$prefix/node/bin/node
else
    echo "The tests that run pi need Node 22.19 or later. Put one on PATH, or install micromamba." >&2
    exit 77
fi

mkdir -p "$prefix/bin"
ln -sf "$node" "$prefix/bin/node"
# shellcheck disable=SC2086  # one word a package
PATH=$(dirname "$node"):$PATH npm install --prefix "$prefix" --ignore-scripts --no-audit --no-fund \
    --no-update-notifier --no-package-lock --loglevel error $packages
ln -sf ../node_modules/.bin/pi ../node_modules/.bin/tsc "$prefix/bin/"
echo "$packages" >"$prefix/installed"
