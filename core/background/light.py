"""Measures changes of light on a coarse grid, and relights the model to match.

Light multiplies what is there, and varies smoothly. So a cell has a say only if one gain explains its texture; the
median of its neighbours' gains is then trusted, and cells hidden by objects take theirs from around them.
"""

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
FLOOR = BLACK - 3  # luma; a little below black, so that near-black cells have a gain near 1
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
NOISE_ALLOWANCE = 2.0
MOST_NOISE = 3.0
EVERYWHERE = 0.75
LEAST_NEIGHBOURS = 4
NOISE_QUANTILE = 0.25
NOISE_BINS_PER_LEVEL = 8
BRIGHTEST = 2 * WHITE  # the model remembers what the sensor clips

GAIN, BLUE, RED, KNOWN, RESIDUAL, TEXTURE, COVERED, LUMA = range(8)  # the first three are 0 for no change
SAMPLES = SAMPLE_ROWS * LANES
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
    now, usual, tint, usual_tint, covered = splat(0), splat(0), splat(0), splat(0), 0
    for number in range(SAMPLE_ROWS):
        row, x = _place(cell, down, across, number, width, height)
        chroma = chroma_row(picture, row), x
        covered += count_bits(hidden[row, x // TILE_WIDTH])
        now += load(picture, (row, x))
        usual += load(background, (row, x))
        tint += load(picture, chroma) - GREY
        usual_tint += load(background, chroma) - GREY
    luma, usual_luma = max(total(now) / SAMPLES - FLOOR, 1.0), max(total(usual) / SAMPLES - FLOOR, 1.0)
    gain = min(luma / usual_luma, MOST_GAIN)
    fixed_gain, residual, texture = int(gain * GAIN_ONE), splat(0), splat(0)
    for number in range(SAMPLE_ROWS):  # in quarters of a level
        at = _place(cell, down, across, number, width, height)
        expected = least(scale((load(background, at) - FLOOR) * 32, fixed_gain), 4 * (255 - FLOOR))
        residual += abs((load(picture, at) - FLOOR) * 4 - expected)
        texture += abs(expected - int(4 * luma))
    shift = tint * 4 - scale(usual_tint * 32, fixed_gain)
    blue, red = total(alternate(shift, 0)) / (2 * SAMPLES), total(alternate(0, shift)) / (2 * SAMPLES)
    cells[GAIN, down, across], cells[LUMA, down, across] = gain - 1, luma
    cells[BLUE, down, across], cells[RED, down, across] = blue / luma, red / luma
    cells[RESIDUAL, down, across] = total(residual) / (4 * SAMPLES)
    cells[TEXTURE, down, across] = total(texture) / (4 * SAMPLES)
    cells[COVERED, down, across] = covered > SAMPLES // 8
    return total(abs(tint)) > COLOURFUL * SAMPLES, total(abs(usual_tint)) > COLOURFUL * SAMPLES


@inner
def _quantile(bins: Array, count: int, share: float) -> float:
    at, below = 0, bins[0]
    while below < share * count:
        at += 1
        below += bins[at]
    return (at + 0.5) / NOISE_BINS_PER_LEVEL


@live_kernel
def _survey(
    picture: Array, background: Array, hidden: Array, cell: int, width: int, height: int, cells: Array, bins: Array
) -> tuple[float, float, float, float, float]:
    rows, columns = cells.shape[1:]
    colourful = usually_colourful = darkened = 0
    bins[:] = 0
    for down in range(rows):
        for across in range(columns):
            now, usually = _measure_cell(picture, background, hidden, cell, width, height, down, across, cells)
            colourful, usually_colourful = colourful + now, usually_colourful + usually
            darkened += cells[GAIN, down, across] < -0.25
            bins[min(int(cells[RESIDUAL, down, across] * NOISE_BINS_PER_LEVEL), len(bins) - 1)] += 1
    share = 1 / (rows * columns)
    noise = _quantile(bins, rows * columns, NOISE_QUANTILE)
    darkest = 0.0 if darkened * share > EVERYWHERE else DEEPEST_SHADE
    unexplained = changed = 0
    for down in range(rows):
        for across in range(columns):
            gain, residual, luma = cells[GAIN, down, across], cells[RESIDUAL, down, across], cells[LUMA, down, across]
            tint = (abs(cells[BLUE, down, across]) + abs(cells[RED, down, across])) * luma
            allowed = UNEXPLAINED_TEXTURE * cells[TEXTURE, down, across]
            if not cells[COVERED, down, across]:  # under an object, only texture that shows through is proof
                allowed += UNEXPLAINED_LUMA * luma + NOISE_ALLOWANCE * min(noise, MOST_NOISE)
            known = residual < allowed and tint < UNEXPLAINED_TINT and gain + 1 > darkest
            cells[KNOWN, down, across] = known
            unexplained += not (known or cells[COVERED, down, across])
            changed += known and (
                abs(gain) * luma > CHANGED_GAIN * luma + (noise + residual) / 2 or tint > CHANGED_TINT + residual / 2
            )
    return noise, unexplained * share, colourful * share, usually_colourful * share, changed * share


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
    source, needed, changed = cells, LEAST_NEIGHBOURS, 0
    while True:
        filled = 0
        for down in range(rows):
            for across in range(columns):
                if field[KNOWN, down, across]:
                    continue
                for part in range(KNOWN):
                    median, count = _median_around(source[part], source[KNOWN], down, across, scratch)
                    if not cells[COVERED, down, across] or cells[KNOWN, down, across]:
                        # Never against a cell's own change, or beyond it: repeated medians would breed stripes.
                        own = cells[part, down, across]
                        median = min(max(median, min(own, 0.0)), max(own, 0.0))
                    field[part, down, across] = median
                if count >= needed:
                    field[KNOWN, down, across] = 2
                    filled += 1
                    tint = (abs(field[BLUE, down, across]) + abs(field[RED, down, across])) * cells[LUMA, down, across]
                    changed += needed > 1 and (abs(field[GAIN, down, across]) > CHANGED_GAIN or tint > CHANGED_TINT)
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
    floor = FLOOR * LEVEL
    for down in range(1, model.shape[0] - 1):
        for across in range(1, model.shape[1] - 1):
            top, x = down * TILE_HEIGHT, across * TILE_WIDTH
            gain, gain_step = _top_and_step(field[GAIN], cell, top, x, GAIN_ONE)
            gain += GAIN_ONE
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
        return float(np.abs(np.log1p(self._field[GAIN])).mean())

    def expose(self, gain: float, blue: float, red: float, model: Array, background: Array) -> None:
        """Relight the whole model by a change that the camera has reported."""
        self._field[GAIN], self._field[BLUE], self._field[RED] = min(gain, MOST_GAIN) - 1, blue, red
        _relight(model, background, self._field, self._cell)
