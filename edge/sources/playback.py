"""A recording, played as if it were a camera."""

import time
from collections.abc import Callable

from edge.sources.jpeg import JpegPackets
from edge.sources.packets import Packet, PacketSink
from edge.sources.source import POLL_S, STALE_S, Frames
from edge.sources.video import Video


class Playback:
    live = False

    def __init__(self, open_video: Callable[[PacketSink], Video], *, fast: bool) -> None:
        self.dropped = 0
        self._fast = fast
        self._packets: list[Packet] = []
        self._video = open_video(self._packets.append)

    def frames(self, record: PacketSink | None) -> Frames:
        with self._video as video:
            raw = video.media is None or video.media.encoding.raw
            stills = JpegPackets() if raw else None
            started_s, analysed_s = None, 0.0
            for frame in video:
                if record and stills:
                    record(stills.packet(frame))
                elif record:
                    for packet in self._packets:
                        record(packet.shifted(-video.origin_s) if video.origin_s else packet)
                self._packets.clear()
                if started_s is not None and not self._fast:
                    while (early_s := started_s + frame.time_s - time.monotonic()) > POLL_S:
                        time.sleep(POLL_S)
                        yield None
                    if early_s < -STALE_S and analysed_s > frame.time_s - STALE_S:
                        self.dropped += 1
                        continue
                    time.sleep(max(0.0, early_s))
                analysed_s = frame.time_s
                yield frame
                started_s = started_s or time.monotonic()
