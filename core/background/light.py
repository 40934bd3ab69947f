"""Measures changes of light on a coarse grid, and relights the model to match.

Light multiplies what is there, and varies smoothly. So a cell has a say only if one gain explains its texture; the
median of its neighbours' gains is then trusted, and cells hidden by objects take theirs from around them.
"""

import math
from typing import NamedTuple

import numpy as np

from core.background.mixture import LEVEL, MODE_FIELDS, MODES, U, V, Y, chroma_row, show_strongest
from core.compiled import inner, live_kernel
from core.grid import BLACK, GREY, TILE_HEIGHT, TILE_WIDTH, WHITE, Array, Grid
from core.lanes import (
    LANES,
    Lanes,
    alternate,
    count_bits,
    from_bits,
    least,
    load,
    most,
    scale,
    select,
    splat,
    store,
    total,
)

CELLS_PER_SPAN = 17
SAMPLE_ROWS = 4  # per cell
DARK_FLOOR = 3.0  # grey levels added to both sides of a ratio, so that near-black cells have a gain near 1
GAIN_ONE = 4096
MOST_GAIN = 7.0
DEEPEST_SHADE = 0.45
CHANGED_GAIN = 0.04
CHANGED_TINT = 2.0  # chroma levels
WIDESPREAD = 0.1  # of the cells
NEGLIGIBLE_GAIN = 0.008
NEGLIGIBLE_TINT = 0.005  # of the luma
UNEXPLAINED_TEXTURE = 0.5  # of the cell's own
UNEXPLAINED_LUMA = 0.05  # of the cell's own
UNEXPLAINED_TINT = 12.0  # chroma levels
COLOURFUL = 1.2  # mean chroma levels
NOISE_QUANTILE = 0.25
NOISE_BINS_PER_LEVEL = 8
BRIGHTEST = 2 * WHITE  # the model remembers what the sensor clips

GAIN, BLUE, RED, KNOWN, RESIDUAL, ALLOWED, LUMA = range(7)
UNSEEN = -1.0
_RAMP = np.arange(LANES, dtype=np.int16) * 2048 + 1024


class Survey(NamedTuple):
    """Of the parts of the frame that no object hides. All but `noise` are shares of the cells."""

    noise: float
    """What gain leaves unexplained in the calmest cells, in grey levels."""
    unexplained: float
    colourful: float
    usually_colourful: float
    changed: float


