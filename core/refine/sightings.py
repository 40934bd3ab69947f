"""Measures the blobs of one frame's mask, for the verdict."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from core.refine.arrays import DARKEST, SQUARE, Array, Floats, Mask, Picture, Warp, morphed, size_of
from core.refine.camera import mapped
from core.rules.shapes import Polygon, foot

LEAST_PIXELS = 10
MAX_BLOBS = 48
"""The largest ones, in each frame."""
SWAY = 0.02
"""How far scenery may sway, as a share of the picture's mean side."""
NEW_LEVELS = 6.0


class Looks(NamedTuple):
    """What tells an object from a trick of the scene."""

    size: float
    """The square root of the area."""
    novelty: float
    """The share of pixels whose colour the scene has nowhere nearby. A leaf that sways brings nothing new."""
    sharpness: float
    """The step at the outline, relative to the difference inside. A pool of light fades out gradually."""
    churn: float
    """How much the surroundings differ from the background too, relative to the blob. High in foliage and rain."""


class Sightings(NamedTuple):
    """A row for each blob. Lengths are in units of the picture's mean side."""

    boxes: Array
    """Left, top, width and height, as fractions of the frame."""
    bounds: Array
    """Left, top, right and bottom in the clip's first view, so that the camera's movement is left out."""
    colours: Array
    looks: Array
    """A column for each field of `Looks`."""
    labels: Array
    """Shaped like the mask: each pixel's row plus 1, or 0."""

    @property
    def sizes(self) -> Array:
        return self.looks[:, 0]


def sight(mask: Mask, picture: Picture, background: Floats, pose: Warp, ignored: Sequence[Polygon] = ()) -> Sightings:
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    areas, boxes, side = stats[:, 4], stats[:, :4] / np.tile(size_of(mask), 2), math.sqrt(mask.size)
    kept = [
        label
        for label in 1 + np.argsort(-areas[1:], kind="stable")
        if areas[label] >= LEAST_PIXELS and all(area.depth(foot(tuple(boxes[label]))) < 0 for area in ignored)
    ][:MAX_BLOBS]
    rows = np.zeros(count, np.uint8)
    rows[kept] = np.arange(1, len(kept) + 1)
    labels = rows.take(labels)  # type: ignore[arg-type]

    sway = max(2, round(SWAY * side))
    colours, looks = np.zeros((len(kept), 3)), np.zeros((len(kept), len(Looks._fields)))
    for row, (x, y, width, height, area) in enumerate(stats[kept]):
        margin = 2 * sway
        around = ..., slice(max(0, y - margin), y + height + margin), slice(max(0, x - margin), x + width + margin)
        inside = labels[around] == row + 1
        colours[row] = [_mean(plane, inside) for plane in picture[around]]
        looks[row] = math.sqrt(area) / side, *_measure(inside, picture[around], background[around], sway)

    ends = np.column_stack([stats[kept, :2], stats[kept, :2] + stats[kept, 2:4]]).reshape(-1, 2)
    return Sightings(boxes[kept], mapped(np.linalg.inv(pose), ends).reshape(-1, 4) / side, colours, looks, labels)


def _mean(plane: Array, where: Mask) -> float:
    return float(cv2.mean(plane, where.view(np.uint8))[0])


def _measure(inside: Mask, picture: Picture, background: Floats, sway: int) -> tuple[float, float, float]:
    reach, new = np.ones((2 * sway + 1,) * 2, np.uint8), np.zeros(inside.shape, np.bool_)
    for plane, scene in zip(picture, background, strict=True):
        new |= (plane > cv2.dilate(scene, reach) + NEW_LEVELS) | (plane < cv2.erode(scene, reach) - NEW_LEVELS)
    difference = np.abs(picture - background).sum(axis=0)
    contrast = _mean(difference, inside) + 1
    # In a ratio, the scene's own detail cancels wherever it is only lit differently.
    shown, expected = (
        cv2.blur(np.maximum(luma - np.float32(DARKEST), 1), (3, 3)) for luma in (picture[0], background[0])
    )
    light = np.log(shown / expected)
    step = cv2.morphologyEx(light, cv2.MORPH_GRADIENT, SQUARE)
    outline = inside & ~morphed(inside, cv2.MORPH_ERODE)
    outside = ~morphed(inside, cv2.MORPH_DILATE, 2)
    sharpness = _mean(step, outline) / (_mean(np.abs(light), inside) + 0.01)
    return _mean(new.view(np.uint8), inside), sharpness, _mean(difference, outside) / contrast
