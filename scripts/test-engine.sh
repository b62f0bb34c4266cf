#!/bin/sh
# Run the engine's tests on other versions of Python and git, taken from conda-forge, and of GitPython.
# Usage: test-engine.sh PYTHON GIT GITPYTHON [PYTEST-ARGUMENT...]
# The first three are package specifications, such as python=3.10 git=2.34 GitPython==3.1.24.
set -eu
cd "$(dirname "$0")/.."
python=$1 git=$2 gitpython=$3
shift 3
prefix=$PWD/.cache/engine-$(echo "$git" | tr -d =)

command -v micromamba >/dev/null || { echo "This needs micromamba on PATH." >&2; exit 1; }
# Made anew each time, so that a package with no version is the newest one.
rm -rf "$prefix"
micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$python" "$git" pip
"$prefix/bin/pip" install --quiet "$gitpython" hypothesis jinja2 pytest pytest-xdist PyYAML -e .

PATH=$prefix/bin:$PATH
python --version
git --version
python -c 'import git; print("GitPython", git.__version__)'
pytest -n 2 --dist worksteal "$@"
