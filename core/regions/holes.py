"""Fills the holes that camouflage leaves in an object."""

import numpy as np

from core.compiled import live_kernel
from core.grid import WORD, Array
from core.lanes import count_bits
from core.regions.runs import find_runs, first_touching, label_runs, set_run, span_bits

HOLE = np.dtype([("area", np.int32), ("leaks", np.int32)])


@live_kernel
def fill_holes(solid: Array, runs: Array, gaps: Array, holes: Array, largest: int) -> None:
    """A hole is a component of the gaps between runs that touches no other free pixel."""
    count = 0
    for n in range(1, find_runs(solid, runs)):
        if runs[n].row == runs[n - 1].row:
            gaps[count].row, gaps[count].start, gaps[count].stop = runs[n].row, runs[n - 1].stop, runs[n].start
            count += 1
    for label in range(label_runs(gaps, count)):
        holes[label].area = holes[label].leaks = 0
    above = 0
    for n in range(count):
        gap, hole = gaps[n], holes[gaps[n].label]
        hole.area += gap.stop - gap.start
        # Count the free pixels above and below, then take off those that belong to the hole itself.
        for column in range(gap.start // WORD, (gap.stop - 1) // WORD + 1):
            span = span_bits(column, gap.start, gap.stop)
            hole.leaks += count_bits(span & ~solid[gap.row - 1, column])
            hole.leaks += count_bits(span & ~solid[gap.row + 1, column])
        other = above = first_touching(gaps, above, n)
        while gaps[other].row < gap.row and gaps[other].start < gap.stop:
            hole.leaks -= 2 * (min(gap.stop, gaps[other].stop) - max(gap.start, gaps[other].start))
            other += 1
    for n in range(count):
        gap, hole = gaps[n], holes[gaps[n].label]
        if hole.leaks == 0 and hole.area <= largest:
            set_run(solid, gap.row, gap.start, gap.stop)
