"""Turns a stream's timestamps, which may be missing, repeated or reset, into times that only rise."""

MIN_STEP_S = 0.001
MAX_JUMP_S = 2.0
"""Timestamps that advance this much more than the arrival times have been reset."""
DRIFT = 0.002
"""Seconds a second by which a camera's clock may run slow."""
CATCH_UP = 0.05
"""Seconds a second by which timestamps that run ahead of their arrival are pulled back."""
LATE_S = 0.5
LATE_FOR_S = 5.0
"""Packets that stay late for this long were not held up by the network: the camera's clock has lost time."""


class Timeline:
    """A recording's times follow its timestamps. A live stream's follow the monotonic clock, so that two streams
    from one camera line up, while the camera's timestamps still set the spacing."""

    def __init__(self, period_s: float, offset_s: float | None = None) -> None:
        """`offset_s` is what to add to a timestamp, if that is known."""
        self._period_s = period_s
        self._offset_s = offset_s
        self._last_s: float | None = None
        self._arrived_s = self._punctual_s = 0.0

    def recorded(self, stamp_s: float | None) -> float:
        expected_s = 0.0 if self._last_s is None else self._last_s + self._period_s
        if stamp_s is None:
            return self._rise_to(expected_s)
        if self._offset_s is None or (self._last_s is not None and stamp_s + self._offset_s < self._last_s):
            self._offset_s = expected_s - stamp_s
        return self._rise_to(stamp_s + self._offset_s)

    def live(self, stamp_s: float | None, arrival_s: float) -> float:
        waited_s, self._arrived_s = arrival_s - self._arrived_s, arrival_s
        if stamp_s is None:
            return self._rise_to(arrival_s)
        if self._offset_s is None:
            self._offset_s = arrival_s - stamp_s
        lateness_s = arrival_s - stamp_s - self._offset_s
        if self._last_s is None or lateness_s < LATE_S:
            self._punctual_s = arrival_s
        if self._last_s is not None:
            step_s = stamp_s + self._offset_s - self._last_s
            reset = not -self._period_s < step_s < waited_s + MAX_JUMP_S
            if reset or arrival_s - self._punctual_s > LATE_FOR_S:
                self._offset_s = max(arrival_s, self._last_s) - stamp_s
            else:
                self._offset_s += max(-CATCH_UP * abs(step_s), min(lateness_s, DRIFT * abs(step_s)))
        return self._rise_to(stamp_s + self._offset_s)

    def _rise_to(self, time_s: float) -> float:
        if self._last_s is not None:
            time_s = max(time_s, self._last_s + MIN_STEP_S)
        self._last_s = time_s
        return time_s
