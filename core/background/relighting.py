"""Applies a change of light to every mode of the mixture, so that the model needs no time to catch up."""

import numpy as np

from core.background.light import BLUE, FLOOR, GAIN, GAIN_ONE, RED
from core.background.mixture import LEVEL, MODE_FIELDS, MODES, U, V, Y, show_strongest
from core.compiled import inner, live_kernel
from core.grid import GREY, TILE_HEIGHT, TILE_WIDTH, Array
from core.lanes import LANES, Lanes, least, load, most, scale, select, splat, store, total

NEGLIGIBLE_GAIN = 0.008
NEGLIGIBLE_TINT = 0.005  # of the luma
MOST_TINT = GAIN_ONE // 4
TOP = 255 * LEVEL

_RAMP = np.arange(LANES, dtype=np.int16) * 2048 + 1024  # the middle of each lane, as a fraction of the group


@inner
def _between_cells(plane: Array, cell: int, row: int, x: int) -> float:
    down = min(max((row - TILE_HEIGHT + 0.5) / cell - 0.5, 0), plane.shape[0] - 1)
    across = min(max((x - TILE_WIDTH) / cell - 0.5, 0), plane.shape[1] - 1)
    top, left = int(down), int(across)
    bottom, right = min(top + 1, plane.shape[0] - 1), min(left + 1, plane.shape[1] - 1)
    upper = plane[top, left] + (plane[top, right] - plane[top, left]) * (across - left)
    lower = plane[bottom, left] + (plane[bottom, right] - plane[bottom, left]) * (across - left)
    return upper + (lower - upper) * (down - top)


@inner
def _along_row(plane: Array, cell: int, row: int, x: int) -> Lanes:
    left = int(GAIN_ONE * _between_cells(plane, cell, row, x))
    right = int(GAIN_ONE * _between_cells(plane, cell, row, x + TILE_WIDTH))
    return left + scale(splat(right - left), load(_RAMP, (0,)))


@inner
def _top_and_step(plane: Array, cell: int, top: int, x: int) -> tuple[Lanes, Lanes]:
    first = _along_row(plane, cell, top, x)
    return first, scale(_along_row(plane, cell, top + TILE_HEIGHT, x) - first, 32768 // TILE_HEIGHT)


@inner
def _amplified(value: Lanes, gain: Lanes, limit: int) -> Lanes:
    """The product is taken in two parts, so that a gain near 1 loses no precision and a large one cannot overflow."""
    coarse = scale(value, gain)
    exact = value + scale(value, least(gain - GAIN_ONE, GAIN_ONE - 1) * 8)
    bounded = most(least(coarse, limit // 8), -limit // 8) * 8
    return select((gain < 2 * GAIN_ONE) & (abs(coarse) < limit // 8), exact, bounded)


@inner
def _tinted(chroma: Lanes, gain: Lanes, tint: Lanes, light: Lanes) -> Lanes:
    shift = scale(light, most(least(tint, MOST_TINT - 1), -MOST_TINT) * 8)
    return most(least(_amplified(chroma - GREY * LEVEL, gain, GREY * LEVEL) + shift + GREY * LEVEL, TOP), 0)


@live_kernel
def relight(model: Array, strongest: Array, field: Array, cell: int) -> None:
    """`field` has the changes of gain and tint at the middles of cells whose side is `cell` pixels."""
    for down in range(1, model.shape[0] - 1):
        for across in range(1, model.shape[1] - 1):
            top, x = down * TILE_HEIGHT, across * TILE_WIDTH
            gain, gain_step = _top_and_step(field[GAIN], cell, top, x)
            blue, blue_step = _top_and_step(field[BLUE], cell, top, x)
            red, red_step = _top_and_step(field[RED], cell, top, x)
            unit = GAIN_ONE * LANES
            if (
                total(abs(gain)) < NEGLIGIBLE_GAIN * unit
                and total(abs(blue)) + total(abs(red)) < NEGLIGIBLE_TINT * unit
            ):
                continue
            gain += GAIN_ONE
            for line in range(TILE_HEIGHT):
                group = model[down, across, line]
                for at in range((MODES - 1) * MODE_FIELDS, -1, -MODE_FIELDS):  # ends on the strongest
                    light = _amplified(most(load(group, (at + Y, 0)) - FLOOR * LEVEL, 0), gain, TOP - FLOOR * LEVEL)
                    y = light + FLOOR * LEVEL
                    u = _tinted(load(group, (at + U, 0)), gain, blue, light)
                    v = _tinted(load(group, (at + V, 0)), gain, red, light)
                    store(group, (at + Y, 0), y)
                    store(group, (at + U, 0), u)
                    store(group, (at + V, 0), v)
                show_strongest(strongest, top + line, x, y, u, v)
                gain, blue, red = gain + gain_step, blue + blue_step, red + red_step
