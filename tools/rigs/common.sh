# shellcheck shell=bash
# Sourced by the rigs. What they download is kept in $RIGS for the next run.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source tools/environment.sh

RIGS=${RIGS:-${XDG_CACHE_HOME:-$HOME/.cache}/stillwatch-rigs}
MIRROR=${MIRROR:-http://deb.debian.org/debian}
mkdir -p "$RIGS"

need_root() { [ "$(id -u)" = 0 ] || { echo "This rig needs root." >&2 && exit 1; }; }

# export_commit DIR: the last commit, so that edits during a long run do not disturb it.
export_commit() {
    rm -rf "$1"
    mkdir -p "$1"
    git archive HEAD | tar -x -C "$1"
    echo "Testing commit $(git rev-parse --short HEAD)"
}

# debian_root DIR SUITE MMDEBSTRAP_ARGUMENTS...: a Debian file tree, made once.
debian_root() {
    local root=$1 suite=$2
    shift 2
    [ ! -e "$root/complete" ] || return 0
    need_programs mmdebstrap=mmdebstrap
    rm -rf "$root"
    mmdebstrap --quiet "$suite" "$root" "deb $MIRROR $suite main" "$@"
    touch "$root/complete"
}

# dependencies: the project's, one a line.
dependencies() {
    python3 -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")'
}

# check WHAT COMMAND...: report, and stop at the first failure.
check() {
    local what=$1
    shift
    if "$@"; then echo "ok    $what"; else echo "FAIL  $what" && exit 1; fi
}

# within SECONDS COMMAND...: wait for it to succeed.
within() {
    local deadline=$((SECONDS + $1))
    shift
    until "$@"; do
        [ $SECONDS -lt $deadline ] || return 1
        sleep 1
    done
}
