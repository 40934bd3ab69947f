"""Bit planes as horizontal runs, and runs as connected components."""

import numpy as np

from core.compiled import inner, live_kernel
from core.grid import WORD, Array
from core.lanes import lowest_bit

# A run covers columns start <= x < stop. Runs are in reading order.
RUN = np.dtype([("row", np.int32), ("start", np.int32), ("stop", np.int32), ("label", np.int32)], align=True)

_ONE = np.uint64(1)


@live_kernel
def find_runs(words: Array, runs: Array) -> int:
    count = 0
    for row in range(words.shape[0]):
        inside = np.uint64(0)
        for column in range(words.shape[1]):
            word = words[row, column]
            edges = word ^ (word << _ONE | inside)
            while edges:
                x = column * WORD + lowest_bit(edges)
                if inside:
                    runs[count].stop = x
                    count += 1
                else:
                    runs[count].row, runs[count].start = row, x
                inside ^= _ONE
                edges &= edges - _ONE
    return count


@inner
def first_touching(runs: Array, above: int, at: int) -> int:
    """Skip from `above` to the first run that may touch run `at` from the row above."""
    run = runs[at]
    while runs[above].row < run.row - 1 or (runs[above].row < run.row and runs[above].stop <= run.start):
        above += 1
    return above


@inner
def _root(runs: Array, at: int) -> int:
    while runs[at].label != at:
        runs[at].label = runs[runs[at].label].label
        at = runs[at].label
    return at


@live_kernel
def label_runs(runs: Array, count: int) -> int:
    """Number the 4-connected components in order of first appearance. Returns how many there are."""
    above = 0
    for at in range(count):
        run = runs[at]
        run.label = at
        other = above = first_touching(runs, above, at)
        while runs[other].row < run.row and runs[other].start < run.stop:
            mine, theirs = _root(runs, at), _root(runs, other)
            runs[max(mine, theirs)].label = min(mine, theirs)
            other += 1
    labels = 0
    for at in range(count):  # a parent always comes before its children
        parent = runs[at].label
        runs[at].label = labels if parent == at else runs[parent].label
        labels += parent == at
    return labels


@inner
def span_bits(column: int, start: int, stop: int) -> np.uint64:
    """The bits of one word that lie in a run which touches it."""
    full = ~np.uint64(0)
    return full << np.uint64(max(start - column * WORD, 0)) & full >> np.uint64(max((column + 1) * WORD - stop, 0))


@inner
def set_run(words: Array, row: int, start: int, stop: int) -> None:
    for column in range(start // WORD, (stop - 1) // WORD + 1):
        words[row, column] |= span_bits(column, start, stop)


@inner
def is_set(words: Array, row: int, x: int) -> bool:
    return (words[row, x >> 6] >> np.uint64(x & (WORD - 1))) & _ONE != 0
