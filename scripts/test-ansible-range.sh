#!/bin/sh
# Run the playbook and install tests on the oldest and the newest supported ansible-core.
set -eu
cd "$(dirname "$0")/.."

check() {
    python=$1 core=$2
    home=$PWD/.cache/ansible-$core
    if [ ! -x "$home/bin/python" ]; then
        if "python$python" -c '' 2>/dev/null; then
            "python$python" -m venv "$home"
        elif command -v micromamba >/dev/null; then
            micromamba create --quiet --yes --prefix "$home" --override-channels --channel conda-forge \
                "python=$python" pip
        else
            echo "ansible-core $core is tested on Python $python. Put python$python or micromamba on PATH." >&2
            exit 77
        fi
    fi
    "$home/bin/python" -m pip install --quiet "ansible-core==$core.*" --editable . \
        antsibull-docs-parser hypothesis pytest voluptuous
    "$home/bin/ansible" --version </dev/null | sed -n 1p
    "$home/bin/python" -m pytest -q tests/provision tests/install
}

check 3.10 2.17
check 3.13 2.22