@inner
def _place(cell: int, down: int, across: int, number: int, width: int, height: int) -> tuple[int, int]:
    """The row and column of one of a cell's samples."""
    row = min(down * cell + (2 * number + 1) * cell // (2 * SAMPLE_ROWS), height - 1)
    x = min(across * cell + number * TILE_WIDTH % cell, width - 1) // TILE_WIDTH * TILE_WIDTH
    return row + TILE_HEIGHT, x + TILE_WIDTH


@inner
def _measure_cell(
    picture: Array,
    background: Array,
    hidden: Array,
    cell: int,
    width: int,
    height: int,
    down: int,
    across: int,
    cells: Array,
) -> tuple[bool, bool]:
    """Fit one gain and one tint. Returns whether the cell has colour now, and whether it usually has."""
    now, usual, tint, usual_tint, count = splat(0), splat(0), splat(0), splat(0), 0
    for number in range(SAMPLE_ROWS):
        row, x = _place(cell, down, across, number, width, height)
        bits = hidden[row, x // TILE_WIDTH]
        covered, chroma = from_bits(bits), (chroma_row(picture, row), x)
        count += LANES - count_bits(bits)
        now += select(covered, 0, most(load(picture, (row, x)) - BLACK, 0))
        usual += select(covered, 0, most(load(background, (row, x)) - BLACK, 0))
        tint += select(covered, 0, load(picture, chroma) - GREY)
        usual_tint += select(covered, 0, load(background, chroma) - GREY)
    if count < SAMPLE_ROWS * LANES // 2:
        cells[RESIDUAL, down, across] = UNSEEN
        return False, False
    share = 1 / count
    luma, usual_luma = total(now) * share + DARK_FLOOR, total(usual) * share + DARK_FLOOR
    gain = min(luma / usual_luma, MOST_GAIN)
    residual, texture = splat(0), splat(0)
    for number in range(SAMPLE_ROWS):
        row, x = _place(cell, down, across, number, width, height)
        covered = from_bits(hidden[row, x // TILE_WIDTH])
        expected = scale((load(background, (row, x)) - BLACK) * 32, int(gain * GAIN_ONE)) + int(
            4 * DARK_FLOOR * (gain - 1)
        )
        expected = least(expected, 4 * (255 - BLACK))
        residual += select(covered, 0, abs((load(picture, (row, x)) - BLACK) * 4 - expected))
        texture += select(covered, 0, abs(expected - int(4 * (luma - DARK_FLOOR))))
    shift = tint * 4 - scale(usual_tint * 32, int(gain * GAIN_ONE))
    blue, red = total(alternate(shift, 0)) * share / 2, total(alternate(0, shift)) * share / 2
    cells[GAIN, down, across], cells[LUMA, down, across] = gain, luma
    cells[BLUE, down, across], cells[RED, down, across] = blue / luma, red / luma
    cells[RESIDUAL, down, across] = total(residual) * share / 4
    allowed = UNEXPLAINED_TEXTURE * total(texture) * share / 4 + UNEXPLAINED_LUMA * luma
    cells[ALLOWED, down, across] = allowed if abs(blue) + abs(red) < UNEXPLAINED_TINT else -np.inf
    return total(abs(tint)) * share > COLOURFUL, total(abs(usual_tint)) * share > COLOURFUL


@live_kernel
def _survey(
    picture: Array, background: Array, hidden: Array, cell: int, width: int, height: int, cells: Array, bins: Array
) -> tuple[float, float, float, float, float]:
    rows, columns = cells.shape[1:]
    seen = colourful = usually_colourful = 0
    bins[:] = 0
    log_gain = 0.0
    for down in range(rows):
        for across in range(columns):
            now, usually = _measure_cell(picture, background, hidden, cell, width, height, down, across, cells)
            if cells[RESIDUAL, down, across] != UNSEEN:
                seen, colourful, usually_colourful = seen + 1, colourful + now, usually_colourful + usually
                log_gain += math.log(cells[GAIN, down, across])
                bins[min(int(cells[RESIDUAL, down, across] * NOISE_BINS_PER_LEVEL), len(bins) - 1)] += 1
    calmest, below = 0, bins[0]
    while below < NOISE_QUANTILE * seen:
        calmest += 1
        below += bins[calmest]
    noise = (calmest + 0.5) / NOISE_BINS_PER_LEVEL
    unexplained = changed = 0
    usual_gain = min(1.0, math.exp(log_gain / max(seen, 1)) * 2)
    for down in range(rows):
        for across in range(columns):
            residual, luma = cells[RESIDUAL, down, across], cells[LUMA, down, across]
            known = UNSEEN < residual < cells[ALLOWED, down, across] + 2 * min(noise, 3.0)
            known &= cells[GAIN, down, across] > DEEPEST_SHADE * usual_gain
            cells[KNOWN, down, across] = known
            unexplained += residual != UNSEEN and not known
            brighter = abs(cells[GAIN, down, across] - 1) * luma > CHANGED_GAIN * luma + noise / 2 + residual / 2
            tinted = (
                abs(cells[BLUE, down, across]) + abs(cells[RED, down, across])
            ) * luma > CHANGED_TINT + residual / 2
            changed += known and (brighter or tinted)
    share = 1 / max(seen, 1)
    return (
        noise,
        unexplained / (rows * columns),
        colourful * share,
        usually_colourful * share,
        changed / (rows * columns),
    )


@inner
def _median_around(values: Array, known: Array, down: int, across: int, sorted_values: Array) -> tuple[float, int]:
    count = 0
    for row in range(max(down - 1, 0), min(down + 2, known.shape[0])):
        for column in range(max(across - 1, 0), min(across + 2, known.shape[1])):
            if known[row, column] == 1:
                value, at = values[row, column], count
                while at and sorted_values[at - 1] > value:
                    sorted_values[at] = sorted_values[at - 1]
                    at -= 1
                sorted_values[at] = value
                count += 1
    return (sorted_values[count // 2] + sorted_values[max(count - 1, 0) // 2]) / 2, count


@live_kernel
def _smooth(cells: Array, field: Array, scratch: Array) -> float:
    """Fill `field` from the cells' medians, then grow it into the gaps. Returns the share of it that has changed."""
    rows, columns = cells.shape[1:]
    field[KNOWN] = 0
    source, needed, changed = cells, 4, 0
    while True:
        filled = 0
        for down in range(rows):
            for across in range(columns):
                if field[KNOWN, down, across]:
                    continue
                for part in range(KNOWN):
                    field[part, down, across], count = _median_around(
                        source[part], source[KNOWN], down, across, scratch
                    )
                if count >= needed:
                    field[KNOWN, down, across] = 2
                    filled += 1
                    tint = (abs(field[BLUE, down, across]) + abs(field[RED, down, across])) * cells[LUMA, down, across]
                    changed += needed > 1 and (abs(field[GAIN, down, across] - 1) > CHANGED_GAIN or tint > CHANGED_TINT)
        if not filled:
            return changed / (rows * columns)
        for down in range(rows):
            for across in range(columns):
                field[KNOWN, down, across] = min(field[KNOWN, down, across], 1)
        source, needed = field, 1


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
def _along_row(plane: Array, cell: int, row: int, x: int, unit: int) -> Lanes:
    left = int(unit * _between_cells(plane, cell, row, x))
    right = int(unit * _between_cells(plane, cell, row, x + TILE_WIDTH))
    return left + scale(splat(right - left), load(_RAMP, (0,)))


@inner
def _top_and_step(plane: Array, cell: int, top: int, x: int, unit: int) -> tuple[Lanes, Lanes]:
    first = _along_row(plane, cell, top, x, unit)
    return first, scale(_along_row(plane, cell, top + TILE_HEIGHT, x, unit) - first, 32768 // TILE_HEIGHT)


@inner
def _amplified(value: Lanes, gain: Lanes, limit: int) -> Lanes:
    """The product is taken in two parts, so that a gain near 1 loses no precision and a large one cannot overflow."""
    coarse = scale(value, gain)
    exact = value + scale(value, least(gain - GAIN_ONE, GAIN_ONE - 1) * 8)
    bounded = most(least(coarse, limit // 8), -limit // 8) * 8
    return select((gain < 2 * GAIN_ONE) & (abs(coarse) < limit // 8), exact, bounded)


@live_kernel
def _relight(model: Array, background: Array, field: Array, cell: int) -> None:
    floor = int((BLACK - DARK_FLOOR) * LEVEL)
    for down in range(1, model.shape[0] - 1):
        for across in range(1, model.shape[1] - 1):
            top, x = down * TILE_HEIGHT, across * TILE_WIDTH
            gain, gain_step = _top_and_step(field[GAIN], cell, top, x, GAIN_ONE)
            blue, blue_step = _top_and_step(field[BLUE], cell, top, x, GAIN_ONE)
            red, red_step = _top_and_step(field[RED], cell, top, x, GAIN_ONE)
            if (
                total(abs(gain - GAIN_ONE)) < NEGLIGIBLE_GAIN * GAIN_ONE * LANES
                and total(abs(blue) + abs(red)) < NEGLIGIBLE_TINT * GAIN_ONE * LANES
            ):
                continue
            for line in range(TILE_HEIGHT):
                group = model[down, across, line]
                for at in range((MODES - 1) * MODE_FIELDS, -1, -MODE_FIELDS):
                    light = _amplified(most(load(group, (at + Y, 0)) - floor, 0), gain, BRIGHTEST * LEVEL)
                    u = _amplified(load(group, (at + U, 0)) - GREY * LEVEL, gain, GREY * LEVEL)
                    v = _amplified(load(group, (at + V, 0)) - GREY * LEVEL, gain, GREY * LEVEL)
                    u += scale(light, most(least(blue, GAIN_ONE // 4), -GAIN_ONE // 4) * 8) + GREY * LEVEL
                    v += scale(light, most(least(red, GAIN_ONE // 4), -GAIN_ONE // 4) * 8) + GREY * LEVEL
                    y, u, v = (
                        least(light + floor, 255 * LEVEL),
                        most(least(u, 255 * LEVEL), 0),
                        most(least(v, 255 * LEVEL), 0),
                    )
                    store(group, (at + Y, 0), y)
                    store(group, (at + U, 0), u)
                    store(group, (at + V, 0), v)
                show_strongest(background, top + line, x, y, u, v)
                gain, blue, red = gain + gain_step, blue + blue_step, red + red_step


class Light:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._cell = TILE_WIDTH * max(1, round(grid.span / CELLS_PER_SPAN / TILE_WIDTH))
        shape = (-(-grid.height // self._cell), -(-grid.width // self._cell))
        self._cells = np.zeros((LUMA + 1, *shape))
        self._field = np.zeros((KNOWN + 1, *shape))
        self._bins = np.zeros(32 * NOISE_BINS_PER_LEVEL, np.int64)
        self._scratch = np.zeros(9)

    def survey(self, picture: Array, background: Array, hidden: Array) -> Survey:
        grid = self._grid
        return Survey(
            *_survey(picture, background, hidden, self._cell, grid.width, grid.height, self._cells, self._bins)
        )

    def follow(self, survey: Survey, model: Array, background: Array) -> float:
        """Relight the model if the last survey found a widespread change. Returns its typical size, as a gain less 1."""
        if survey.changed < WIDESPREAD or _smooth(self._cells, self._field, self._scratch) < WIDESPREAD:
            return 0.0
        _relight(model, background, self._field, self._cell)
        return float(np.abs(np.log(self._field[GAIN])).mean())

    def expose(self, gain: float, blue: float, red: float, model: Array, background: Array) -> None:
        """Relight the whole model by a change that the camera has reported."""
        self._field[GAIN], self._field[BLUE], self._field[RED] = min(gain, MOST_GAIN), blue, red
        _relight(model, background, self._field, self._cell)
