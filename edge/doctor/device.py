"""The device itself: libraries, permissions, disk, clock and power."""

import ctypes
import getpass
import os
import platform
import subprocess
import tempfile
import time
from contextlib import suppress
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from edge.daemon.status import disk_free_mb, temperature_c
from edge.doctor import Finding
from edge.settings import Settings

DEVICES = Path("/dev")
CAMERA_NODES = ("video*", "media*", "dma_heap/*")
CLOCK_UNSYNCHRONISED = 5
"""What ntp_adjtime(2) returns as TIME_ERROR."""
CLOCK_SLACK_S = 86400
THROTTLE_FLAGS = Path("/sys/devices/platform/soc/soc:firmware/get_throttled")
UNDER_VOLTAGE, SLOWED, SINCE_BOOT_SHIFT = 0b0001, 0b1110, 16
HOT_C = 80


def uses_picamera(settings: Settings) -> bool:
    return settings.camera.source.partition(":")[0] == "picamera"


def check_libraries(settings: Settings) -> Finding:
    numpy = f"numpy {version('numpy')}"
    if not uses_picamera(settings):
        return Finding("ok", f"Python {platform.python_version()}, {numpy}; this source needs no picamera2")
    if find_spec("picamera2") is None:
        fix = "on a Pi, run systemd/install.sh; elsewhere, name a source such as /dev/video0, a URL or a file"
        return Finding("FAIL", "picamera2 is not installed", fix)
    try:
        import_module("picamera2")
    except (ImportError, ValueError) as error:
        if "numpy" not in str(error):
            return Finding(
                "FAIL", f"picamera2 does not load ({error})", "sudo apt install --reinstall python3-picamera2"
            )
        fix = "run systemd/install.sh, or `pip uninstall numpy` in this environment so that the system's is used"
        return Finding("FAIL", f"picamera2 was not built for {numpy}", fix)
    return Finding("ok", f"picamera2 loads with {numpy}")


def check_permissions(settings: Settings, settings_file: Path | None) -> Finding:
    source = settings.camera.source
    nodes = [Path(source)] if source.startswith(f"{DEVICES}/") else []
    if uses_picamera(settings):
        nodes = [node for pattern in CAMERA_NODES for node in DEVICES.glob(pattern)]
    for node in nodes:
        if node.exists() and not os.access(node, os.R_OK | os.W_OK):
            return Finding(
                "FAIL", f"{node} may not be opened", f"sudo usermod -aG video {getpass.getuser()}; log in again"
            )
    folder = _nearest_existing(settings.state_folder)
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        fix = "run this as the folder's owner, or choose another --state-dir"
        return Finding("FAIL", f"{settings.state_folder} may not be written", fix)
    passwords = settings.mqtt.password or "@" in source + settings.camera.record_source + settings.mqtt.url
    if passwords and settings_file and settings_file.stat().st_mode & 0o004:
        return Finding("warn", f"every user can read any password in {settings_file}", f"chmod o-r {settings_file}")
    return Finding("ok", f"{settings.state_folder} may be written")


def check_disk(settings: Settings) -> Finding:
    folder, floor_mb = _nearest_existing(settings.state_folder), settings.storage.min_free_mb
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(b"probe")
            probe.flush()
            os.fsync(probe.fileno())
    except OSError as error:
        fix = "free some space, or check the card with fsck if it has turned read-only"
        return Finding("FAIL", f"{folder} cannot be written ({error.strerror})", fix)
    free_mb = disk_free_mb(folder) or 0
    if free_mb <= floor_mb:
        text = f"{free_mb} MB are free, under the floor of {floor_mb:.0f} MB, so clips are not kept"
        return Finding("FAIL", text, "free some space, or lower storage.min_free_mb")
    return Finding("ok", f"{free_mb / 1000:.1f} GB free")


def check_clock() -> Finding:
    now, fix = time.strftime("%Y-%m-%d %H:%M %Z"), "connect the network and run `sudo timedatectl set-ntp true`"
    if time.time() < Path(__file__).stat().st_mtime - CLOCK_SLACK_S:
        return Finding("FAIL", f"it says {now}, which is before Stillwatch was installed", fix)
    if ctypes.CDLL(None).ntp_adjtime(ctypes.create_string_buffer(512)) == CLOCK_UNSYNCHRONISED:  # zeros only read
        return Finding("warn", f"it says {now}, but is not synchronised, so event times may be off", fix)
    return Finding("ok", f"{now}, synchronised")


def check_throttling() -> Finding:
    flags, heat_c = _throttle_flags(), temperature_c()
    if flags is None and heat_c is None:
        return Finding("skip", "this device reports neither throttling nor temperature")
    now, earlier = flags or 0, (flags or 0) >> SINCE_BOOT_SHIFT
    supply, cooling = "use the official power supply and a short, thick cable", "add a heat sink, a fan or shade"
    if now & UNDER_VOLTAGE:
        return Finding("FAIL", "the supply voltage is too low", supply)
    if now & SLOWED:
        return Finding("FAIL", "the processor is being slowed down by heat", cooling)
    if earlier & UNDER_VOLTAGE:
        return Finding("warn", "the supply voltage has dipped since boot", supply)
    if earlier & SLOWED or (heat_c or 0) >= HOT_C:
        return Finding("warn", "the processor is hot, or has been since boot", cooling)
    facts = ("" if flags is None else "not throttled", "" if heat_c is None else f"{heat_c:.0f} °C")
    return Finding("ok", ", ".join(filter(None, facts)))


def _throttle_flags() -> int | None:
    with suppress(OSError, ValueError):
        return int(THROTTLE_FLAGS.read_text(), 16)
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        return int(subprocess.check_output(["vcgencmd", "get_throttled"], timeout=5).partition(b"=")[2], 16)
    return None


def _nearest_existing(folder: Path) -> Path:
    return next(place for place in (folder, *folder.parents) if os.path.exists(place))  # noqa: PTH110, never raises
