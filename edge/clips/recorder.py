"""Keeps the rings, and hands an event's packets to the thread that writes them."""

import logging
import queue
import threading
from collections.abc import Callable
from functools import partial

from edge.clips.archive import Archive
from edge.clips.ring import Ring
from edge.settings.device import Clips
from edge.sources.jpeg import Snapshot
from edge.sources.packets import Packet

log = logging.getLogger(__name__)

CONFIRMATION_S = 10.0
"""How long after its first sighting an object may alert and still get its whole pre-roll."""
FRESH_S = 2.0
"""The main stream is recorded if its newest packet is no older than this."""
BATCH_S = 0.5
"""Packets are handed over in batches, as waking the thread costs more than writing one."""
HOUSEKEEPING_S = 600.0
FINISH_S = 25.0


class Recorder:
    """No call waits for the disk, unless `lossless` is set for a file that can wait."""

    def __init__(self, archive: Archive, settings: Clips) -> None:
        self._archive = archive
        self.claim = archive.claim
        self._pre_roll_s = settings.pre_roll_s
        self.lossless = False
        span_s, max_bytes = settings.pre_roll_s + CONFIRMATION_S, settings.buffer_mb * 1e6
        self._analysed, self._main = Ring(span_s, max_bytes), Ring(span_s, max_bytes)
        self.add_analysed = partial(self._add, self._analysed)
        self.add_main = partial(self._add, self._main)
        self._recording: Ring | None = None
        self._needs_keyframe = False
        self._batch: list[Packet] = []
        self._backlog_bytes = 0
        self._max_backlog_bytes = 2 * max_bytes  # the pre-roll, and as much again
        self._lock = threading.Lock()
        self._room = threading.Condition(self._lock)
        self._tasks: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self.thread = threading.Thread(target=self._serve, name="recorder", daemon=True)

    def begin(self, event_id: str, first_seen_s: float, now_s: float, snapshot: Snapshot) -> None:
        with self._lock:
            newest = self._main.newest
            self._recording = self._main if newest and newest.show_s > now_s - FRESH_S else self._analysed
            self._needs_keyframe = True
            self._tasks.put(partial(self._archive.begin, event_id, first_seen_s, snapshot))
            for packet in self._recording.since(first_seen_s - self._pre_roll_s):
                self._send(packet)

    def end(self, snapshot: Snapshot) -> None:
        with self._lock:
            self._recording = None
            self._hand_over()
            self._tasks.put(partial(self._archive.finish, snapshot))

    def forget(self) -> None:
        """Drop the pre-roll, but for the keyframe that later packets depend on."""
        with self._lock:
            self._analysed.keep_groups(1)
            self._main.keep_groups(1)

    def close(self) -> None:
        self._tasks.put(None)
        self.thread.join(None if self.lossless else FINISH_S)

    def _add(self, ring: Ring, packet: Packet) -> None:
        with self._lock:
            if ring is self._recording:
                newest = ring.newest
                self._needs_keyframe |= newest is not None and newest.encoding is not packet.encoding
                self._send(packet)
            ring.add(packet)

    def _send(self, packet: Packet) -> None:
        while self.lossless and self._backlog_bytes > self._max_backlog_bytes and self.thread.is_alive():
            self._room.wait(1.0)
        if self._backlog_bytes > self._max_backlog_bytes:
            log.warning("clips cannot be written as fast as they arrive, so this one has a gap; check the disk")
            self._needs_keyframe = True
        elif packet.keyframe or not self._needs_keyframe:
            self._needs_keyframe = False
            self._batch.append(packet)
        if self._batch and packet.decode_s - self._batch[0].decode_s >= BATCH_S:
            self._hand_over()

    def _hand_over(self) -> None:
        batch, self._batch = self._batch, []
        self._backlog_bytes += sum(len(packet.data) for packet in batch)
        self._tasks.put(partial(self._write, batch))

    def _write(self, batch: list[Packet]) -> None:
        for packet in batch:
            self._archive.write(packet)
        with self._lock:
            self._backlog_bytes -= sum(len(packet.data) for packet in batch)
            self._room.notify()

    def _serve(self) -> None:
        self._archive.recover()
        while True:
            try:
                task = self._tasks.get(timeout=HOUSEKEEPING_S)
            except queue.Empty:
                task = self._archive.retention.enforce
            if task is None:
                return
            task()
