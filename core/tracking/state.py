"""A track as the kernels see it, and the geometry of boxes. Lengths are pixels, times are seconds."""

import numpy as np

from core.compiled import inner
from core.grid import Array
from core.tracking.meanshift import BINS

Box = tuple[float, float, float, float]
"""Left, top, right, bottom."""

MAX_TRACKS = 96
NOBODY = -1

_FLOATS = (
    *("x", "y", "width", "height", "speed_x", "speed_y"),  # the box's middle and size
    *("offset_x", "offset_y", "xx", "xy", "yy"),  # the ellipse, relative to the box's middle
    *("found_x", "found_y", "similarity"),  # what mean shift made of this frame
    *("anchor_left", "anchor_top", "anchor_right", "anchor_bottom"),  # where it was born, or last came to rest
    *("born_s", "seen_s", "anchored_s", "alone_s"),
    *("area", "steadiness", "likeness", "travel", "sway"),
)
_INTEGERS = ("id", "hits", "blob", "doubt")
_FLAGS = ("confirmed", "inherited", "cluttered", "held")
TRACK = np.dtype(
    [(name, np.float64) for name in _FLOATS]
    + [(name, np.int64) for name in _INTEGERS]
    + [(name, np.bool_) for name in _FLAGS]
    + [("colours", np.float32, BINS)],
    align=True,
)
"""A slot whose id is 0 is free."""


@inner
def box_of(track: Array) -> Box:
    return track.x - track.width / 2, track.y - track.height / 2, track.x + track.width / 2, track.y + track.height / 2


@inner
def blob_box(blob: Array) -> Box:
    return float(blob.left), float(blob.top), float(blob.right), float(blob.bottom)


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
def union(a: Box, b: Box) -> Box:
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])
