"""What goes into the pipeline and what comes out. Positions are fractions of the frame."""

from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Image = NDArray[np.uint8]
Box = tuple[float, float, float, float]
Ellipse = tuple[float, float, float, float, float]
EventType = Literal["start", "update", "end", "zone_enter", "zone_exit", "line_cross", "stationary", "tamper"]


class Planes(NamedTuple):
    """A limited-range YUV 4:2:0 picture. Rows may be padded: each plane may be a view into a wider array."""

    y: Image
    u: Image
    v: Image


class Exposure(NamedTuple):
    """What the camera says it did to a frame. Only ratios between frames matter."""

    gain: float
    red_gain: float = 1.0
    blue_gain: float = 1.0


class Track(Struct, frozen=True, gc=False):
    id: int
    box: Box
    """Left, top, width, height."""
    ellipse: Ellipse
    """Centre x and y, both semi-axes as fractions of the frame's width, and the major axis's angle in degrees
    clockwise from horizontal."""
    velocity: tuple[float, float]
    """Per second."""
    confirmed: bool
    """Whether it has earned an alert. Once true, it stays true."""
    seen: bool
    """False while the object is hidden and its place is predicted."""
    reason: str
    """Why it alerted, or why it has not."""


class Event(Struct, frozen=True, kw_only=True):
    type: EventType
    spell: int
    """Counts spells of activity from 1. Each opens with `start` and closes with `end`, and all between share it.
    `tamper` stands alone, with 0."""
    time_s: float
    first_seen_s: float
    """When the spell's first object was first sighted, which is where pre-roll is counted from."""
    objects: tuple[Track, ...] = ()
    reason: str = ""
    name: str | None = None
    """The zone or line."""
    direction: Literal["left", "right"] | None = None
    count: int | None = None
    """Objects now in the zone, or crossings of the line in this direction since the pipeline was made."""
    state: Literal["covered", "turned", "defocused", "clear"] | None = None
    """For `tamper`."""


class FrameResult(Struct, frozen=True, gc=False):
    mask: Image
    """255 on objects and 0 elsewhere. The next frame overwrites it: copy it to keep it."""
    tracks: list[Track]
    """Confirmed objects and candidates alike."""
    events: list[Event]
