"""Follows one object from a given box by its colours alone, so the camera may move."""

import math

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
CONTRAST_POWER = 3.0
CONFUSION = 0.01  # the shape changes only as far as the colours set the object apart: otherwise it would inflate
SEARCH_SIMILARITY = 0.85  # of the usual; below it, the search starts again from several places
SEARCH_SIGMAS = 2.0
LOST_SIMILARITY = 0.3  # of the usual

SURROUNDINGS_S = 0.2  # time constants, all
SPEED_S = 0.1
COLOUR_S = 1.0
SIMILARITY_S = 1.0
RESHAPE_S = 0.05
SHAPE_PULL_S = 1.0  # back to the first shape


class SingleTracker:
    def __init__(self, planes: Planes, box: Box) -> None:
        """`box` is the object in this first frame: left, top, width and height, in fractions of it."""
        height, width = planes.y.shape
        self._grid = grid = Grid(width, height)
        self._intake = Intake(grid)
        inside = grid.box((TILE_WIDTH, TILE_HEIGHT, TILE_WIDTH + width, TILE_HEIGHT + height)).words
        points = lattice(LATTICE_ACROSS)
        self._sight = Sight(self._intake.picture, inside, points, np.zeros(BINS, np.float32))
        self._ring = lattice(LATTICE_ACROSS)
        self._ring = self._ring[np.hypot(self._ring["x"], self._ring["y"]) * SURROUNDINGS > CLEARANCE * EDGE_SIGMAS]
        self._ring["gauss"] = 1
        self._core = points[np.hypot(points["x"], points["y"]) < EDGE_SIGMAS]
        x, y = TILE_WIDTH + (box[0] + box[2] / 2) * width - 0.5, TILE_HEIGHT + (box[1] + box[3] / 2) * height - 0.5
        wide, tall = box[2] * width / (2 * EDGE_SIGMAS), box[3] * height / (2 * EDGE_SIGMAS)
        self._ellipse: Ellipse = (x, y, wide**2, 0.0, tall**2)
        self._first_shape = np.array(self._ellipse[2:])
        self._speed = np.zeros(2)
        self._last_s: float | None = None
        self._intake.take(planes)
        self._first = self._colours = self._look(self._core)
        self._around = self._look(self._ring, SURROUNDINGS)
        self._usual = 0.0
        # Take the beta for which the given ellipse keeps its size: it depends on how sharply the colours end.
        self._beta = 1.0
        (_, _, xx, xy, yy), _ = self._climb(self._model()[0], self._ellipse, 1.0, 1)
        self._beta = min(wide * tall / math.sqrt(max(xx * yy - xy * xy, 1e-9)), SOLID_BETA)

    def _model(self) -> tuple[Array, float]:
        """The colours to look for, and how well they set the object apart, from 0 to 1."""
        own = self._colours / (self._colours + self._around + np.float32(1e-9))
        model = self._colours * own**CONTRAST_POWER  # colours that are common around it say little about where it is
        return (model / max(model.sum(), 1e-9)).astype(np.float32), float(model @ own / max(model.sum(), 1e-9))

    def _look(self, points: Array, size: float = 1.0) -> Array:
        x, y, xx, xy, yy = self._ellipse
        ellipse = x, y, xx * size**2, xy * size**2, yy * size**2
        mass = look(self._sight._replace(points=points), ellipse)
        return self._sight.histogram / np.float32(max(mass, 1e-9))

    def _climb(self, model: Array, start: Ellipse, reshape: float, iterations: int) -> tuple[Ellipse, float]:
        return shift(
            self._sight,
            model,
            start,
            self._beta,
            reshape,
            iterations,
        )

    def update(self, planes: Planes, time_s: float) -> Track:
        grid = self._grid
        self._intake.take(split_planes(planes, grid.width, grid.height))
        step_s = 0.0 if self._last_s is None else max(time_s - self._last_s, 0.0)
        self._last_s = time_s
        seen = self._follow(step_s) if step_s else True
        x, y, xx, xy, yy = self._ellipse
        x, y = (x + 0.5 - TILE_WIDTH) / grid.width, (y + 0.5 - TILE_HEIGHT) / grid.height
        half_width, half_height = EDGE_SIGMAS * math.sqrt(xx) / grid.width, EDGE_SIGMAS * math.sqrt(yy) / grid.height
        left, top = max(x - half_width, 0.0), max(y - half_height, 0.0)
        box = left, top, min(x + half_width, 1.0) - left, min(y + half_height, 1.0) - top
        major, minor, angle = axes_and_angle(xx, xy, yy)
        velocity = float(self._speed[0] / grid.width), float(self._speed[1] / grid.height)
        reason = "its colours match" if seen else "its colours are nowhere near"
        return Track(1, box, (x, y, major / grid.width, minor / grid.width, angle), velocity, True, seen, reason)

    def _follow(self, step_s: float) -> bool:
        def share(time_constant_s: float) -> float:
            return -math.expm1(-step_s / time_constant_s)

        model, clean = self._model()
        x, y, *shape = self._ellipse
        ahead = x + self._speed[0] * step_s, y + self._speed[1] * step_s
        found, similarity = self._climb(model, (*ahead, *shape), 0.0, ITERATIONS)
        if similarity < SEARCH_SIMILARITY * self._usual:
            for dx, dy in ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)):
                start = x + dx * SEARCH_SIGMAS * math.sqrt(shape[0]), y + dy * SEARCH_SIGMAS * math.sqrt(shape[2])
                other = self._climb(model, (*start, *shape), 0.0, ITERATIONS)
                found, similarity = max((found, similarity), other, key=lambda result: result[1])
        if similarity <= LOST_SIMILARITY * self._usual:
            self._speed[:] = 0
            return False
        self._usual += (similarity - self._usual) * (share(SIMILARITY_S) if self._usual else 1)
        trust = math.exp((clean - 1) / CONFUSION)
        found, _ = self._climb(model, found, trust * share(RESHAPE_S), SHAPE_ITERATIONS)
        shape = np.array(found[2:])
        shape += (self._first_shape - shape) * (1 - trust) * share(SHAPE_PULL_S)
        self._speed += (np.subtract(found[:2], (x, y)) / step_s - self._speed) * share(SPEED_S)
        self._ellipse = (found[0], found[1], *shape.tolist())
        self._around += (self._look(self._ring, SURROUNDINGS) - self._around) * share(SURROUNDINGS_S)
        self._colours = self._colours + ((self._look(self._core) + self._first) / 2 - self._colours) * np.float32(
            share(COLOUR_S)
        )
        return True
