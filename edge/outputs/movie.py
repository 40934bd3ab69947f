"""An MP4 made from drawn pictures."""

from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import cv2
import numpy as np

from core.results import Image
from edge.outputs import create

TICKS_PER_S = 90_000
QUICK_ENCODING = {"preset": "ultrafast", "crf": "21"}


class Movie:
    """A context manager that encodes BGR pictures as H.264. The first picture sets the size."""

    def __init__(self, path: Path, fps: float, x264_options: dict[str, str] = QUICK_ENCODING) -> None:
        self._file = create(path)
        self._container = av.open(self._file, "w", format="mp4")
        self._stream = self._container.add_stream("libx264", Fraction(fps).limit_denominator(1001), dict(x264_options))
        self._stream.codec_context.time_base = Fraction(1, TICKS_PER_S)
        self._fps = fps
        self._count = 0
        self._last_tick = -1

    def write(self, picture: Image, time_s: float | None = None) -> None:
        """Add a picture, shown at `time_s` or else one frame period after the last."""
        height, width = picture.shape[:2]
        if width % 2 or height % 2:  # 4:2:0 needs even sides
            picture = cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)  # type: ignore[assignment]
        if self._count == 0:
            self._stream.codec_context.height, self._stream.codec_context.width = picture.shape[:2]
        yuv = np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420), np.uint8)
        frame = av.VideoFrame.from_numpy_buffer(yuv, "yuv420p")
        tick = round(TICKS_PER_S * (self._count / self._fps if time_s is None else time_s))
        frame.pts = self._last_tick = max(tick, self._last_tick + 1)
        self._count += 1
        self._container.mux(self._stream.encode(frame))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._file, self._container:
            if self._count:
                self._container.mux(self._stream.encode())


def repeat_video(source: Path, target: Path, times: int) -> None:
    """Copy a video several times over, end to end, without encoding it again."""
    with av.open(str(source)) as original, av.open(str(target), "w") as output:
        stream = original.streams.video[0]
        copy = output.add_stream_from_template(stream)
        for repeat in range(times):
            original.seek(0)
            shift = repeat * (stream.duration or 0)
            for packet in original.demux(stream):
                if packet.pts is not None and packet.dts is not None:
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, copy
                    output.mux(packet)
