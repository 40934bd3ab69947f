"""A file or stream opened with PyAV: packets with dependable times, and pictures in spite of damage."""

import time
from collections.abc import Iterator
from itertools import chain
from typing import Any

import av

from edge.errors import Failure
from edge.sources.frames import MAX_PIXELS, check_size
from edge.sources.packets import TICK, TICKS_PER_S, Encoding, Packet
from edge.sources.timeline import MIN_STEP_S, Timeline

DEFAULT_FPS = 25.0
MAX_FPS = 1000
BACKLOG_READ_S = 0.02
ONE_THREAD_PIXELS = 1920 * 1088
"""Up to this size one thread decodes in time, and with the least CPU and memory."""
UNORDERED_FORMATS = ("avi", "h264", "hevc")
"""These do not say when a reordered frame is shown."""
UNTIMED_FORMATS = ("mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc")
"""FFmpeg invents timestamps for these, whatever the camera's real rate."""
LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
"""Before 19, PyAV refuses a file whose title is not UTF-8."""


def cause(error: Exception) -> str:
    """An error's reason alone: PyAV's full text repeats the URL, password included."""
    if isinstance(error, av.ExitError):
        return "no answer in time"
    return str(getattr(error, "strerror", None) or type(error).__name__)


def _already_received(raws: Iterator[av.Packet]) -> list[av.Packet]:
    """The packets that piled up while the stream was probed, and one more. Only the last arrived just now."""
    backlog = []
    deadline_s = time.monotonic() + BACKLOG_READ_S
    for raw in raws:
        backlog.append(raw)
        if time.monotonic() > deadline_s:
            break
    return backlog


class Media:
    """One thread may read `packets` while another calls `decode`."""

    def __init__(self, address: str, name: str, options: dict[str, str] | None = None, **how: Any) -> None:
        """`name` stands for the address in errors. Raises `av.FFmpegError` or `OSError` if it cannot be opened."""
        limit = {"max_pixels": str(MAX_PIXELS)}
        self._container: Any = av.open(address, options=limit | (options or {}), **LENIENT_TAGS, **how)
        try:
            self._stream = self._video_stream(name)
        except Failure:
            self.close()
            raise
        stream, self._decoder = self._stream, self._stream.codec_context
        self._decoder.options = limit
        if self._decoder.width * self._decoder.height > ONE_THREAD_PIXELS:
            self._decoder.thread_type = "AUTO"
        else:
            self._decoder.thread_count = 1
        self._format = self._container.format.name
        rates = [stream.average_rate, stream.guessed_rate]
        if self._format in UNORDERED_FORMATS:
            rates.reverse()
        self.fps = next((float(rate) for rate in rates if rate and rate <= MAX_FPS), DEFAULT_FPS)
        self.frame_count: int | None = stream.frames or None
        self.duration_s = self._stated_duration_s()
        self.finite = (self._container.size or 0) > 0 and (self.duration_s or 0) * self.fps > 1
        """Whether this is a recording, and neither an endless stream nor a single picture."""
        self._ordered = not (self._format in UNORDERED_FORMATS and self._decoder.has_b_frames)
        self.encoding = Encoding.of(stream, timed=self._ordered)
        self.damaged = 0
        """Packets that were cut short or could not be decoded."""
        self._shown_s: float | None = None

    def close(self) -> None:
        self._container.close()

    def packets(self, *, live: bool = False) -> Iterator[tuple[av.Packet, Packet]]:
        """Each packet twice: for `decode`, and for recording."""
        unit_s = float(self._stream.time_base or TICK)
        raws = self._container.demux(self._stream)
        offset_s = None if self._stream.start_time is None else -self._stream.start_time * unit_s
        if live:
            backlog = _already_received(raws)
            stamps = [raw.dts for raw in backlog if raw.dts is not None]
            offset_s = time.monotonic() - stamps[-1] * unit_s if stamps else None
            raws = chain(iter(backlog), raws)
            del backlog
        timeline = Timeline(1 / self.fps, offset_s)
        invented = live and self._format in UNTIMED_FORMATS
        shift_s = None
        for raw in raws:
            if not raw.size:
                continue
            pts, dts = (None, None) if invented else (raw.pts, raw.dts)
            if dts is None and pts is not None and shift_s is None:  # a reordered stream may begin without one
                dts = pts - round(self._decoder.reorder_depth / self.fps / unit_s)
            stamp_s = None if dts is None else dts * unit_s
            decode_s = timeline.live(stamp_s, time.monotonic()) if live else timeline.recorded(stamp_s)
            if stamp_s is not None:
                shift_s = decode_s - stamp_s
            show_s = decode_s
            if pts is not None and shift_s is not None and self._ordered:
                show_s = max(decode_s, pts * unit_s + shift_s)
            raw.pts = round(show_s * TICKS_PER_S)
            self.damaged += raw.is_corrupt
            yield raw, Packet(bytes(raw), decode_s, show_s, raw.is_keyframe, self.encoding)

    def decode(self, raw: av.Packet | None) -> list[tuple[av.VideoFrame, float]]:
        """The pictures that this packet completes, with their times. None drains the decoder."""
        try:
            pictures = self._decoder.decode(raw)
        except av.FFmpegError:
            self.damaged += 1
            return []
        return [(picture, self._time_s(picture)) for picture in pictures]

    def _time_s(self, picture: av.VideoFrame) -> float:
        time_s = (picture.pts or 0) / TICKS_PER_S
        if self._shown_s is not None:
            time_s = max(time_s, self._shown_s + MIN_STEP_S) if self._ordered else self._shown_s + 1 / self.fps
        self._shown_s = time_s
        return time_s

    def _video_stream(self, name: str) -> Any:
        streams = [s for s in self._container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
        if not streams or self._container.format.name == "tty":  # FFmpeg would draw a text file as a video
            raise Failure(f"{name} holds no video; choose a source with pictures")
        if streams[0].codec_context is None:
            raise Failure(f"{name} is in a video format that cannot be decoded; convert it to H.264")
        check_size(name, streams[0].codec_context.width, streams[0].codec_context.height)
        return streams[0]

    def _stated_duration_s(self) -> float | None:
        if self._stream.duration:
            return float(self._stream.duration * self._stream.time_base)
        if self._container.duration and len(self._container.streams) == 1:  # sound may outlast the pictures
            return float(self._container.duration / av.time_base)
        return None
