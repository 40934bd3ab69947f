"""A network camera's main stream, which is recorded and never decoded."""

import logging
import threading
import time
from contextlib import closing

import av

from edge.backoff import Backoff
from edge.errors import Failure
from edge.names import without_secrets
from edge.settings.device import Camera
from edge.sources.connection import checked_url, connect
from edge.sources.media import Media, cause
from edge.sources.packets import PacketSink

log = logging.getLogger(__name__)

GATHER_S = 0.3
CAUGHT_UP_S = 0.05


class MainStream:
    def __init__(self, camera: Camera, record: PacketSink) -> None:
        self.problem: str | None = None
        self._url = checked_url(camera.record_source)
        self._camera = camera
        self._record = record
        self._closed = threading.Event()
        self.thread = threading.Thread(target=self._serve, name="main stream")
        self.thread.start()

    def close(self) -> None:
        self._closed.set()

    def _receive(self, media: Media) -> None:
        for _, packet in media.packets(live=True):
            self.problem = None
            self._record(packet)
            # Sleeping whenever it has caught up lets packets gather, which spares a wake-up for each.
            caught_up = time.monotonic() - packet.decode_s < CAUGHT_UP_S
            if self._closed.wait(GATHER_S) if caught_up else self._closed.is_set():
                return

    def _serve(self) -> None:
        backoff = Backoff()
        while True:
            reason = "it ended"
            try:
                with closing(connect(self._url, self._camera)) as media:
                    self._receive(media)
            except (OSError, av.FFmpegError) as error:
                reason = cause(error)
            except Failure as failure:
                reason = str(failure)
            if self._closed.is_set():
                return
            problem = f"the main stream {without_secrets(self._url)} cannot be read ({reason})"
            if not self.problem:
                log.warning("%s; clips come from the analysed stream until it is back", problem)
            self.problem = problem
            if self._closed.wait(backoff.next_s()):
                return
