"""The live picture for the web page. Nothing is copied unless someone is waiting for it."""

import threading
from typing import NamedTuple

from core.results import Image, Planes, Track


class View(NamedTuple):
    planes: Planes
    mask: Image
    shadows: Image
    tracks: list[Track]
    time_s: float


class LiveView:
    def __init__(self) -> None:
        self.wanted = False
        self._view: View | None = None
        self._arrival = threading.Condition()

    def next(self, timeout_s: float) -> View | None:
        """Wait for the next analysed frame. Callers that wait together share one copy, and must not change it."""
        with self._arrival:
            self.wanted = True
            return self._view if self._arrival.wait(timeout_s) else None

    def offer(self, view: View) -> None:
        with self._arrival:
            self._view, self.wanted = view, False
            self._arrival.notify_all()
