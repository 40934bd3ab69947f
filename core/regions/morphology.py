"""Dilation and erosion of bit planes, 64 pixels at a time.

A plane's margins are empty, so it is handled as one long row of words, in loops that the compiler vectorises.
"""

import numpy as np

from core.compiled import inner, live_kernel
from core.grid import WORD, Array

_ALL, _NONE = ~np.uint64(0), np.uint64(0)


@live_kernel
def _spread(source: Array, target: Array, scratch: Array, pitch: int, radius: int, invert: bool) -> None:
    """Dilate by a square; or, with the bits inverted on the way in and out, erode. `target` may be `source`."""
    flip, size, done = _ALL if invert else _NONE, len(source), 0
    while done < radius:
        step = min(2 * done + 1, radius - done)
        near, far, rows = np.uint64(step), np.uint64(WORD - step), step * pitch
        before, here, after, out = source[: size - 2], source[1 : size - 1], source[2:], scratch[1 : size - 1]
        for n in range(size - 2):
            word = here[n] ^ flip
            out[n] = word | word << near | word >> near | (before[n] ^ flip) >> far | (after[n] ^ flip) << far
        scratch[0] = scratch[size - 1] = flip
        before, here, after, out = scratch[: size - 2 * rows], scratch[rows:], scratch[2 * rows :], target[rows:]
        for n in range(size - 2 * rows):
            out[n] = (before[n] | here[n] | after[n]) ^ flip
        for n in range(rows):
            target[n] = (scratch[n] | scratch[n + rows]) ^ flip
            target[size - 1 - n] = (scratch[size - 1 - n] | scratch[size - 1 - n - rows]) ^ flip
        source, done = target, done + step


@inner
def dilate(source: Array, target: Array, scratch: Array, pitch: int, radius: int) -> None:
    _spread(source, target, scratch, pitch, radius, np.bool_(False))


@inner
def erode(source: Array, target: Array, scratch: Array, pitch: int, radius: int) -> None:
    _spread(source, target, scratch, pitch, radius, np.bool_(True))


@live_kernel
def drop_specks(plane: Array, scratch: Array, pitch: int) -> None:
    """Keep only what a 3x3 square fits into."""
    erode(plane, plane, scratch, pitch, np.int64(1))
    dilate(plane, plane, scratch, pitch, np.int64(1))
