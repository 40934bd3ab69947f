"""Bit-plane morphology, labelling and hole filling against OpenCV."""

import cv2
import numpy as np
import pytest

from core.grid import Grid
from core.morphology import Morphology
from core.regions.blobs import BLOB, measure
from core.regions.holes import HOLE, fill_holes
from core.regions.runs import RUN

GRID = Grid(150, 90)


def drawn(seed):
    """Random patches, as a byte image and as a bit plane."""
    rng, bits = np.random.default_rng(seed), GRID.bits()
    patches = cv2.GaussianBlur(rng.standard_normal((70, 150)), (0, 0), rng.uniform(0.5, 3)) > rng.uniform(-0.05, 0.1)
    image = bits.unpacked()
    image[18:88, 16:166] = patches
    bits.words[:] = np.packbits(image, axis=1, bitorder="little").view(np.uint64)
    return image, bits


@pytest.mark.parametrize("seed", range(12))
def test_morphology(seed):
    across, down = [(1, 1), (0, 2), (3, 0), (2, 9), (6, 5), (0, 0)][seed % 6]
    element, shapes = np.ones((2 * down + 1, 2 * across + 1), np.uint8), Morphology(GRID)
    for method, operation in ((shapes.open, cv2.MORPH_OPEN), (shapes.close, cv2.MORPH_CLOSE)):
        image, bits = drawn(seed)
        method(bits, across, down)
        assert (bits.unpacked() == cv2.morphologyEx(image, operation, element)).all()
    image, bits = drawn(seed)
    shapes.dilate(bits, down)
    assert (bits.unpacked() == cv2.dilate(image, np.ones((2 * down + 1,) * 2, np.uint8))).all()


@pytest.mark.parametrize("seed", range(12))
def test_blobs_and_holes(seed):
    image, bits = drawn(seed)
    runs, gaps, blobs, holes = (np.zeros(image.size, kind) for kind in (RUN, RUN, BLOB, HOLE))
    found = blobs[: measure(bits.words, runs, blobs)[1]]
    stats = cv2.connectedComponentsWithStats(image, connectivity=4)[2][1:]
    boxes = [(b["left"], b["top"], b["right"] - b["left"], b["bottom"] - b["top"], b["area"]) for b in found]
    assert sorted(boxes) == sorted(map(tuple, stats))
    moments = cv2.moments(image, binaryImage=True)
    for name, moment in {"sum_x": "m10", "sum_y": "m01", "sum_xx": "m20", "sum_xy": "m11", "sum_yy": "m02"}.items():
        assert found[name].sum() == moments[moment]

    fill_holes(bits.words, runs, gaps, holes, 40)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(1 - image, connectivity=4)
    assert (bits.unpacked() == image | (stats[labels, cv2.CC_STAT_AREA] <= 40)).all()
