"""Grades DECOLOR's outliers: which are objects, and which only their shadows, reflections and blurred rims."""

import cv2
import numpy as np

from core.compiled import kernel
from core.refine.arrays import (
    CUE_STEPS,
    DARKEST,
    NEUTRAL,
    SQUARE,
    Cue,
    Floats,
    Mask,
    Picture,
    as_cue,
    morphed,
    surroundings,
)

DIMMING, BRIGHTENING = 0.4, 0.15
"""The share by which a passer-by's soft shadow or reflection may change the light."""
LUMA_SIGMAS = 1.5
CHROMA_LEVELS, CHROMA_SIGMAS = 8.0, 2.0
DETAIL_LEVELS, DETAIL_SIGMAS = 2.0, 1.0
"""What else may change without an object: so many levels, and so many deviations of the noise."""
MAX_STRENGTH = 2.0
RIM_SHARE, RIM_STRENGTH = 0.3, -0.3
"""A pixel that differs less than this share of what its neighbour does is that neighbour's blur."""

SHADOW_LIGHT = 0.3, 0.9
"""The share of the light that is left in a hard shadow."""
SHADOW_CHROMA, SHADOW_DETAIL = 1.0, 2.0
"""The most in a shadow, as multiples of the squared allowances above."""
SHADOW_ASPECT = 1.5
BELOW_PX = 3


def residual_cue(picture: Picture, background: Floats, variance: Floats, support: Mask) -> Cue:
    cue = np.full(support.shape, -CUE_STEPS, np.int8)
    if support.any():
        rows, columns = surroundings(support, BELOW_PX + 2)
        part = ..., rows, columns
        cue[part] = as_cue(_strength(picture[part].astype(np.float32), background[part], variance[part], support[part]))
    return cue


def _strength(picture: Floats, background: Floats, variance: Floats, support: Mask) -> Floats:
    """Each kind of change is measured against the most that light and noise could explain."""
    shown, expected = np.maximum(picture[0] - DARKEST, 1), np.maximum(background[0] - DARKEST, 1)
    change, light = shown - expected, shown / expected
    allowed = expected * np.where(change < 0, np.float32(DIMMING), np.float32(BRIGHTENING))
    luma = change**2 / (allowed**2 + LUMA_SIGMAS**2 * variance[0])
    tint = picture[1:] - NEUTRAL - np.minimum(light, 1) * (background[1:] - NEUTRAL)
    chroma = (tint**2).sum(axis=0) / (CHROMA_LEVELS**2 + CHROMA_SIGMAS**2 * variance[1:].sum(axis=0))
    unexplained = shown - expected * cv2.blur(shown, (3, 3)) / cv2.blur(expected, (3, 3))
    # Eroding keeps detail from spilling over the outline.
    detail = cv2.erode(cv2.blur(unexplained**2, (3, 3)), SQUARE) / (DETAIL_LEVELS**2 + DETAIL_SIGMAS**2 * variance[0])
    strength = np.minimum(np.sqrt(luma + chroma + detail) - 1, MAX_STRENGTH)

    dimmed = support & (light > SHADOW_LIGHT[0]) & (light < SHADOW_LIGHT[1])
    plain = morphed(dimmed & (chroma < SHADOW_CHROMA) & (detail < SHADOW_DETAIL), cv2.MORPH_OPEN)
    shadow = morphed(_lying(plain, strength > 0), cv2.MORPH_DILATE)
    difference = ((picture - background) ** 2).sum(axis=0)
    rim = difference < RIM_SHARE**2 * cv2.dilate(difference, SQUARE)
    np.minimum(strength, RIM_STRENGTH, out=strength, where=rim)
    strength[shadow | ~support] = -1
    return strength


@kernel
def _lying(plain: Mask, solid: Mask) -> Mask:
    """The parts of `plain` that lie on the ground: wider than tall, with nothing solid beneath.

    By colour and detail a hard shadow is just like grey trousers or a windscreen. Trousers stand upright, and a
    windscreen has a bonnet below it.
    """
    height, width = plain.shape
    widths = np.zeros((height, width), np.int32)
    for y in range(height):
        start = 0
        for x in range(width + 1):
            if x == width or not plain[y, x]:
                for inside in range(start, x):
                    widths[y, inside] = x - start
                start = x + 1
    lying = np.zeros((height, width), np.bool_)
    for x in range(width):
        start = total = 0
        for y in range(height + 1):
            if y < height and plain[y, x]:
                total += widths[y, x]
                continue
            if total > SHADOW_ASPECT * (y - start) ** 2 and not solid[min(y + BELOW_PX, height - 1), x]:
                for inside in range(start, y):
                    lying[inside, x] = True
            start, total = y + 1, 0
    return lying
