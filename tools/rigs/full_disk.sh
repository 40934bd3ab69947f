#!/usr/bin/env bash
# Runs the daemon on a real file system that fills up during a clip, then on one that is read-only.
#   sudo tools/rigs/full_disk.sh
[ -n "${PRIVATE_MOUNTS:-}" ] || PRIVATE_MOUNTS=1 exec unshare -mn "$0"
source "$(dirname "$0")/common.sh"
export PATH=$PWD/.venv/bin:$PATH:/usr/sbin
work=$(mktemp -d)
disk=$work/disk
ip link set lo up
mosquitto 2>/dev/null &
broker=$!
trap 'kill $broker; umount "$disk"; rm -r "$work"' EXIT
mkdir "$disk"
mount -t tmpfs -o size=1200k tmpfs "$disk"
python -c "from tests.support.footage import *; write_video('$work/walk.mp4', scene(14, size=(640, 480), walks=[(7, 10)]), options={'crf': '10', 'g': '10'})"

# alerts STATE_FOLDER: whether a subscriber hears an event start and end, with at most two lines of complaint.
alerts() {
    mosquitto_sub -t stillwatch/camera/events >"$work/heard" &
    sleep 1
    stillwatch run "$work/walk.mp4" --fast --mqtt mqtt://127.0.0.1 --state-dir "$1" --set web.enabled=false \
        --set refine.enabled=false 2>"$work/log" || return 1
    kill $!
    grep -v ^INFO "$work/log" | sed 's/^/      /'
    [ "$(grep -cE '"type":"(start|end)"' "$work/heard")" -ge 2 ] && [ "$(grep -vc ^INFO "$work/log")" -le 2 ]
}
clip_plays() {
    python -c "from tests.support.footage import read_video; assert read_video('$(grep -oP '"path":"\K[^"]+' "$work/heard")')"
}

check "a disk that fills during a clip" alerts "$disk/state"
check "what fitted is announced, and plays" clip_plays
cat /dev/zero >"$disk/filler" 2>/dev/null || true
check "a full disk" alerts "$disk/state"
check "a full disk at the first start" alerts "$disk/new"
rm "$disk/filler"
mount -o remount,ro "$disk"
check "a read-only disk" alerts "$disk/state"
check "its history can be read" sh -c "stillwatch events --json --state-dir '$disk/state' | grep -q motion"
check "a read-only disk at the first start" alerts "$disk/newer"
