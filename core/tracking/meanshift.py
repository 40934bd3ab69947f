"""Mean shift with covariance estimation (Xiao and others, after Zivkovic and Kröse): position, scale and rotation.

The ellipse is sampled on a fixed lattice that is stretched over it, so an object costs the same whatever its size,
and the Gaussian weights are constants.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from core.compiled import inner, live_kernel
from core.grid import BLACK, GREY, WHITE, Array, chroma_row, signed
from core.regions.runs import is_set

Ellipse = tuple[float, float, float, float, float]
"""Centre x and y, then the covariance xx, xy and yy, in pixels."""

WINDOW_SIGMAS = 2.5
EDGE_SIGMAS = 2.0  # where a filled ellipse ends
LEAST_VARIANCE = 1.0  # pixels squared
SETTLED = 0.025  # sigmas; a smaller step ends the search

LEVELS = 8  # per channel
BINS = LEVELS**3
_CHROMA_EDGES = (-24, -11, -4, 4, 11, 24, 44)  # most colours are close to grey, and grey itself has the middle of a bin
_LUMA_BIN = np.clip((np.arange(256) - BLACK) * LEVELS // (WHITE + 1 - BLACK), 0, LEVELS - 1).astype(np.uint8)
_CHROMA_BIN = np.digitize(np.arange(256) - GREY, _CHROMA_EDGES).astype(np.uint8)

_ZERO: Any = np.float32(0)
POINT = np.dtype(
    [("x", np.float32), ("y", np.float32), ("gauss", np.float32), ("weight", np.float32), ("bin", np.int32)]
)


class Sight(NamedTuple):
    """A picture, the bit plane of those of its pixels that count, a lattice, and the last look's histogram."""

    picture: Array
    allowed: Array
    points: Array
    histogram: Array


def lattice(across: int) -> Array:
    """Points within the window, in sigmas. `weight` and `bin` are scratch."""
    x, y = np.meshgrid(*[((np.arange(across) + 0.5) / across * 2 - 1) * WINDOW_SIGMAS] * 2)
    inside = np.hypot(x, y) <= WINDOW_SIGMAS
    points = np.zeros(inside.sum(), POINT)
    points["x"], points["y"] = x[inside], y[inside]
    points["gauss"] = np.exp(-(x[inside] ** 2 + y[inside] ** 2) / 2)
    return points


def _variance_kept(radius: float) -> float:
    """By a unit Gaussian that is cut off at this radius."""
    half = radius**2 / 2
    return 1 - half / math.expm1(half)


SOLID_BETA = 1 / _variance_kept(EDGE_SIGMAS)
"""The paper's beta, 1.456, for weights that end at the object's outline."""


@inner
def colour_bin(picture: Array, row: int, x: int) -> int:
    chroma = chroma_row(picture, row)
    blue, red = _CHROMA_BIN[picture[chroma, x & ~1]], _CHROMA_BIN[picture[chroma, x | 1]]
    return (signed(_LUMA_BIN[picture[row, x]]) * LEVELS + signed(blue)) * LEVELS + signed(red)


@inner
def _axes(ellipse: Ellipse) -> tuple[float, float, float]:
    """The Cholesky factor, upright axis first, which takes the lattice to the ellipse."""
    _, _, xx, xy, yy = ellipse
    tall = math.sqrt(max(yy, LEAST_VARIANCE))
    lean = xy / tall
    return math.sqrt(max(xx - lean * lean, LEAST_VARIANCE)), lean, tall


@live_kernel
def look(sight: Sight, ellipse: Ellipse) -> float:
    """Take the Gaussian-weighted histogram under an ellipse. Returns its total weight."""
    picture, allowed, points, histogram = sight
    wide, lean, tall = _axes(ellipse)
    rows, columns = allowed.shape[0], picture.shape[1]
    histogram.fill(0)
    mass = 0.0
    for point in points:
        x, row = int(ellipse[0] + 0.5 + wide * point.x + lean * point.y), int(ellipse[1] + 0.5 + tall * point.y)
        point.weight = 0
        if 0 <= x < columns and 0 <= row < rows and is_set(allowed, row, x):
            point.bin, point.weight = colour_bin(picture, row, x), point.gauss
            histogram[point.bin] += point.gauss
            mass += point.gauss
    return mass


@inner
def blend(model: Array, sight: Sight, rate: float) -> None:
    """Move a normalised histogram towards what `look` found."""
    mass = 0.0
    for point in sight.points:
        mass += point.weight
    keep, take = np.float32(1 - rate), np.float32(rate / max(mass, 1e-9))
    for n in range(BINS):
        model[n] = max(model[n] * keep + sight.histogram[n] * take, np.float32(1e-12))  # denormal numbers are slow


@live_kernel
def shift(
    sight: Sight,
    model: Array,
    ellipse: Ellipse,
    beta: float,
    reshape: float,
    iterations: int,
) -> tuple[Ellipse, float]:
    """Climb from `ellipse` towards `model`, taking the share `reshape` of each change of covariance.

    Returns the ellipse, and the Bhattacharyya coefficient of the last look.
    """
    similarity, points, histogram = 0.0, sight.points, sight.histogram
    for _ in range(iterations):
        mass = look(sight, ellipse)
        weight = x = y = xx = xy = yy = _ZERO
        for point in points:
            if point.weight > 0:
                pull = point.weight * np.sqrt(model[point.bin] / histogram[point.bin])
                weight += pull
                x += pull * point.x
                y += pull * point.y
                xx += pull * point.x * point.x
                xy += pull * point.x * point.y
                yy += pull * point.y * point.y
        if weight < 1e-4:
            return ellipse, 0.0
        similarity = weight / math.sqrt(mass)
        step_x, step_y = x / weight, y / weight
        new_xx = 1 + reshape * (beta * (xx / weight - step_x * step_x) - 1)
        new_xy = reshape * beta * (xy / weight - step_x * step_y)
        new_yy = 1 + reshape * (beta * (yy / weight - step_y * step_y) - 1)
        wide, lean, tall = _axes(ellipse)
        ellipse = (
            ellipse[0] + wide * step_x + lean * step_y,
            ellipse[1] + tall * step_y,
            max(wide * wide * new_xx + 2 * wide * lean * new_xy + lean * lean * new_yy, LEAST_VARIANCE),
            wide * tall * new_xy + lean * tall * new_yy,
            max(tall * tall * new_yy, LEAST_VARIANCE),
        )
        if max(abs(step_x), abs(step_y), abs(new_xx - 1), abs(new_xy), abs(new_yy - 1)) < SETTLED:
            break
    return ellipse, similarity


@live_kernel
def axes_and_angle(xx: float, xy: float, yy: float) -> tuple[float, float, float]:
    """The semi-axes of the filled ellipse with this covariance, and the major one's angle in degrees."""
    mean, skew = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
    angle = math.degrees(math.atan2(2 * xy, xx - yy) / 2)
    return EDGE_SIGMAS * math.sqrt(mean + skew), EDGE_SIGMAS * math.sqrt(max(mean - skew, 0.0)), angle
