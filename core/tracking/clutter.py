"""Remembers candidates that came to nothing: by place, for leaves and water; and briefly overall, for rain and snow.

Both memories are fading sums of [count, area]. The overall one has the last row of the array to itself.
"""

import math

import numpy as np

from core.compiled import inner
from core.grid import Array, Grid, Record
from core.regions.blobs import SWAYING
from core.tracking.state import Box, body_box, box_of, widened

CELLS_PER_SPAN = 16
LOCAL_S = 20.0  # time constant
LOCAL_COUNT = 4.0  # failed candidates
LOCAL_SIZE = 3.0  # times their mean area
SWAYING_PER_S = 3.0  # failed candidates that a swaying blob counts as
SWAYING_AREA = 2.0  # times its own: gusts move more than is usual
OVERALL_S = 1.0
OVERALL_COUNT = 8.0
OVERALL_SIZE = 6.0
FORGOTTEN = 1e-6  # sums stop fading here, because denormal numbers are slow

COUNT, AREA = range(2)


def new_clutter(grid: Grid) -> Array:
    rows, columns = (math.ceil(length * CELLS_PER_SPAN / grid.span) for length in (grid.rows, grid.stride))
    return np.zeros((rows + 1, columns, 2))


@inner
def _cell(clutter: Array, x: float, y: float, span: float) -> tuple[int, int]:
    down = min(max(int(y * CELLS_PER_SPAN / span), 0), clutter.shape[0] - 2)
    return down, min(max(int(x * CELLS_PER_SPAN / span), 0), clutter.shape[1] - 1)


@inner
def fade(clutter: Array, step_s: float) -> None:
    local, overall = math.exp(-step_s / LOCAL_S), math.exp(-step_s / OVERALL_S)
    for down in range(len(clutter)):
        kept = overall if down == len(clutter) - 1 else local
        for across in range(clutter.shape[1]):
            clutter[down, across, COUNT] = max(clutter[down, across, COUNT] * kept, FORGOTTEN)
            clutter[down, across, AREA] = max(clutter[down, across, AREA] * kept, FORGOTTEN)


@inner
def _remember(clutter: Array, box: Box, area: float, count: float, span: float) -> None:
    left, top, right, bottom = widened(box, span / CELLS_PER_SPAN, span / CELLS_PER_SPAN)
    first_row, first_column = _cell(clutter, left, top, span)
    last_row, last_column = _cell(clutter, right, bottom, span)
    for down in range(first_row, last_row + 1):
        for across in range(first_column, last_column + 1):
            clutter[down, across, COUNT] += count
            clutter[down, across, AREA] += count * area


@inner
def remember_failure(clutter: Array, track: Record, span: float) -> None:
    clutter[-1, 0, COUNT] += 1
    clutter[-1, 0, AREA] += track.area
    _remember(clutter, box_of(track), track.area, 1.0, span)


@inner
def remember_swaying(clutter: Array, blobs: Array, step_s: float, span: float) -> None:
    for blob in blobs:
        if blob.kind == SWAYING:
            _remember(clutter, body_box(blob), SWAYING_AREA * blob.area, SWAYING_PER_S * min(step_s, 1.0), span)


@inner
def is_clutter(clutter: Array, track: Record, span: float) -> bool:
    """Whether many candidates of about this size have failed, here or lately."""
    count = clutter[-1, 0, COUNT]
    if count > OVERALL_COUNT and track.area * count < OVERALL_SIZE * clutter[-1, 0, AREA]:
        return True
    down, across = _cell(clutter, track.x, track.y, span)
    count = clutter[down, across, COUNT]
    largest = LOCAL_SIZE * math.sqrt(
        math.log1p(count)
    )  # the more there are, the further the largest lies from the mean
    return count > LOCAL_COUNT and track.area * count < largest * clutter[down, across, AREA]
