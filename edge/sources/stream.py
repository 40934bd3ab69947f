"""A network or V4L2 camera. One thread receives packets, and the frame loop decodes those that are still fresh."""

import queue
import threading
import time
from contextlib import closing
from typing import NamedTuple

import av

from edge.errors import Failure
from edge.names import without_secrets
from edge.settings.device import Camera
from edge.sources.connection import OPEN_S, connect
from edge.sources.frames import ANALYSIS_PIXELS, Converter, Frame
from edge.sources.jpeg import JpegPackets
from edge.sources.media import Media, cause
from edge.sources.packets import PacketSink
from edge.sources.playback import Playback
from edge.sources.source import POLL_S, STALE_S, CameraFault, FormatChanged, Frames
from edge.sources.video import Video

MAX_WAITING_BYTES = 16e6
UNDECODED_S = 2.0
"""When even decoding falls this far behind, it skips to a fresh keyframe."""
STUCK_S = 60.0
"""A driver that ignores its timeout for this long is let go of by ending the process."""


class Received(NamedTuple):
    raw: av.Packet
    arrival_s: float
    follows_gap: bool


class Receiver(threading.Thread):
    """Owns one connection. Its inbox gets the opened `Media`, then packets, then the `CameraFault` that ended it."""

    def __init__(self, address: str, camera: Camera, record: PacketSink | None) -> None:
        # A network read has a timeout, and crashes an interpreter that does not wait for it. A device's may never end.
        super().__init__(name="receiver", daemon="://" not in address)
        self.inbox: queue.SimpleQueue[Media | Received | CameraFault] = queue.SimpleQueue()
        self.unwanted = threading.Event()
        self.skipped = 0
        self._address, self._camera, self._record = address, camera, record

    def run(self) -> None:
        name = without_secrets(self._address)
        try:
            media = connect(self._address, self._camera)
            self.inbox.put(media)
            if media.finite:
                return
            with closing(media):
                self._receive(media)
            self.inbox.put(CameraFault(f"{name} ended its stream"))
        except (OSError, av.FFmpegError) as error:
            self.inbox.put(CameraFault(f"{name} cannot be read ({cause(error)})"))
        except Failure as failure:
            self.inbox.put(CameraFault(str(failure)))

    def _receive(self, media: Media) -> None:
        record = None if media.encoding.raw else self._record
        gap = False
        for raw, packet in media.packets(live=True):
            if self.unwanted.is_set():
                return
            if record:
                record(packet)
            if self.inbox.qsize() * raw.size > MAX_WAITING_BYTES:
                self.skipped, gap = self.skipped + 1, True
            else:
                self.inbox.put(Received(raw, time.monotonic(), gap))
                gap = False


class Stream:
    def __init__(self, address: str, camera: Camera, *, fast: bool = False) -> None:
        self.live = True
        self._address, self._camera, self._fast = address, camera, fast
        self._name = without_secrets(address)
        self._receiver: Receiver | None = None
        self._stale = 0

    @property
    def dropped(self) -> int:
        return self._stale + (self._receiver.skipped if self._receiver else 0)

    def frames(self, record: PacketSink | None) -> Frames:
        yield from self._await_release()
        self._stale = self.dropped
        receiver = self._receiver = Receiver(self._address, self._camera, record)
        receiver.start()
        try:
            deadline_s = time.monotonic() + 3 * OPEN_S
            while (media := self._take(receiver, deadline_s)) is None:
                yield None
            assert isinstance(media, Media)
            if media.finite:  # a file on a web server
                self.live = False
                playback = Playback(lambda sink: Video(self._address, on_packet=sink, media=media), fast=self._fast)
                yield from playback.frames(record)
            else:
                yield from self._decode(receiver, media, record if media.encoding.raw else None)
        finally:
            receiver.unwanted.set()

    def _await_release(self) -> Frames:
        deadline_s = time.monotonic() + STUCK_S
        while self._receiver and self._receiver.is_alive():
            if time.monotonic() > deadline_s:
                raise Failure(f"{self._name} is stuck in its driver; restarting is the only way to let go of it")
            self._receiver.join(POLL_S)
            yield None

    def _take(self, receiver: Receiver, deadline_s: float) -> Media | Received | None:
        try:
            item = receiver.inbox.get(timeout=POLL_S)
        except queue.Empty:
            if time.monotonic() > deadline_s:
                raise CameraFault(f"{self._name} sends no picture") from None
            return None
        if isinstance(item, CameraFault):
            raise item
        return item

    def _decode(self, receiver: Receiver, media: Media, record_stills: PacketSink | None) -> Frames:
        converter, stills = None, JpegPackets()
        deadline_s = time.monotonic() + OPEN_S
        analysed_s, skipping = 0.0, False
        settled_s = time.monotonic() + STALE_S  # what piled up while it was opened is no sign of overload
        while True:
            item = self._take(receiver, deadline_s)
            if not isinstance(item, Received):
                yield None
                continue
            now_s = time.monotonic()
            waited_s = now_s - item.arrival_s
            skipping = (skipping or item.follows_gap) and not item.raw.is_keyframe
            if skipping := skipping or waited_s > UNDECODED_S:
                self._stale += item.arrival_s > settled_s
                deadline_s = now_s + self._camera.timeout_s
                yield None
                continue
            pictures = [(picture, time_s) for picture, time_s in media.decode(item.raw) if not picture.is_corrupt]
            if not pictures:
                if item.arrival_s > deadline_s:
                    raise CameraFault(f"{self._name} sends only corrupt pictures")
                yield None
            for picture, time_s in pictures:
                deadline_s = now_s + self._camera.timeout_s
                converter = converter or Converter(picture, ANALYSIS_PIXELS)
                if (picture.width, picture.height) != converter.stored_size:
                    raise FormatChanged
                # However late, some frames are analysed: the alternative is blindness.
                if waited_s > STALE_S and now_s < analysed_s + STALE_S:
                    self._stale += item.arrival_s > settled_s
                    continue
                frame = Frame.decoded(picture, time_s, converter)
                if record_stills:
                    record_stills(stills.packet(frame))
                yield frame
                analysed_s = time.monotonic()
