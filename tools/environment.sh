# Sourced, from the project's root, by the scripts that need the project installed.

# use_environment EXTRA: make .venv if need be, install the project with that extra, and put it on PATH.
use_environment() {
    local python=${PYTHON:-python3} stamp=.venv/installed-$1
    if [ ! -x .venv/bin/pip ]; then
        if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
            echo "Stillwatch needs Python 3.11 or later; set PYTHON to such an interpreter." >&2
            exit 1
        fi
        "$python" -m venv .venv || { install_packages python3-venv && "$python" -m venv .venv; }
    fi
    if ! cmp -s pyproject.toml "$stamp"; then
        echo "Installing into .venv ..." >&2
        .venv/bin/pip install --quiet --disable-pip-version-check --prefer-binary --editable ".[$1]"
        cp pyproject.toml "$stamp"
    fi
    export PATH=$PWD/.venv/bin:$PATH:/usr/sbin
}

# install_packages PACKAGE...: from apt, through sudo unless this is root.
install_packages() {
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    if ! command -v apt-get >/dev/null; then
        echo "Install these with your package manager, then try again: $*" >&2
        exit 1
    fi
    [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -qq -y --no-install-recommends "$@"
}

# need_programs PROGRAM=PACKAGE...: install the packages whose programs are missing.
need_programs() {
    local pair missing=()
    for pair in "$@"; do
        command -v "${pair%=*}" >/dev/null || missing+=("${pair#*=}")
    done
    [ ${#missing[@]} = 0 ] || install_packages "${missing[@]}"
}
