"""The geometry of zones and lines, in fractions of the frame."""

import math
from typing import Literal

import numpy as np

from core.compiled import live_kernel
from core.grid import Array
from core.results import Box
from core.settings import Line

Point = tuple[float, float]

HYSTERESIS = 0.01  # of the frame; an object that hovers on a border does not cross it again and again
INSET = 0.005  # of the frame; keeps an object on the frame's edge inside a polygon that was drawn up to it


def foot(box: Box) -> Point:
    """Where an object touches the ground."""
    return box[0] + box[2] / 2, min(box[1] + box[3], 1 - INSET)


@live_kernel
def _depth(corners: Array, x: float, y: float) -> float:
    nearest, inside = math.inf, False
    for n in range(len(corners)):
        x0, y0, x1, y1 = corners[n - 1, 0] - x, corners[n - 1, 1] - y, corners[n, 0] - x, corners[n, 1] - y
        dx, dy = x1 - x0, y1 - y0
        along = min(max(-(x0 * dx + y0 * dy) / max(dx * dx + dy * dy, 1e-18), 0.0), 1.0)
        nearest = min(nearest, math.hypot(x0 + along * dx, y0 + along * dy))
        inside ^= (y0 > 0) != (y1 > 0) and x0 - y0 * dx / dy > 0
    return nearest if inside else -nearest


class Polygon:
    def __init__(self, points: tuple[Point, ...]) -> None:
        self._corners = np.array(points, np.float64)

    def depth(self, point: Point) -> float:
        """The distance to the border, negative outside."""
        return _depth(self._corners, *point)

    def holds(self, point: Point, was_inside: bool) -> bool:
        return self.depth(point) >= (-HYSTERESIS if was_inside else 0)


class Tripwire:
    def __init__(self, line: Line) -> None:
        self.name, self._line = line.name, line
        self._length = math.dist(line.start, line.end)

    def passed(self, sides: dict[str, Point], point: Point, settle: bool) -> Literal["left", "right"] | None:
        """The direction, if a counted crossing ends at `point`. `sides` remembers where the object last was."""
        (x0, y0), (x1, y1) = self._line.start, self._line.end
        x, y = point[0] - x0, point[1] - y0
        along = (x * (x1 - x0) + y * (y1 - y0)) / self._length
        rightwards = (y * (x1 - x0) - x * (y1 - y0)) / self._length
        was_along, was_rightwards = sides.setdefault(self.name, (along, rightwards))
        if not settle or abs(rightwards) < HYSTERESIS:
            return None
        sides[self.name] = along, rightwards
        if rightwards * was_rightwards >= 0:
            return None
        crossed_at = was_along + (along - was_along) * was_rightwards / (was_rightwards - rightwards)
        direction: Literal["left", "right"] = "right" if rightwards > 0 else "left"
        return direction if 0 <= crossed_at <= self._length and self._line.direction in ("both", direction) else None
