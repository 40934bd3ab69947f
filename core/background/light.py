"""Measures changes of light on a coarse grid.

Light multiplies what is there, and varies smoothly. So a cell has a say only if one gain explains its texture; the
median of its neighbours' gains is then trusted, and cells hidden by objects take theirs from around them.
"""

from typing import NamedTuple

import numpy as np

from core.compiled import inner, live_kernel
from core.grid import BLACK, GREY, TILE_HEIGHT, TILE_WIDTH, Array, Grid, chroma_row
from core.lanes import (
    LANES,
    alternate,
    count_bits,
    least,
    load,
    scale,
    splat,
    total,
)

CELLS_PER_SPAN = 17
SAMPLE_ROWS = 4  # per cell
FLOOR = BLACK - 3  # luma; a little below black, so that near-black cells have a gain near 1
GAIN_ONE = 4096
MOST_GAIN = 7.0
DEEPEST_SHADE = 0.55  # a sudden gain below this is an object,
DARKENED = 0.75  # unless gains are below this
EVERYWHERE = 0.75  # in this share of the cells

CHANGED_GAIN = 0.04
CHANGED_TINT = 2.0  # chroma levels
WIDESPREAD = 0.2  # of the cells
LEAST_NEIGHBOURS = 4  # known cells among nine

# What a gain may leave unexplained.
UNEXPLAINED_TEXTURE = 0.5  # of the cell's own
UNEXPLAINED_LUMA = 0.05  # of the cell's own
UNEXPLAINED_NOISE = 2.0  # times the noise
MOST_NOISE = 3.0  # grey levels
UNEXPLAINED_TINT = 12.0  # chroma levels, unless it is everywhere

COLOURFUL = 1.2  # mean chroma levels
NOISE_QUANTILE = 0.25  # of the cells
NOISE_BINS_PER_LEVEL = 8
NOISIEST = 32  # grey levels

GAIN, BLUE, RED, KNOWN, RESIDUAL, TEXTURE, COVERED, LUMA = range(8)  # the first three are 0 for no change
SAMPLES = SAMPLE_ROWS * LANES


class Survey(NamedTuple):
    """All but `noise` are shares of the cells."""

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
def _tint(changes: Array, cells: Array, down: int, across: int) -> float:
    """In chroma levels."""
    return (abs(changes[BLUE, down, across]) + abs(changes[RED, down, across])) * cells[LUMA, down, across]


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
    colourful = usually_colourful = darkened = tinted = 0
    bins.fill(0)
    for down in range(rows):
        for across in range(columns):
            now, usually = _measure_cell(picture, background, hidden, cell, width, height, down, across, cells)
            colourful, usually_colourful = colourful + now, usually_colourful + usually
            darkened += cells[GAIN, down, across] < DARKENED - 1
            tinted += _tint(cells, cells, down, across) > UNEXPLAINED_TINT / 2
            bins[min(int(cells[RESIDUAL, down, across] * NOISE_BINS_PER_LEVEL), len(bins) - 1)] += 1
    share = 1 / (rows * columns)
    noise = _quantile(bins, rows * columns, NOISE_QUANTILE)
    darkest = 0.0 if darkened * share > EVERYWHERE else DEEPEST_SHADE
    unexplained = changed = 0
    for down in range(rows):
        for across in range(columns):
            gain, residual, luma = cells[GAIN, down, across], cells[RESIDUAL, down, across], cells[LUMA, down, across]
            tint = _tint(cells, cells, down, across)
            allowed = UNEXPLAINED_TEXTURE * cells[TEXTURE, down, across]
            if not cells[COVERED, down, across]:  # under an object, only texture that shows through is proof
                allowed += UNEXPLAINED_LUMA * luma + UNEXPLAINED_NOISE * min(noise, MOST_NOISE)
            known = (
                residual < allowed and (tint < UNEXPLAINED_TINT or tinted * share > EVERYWHERE) and gain + 1 > darkest
            )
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
    field.fill(0)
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
                    field[part, down, across] = median if count >= needed else 0.0
                if count >= needed:
                    field[KNOWN, down, across] = 2
                    filled += 1
                    tint = _tint(field, cells, down, across)
                    changed += needed > 1 and (abs(field[GAIN, down, across]) > CHANGED_GAIN or tint > CHANGED_TINT)
        if not filled:
            return changed / (rows * columns)
        for down in range(rows):
            for across in range(columns):
                field[KNOWN, down, across] = min(field[KNOWN, down, across], 1)
        source, needed = field, 1


class Light:
    def __init__(self, grid: Grid) -> None:
        self._size = grid.width, grid.height
        self.cell = TILE_WIDTH * max(1, round(grid.span / CELLS_PER_SPAN / TILE_WIDTH))
        shape = (-(-grid.height // self.cell), -(-grid.width // self.cell))
        self._cells, self._field = np.zeros((LUMA + 1, *shape)), np.zeros((KNOWN + 1, *shape))
        self._bins = np.zeros(NOISIEST * NOISE_BINS_PER_LEVEL, np.int64)
        self._scratch = np.zeros(9)

    def survey(self, picture: Array, background: Array, hidden: Array) -> Survey:
        return Survey(*_survey(picture, background, hidden, self.cell, *self._size, self._cells, self._bins))

    def widespread_change(self, survey: Survey, insist: bool) -> Array | None:
        """The field of changes that the last survey found, unless they were too few to be light."""
        if not insist and survey.changed < WIDESPREAD:
            return None
        return self._field if _smooth(self._cells, self._field, self._scratch) >= WIDESPREAD or insist else None

    def even_field(self, gain: float, blue: float, red: float) -> Array:
        changes = np.clip([gain, blue, red], -1, [MOST_GAIN - 1, 1, 1])
        self._field[:KNOWN] = changes[:, None, None]
        return self._field
