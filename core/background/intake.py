"""Copies a camera frame into the working layout, moved against shake and lightly smoothed.

The 3x3 binomial filter cuts sensor noise to three eighths, and lets the glitter of leaves and water cancel out.
"""

import numpy as np
from numba import types

from core.compiled import inner, live_kernel
from core.grid import GREY, TILE_HEIGHT, TILE_WIDTH, Array, Grid
from core.lanes import LANES, load, load_interleaved, prefetch, store
from core.results import Image, Planes

STEPS = 4  # a shift is a whole number of these parts of a pixel

AHEAD = 4  # rows; the frame comes from main memory

_PLANE = types.Array(types.uint8, 2, "A", readonly=True)


def split_planes(frame: Image | Planes, width: int, height: int) -> Planes:
    """Check a frame against its stated size, and find its planes without copying them."""
    if isinstance(frame, np.ndarray):
        if frame.dtype != np.uint8 or frame.shape != (height * 3 // 2, width):
            raise ValueError(
                f"expected I420 bytes of shape {(height * 3 // 2, width)}, not {frame.dtype} {frame.shape}"
            )
        frame = np.ascontiguousarray(frame)
        chroma = frame[height:].reshape(-1)[: height // 2 * (width // 2) * 2].reshape(2, height // 2, width // 2)
        return Planes(frame[:height], chroma[0], chroma[1])
    y, u, v = frame
    if y.shape != (height, width) or u.shape != v.shape or u.shape[0] < height // 2 or u.shape[1] < width // 2:
        raise ValueError(f"expected planes for {width}x{height}, not of shapes {y.shape}, {u.shape} and {v.shape}")
    if not y.dtype == u.dtype == v.dtype == np.uint8:
        raise ValueError(f"expected planes of bytes, not {y.dtype}")
    if y.strides[1] == u.strides[1] == v.strides[1] == 1:
        return frame
    return Planes(*map(np.ascontiguousarray, frame))


@inner
def _clamp(index: int, size: int) -> int:
    return min(max(index, 0), size - 1)


@inner
def _whole_and_weights(shift: int) -> tuple[int, int, int]:
    """Whole pixels, and the weights in eighths of the neighbours before and after, which supply the rest."""
    whole = (shift + STEPS // 2) // STEPS
    rest = shift - whole * STEPS
    return whole, 2 - rest, 2 + rest


@inner
def _copy_luma(luma: Array, picture: Array, line: Array, shift_x: int, shift_y: int) -> None:
    height, width = luma.shape
    across, left, right = _whole_and_weights(shift_x)
    down, above, below = _whole_and_weights(shift_y)
    margin = (len(line) - picture.shape[1]) // 2
    end = (width + TILE_WIDTH - 1) // TILE_WIDTH * TILE_WIDTH
    for y in range(-1, picture.shape[0] * 2 // 3 - 2 * TILE_HEIGHT + 1):
        top, middle, bottom = _clamp(y + down - 1, height), _clamp(y + down, height), _clamp(y + down + 1, height)
        if width >= LANES:
            for start in range(0, width, LANES):
                x = min(start, width - LANES)
                column = load(luma, (top, x)) * above + load(luma, (middle, x)) * 4 + load(luma, (bottom, x)) * below
                store(line, (margin + x,), column)
        else:
            for x in range(width):
                line[margin + x] = luma[top, x] * above + luma[middle, x] * 4 + luma[bottom, x] * below
        for x in range(across - 1, 0):
            line[margin + x] = line[margin]
        for x in range(width, end + across + 1):
            line[margin + x] = line[margin + width - 1]
        row = y + TILE_HEIGHT
        for x in range(0, end, LANES):
            at = margin + x + across
            prefetch(luma, (bottom + AHEAD, x))
            smooth = load(line, (at - 1,)) * left + load(line, (at,)) * 4 + load(line, (at + 1,)) * right
            store(picture, (row, x + TILE_WIDTH), (smooth + 32) >> 6)
        picture[row, TILE_WIDTH - 1] = picture[row, TILE_WIDTH]
        picture[row, TILE_WIDTH + end] = picture[row, TILE_WIDTH + end - 1]


@inner
def _copy_chroma(u: Array, v: Array, picture: Array, columns: int, shift_x: int, shift_y: int) -> None:
    height, width = u.shape
    across, down = (shift_x + STEPS) // (2 * STEPS), (shift_y + STEPS) // (2 * STEPS)
    rows, padded = picture.shape[0] * 2 // 3, -(-2 * columns // TILE_WIDTH) * TILE_WIDTH // 2
    for y in range(rows // 2 - TILE_HEIGHT):
        source, row = _clamp(y + down, height), rows + y + TILE_HEIGHT // 2
        first, last = max(-across, 0), min(width - across, columns)
        if last - first < LANES // 2:
            last = first = 0
        for start in range(first, last, LANES // 2):
            x = min(start, last - LANES // 2)
            prefetch(u, (source + AHEAD, x))
            prefetch(v, (source + AHEAD, x))
            store(picture, (row, 2 * x + TILE_WIDTH), load_interleaved(u, v, (source, x + across)))
        for edge in range(last - first, padded):  # those before `first`, and from `last` on
            x = edge - (last - first) if edge < last else edge
            picture[row, 2 * x + TILE_WIDTH] = u[source, _clamp(x + across, width)]
            picture[row, 2 * x + TILE_WIDTH + 1] = v[source, _clamp(x + across, width)]


@live_kernel
def _copy(luma: Array, u: Array, v: Array, picture: Array, line: Array, shift_x: int, shift_y: int) -> None:
    _copy_luma(luma, picture, line, shift_x, shift_y)
    _copy_chroma(u, v, picture, (luma.shape[1] + 1) // 2, shift_x, shift_y)


class Intake:
    def __init__(self, grid: Grid, reach: int = 0) -> None:
        self.picture, self.previous = grid.picture(), grid.picture()
        self.picture[grid.rows :] = self.previous[grid.rows :] = GREY
        self._line = np.zeros(grid.stride + 2 * (reach + LANES), np.int16)
        if not _copy.signatures:  # type: ignore[attr-defined]
            # One compilation serves planes that are packed or padded, writable or not.
            arguments = (*[_PLANE] * 3, types.uint8[:, ::1], types.int16[::1], types.int64, types.int64)
            _copy.compile(arguments)  # type: ignore[attr-defined]
            _copy.disable_compile()  # type: ignore[attr-defined]

    def advance(self) -> None:
        self.picture, self.previous = self.previous, self.picture

    def take(self, planes: Planes, shift: tuple[int, int] = (0, 0)) -> None:
        """Afterwards the picture at (x, y) shows the frame at (x, y) + shift / STEPS."""
        _copy(planes.y, planes.u, planes.v, self.picture, self._line, *shift)
