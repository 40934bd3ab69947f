"""Packets into an MP4 that survives a crash: fragments while it grows, an ordinary file once it is closed."""

import os
import struct
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
from av.video.frame import PictureType

from edge.clips.files import draft_of, promote_draft, sync
from edge.sources.frames import Converter
from edge.sources.packets import TICK, Packet

MP4_OPTIONS = {
    "movflags": "hybrid_fragmented+delay_moov+default_base_moof",
    "frag_duration": "1000000",  # microseconds
    "flush_packets": "1",
}
SYNC_S = 2.0
ENCODED_PIXELS = 1920 * 1080
ENCODER_OPTIONS = {"preset": "ultrafast", "tune": "zerolatency", "crf": "26", "g": "30"}
BOX_HEADER = struct.Struct(">I4s")


class ClipWriter:
    """Copies H.264 and H.265, and encodes anything else as H.264. Raises `OSError` or `av.FFmpegError`."""

    def __init__(self, path: Path, first: Packet, turns: int) -> None:
        self.start_s = first.show_s
        self._path = path
        self._encoding = first.encoding
        self._turns = turns
        self._output = av.open(f"file:{draft_of(path)}", "w", format="mp4", container_options=MP4_OPTIONS)
        self._decoder = None if first.encoding.remuxable else first.encoding.decoder()
        self._stream: Any = None if self._decoder else first.encoding.add_stream(self._output)
        self._converter: Converter | None = None
        self._held: Any = None
        """The newest packet, whose duration only the next can tell."""
        self._latest_tick = 0
        self._last_picture_tick = -1
        self._period_ticks = 1
        self._synced_at = time.monotonic()

    def write(self, packet: Packet) -> None:
        if not packet.encoding.continues(self._encoding):
            return
        raw: Any = packet.for_av(self.start_s)
        if self._held is not None:
            raw.dts = max(raw.dts, self._held.dts + 1)
            raw.pts = max(raw.pts, raw.dts)
            self._period_ticks = raw.dts - self._held.dts
            self._release(self._period_ticks)
        self._held, self._latest_tick = raw, max(self._latest_tick, raw.pts)
        if time.monotonic() - self._synced_at > SYNC_S and draft_of(self._path).exists():
            sync(draft_of(self._path))
            self._synced_at = time.monotonic()

    def finish(self) -> None:
        # The muxer ends the clip with its last packet, which in a reordered stream is not the last one shown.
        self._release(self._latest_tick + self._period_ticks - self._held.pts)
        if self._decoder is not None:
            self._transcode(None)
            if self._stream is not None:
                self._output.mux(self._stream.encode(None))
        self._output.close()
        promote_draft(self._path)

    def abandon(self) -> None:
        """Let go of the file after an error, leaving what was written for `salvage`."""
        with suppress(OSError, av.FFmpegError):
            self._output.close()

    def _release(self, duration_ticks: int) -> None:
        if self._decoder is None:
            self._held.stream, self._held.duration = self._stream, duration_ticks
            self._output.mux_one(self._held)
        else:
            self._transcode(self._held)

    def _transcode(self, raw: av.Packet | None) -> None:
        assert self._decoder is not None
        try:
            pictures = self._decoder.decode(raw)
        except av.FFmpegError:  # one damaged packet does not spoil the clip
            return
        for decoded in pictures:
            if self._converter is None:
                self._converter = Converter(decoded, ENCODED_PIXELS, self._turns)
                width, height = self._converter.size
                self._stream = self._output.add_stream(
                    "libx264", options=ENCODER_OPTIONS, width=width, height=height, time_base=TICK
                )
                self._stream.codec_context.thread_count = 1
            tick = decoded.pts or 0
            if not self._encoding.timed:
                tick = self._last_picture_tick + self._period_ticks if self._last_picture_tick >= 0 else 0
            picture = self._converter.picture(decoded)
            picture.pts = self._last_picture_tick = max(tick, self._last_picture_tick + 1)
            picture.time_base, picture.pict_type = TICK, PictureType.NONE
            for encoded in self._stream.encode(picture):
                encoded.duration = self._period_ticks
                self._output.mux_one(encoded)


def salvage(path: Path) -> None:
    """Make a clip of the whole fragments in an unfinished file. This needs no free space."""
    draft = draft_of(path)
    if not draft.exists():
        return
    position = whole = 0
    previous = b""
    with draft.open("r+b") as file:
        length = file.seek(0, os.SEEK_END)
        while position + BOX_HEADER.size <= length:
            file.seek(position)
            size, kind = BOX_HEADER.unpack(file.read(BOX_HEADER.size))
            position += size
            if size < BOX_HEADER.size or position > length:
                break
            if (previous, kind) in ((b"moof", b"mdat"), (b"mdat", b"moov")) and not (kind == b"moov" and whole):
                whole = position
            previous = kind
        file.truncate(whole)
    if whole:
        promote_draft(path)
    else:
        draft.unlink()


def playable_s(path: Path) -> float | None:
    """A clip's length, or None if it does not play."""
    try:
        with av.open(f"file:{path}") as container:
            return container.duration / av.time_base if container.duration and container.streams.video else None
    except (OSError, av.FFmpegError):
        return None
