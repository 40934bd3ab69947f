#!/usr/bin/env bash
# Installs, upgrades or removes Stillwatch on 64-bit Raspberry Pi OS or Debian, Bookworm or Trixie. Safe to repeat.
set -euo pipefail
umask 022

USAGE="usage: sudo systemd/install.sh [CAMERA...] | --uninstall | --purge"
CHECKOUT=$(cd "$(dirname "$0")/.." && pwd)
PROGRAM=/opt/stillwatch
SETTINGS=/etc/stillwatch
STATE=/var/lib/stillwatch
CACHE=/var/cache/stillwatch
UNIT=/etc/systemd/system/stillwatch@.service
COMMAND=/usr/local/bin/stillwatch
PYTHON=/usr/bin/python3
SOURCES=(pyproject.toml README.md LICENSE core edge docs systemd)

fail() {
    echo "install.sh: $1" >&2
    exit "${2:-1}"
}

# False while an image is being prepared in a chroot.
systemd_runs() { [ -d /run/systemd/system ]; }

install_packages() {
    local package missing=()
    for package in python3-venv python3-picamera2; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q "ok installed" || missing+=("$package")
    done
    # Only Raspberry Pi OS has picamera2.
    [ -e /etc/rpi-issue ] || [ "${missing[*]}" != python3-picamera2 ] || return 0
    [ ${#missing[@]} != 0 ] || return 0
    apt-get update -qq
    for package in "${missing[@]}"; do
        if [ "$package" = python3-venv ] || apt-cache show "$package" >/dev/null 2>&1; then
            DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$package"
        fi
    done
}

# apt's picamera2 is built against apt's numpy, which pip must therefore not replace.
numpy_pin() { $PYTHON -c 'import numpy; print("numpy==" + numpy.__version__)' 2>/dev/null || true; }

pack_sources() {
    tar -c -C "$CHECKOUT" --exclude=__pycache__ --sort=name --mtime=@1700000000 --owner=0 --group=0 --mode=a+rX,go-w \
        "${SOURCES[@]}"
}

as_service() { (cd / && runuser -u stillwatch -- env NUMBA_CACHE_DIR=$CACHE "$@"); }

# Each version gets its own environment, so that a failed upgrade leaves the running one alone.
build() {
    local release=$1
    rm -rf "$release"
    $PYTHON -m venv --system-site-packages "$release"
    mkdir "$release/source"
    pack_sources | tar -x -C "$release/source"
    numpy_pin >"$release/constraints.txt"
    "$release/bin/pip" install --quiet --no-cache-dir --prefer-binary -c "$release/constraints.txt" "$release/source"
    mv "$release/source/docs" "$release"
    rm -rf "$release/source"
    if $PYTHON -c 'import picamera2' 2>/dev/null; then
        as_service "$release/bin/python" -c 'import picamera2' || fail "picamera2 does not load beside the new packages"
    fi
    compile_kernels "$release"
    sync
    touch "$release/complete"
}

# Watching a drawn scene compiles the live kernels, and shows that the daemon works.
compile_kernels() {
    local release=$1 trial=$CACHE/trial scene heard
    echo "Compiling the kernels, which takes some minutes on a Pi ..."
    as_service rm -rf $trial
    as_service mkdir $trial
    scene=$(as_service "$release/bin/python" -c \
        "from pathlib import Path; from edge.demo.story import record; print(record(Path('$trial'), 1))")
    heard=$(as_service "$release/bin/stillwatch" run "$scene" --fast --state-dir $trial/state \
        --set web.enabled=false --set refine.enabled=false)
    [[ $heard == *'"type":"clip"'* ]] || fail "the new version records no clip in its trial; please report this"
    as_service "$release/bin/python" -c 'from core.refine.precompile import compile_kernels; compile_kernels()'
    as_service rm -rf $trial
}

add_camera() {
    local name=$1
    if [ ! -e "$SETTINGS/$name.toml" ]; then
        install -m 640 -g stillwatch /dev/stdin "$SETTINGS/$name.toml" <<TOML
# After a change: sudo systemctl restart stillwatch@$name
# To list every setting: sudo stillwatch config --config $SETTINGS/$name.toml

[camera]
name = "$name"
source = "picamera"

[mqtt]
# url = "mqtt://homeassistant.local"
# username = "stillwatch"  # its password goes in $SETTINGS/$name.password

[storage]
state_dir = "$STATE/$name"
TOML
    fi
    [ -e "$SETTINGS/$name.password" ] || install -m 600 /dev/null "$SETTINGS/$name.password"
    systemctl --quiet enable "stillwatch@$name"
    if systemd_runs; then systemctl start "stillwatch@$name"; fi
    echo "stillwatch@$name is enabled; its settings are in $SETTINGS/$name.toml"
}

install_or_upgrade() {
    local name release
    for name in "$@"; do
        [[ $name =~ ^[A-Za-z0-9_][A-Za-z0-9_-]{0,63}$ ]] || fail "name a camera with letters, digits, _ and -; $USAGE" 2
    done
    [ "$(getconf LONG_BIT)" = 64 ] || fail "this system is 32-bit, for which Numba is not built; install the 64-bit OS"
    install_packages
    $PYTHON -c 'import sys; sys.exit(sys.version_info < (3, 11))' || fail "Python 3.11 is needed; upgrade to Bookworm"
    id stillwatch >/dev/null 2>&1 ||
        useradd --system --user-group --groups video --home-dir $STATE --shell /usr/sbin/nologin stillwatch
    install -d $PROGRAM $SETTINGS
    install -d -m 700 -o stillwatch -g stillwatch $CACHE

    release=$PROGRAM/$({ pack_sources && $PYTHON --version && numpy_pin; } | sha256sum | cut -c1-12)
    [ -e "$release/complete" ] || build "$release"
    install -m 644 "$CHECKOUT/systemd/stillwatch@.service" $UNIT
    install -m 755 /dev/stdin $COMMAND <<SH
#!/bin/sh
if [ "\$(id -un)" = stillwatch ]; then export NUMBA_CACHE_DIR=$CACHE; fi
exec $PROGRAM/current/bin/stillwatch "\$@"
SH
    if systemd_runs; then systemctl daemon-reload; fi
    if [ "$(readlink $PROGRAM/current)" != "$release" ]; then
        ln -sfn "$release" $PROGRAM/next && mv -T $PROGRAM/next $PROGRAM/current
        if systemd_runs; then systemctl try-restart 'stillwatch@*'; fi
        find $PROGRAM -mindepth 1 -maxdepth 1 -type d ! -path "$release" -exec rm -rf {} +
        as_service find $CACHE -mindepth 1 -maxdepth 1 ! -newer "$release/constraints.txt" -exec rm -rf {} +
    fi

    if [ $# = 0 ] && ! compgen -G "$SETTINGS/*.toml" >/dev/null; then set -- camera; fi
    for name in "$@"; do add_camera "$name"; done
    echo "Stillwatch is installed and up to date."
}

uninstall() {
    if systemd_runs; then systemctl stop 'stillwatch@*'; fi
    rm -rf $UNIT /etc/systemd/system/multi-user.target.wants/stillwatch@*.service $COMMAND $PROGRAM $CACHE
    if systemd_runs; then systemctl daemon-reload; fi
}

case "${1:-}" in -h | --help) echo "$USAGE" && exit ;; esac
[ "$(id -u)" = 0 ] || fail "this needs root; $USAGE"
case "$*" in
--uninstall)
    uninstall
    echo "Stillwatch is removed. Settings stay in $SETTINGS and clips in $STATE; --purge deletes those too."
    ;;
--purge)
    uninstall
    rm -rf $SETTINGS $STATE
    if id stillwatch >/dev/null 2>&1; then userdel stillwatch; fi
    echo "Stillwatch, its settings and its clips are removed."
    ;;
*) install_or_upgrade "$@" ;;
esac
