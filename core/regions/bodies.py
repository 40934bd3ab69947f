"""Turns blobs into the bodies that the tracker follows.

People who walk side by side share a blob, but its column heights show a peak for each. Low columns at the sides are a
swinging arm or the remains of a shadow, and would make the box jump about.
"""

from core.compiled import inner, live_kernel
from core.grid import Array, Record
from core.lanes import LANES, from_bits, load, select, store
from core.regions.blobs import OBJECT, begin, extend

MAX_BODIES = 256
VALLEY = 0.62  # of the lower of two peaks
UPRIGHT = 1.2  # height over width, on both sides of a valley
NARROWEST = 0.18  # width over height
SIDE_TRIM = 0.1  # of the peak
LEAST_PEAK = 0.45  # of the blob's highest column


@inner
def _column_heights(blob: Record, runs: Array, label: int, bare: Array, heights: Array) -> None:
    heights[blob.left // LANES * LANES : blob.right + LANES].fill(0)
    for run in runs:
        if run.label == label:
            for group in range(run.start // LANES, (run.stop - 1) // LANES + 1):
                x = group * LANES
                inside = (1 << min(run.stop - x, LANES)) - (1 << max(run.start - x, 0))
                store(heights, (x,), load(heights, (x,)) + select(from_bits(inside & bare[run.row, group]), 1, 0))


@inner
def _trimmed(heights: Array, left: int, right: int) -> tuple[int, int, int]:
    """The columns that are not low, and the highest one's height."""
    peak = 0
    for x in range(left, right):
        peak = max(peak, heights[x])
    while heights[left] < SIDE_TRIM * peak:
        left += 1
    while heights[right - 1] < SIDE_TRIM * peak:
        right -= 1
    return left, right, peak


@inner
def _next_valley(heights: Array, left: int, right: int, highest: int) -> int:
    """Where the first upright body from the left ends; `right` if no other follows it."""
    peak, valley = 0, left
    for x in range(left, right):
        height = heights[x]
        lower = min(peak, height)
        if heights[valley] < VALLEY * lower and lower > LEAST_PEAK * highest:
            upright = NARROWEST * peak < valley - left < peak / UPRIGHT and right - valley > NARROWEST * peak
            if upright:
                return valley
        if height > peak:
            peak, valley = height, x
        elif height < heights[valley]:
            valley = x
    return right


@live_kernel
def find_bodies(blobs: Array, runs: Array, bare: Array, heights: Array, bodies: Array) -> int:
    """Fill `bodies` from the blobs that are objects, and return how many there are.

    `bare` has the pixels that were objects before any gap was closed.
    """
    count = 0
    for label, blob in enumerate(blobs):
        if blob.kind != OBJECT:
            continue
        own_runs = runs[blob.first_run : blob.last_run + 1]
        _column_heights(blob, own_runs, label, bare, heights)
        start, end, highest = _trimmed(heights, blob.left, blob.right)
        while start < end and count < len(bodies):
            stop = _next_valley(heights, start, end, highest)
            left, right, _ = _trimmed(heights, start, stop)
            body = bodies[count]
            begin(body)
            body.sway, body.parent = blob.sway, label
            for run in own_runs:
                if run.label == label and run.start < right and run.stop > left:
                    extend(body, run.row, max(run.start, left), min(run.stop, right))
            count += body.area > 0
            start = stop
    return count
