"""Keeps a source open: notices when it fails or freezes, reports that once, and reopens it with backoff."""

import logging
import time
import zlib
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Literal

from edge.backoff import Backoff
from edge.messages import CameraBack, CameraLost, new_event_id
from edge.sources.frames import Frame
from edge.sources.packets import PacketSink
from edge.sources.source import POLL_S, CameraFault, FormatChanged, Frames, Source
from edge.store.journal import Journal

log = logging.getLogger(__name__)

GLANCE_S = 1.0
GLANCE_ROW_STEP = 8
FLAT_LEVELS = 8
"""A picture with less contrast is black or covered, and may repeat exactly without being frozen."""
FROZEN = "the camera repeats one picture"


class FreezeCheck:
    """A working sensor is noisy, so its pictures never stay identical for long."""

    def __init__(self, limit_s: float) -> None:
        self._limit_s = limit_s
        self._checksum = -1
        self._glanced_s = self._changed_s = 0.0
        self.frozen = False

    def reopened(self) -> None:
        self._glanced_s, self._changed_s = 0.0, time.monotonic()

    def look(self, frame: Frame) -> None:
        """Raises `CameraFault` each time the picture has stood for the limit."""
        now_s = time.monotonic()
        if not self._limit_s or (now_s < self._glanced_s + GLANCE_S and not self.frozen):
            return
        self._glanced_s = now_s
        rows = frame.planes.y[::GLANCE_ROW_STEP].copy()
        checksum, self._checksum = self._checksum, zlib.crc32(rows.data)
        if checksum != self._checksum or rows.max() - rows.min() < FLAT_LEVELS:
            self._changed_s, self.frozen = now_s, False
        elif now_s > self._changed_s + self._limit_s:
            self.frozen = True
            raise CameraFault(FROZEN)


class CameraKeeper:
    def __init__(self, source: Source, journal: Journal, frozen_s: float, outage_id: str | None) -> None:
        """`outage_id` continues an outage that began before this start."""
        self.source = source
        self.state: Literal["starting", "ok", "lost"] = "starting"
        self.problem: str | None = None
        self.on_change: Callable[[], None] = lambda: None
        self._journal = journal
        self._freeze = FreezeCheck(frozen_s)
        self._outage_id = outage_id

    def frames(self, record: PacketSink | None, on_gap: Callable[[], None]) -> Frames:
        """Like a source's, without the faults. `on_gap` is called when the next frame will not follow the last."""
        backoff = Backoff()
        while True:
            try:
                yield from self._connection(record)
                return
            except FormatChanged:
                on_gap()
                log.info("the camera changed its resolution")
            except CameraFault as fault:
                on_gap()
                self._lost(str(fault))
            yield from _pause(backoff.next_s())

    def _connection(self, record: PacketSink | None) -> Frames:
        source, freeze = self.source, self._freeze
        with closing(source.frames(record)) as frames:
            opening = True
            for frame in frames:
                if frame is not None and source.live:
                    if opening:
                        freeze.reopened()
                    opening = False
                    freeze.look(frame)
                if frame is None or freeze.frozen:
                    yield None
                    continue
                if self.state != "ok":
                    self._working()
                yield frame

    def _lost(self, problem: str) -> None:
        if problem != self.problem:
            log.warning("%s; trying again; check the camera and its address", problem)
        self.state, self.problem = "lost", problem
        if self._outage_id is None:
            self._outage_id = new_event_id()
            self._journal.announce(CameraLost, self._outage_id, reason=problem)
        self.on_change()

    def _working(self) -> None:
        self.state, self.problem = "ok", None
        if self._outage_id is not None:
            log.info("the camera is back")
            self._journal.announce(CameraBack, self._outage_id)
            self._outage_id = None
        self.on_change()


def _pause(duration_s: float) -> Generator[None, None, None]:
    until_s = time.monotonic() + duration_s
    while (left_s := until_s - time.monotonic()) > 0:
        time.sleep(min(left_s, POLL_S))
        yield None
