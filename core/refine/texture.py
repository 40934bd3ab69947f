"""Tells an object from a change of light by detail: light leaves the scene's own, and an object brings an outline."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.compiled import kernel
from core.refine.arrays import Floats, Mask, Picture, blobs, blurred

SAME_DETAIL = 0.85
"""The least correlation between two pictures' slopes."""
BEYOND_PX = 3
"""Where a blob's surroundings are sampled."""
NOISE_LEVELS = 2.0


def same_detail(luma: Picture, background: Floats, noise_variance: float) -> Mask:
    """Where the picture shows the background's detail, at whatever brightness."""
    shared, shown, expected = blurred(_slope_products(luma, background))
    return shared > SAME_DETAIL * np.sqrt((shown + noise_variance) * (expected + noise_variance))


@kernel
def _slope_products(luma: Picture, background: Floats) -> Floats:
    height, width = background.shape
    products = np.zeros((3, height, width), np.float32)
    for y in range(height - 1):
        f, f_below, b, b_below = luma[y], luma[y + 1], background[y], background[y + 1]
        shared, shown, expected = products[0, y], products[1, y], products[2, y]
        for x in range(width - 1):
            value = np.float32(f[x])
            fx, fy = np.float32(f[x + 1]) - value, np.float32(f_below[x]) - value
            bx, by = b[x + 1] - b[x], b_below[x] - b[x]
            shared[x], shown[x], expected[x] = fx * bx + fy * by, fx * fx + fy * fy, bx * bx + by * by
    return products


class Outlines(NamedTuple):
    """A value for each label."""

    labels: NDArray[np.int32]
    ratios: Floats
    """How many times sharper the outline is in the picture than in the background. Well above 1 is an object; well
    below 1 is a ghost, whose object is in the background."""
    abruptness: Floats
    """How much of its difference from the background the blob gains right at its outline. Light fades in."""
    churn: Floats
    """How much the surroundings differ from the background too, relative to the blob. High in foliage."""


def outlines(mask: Mask, picture: Floats, background: Floats) -> Outlines:
    count, labels = blobs(mask)
    length, shown, expected, area, difference, beyond = _outline_sums(picture, background, labels, count) + np.float32(
        1e-3
    )
    scale = length * difference / area
    return Outlines(labels, shown / expected, (shown - expected) / scale, (beyond + NOISE_LEVELS * length) / scale)


@kernel
def _outline_sums(picture: Floats, background: Floats, labels: NDArray[np.int32], count: int) -> Floats:
    sums = np.zeros((6, count), np.float32)
    length, shown, expected, area, difference, beyond = sums[0], sums[1], sums[2], sums[3], sums[4], sums[5]
    height, width = labels.shape
    for y in range(height):
        for x in range(width):
            label = labels[y, x]
            if label == 0:
                continue
            area[label] += 1
            for channel in range(3):
                difference[label] += abs(picture[channel, y, x] - background[channel, y, x])
            for down, right in ((0, 1), (0, -1), (1, 0), (-1, 0)):
                y1, x1 = y + down, x + right
                if not (0 <= y1 < height and 0 <= x1 < width) or labels[y1, x1]:
                    continue
                y0, x0 = min(max(y - down, 0), height - 1), min(max(x - right, 0), width - 1)
                y2, x2 = min(max(y + BEYOND_PX * down, 0), height - 1), min(max(x + BEYOND_PX * right, 0), width - 1)
                length[label] += 1
                for channel in range(3):
                    if not labels[y2, x2]:
                        beyond[label] += abs(picture[channel, y2, x2] - background[channel, y2, x2])
                    shown[label] += abs(picture[channel, y0, x0] - picture[channel, y1, x1])
                    expected[label] += abs(background[channel, y0, x0] - background[channel, y1, x1])
    return sums
