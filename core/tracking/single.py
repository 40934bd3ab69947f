"""Follows one object from a given box by its colours alone, so the camera may move."""

import math
from collections.abc import Callable

import numpy as np

from core.background.intake import Intake, split_planes
from core.grid import TILE_HEIGHT, TILE_WIDTH, Array, Grid
from core.results import Box, Planes, Track
from core.tracking.meanshift import BINS, EDGE_SIGMAS, SOLID_BETA, Ellipse, Sight, axes_and_angle, lattice, look, shift

LATTICE_ACROSS = 31  # points
ITERATIONS = 12
SHAPE_ITERATIONS = 6
SURROUNDINGS = 2.0  # times the object's size
CLEARANCE = 1.2  # times its size, where the surroundings begin
CONTRAST_POWER = 3
CONFUSION = 0.01  # the share of the object's colours found around it at which changes of shape lose most of their say
SEARCH_SIMILARITY = 0.85  # of the usual; below it, the search starts again from several places
SEARCH_SIGMAS = 2.0
LOST_SIMILARITY = 0.3  # of the usual

SURROUNDINGS_S = 0.2  # time constants, all
SPEED_S = 0.1
COLOUR_S = 1.0
SIMILARITY_S = 1.0
RESHAPE_S = 0.05
SHAPE_PULL_S = 1.0  # back to the first shape

_TINY = 1e-9


