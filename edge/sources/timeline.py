"""Turns a stream's timestamps, which may be missing, repeated or reset, into times that only rise."""

MIN_STEP_S = 0.001
MAX_JUMP_S = 5.0
"""A live stream whose timestamps stray further than this from the arrival times has reset its clock."""
DRIFT = 0.002
"""Seconds a second by which a camera's clock may run slow."""
CATCH_UP = 0.1
"""Share of a frame period by which timestamps that run ahead of their arrival are pulled back at each frame."""


class Timeline:
    """A recording's times start at its first timestamp. A live stream's follow the monotonic clock, so that two
    streams from one camera line up, while the camera's own timestamps still set the spacing."""

    def __init__(self, period_s: float, origin_s: float | None = None) -> None:
        self._period_s = period_s
        self._offset_s = None if origin_s is None else -origin_s
        self._last_s: float | None = None

    def recorded(self, stamp_s: float | None) -> float:
        expected_s = 0.0 if self._last_s is None else self._last_s + self._period_s
        time_s = expected_s
        if stamp_s is not None:
            if self._offset_s is None or (self._last_s is not None and stamp_s + self._offset_s < self._last_s):
                self._offset_s = expected_s - stamp_s
            time_s = stamp_s + self._offset_s
        return self._rise_to(time_s)

    def live(self, stamp_s: float | None, arrival_s: float) -> float:
        if stamp_s is None:
            return self._rise_to(arrival_s)
        if self._offset_s is None or self._last_s is None:
            self._offset_s = arrival_s - stamp_s
            return self._rise_to(arrival_s)
        step_s = stamp_s + self._offset_s - self._last_s
        lateness_s = arrival_s - stamp_s - self._offset_s
        if step_s < -self._period_s or abs(lateness_s) > MAX_JUMP_S:
            self._offset_s += lateness_s
        else:
            self._offset_s += max(-CATCH_UP * abs(step_s), min(lateness_s, DRIFT * abs(step_s)))
        return self._rise_to(stamp_s + self._offset_s)

    def _rise_to(self, time_s: float) -> float:
        if self._last_s is not None:
            time_s = max(time_s, self._last_s + MIN_STEP_S)
        self._last_s = time_s
        return time_s
