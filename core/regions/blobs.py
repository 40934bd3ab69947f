"""Connected pixels as blobs, each with its box and moments."""

import numpy as np

from core.compiled import inner, live_kernel
from core.grid import Array, Record
from core.regions.runs import find_runs, label_runs

OBJECT, SPECK, GHOST, LIGHT, SWAYING = range(5)
NOBODY = -1

_FIELDS = (
    *("left", "top", "right", "bottom"),
    *("area", "sum_x", "sum_y", "sum_xx", "sum_xy", "sum_yy"),
    *("first_run", "last_run"),
    *("kind", "sway", "faded"),  # how it was judged
    *("owner", "parent"),  # the slot of its track; for a body, the blob that it is part of
)
BLOB = np.dtype([(name, np.int64) for name in _FIELDS], align=True)


@inner
def begin(blob: Record) -> None:
    blob.left = blob.top = 1 << 30
    blob.right = blob.bottom = blob.area = blob.sum_x = blob.sum_y = blob.sum_xx = blob.sum_xy = blob.sum_yy = 0
    blob.owner = NOBODY


@inner
def extend(blob: Record, row: int, start: int, stop: int) -> None:
    """Add a run, in reading order."""
    blob.left, blob.right = min(blob.left, start), max(blob.right, stop)
    blob.top, blob.bottom = min(blob.top, row), row + 1
    length = stop - start
    sum_x = (start + stop - 1) * length >> 1
    blob.area += length
    blob.sum_x += sum_x
    blob.sum_y += row * length
    blob.sum_xx += ((stop - 1) * stop * (2 * stop - 1) - (start - 1) * start * (2 * start - 1)) // 6
    blob.sum_xy += row * sum_x
    blob.sum_yy += row * row * length


@live_kernel
def measure(words: Array, runs: Array, blobs: Array) -> tuple[int, int]:
    """Label a bit plane and measure each component. Returns the numbers of runs and of blobs."""
    run_count = find_runs(words, runs)
    blob_count = label_runs(runs, run_count)
    for label in range(blob_count):
        begin(blobs[label])
    for n in range(run_count):
        run = runs[n]
        blob = blobs[run.label]
        blob.first_run, blob.last_run = blob.first_run if blob.area else n, n
        extend(blob, run.row, run.start, run.stop)
    return run_count, blob_count