class SingleTracker:
    def __init__(self, planes: Planes, box: Box) -> None:
        """`box` is the object in this first frame: left, top, width and height, in fractions of it."""
        height, width = planes.y.shape
        self._grid = grid = Grid(width, height)
        self._intake = Intake(grid)
        self._intake.take(split_planes(planes, width, height))
        inside = grid.box((TILE_WIDTH, TILE_HEIGHT, TILE_WIDTH + width, TILE_HEIGHT + height)).words
        points = lattice(LATTICE_ACROSS)
        radius = np.hypot(points["x"], points["y"])
        self._sight = Sight(self._intake.picture, inside, points, np.zeros(BINS, np.float32))
        self._core = self._sight._replace(points=points[radius < EDGE_SIGMAS])
        self._ring = self._sight._replace(points=points[radius * SURROUNDINGS > CLEARANCE * EDGE_SIGMAS])
        self._ring.points["gauss"] = 1

        x, y = TILE_WIDTH + (box[0] + box[2] / 2) * width - 0.5, TILE_HEIGHT + (box[1] + box[3] / 2) * height - 0.5
        wide, tall = box[2] * width / (2 * EDGE_SIGMAS), box[3] * height / (2 * EDGE_SIGMAS)
        self._first = self._ellipse = (float(x), float(y), float(wide) ** 2, 0.0, float(tall) ** 2)
        self._first_colours = self._colours = self._look(self._core)
        self._around = self._look(self._ring, SURROUNDINGS)
        self._speed, self._usual_similarity, self._confusion = (0.0, 0.0), 0.0, 0.0
        self._last_s: float | None = None
        # Take the beta for which the given ellipse keeps its size: it depends on how sharply the colours end.
        self._beta = 1.0
        (_, _, xx, xy, yy), _ = self._climb(self._model(), self._ellipse, 1.0, 1)
        self._beta = min(wide * tall / math.sqrt(max(xx * yy - xy * xy, _TINY)), SOLID_BETA)

    def update(self, planes: Planes, time_s: float) -> Track:
        width, height = self._grid.width, self._grid.height
        self._intake.take(split_planes(planes, width, height))
        step_s = 0.0 if self._last_s is None else time_s - self._last_s
        self._last_s = time_s
        seen = self._follow(step_s) if step_s > 0 else True
        x, y, xx, xy, yy = self._ellipse
        x, y = (x + 0.5 - TILE_WIDTH) / width, (y + 0.5 - TILE_HEIGHT) / height
        half_width, half_height = EDGE_SIGMAS * math.sqrt(xx) / width, EDGE_SIGMAS * math.sqrt(yy) / height
        left, top = max(x - half_width, 0.0), max(y - half_height, 0.0)
        box = left, top, min(x + half_width, 1.0) - left, min(y + half_height, 1.0) - top
        major, minor, angle = axes_and_angle(xx, xy, yy)
        velocity = self._speed[0] / width, self._speed[1] / height
        reason = "its colours match" if seen else "its colours are nowhere near"
        return Track(1, box, (x, y, major / width, minor / width, angle), velocity, True, seen, reason)

    def _follow(self, step_s: float) -> bool:
        def share(time_constant_s: float) -> float:
            return -math.expm1(-step_s / time_constant_s)

        model, (x, y, *_) = self._model(), self._ellipse
        found, similarity = self._search(model, step_s)
        if similarity <= LOST_SIMILARITY * self._usual_similarity:
            self._speed = 0.0, 0.0
            return False
        self._usual_similarity += (similarity - self._usual_similarity) * (
            share(SIMILARITY_S) if self._usual_similarity else 1
        )
        found = self._ellipse = self._resize(model, found, similarity, share)
        self._speed = (
            self._speed[0] + ((found[0] - x) / step_s - self._speed[0]) * share(SPEED_S),
            self._speed[1] + ((found[1] - y) / step_s - self._speed[1]) * share(SPEED_S),
        )
        self._around += (self._look(self._ring, SURROUNDINGS) - self._around) * share(SURROUNDINGS_S)
        latest = (self._look(self._core) + self._first_colours) / 2  # half of the first look stays, against drift
        self._colours = self._colours + (latest - self._colours) * share(COLOUR_S)
        return True

    def _search(self, model: Array, step_s: float) -> tuple[Ellipse, float]:
        x, y, xx, xy, yy = self._ellipse
        ahead = x + self._speed[0] * step_s, y + self._speed[1] * step_s, xx, xy, yy
        results = [self._climb(model, ahead, 0.0, ITERATIONS)]
        if results[0][1] < SEARCH_SIMILARITY * self._usual_similarity:
            across, down = SEARCH_SIGMAS * math.sqrt(xx), SEARCH_SIGMAS * math.sqrt(yy)
            for place in ((x, y), (x - across, y), (x + across, y), (x, y - down), (x, y + down)):
                results.append(self._climb(model, (*place, xx, xy, yy), 0.0, ITERATIONS))
        return max(results, key=lambda result: result[1])

    def _resize(self, model: Array, found: Ellipse, similarity: float, share: Callable[[float], float]) -> Ellipse:
        """Where its colours are all around, the ellipse would inflate, so there it keeps its first shape."""
        trust = math.exp(-self._confusion / CONFUSION)
        (x, y, *shape), _ = self._climb(model, found, trust * share(RESHAPE_S), SHAPE_ITERATIONS)
        pull = (1 - trust) * share(SHAPE_PULL_S)
        xx, xy, yy = (now + (first - now) * pull for now, first in zip(shape, self._first[2:], strict=True))
        return x, y, xx, xy, yy

    def _model(self) -> Array:
        """The colours to look for. Those that are common around the object say little about where it is."""
        own = self._colours / (self._colours + self._around + _TINY)
        model = self._colours * own**CONTRAST_POWER
        model /= max(model.sum(), _TINY)
        self._confusion = 1 - float(model @ own)
        return model

    def _look(self, sight: Sight, size: float = 1.0) -> Array:
        x, y, xx, xy, yy = self._ellipse
        mass = look(sight, (x, y, xx * size**2, xy * size**2, yy * size**2))
        return sight.histogram / max(mass, _TINY)

    def _climb(self, model: Array, start: Ellipse, reshape: float, iterations: int) -> tuple[Ellipse, float]:
        return shift(self._sight, model, start, self._beta, reshape, iterations)
