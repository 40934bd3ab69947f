"""A clock for ages and delays that setting the date does not disturb."""

import time
import uuid
from functools import cache
from pathlib import Path
from typing import NamedTuple

MAX_DOWNTIME_S = 90 * 86400
"""A longer gap between two boots is more likely a wrong date than a device that was off."""
STEP_S = 60.0


@cache
def _boot_id() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return uuid.uuid4().hex


class Reading(NamedTuple):
    steady_s: float
    wall_s: float
    boot_id: str
    boot_s: float


class SteadyClock:
    """Seconds since the database was made. The date is consulted only to bridge the time between two boots."""

    def __init__(self, last: Reading | None = None) -> None:
        start_s = 0.0
        if last is not None and last.boot_id == _boot_id():
            start_s = last.steady_s + max(0.0, time.monotonic() - last.boot_s)
        elif last is not None:
            gap_s = time.time() - last.wall_s
            start_s = last.steady_s + (gap_s if 0 < gap_s < MAX_DOWNTIME_S else 0.0)
        self._offset_s = start_s - time.monotonic()
        self._date_offset_s = time.time() - time.monotonic()

    def now_s(self) -> float:
        return time.monotonic() + self._offset_s

    def reading(self) -> Reading:
        """What to store for the next start."""
        self._date_offset_s = time.time() - time.monotonic()
        return Reading(self.now_s(), time.time(), _boot_id(), time.monotonic())

    def date_stepped(self) -> bool:
        """Whether the date was set since the last reading, which would mislead the next boot."""
        return abs(time.time() - time.monotonic() - self._date_offset_s) > STEP_S
