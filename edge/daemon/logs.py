"""Keeps a lasting fault from wearing out the disk that holds the log."""

import logging
import time

BURST = 5
WINDOW_S = 3600.0


class RepeatFilter(logging.Filter):
    """Lets each line of code log a few times an hour, and counts the rest. Debug lines always pass."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: dict[tuple[str, int], tuple[float, int]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno <= logging.DEBUG:
            return True
        origin, now_s = (record.pathname, record.lineno), time.monotonic()
        since_s, count = self._seen.get(origin, (now_s, 0))
        if now_s - since_s > WINDOW_S:
            if count > BURST:
                record.msg = f"{record.msg} ({count - BURST} similar lines were left out)"
            since_s, count = now_s, 0
        self._seen[origin] = (since_s, count + 1)
        return count < BURST
