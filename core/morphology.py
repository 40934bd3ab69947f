"""Dilation and erosion of bit planes, 64 pixels at a time.

A plane's margins are empty, so it is handled as one long row of words, in loops that the compiler vectorises.
"""

import numpy as np

from core.compiled import live_kernel
from core.grid import WORD, Array, Bits, Grid

_ALL, _NONE = ~np.uint64(0), np.uint64(0)


@live_kernel
def _spread(plane: Array, scratch: Array, pitch: int, across: int, down: int, flip: np.uint64) -> None:
    """Dilate by a rectangle; or, with all bits flipped on the way in and out, erode."""
    size, done = len(plane), 0
    while done < max(across, down):
        step = min(2 * done + 1, size // pitch // 2, WORD // 2)
        near, rows = np.uint64(min(step, max(across - done, 0))), min(step, max(down - done, 0)) * pitch
        far, carry = (np.uint64(WORD) - near) & np.uint64(WORD - 1), _ALL if near else _NONE
        before, here, after, out = plane, plane[1:], plane[2:], scratch[1:]
        for n in range(size - 2):
            word = here[n] ^ flip
            out[n] = word | word << near | word >> near | ((before[n] ^ flip) >> far | (after[n] ^ flip) << far) & carry
        scratch[0] = scratch[size - 1] = flip
        before, here, after, out = scratch, scratch[rows:], scratch[2 * rows :], plane[rows:]
        for n in range(size - 2 * rows):
            out[n] = (before[n] | here[n] | after[n]) ^ flip
        for n in range(rows):
            plane[n] = (scratch[n] | scratch[n + rows]) ^ flip
            plane[size - 1 - n] = (scratch[size - 1 - n] | scratch[size - 1 - n - rows]) ^ flip
        done += step


@live_kernel
def _reshape(
    plane: Array, scratch: Array, pitch: int, across: int, down: int, grow_first: bool, and_back: bool
) -> None:
    """Only the rows between the first set bit and the last are worked on."""
    first, last = 0, len(plane)
    while first < last and not plane[first]:
        first += 1
    while first < last and not plane[last - 1]:
        last -= 1
    if first < last:
        room = (down + 2) * pitch
        used = plane[max(first - room, 0) : last + room]
        for turn in range(1 + and_back):
            _spread(used, scratch, pitch, across, down, _NONE if grow_first != turn else _ALL)


class Morphology:
    def __init__(self, grid: Grid) -> None:
        scratch = grid.bits()
        self._scratch, self._pitch = scratch.flat, scratch.pitch

    def dilate(self, bits: Bits, radius: int) -> None:
        _reshape(bits.flat, self._scratch, self._pitch, radius, radius, True, False)

    def close(self, bits: Bits, across: int, down: int) -> None:
        """Fill the gaps that a rectangle with these half-sides does not fit into."""
        _reshape(bits.flat, self._scratch, self._pitch, across, down, True, True)

    def open(self, bits: Bits, across: int, down: int) -> None:
        """Keep only what a rectangle with these half-sides fits into."""
        _reshape(bits.flat, self._scratch, self._pitch, across, down, False, True)
