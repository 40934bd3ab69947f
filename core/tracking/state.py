"""A track as the kernels see it, and the geometry of boxes. Lengths are pixels, times are seconds."""

from typing import NamedTuple

import numpy as np

from core.compiled import inner
from core.grid import Record
from core.tracking.meanshift import BINS, Ellipse

Box = tuple[float, float, float, float]
"""Left, top, right, bottom."""

MAX_TRACKS = 96

_FLOATS = (
    *("x", "y", "width", "height", "speed_x", "speed_y"),  # the box's middle, size and motion
    *("offset_x", "offset_y", "xx", "xy", "yy"),  # the ellipse, relative to the box's middle
    *("found_x", "found_y", "similarity"),  # what mean shift made of this frame
    *("anchor_left", "anchor_top", "anchor_right", "anchor_bottom"),  # where it was born, or last counted as moved
    *("born_s", "seen_s", "anchored_s", "alone_s"),
    *("area", "steadiness", "likeness", "sway"),  # the last three are running means
)
_INTEGERS = ("id", "hits", "body", "doubt")
_FLAGS = ("confirmed", "inherited", "cluttered", "held")
TRACK = np.dtype(
    [(name, np.float64) for name in _FLOATS]
    + [(name, np.int64) for name in _INTEGERS]
    + [(name, np.bool_) for name in _FLAGS]
    + [("colours", np.float32, BINS)],
    align=True,
)
"""A slot whose id is 0 is free."""


class Moment(NamedTuple):
    now_s: float
    last_s: float
    """The time of the frame before."""
    bounds: Box
    span: float


@inner
def box_of(track: Record) -> Box:
    return track.x - track.width / 2, track.y - track.height / 2, track.x + track.width / 2, track.y + track.height / 2


@inner
def ellipse_of(track: Record) -> Ellipse:
    return track.x + track.offset_x, track.y + track.offset_y, track.xx, track.xy, track.yy


@inner
def anchor(track: Record, now_s: float) -> None:
    track.anchor_left, track.anchor_top, track.anchor_right, track.anchor_bottom = box_of(track)
    track.anchored_s = now_s


@inner
def body_box(body: Record) -> Box:
    return float(body.left), float(body.top), float(body.right), float(body.bottom)


@inner
def area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


@inner
def common_area(a: Box, b: Box) -> float:
    return max(min(a[2], b[2]) - max(a[0], b[0]), 0.0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0.0)


@inner
def overlap(a: Box, b: Box) -> float:
    """Intersection over union."""
    common = common_area(a, b)
    return common / (area(a) + area(b) - common)


@inner
def widened(box: Box, across: float, down: float) -> Box:
    return box[0] - across, box[1] - down, box[2] + across, box[3] + down
