#!/usr/bin/env bash
# Boots a minimal Debian with its own systemd and no network, and takes install.sh and the unit through their life.
#   sudo tools/rigs/systemd.sh [bookworm|trixie]
source "$(dirname "$0")/common.sh"
need_root
suite=${1:-bookworm}
root=$RIGS/systemd-$suite
unit=stillwatch@front

debian_root "$root" "$suite" --variant=minbase --include=systemd,dbus,python3-venv,python3-numpy,mosquitto,mosquitto-clients
export_commit "$root/checkout"
python_version=$(chroot "$root" python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])')
# shellcheck disable=SC2046
python3 -m pip download --quiet --dest "$root/wheels" --only-binary=:all: --python-version "$python_version" \
    $(dependencies) hatchling "$(chroot "$root" python3 -c 'import numpy; print("numpy==" + numpy.__version__)')"

cgroup=$(findmnt -n -t cgroup2 -o TARGET | head -1)/stillwatch-rig-$$
mkdir "$cgroup"
boot() {
    mount --bind "$1" "$1" && cd "$1"
    mount -t proc proc proc && mount --bind -o ro proc/sys proc/sys
    mount -t sysfs -o ro sysfs sys && mount -t cgroup2 cgroup2 sys/fs/cgroup
    mount -t tmpfs -o mode=755 tmpfs run
    mkdir -p old && pivot_root . old && umount -l /old
    mount --make-rshared / # credentials are passed through mounts
    exec env -i container=rig /lib/systemd/systemd --unit=multi-user.target
}
export -f boot
(echo $BASHPID >"$cgroup/cgroup.procs" && exec unshare -mnpuiCf --kill-child bash -ec "boot '$root'") &
machine=$!
shut_down() {
    { kill -KILL $machine && wait $machine; } 2>/dev/null || true
    within 20 find "$cgroup" -depth -type d -delete 2>/dev/null
}
trap shut_down EXIT
inside() {
    nsenter -t "$(pgrep -P $machine)" -m -n -p -u -i -r -w env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin \
        PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels "$@"
}
property() { inside systemctl show $unit --value -p "$1"; }
has() { [ "$(property "$1")" = "$2" ]; }
logged() { inside journalctl -q -u $unit --since "$started" --grep "$1" >/dev/null; }
# hears TOPIC TEXT SECONDS [OPTION]
hears() { grep -q "$2" < <(inside mosquitto_sub -h 127.0.0.1 -u cam -P hunter2 -t "stillwatch/front/$1" -W "${@:3}" 2>/dev/null); }
cache_listing() { find "$root/var/cache/stillwatch" -type f -printf '%p %T@\n' | sort; }
not() { ! "$@"; }
started=@$(date +%s)

sleep 2
check "systemd boots" within 60 inside systemctl -q is-active multi-user.target
inside systemctl --version | sed -n 1p
inside /checkout/systemd/install.sh --purge >/dev/null
inside sh -ec 'cd /etc/mosquitto; mosquitto_passwd -b -c passwords cam hunter2; chown mosquitto passwords
    printf "listener 1883 127.0.0.1\npassword_file /etc/mosquitto/passwords\n" >conf.d/rig.conf; systemctl restart mosquitto'

install -d "$root/etc/stillwatch"
configure() { printf '[camera]\nsource = "%s"\n[mqtt]\nurl = "mqtt://127.0.0.1"\nusername = "cam"\n' "$1" >"$root/etc/stillwatch/front.toml"; }
configure rtsp://127.0.0.1:8554/absent
install -m 600 /dev/stdin "$root/etc/stillwatch/front.password" <<<hunter2
check "install.sh installs" inside /checkout/systemd/install.sh front
compiled=$(cache_listing)
check "the unit is ready without a camera" has ActiveState active
check "it runs unprivileged" [ "$(inside stat -c %U "/proc/$(property MainPID)")" = stillwatch ]
check "it logs in with the credential, and reports the camera lost" hears status '"camera_state":"lost"' 20
exposure=$(inside systemd-analyze security $unit | grep -oP 'exposure level.*: \K[\d.]+')
check "systemd-analyze security rates it $exposure" awk "BEGIN { exit !($exposure <= 2.5) }"

pid=$(property MainPID)
check "install.sh can be repeated" inside /checkout/systemd/install.sh front
sleep 70
check "neither that nor waiting for the camera restarts it" has MainPID "$pid"

# Tracing stops one thread, the frame loop, while all the others go on.
inside python3 -c "import ctypes, time; c = ctypes.CDLL(None)
assert c.ptrace(0x4206, $pid, None, None) == c.ptrace(0x4207, $pid, None, None) == 0  # SEIZE, INTERRUPT
time.sleep(70)" &
tracer=$!
sleep 2
check "with the frame loop hung, the other threads still publish" hears status uptime_s 40 -R
wait $tracer
check "the watchdog fires" logged "Watchdog timeout"
check "the unit is restarted" within 60 has NRestarts 1
check "and is ready again" within 60 has ActiveState active

inside env -C /checkout /opt/stillwatch/current/bin/python -B -c \
    "from tests.support.footage import *; write_video('/srv/scene.mp4', scene(10, size=(640, 480), walks=[(3, 6)]))"
configure /srv/scene.mp4
inside systemctl restart $unit
check "in the sandbox, footage gives a clip and a verdict" hears events '"verdict":"confirmed"' 180
check "with no kernel left to compile" [ "$(cache_listing)" = "$compiled" ]
check "the password is not in the journal" not logged hunter2

configure rtsp://127.0.0.1:8554/absent
pid=$(property MainPID)
echo "# a new version" >>"$root/checkout/core/lanes.py"
check "install.sh upgrades" inside /checkout/systemd/install.sh
check "the new version runs" within 60 has ActiveState active
check "in a new process" not has MainPID "$pid"
check "no old kernel survives" [ -z "$(comm -12 <(cut -d' ' -f1 <<<"$compiled") <(cache_listing | cut -d' ' -f1))" ]
check "the new ones are compiled" [ "$(cache_listing | wc -l)" = "$(wc -l <<<"$compiled")" ]
check "events are kept" inside sh -c 'runuser -u stillwatch -- stillwatch events --state-dir /var/lib/stillwatch/front | grep -c confirmed >/dev/null'

inside systemctl stop $unit
check "it stops cleanly" has Result success
check "install.sh uninstalls" inside /checkout/systemd/install.sh --uninstall
check "and keeps the clips" inside sh -c 'ls /var/lib/stillwatch/front/clips/*.mp4 >/dev/null && ! ls /opt/stillwatch 2>/dev/null'
check "--purge removes them" inside sh -c '/checkout/systemd/install.sh --purge && ! ls /var/lib/stillwatch 2>/dev/null'
