"""Describes blocks of changed pixels relative to the background, in features that are never negative.

A shadow scales the background: it keeps its hue and its texture. An object replaces both.
"""

import numpy as np

from core.compiled import inner, live_kernel
from core.grid import BLACK, GREY, TILE_HEIGHT, TILE_WIDTH, Array, aligned_zeros, chroma_row
from core.lanes import (
    LANES,
    ONE,
    Flags,
    Lanes,
    evens,
    from_bits,
    least,
    load,
    most,
    odds,
    pair_sums,
    quotient,
    scale,
    select,
    splat,
    store,
)

(
    DIMMED,
    KEPT_LIGHT,
    BRIGHTENED,
    BLUER,
    YELLOWER,
    REDDER,
    GREENER,
    NEW_EDGES,
    LOST_EDGES,
    KEPT_EDGES,
    SHARPNESS,
    PIXELS,
) = range(12)
FEATURES = PIXELS
FEATURE_MAX = 255
DARK_FLOOR = 4  # grey levels added to both sides of the ratio
CHROMA_GAIN = 10  # per chroma level
EDGE_GAIN = 5  # per grey level
SHARP_FLOOR = 4  # grey levels
SHARP_SPAN = 8  # sharpness is new edges over this many times the change in luma

SIDES = (8, 4, 2)  # pixels, by level
FIRST_BAND = (6, 4, 0)  # where each level's bands of rows begin in the sums


def new_sums() -> Array:
    """[band of rows, feature, column], with room for loads that run past the end."""
    return aligned_zeros((8, FEATURES + 1, LANES), np.int16)


@inner
def _slopes(picture: Array, row: int, x: int, gain: Lanes) -> tuple[Lanes, Lanes]:
    across = load(picture, (row, x + 1)) - load(picture, (row, x - 1))
    down = load(picture, (row + 1, x)) - load(picture, (row - 1, x))
    return scale(across * EDGE_GAIN, gain), scale(down * EDGE_GAIN, gain)


@inner
def _shared(a: Lanes, b: Lanes) -> Lanes:
    """How much of two slopes points the same way."""
    return most(most(least(a, b), 0 - most(a, b)), 0)


@inner
def _add(sums: Array, band: int, feature: int, value: Lanes, changed: Flags) -> None:
    value = select(changed, least(most(value, 0), FEATURE_MAX), 0)
    store(sums, (band, feature, 0), value + load(sums, (band, feature, 0)))


@live_kernel
def describe_tile(picture: Array, background: Array, changed: Array, down: int, across: int, sums: Array) -> None:
    """Sum the features of a tile's changed pixels over its blocks, at every level."""
    x = across * TILE_WIDTH
    for band in range(TILE_HEIGHT // 2):
        for feature in range(FEATURES + 1):
            store(sums, (band, feature, 0), splat(0))
    for line in range(TILE_HEIGHT):
        row, band = down * TILE_HEIGHT + line, line >> 1
        if not changed[row, across]:
            continue
        flags = from_bits(changed[row, across])
        now = most(load(picture, (row, x)) - BLACK, 0) + DARK_FLOOR
        usual = most(load(background, (row, x)) - BLACK, 0) + DARK_FLOOR
        darker = now < usual
        ratio = quotient(least(now, usual), most(now, usual))
        # Whichever side is brighter is scaled down to the other.
        now_gain, usual_gain = select(darker, ONE, ratio), select(darker, ratio, ONE)
        at = (chroma_row(picture, row), x)
        tint = scale((load(picture, at) - GREY) * CHROMA_GAIN, now_gain)
        tint -= scale((load(background, at) - GREY) * CHROMA_GAIN, usual_gain)
        now_x, now_y = _slopes(picture, row, x, now_gain)
        usual_x, usual_y = _slopes(background, row, x, usual_gain)
        kept = _shared(now_x, usual_x) + _shared(now_y, usual_y)
        change = FEATURE_MAX - (ratio >> 7)
        _add(sums, band, DIMMED, select(darker, change, 0), flags)
        _add(sums, band, KEPT_LIGHT, ratio >> 8, flags)
        _add(sums, band, BRIGHTENED, select(darker, 0, change), flags)
        _add(sums, band, BLUER, evens(tint), flags)
        _add(sums, band, YELLOWER, 0 - evens(tint), flags)
        _add(sums, band, REDDER, odds(tint), flags)
        _add(sums, band, GREENER, 0 - odds(tint), flags)
        _add(sums, band, NEW_EDGES, abs(now_x) + abs(now_y) - kept, flags)
        _add(sums, band, LOST_EDGES, (abs(usual_x) + abs(usual_y) - kept) * 2, flags)
        _add(sums, band, KEPT_EDGES, kept * 2, flags)
        _add(
            sums,
            band,
            SHARPNESS,
            quotient(abs(now_x) + abs(now_y) - kept, (abs(now - usual) + SHARP_FLOOR) * SHARP_SPAN) >> 7,
            flags,
        )
        _add(sums, band, PIXELS, splat(1), flags)
    # Each block's sum ends up in its first column.
    for band in range(FIRST_BAND[1]):
        for feature in range(FEATURES + 1):
            store(sums, (band, feature, 0), pair_sums(load(sums, (band, feature, 0))))
    for band in range(FIRST_BAND[1], FIRST_BAND[0] + 1):
        upper, half = 2 * (band - FIRST_BAND[1]), 2 if band < FIRST_BAND[0] else 4
        for feature in range(FEATURES + 1):
            left = load(sums, (upper, feature, 0)) + load(sums, (upper + 1, feature, 0))
            right = load(sums, (upper, feature, half)) + load(sums, (upper + 1, feature, half))
            store(sums, (band, feature, 0), left + right)
