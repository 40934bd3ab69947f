"""A decoded picture, and its conversion to what the pipeline analyses."""

import math
from typing import Any, cast

import av
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from core.results import Exposure, Image, Planes
from edge.errors import Failure

Size = tuple[int, int]

ANALYSIS_PIXELS = 640 * 480
LARGEST = (8192, 4320)
MAX_PIXELS = LARGEST[0] * LARGEST[1]


def check_size(name: str, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise Failure(f"{name} is {width}x{height}, larger than {LARGEST[0]}x{LARGEST[1]}; scale it down")


def fitted(size: Size, max_pixels: int) -> Size:
    """The largest even size of this shape whose area is within `max_pixels`. Nothing is enlarged."""
    scale = min(1.0, math.sqrt(max_pixels / (size[0] * size[1])))
    width, height = (max(2, int(side * scale + 1e-6) & ~1) for side in size)
    return width, height


def turned(size: Size, quarter_turns: int) -> Size:
    return (size[1], size[0]) if quarter_turns % 2 else size


def quarter_turns(picture: av.VideoFrame) -> int:
    """How far anticlockwise the picture must turn to stand upright."""
    # Unlike `side_data`, this makes no reference cycle that would keep the picture alive.
    return round(picture.rotation / 90) % 4


def planes_of(picture: av.VideoFrame) -> Planes:
    """Views of a 4:2:0 picture's memory."""
    return Planes(
        *[np.ndarray((p.height, p.width), np.uint8, cast(Any, p), 0, (p.line_size, 1)) for p in picture.planes]
    )


def picture_of(planes: Planes) -> av.VideoFrame:
    """A copy of the planes as a picture that PyAV can convert or encode."""
    picture = av.VideoFrame(planes.y.shape[1], planes.y.shape[0], "yuv420p")
    for target, plane in zip(planes_of(picture), planes, strict=True):
        target[:] = plane
    return picture


class Converter:
    """Brings pictures of any format upright and to one size, in limited-range YUV 4:2:0."""

    def __init__(self, first: av.VideoFrame, max_pixels: int, turns: int | None = None) -> None:
        self.turns = quarter_turns(first) if turns is None else turns
        self.stored_size = (first.width, first.height)
        self._scaled_size = fitted(self.stored_size, max_pixels)
        self.source_size = turned(self.stored_size, self.turns)
        self.size = turned(self._scaled_size, self.turns)
        self._to_yuv = VideoReformatter()
        self._to_bgr = VideoReformatter()

    def planes(self, picture: av.VideoFrame) -> Planes:
        planes = planes_of(self._scaled(picture))
        return Planes(*map(self._upright, planes)) if self.turns else planes

    def picture(self, picture: av.VideoFrame) -> av.VideoFrame:
        scaled = self._scaled(picture)
        if not self.turns:
            return scaled
        upright = picture_of(self.planes(scaled))
        upright.colorspace = scaled.colorspace
        return upright

    def bgr(self, picture: av.VideoFrame) -> Image:
        converted = self._to_bgr.reformat(picture, *self.stored_size, "bgr24", threads=1)
        return self._upright(converted.to_ndarray())

    def _scaled(self, picture: av.VideoFrame) -> av.VideoFrame:
        limited = picture.format.name == "yuv420p" and picture.color_range != ColorRange.JPEG
        if limited and (picture.width, picture.height) == self._scaled_size:
            return picture
        return self._to_yuv.reformat(
            picture,
            *self._scaled_size,
            "yuv420p",
            dst_colorspace=None if picture.colorspace else av.video.reformatter.Colorspace.ITU601,  # 0 is RGB
            interpolation=Interpolation.AREA,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )

    def _upright(self, image: Any) -> Image:
        return np.ascontiguousarray(np.rot90(image, self.turns))


class Frame:
    """One picture from a source. A live camera's frame is valid only until the next is taken: see `kept`."""

    __slots__ = ("_converter", "_picture", "exposure", "planes", "time_s")

    def __init__(self, planes: Planes, time_s: float, exposure: Exposure | None = None) -> None:
        self.planes = planes
        self.time_s = time_s
        self.exposure = exposure
        self._picture: av.VideoFrame | None = None
        self._converter: Converter | None = None

    @classmethod
    def decoded(cls, picture: av.VideoFrame, time_s: float, converter: Converter) -> "Frame":
        frame = cls(converter.planes(picture), time_s)
        frame._picture, frame._converter = picture, converter
        return frame

    def kept(self) -> tuple[av.VideoFrame, int]:
        """The picture at the source's size, which stays valid, and the quarter turns that bring it upright."""
        if self._picture is None or self._converter is None:
            return picture_of(self.planes), 0
        return self._picture, self._converter.turns

    def bgr(self) -> Image:
        """The upright picture at the source's size."""
        picture, _ = self.kept()
        return (self._converter or Converter(picture, MAX_PIXELS)).bgr(picture)
