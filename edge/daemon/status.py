"""The daemon's health, as on the `status` topic and the web page."""

import os
import shutil
import time
from pathlib import Path
from typing import Literal

from msgspec import Struct

THERMAL_ZONE = Path("/sys/class/thermal/thermal_zone0/temp")
WINDOW_S = 5.0


class Status(Struct, frozen=True, kw_only=True):
    schema: Literal[1] = 1
    camera: str
    camera_state: Literal["starting", "ok", "lost"]
    problems: list[str]
    """What is wrong with the camera, the broker or the disk, in words."""
    armed: bool
    motion: bool
    tampered: bool
    zones: dict[str, int]
    """Objects in each zone."""
    lines: dict[str, dict[str, int]]
    """Crossings of each line, `left` and `right`, since the start."""
    size: tuple[int, int] | None
    """Of the analysed picture."""
    fps: float
    frames: int
    dropped_frames: int
    cpu_percent: float
    """Of one core."""
    memory_mb: float | None
    temperature_c: float | None
    disk_free_mb: int | None
    broker: Literal["none", "connected", "disconnected"]
    outbox: int
    shed_messages: int
    refine_queue: int
    uptime_s: int


class Meter:
    """Frame rate and CPU share over the last few seconds."""

    def __init__(self) -> None:
        self.fps = self.cpu_percent = 0.0
        self.started_s = time.monotonic()
        self._mark = (self.started_s, time.process_time(), 0)
        self._settled = False

    def update(self, frames: int) -> None:
        now_s, cpu_s = time.monotonic(), time.process_time()
        marked_s, marked_cpu_s, marked_frames = self._mark
        complete = now_s - marked_s >= WINDOW_S
        if complete or not self._settled:
            self.fps = round((frames - marked_frames) / (now_s - marked_s), 1)
            self.cpu_percent = round(100 * (cpu_s - marked_cpu_s) / (now_s - marked_s), 1)
        if complete:
            self._mark, self._settled = (now_s, cpu_s, frames), True


def memory_mb() -> float | None:
    try:
        return round(int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6, 1)
    except OSError:
        return None


def temperature_c() -> float | None:
    try:
        return round(int(THERMAL_ZONE.read_text()) / 1000, 1)
    except (OSError, ValueError):
        return None


def disk_free_mb(folder: Path) -> int | None:
    try:
        return round(shutil.disk_usage(folder).free / 1e6)
    except OSError:
        return None
