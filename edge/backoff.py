"""How long to wait before trying again."""

import random
import time

FIRST_S = 0.5
LONGEST_S = 15.0
SETTLED_S = 30.0
"""An attempt that lasted this long was a success, so the waits start over."""


class Backoff:
    def __init__(self) -> None:
        self._wait_s = FIRST_S
        self._attempted_s = time.monotonic()

    def next_s(self) -> float:
        """Call when an attempt has ended. The jitter keeps a fleet from returning all at once."""
        if time.monotonic() - self._attempted_s > SETTLED_S:
            self._wait_s = FIRST_S
        wait_s = self._wait_s * random.uniform(0.8, 1.0)
        self._wait_s = min(2 * self._wait_s, LONGEST_S)
        self._attempted_s = time.monotonic() + wait_s
        return wait_s
