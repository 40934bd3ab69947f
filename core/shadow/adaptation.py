"""Adapts the shadow block to a camera whose shadows are darker than the shipped ones, as in low sun.

A dark, flat block could be a coat. One through which the ground's texture still shows cannot, so only those are
samples. The object block and the shipped prototypes never change, and samples fade, so the drift is bounded.
"""

import numpy as np

from core.compiled import inner
from core.grid import TILE_WIDTH, Array
from core.shadow.features import (
    BLUER,
    DIMMED,
    FEATURE_MAX,
    FEATURES,
    FIRST_BAND,
    GREENER,
    KEPT_EDGES,
    KEPT_LIGHT,
    LOST_EDGES,
    NEW_EDGES,
    PIXELS,
    SIDES,
)
from core.shadow.nmf import Level, factorise

SHALLOWEST = 96  # of DIMMED; the shipped bases cover lighter shadows
DEEPEST = 160  # nothing that keeps under 37% of its light is ever taken for a shadow
DEPTH_STEP = 16
LEAST_TEXTURE = 16  # of KEPT_EDGES
MOST_TINT = 45  # of the four tint features together
LEAST_SAMPLES = 5.0  # at a depth
LEAST_SHARE = 0.005  # of all the blocks at that depth
REFITS = 10  # multiplicative updates per adaptation
CAMERA_PROTOTYPES = 4

# The camera's shadow on plain ground, near its edge and on its edge: the share of its depth, and the edge features.
PLAIN_DEPTHS = 0.93, 0.85, 0.65
PLAIN_EDGES = (8, 25, 25), (4, 4, 4), (4, 4, 4), (5, 15, 30)

SAMPLES, BLOCKS = FEATURES, FEATURES + 1


def new_tally() -> Array:
    """For each depth: the samples' summed features, their number, and the number of all blocks."""
    return np.zeros(((DEEPEST - SHALLOWEST) // DEPTH_STEP, BLOCKS + 1))


@inner
def collect(sums: Array, tally: Array) -> None:
    """Add the middle-sized blocks of a described tile."""
    pixels = SIDES[1] ** 2
    for band in range(FIRST_BAND[1], FIRST_BAND[0]):
        for column in range(0, TILE_WIDTH, SIDES[1]):
            block = sums[band, :, column]
            if block[PIXELS] < pixels or not SHALLOWEST * pixels <= block[DIMMED] < DEEPEST * pixels:
                continue
            depth, tint = (block[DIMMED] // pixels - SHALLOWEST) // DEPTH_STEP, 0
            tally[depth, BLOCKS] += 1
            for feature in range(BLUER, GREENER + 1):
                tint += block[feature]
            if (
                block[KEPT_EDGES] > max(block[NEW_EDGES] + block[LOST_EDGES], LEAST_TEXTURE * pixels)
                and tint < MOST_TINT * pixels
            ):
                tally[depth, SAMPLES] += 1
                for feature in range(FEATURES):
                    tally[depth, feature] += block[feature] / pixels


def deepest_shadow(tally: Array) -> Array | None:
    """The mean features of the darkest shadows for which there is enough evidence."""
    trusted = tally[(tally[:, SAMPLES] >= LEAST_SAMPLES) & (tally[:, SAMPLES] >= LEAST_SHARE * tally[:, BLOCKS])]
    return trusted[-1, :FEATURES] / trusted[-1, SAMPLES] if len(trusted) else None


def adapted(level: Level, shadow: Array) -> Level:
    """Refactorise the shadow block alone, with this shadow on textured ground, on plain ground, and at its edge."""
    cases = np.repeat(shadow[:, None], CAMERA_PROTOTYPES, axis=1)
    cases[:NEW_EDGES] *= 1, *PLAIN_DEPTHS
    cases[KEPT_LIGHT] = (FEATURE_MAX - cases[DIMMED]) / 2
    cases[NEW_EDGES:, 1:] = PLAIN_EDGES
    shadows = np.hstack([level.shadows, cases])
    return Level([factorise(shadows, level.blocks[0], REFITS), *level.blocks[1:]], shadows, level.objects)
