"""The live picture as the page takes it. The browser does all the drawing."""

import threading
import time

import msgspec
import numpy as np

from core.results import Image
from edge.daemon.live import LiveView, View
from edge.sources.frames import picture_of
from edge.sources.jpeg import JpegEncoder

WAIT_S = 2.5
PAUSE_S = 0.05
"""Between pictures, however many are watching."""


def run_edges(mask: Image) -> list[int]:
    """Where each run of set pixels begins and ends, counted along the rows."""
    return np.flatnonzero(np.diff(mask.ravel() > 0, prepend=False, append=False)).tolist()


class Pictures:
    def __init__(self, live: LiveView) -> None:
        self._live = live
        self._lock = threading.Lock()
        self._encoder: JpegEncoder | None = None
        self._answer = b"null"
        self._made_s = 0.0

    def next(self) -> bytes:
        """JSON of the next picture, or null if the camera gives none. Viewers who wait together share it."""
        asked_s = time.monotonic()
        with self._lock:
            if self._made_s < asked_s:
                time.sleep(max(0.0, self._made_s + PAUSE_S - time.monotonic()))
                view = self._live.next(WAIT_S)
                self._made_s = time.monotonic()
                self._answer = self._encode(view) if view else b"null"
            return self._answer

    def _encode(self, view: View) -> bytes:
        height, width = view.mask.shape
        if self._encoder is None or (self._encoder.encoding.width, self._encoder.encoding.height) != (width, height):
            self._encoder = JpegEncoder(width, height)
        return msgspec.json.encode(
            {
                "size": (width, height),
                "jpeg": self._encoder.encode(picture_of(view.planes)),
                "objects": run_edges(view.mask),
                "shadows": run_edges(view.shadows),
                "tracks": view.tracks,
            },
            enc_hook=lambda scalar: scalar.item(),
        )
