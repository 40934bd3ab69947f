"""The layout that all live stages share.

Every plane has a margin of one tile, so kernels read their neighbours without testing for the edge, and all
coordinates inside the pipeline include that margin. Chroma planes have half the rows, with U and V taking turns.
A bit plane holds one pixel a bit, the leftmost in the lowest: as `words` for morphology, as `groups` for lanes.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from core.compiled import inner
from core.lanes import LANES

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any
"""One element of a structured array, whose fields kernels reach as attributes."""
View = tuple[int, int, int, int]
"""Left, top, right, bottom."""

signed: Any = np.int64
"""Widens a small integer inside a kernel. Numba subtracts bytes without a sign, and its `int` changes nothing."""

TILE_WIDTH = LANES  # pixels
TILE_HEIGHT = 8  # pixels
WORD = 64  # pixels
CACHE_LINE = 64  # bytes
BLACK = 16  # luma
WHITE = 235  # luma
GREY = 128  # chroma


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> Array:
    """An array whose vectors never straddle a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


@inner
def chroma_row(picture: Array, row: int) -> int:
    return picture.shape[0] // 3 * 2 + (row >> 1)


class Bits:
    def __init__(self, rows: int, stride: int) -> None:
        self.words = aligned_zeros((rows, stride // WORD), np.uint64)
        self.groups = self.words.view(np.uint16)
        self.flat = self.words.reshape(-1)
        self.pitch = stride // WORD

    def unpacked(self) -> Array:
        return np.unpackbits(self.words.view(np.uint8), axis=1, bitorder="little")


class Grid:
    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self.tiles_across = -(-width // TILE_WIDTH) + 2
        self.tiles_down = -(-height // TILE_HEIGHT) + 2
        self.rows = self.tiles_down * TILE_HEIGHT
        self.stride = -(-self.tiles_across * TILE_WIDTH // WORD) * WORD
        self.span = math.sqrt(width * height)
        """The length, in pixels, of which distances are fractions."""

    def plane(self) -> Array:
        return aligned_zeros((self.rows, self.stride), np.uint8)

    def picture(self) -> Array:
        """Luma rows, then chroma rows."""
        return aligned_zeros((self.rows * 3 // 2, self.stride), np.uint8)

    def tiles(self, dtype: type) -> Array:
        return np.zeros((self.tiles_down, self.tiles_across), dtype)

    def bits(self) -> Bits:
        return Bits(self.rows, self.stride)

    def box(self, view: View) -> Bits:
        left, top, right, bottom = view
        bits, line = self.bits(), (1 << right) - (1 << left)
        bits.words[top:bottom] = np.frombuffer(line.to_bytes(self.stride // 8, "little"), np.uint64)
        return bits
