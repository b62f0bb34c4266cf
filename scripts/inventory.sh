#!/bin/sh
# Create inventory/hosts.yml if it is missing.
# git once tracked that file, and a pull deletes it. Such a checkout gets back what it had, because the
# example would give its hive other settings.
set -eu
cd "$(dirname "$0")/.."
file=inventory/hosts.yml

last_tracked() {
    for commit in $(git log --walk-reflogs --format=%H HEAD); do
        git cat-file -e "$commit:$file" && echo "$commit" && return
    done
}

# The newest stash that holds edits of the file as commit $1 has it.
stashed_edits() {
    for stash in $(git stash list --format=%H); do
        git diff --quiet "$1" "$stash^" -- $file || continue
        git diff --quiet --diff-filter=M "$1" "$stash" -- $file || { echo "$stash" && return; }
    done
}

if [ -e $file ] || [ -L $file ]; then
    exit
elif tracked=$(last_tracked 2>/dev/null) && [ -n "$tracked" ]; then
    stash=$(stashed_edits "$tracked") || true
    git cat-file --filters "${stash:-$tracked}:$file" >$file
    echo "Put back your $file${stash:+, with the edits that you stashed}. git now ignores it."
else
    cp inventory/hosts.example.yml $file
    echo "Created $file. Name your machines in it."
fi
