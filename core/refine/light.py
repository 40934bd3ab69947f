"""Light that drifts across the scene: a smooth gain and tint for each frame.

A beam or a cloud's edge is somewhere else in every frame, so no low-rank background can follow it.
"""

import cv2
import numpy as np

from core.compiled import kernel
from core.refine.arrays import DARKEST, NEUTRAL, Floats, Mask, Picture, resized, size_of

CELL_PX = 4
WHITE = 235
MEDIAN_SPAN = 0.37
"""Of the picture's mean side. The first estimate ignores whatever fills less than half of such a square."""
NEAR, FAR = 0.07, 0.2
"""Smoothing radii, as fractions of the picture's mean side."""
FAR_SHARE = 0.05
"""The far estimate's weight, which tells only where objects cover the near one."""
LOG_STEPS = 64
"""Per unit of log gain, when gains are held in bytes."""


@kernel
def cell_sums(frame: Picture, background: Floats, usable: Mask) -> Floats:
    """For each cell, over its usable pixels: their count, then the frame's three channels, then the background's."""
    height, width = usable.shape
    sums = np.zeros((7, (height + CELL_PX - 1) // CELL_PX, (width + CELL_PX - 1) // CELL_PX), np.float32)
    columns = np.zeros((7, sums.shape[2] * CELL_PX), np.float32)
    for row in range(sums.shape[1]):
        columns.fill(0)
        for y in range(row * CELL_PX, min(height, (row + 1) * CELL_PX)):
            for x in range(width):
                columns[0, x] += np.float32(usable[y, x])
            for channel in range(3):
                zero = np.float32(NEUTRAL if channel else DARKEST)
                for x in range(width):
                    use = np.float32(usable[y, x])
                    columns[1 + channel, x] += use * (np.float32(frame[channel, y, x]) - zero)
                    columns[4 + channel, x] += use * (background[channel, y, x] - zero)
        for kind in range(7):
            for column in range(sums.shape[2]):
                for x in range(CELL_PX):
                    sums[kind, row, column] += columns[kind, column * CELL_PX + x]
    return sums


def _light(sums: Floats) -> Floats:
    """Gain, and the two chroma shifts that the gain leaves, shaped (frames, 3, rows, columns)."""
    count = sums[:, :1] + 1e-3
    gain = (np.maximum(sums[:, 1:2], 0) + 1e-1) / (np.maximum(sums[:, 4:5], 0) + 1e-1)
    return np.concatenate([gain, (sums[:, 2:4] - gain * sums[:, 5:7]) / count], axis=1)


def rough_light(sums: Floats) -> Floats:
    """The light, by a median that needs no knowledge of where the objects are."""
    light = _light(sums)
    light[:, 0] = np.log(light[:, 0]) * LOG_STEPS
    empty = sums[:, :1] == 0
    for frame in np.flatnonzero(empty.any(axis=(1, 2, 3)) & ~empty.all(axis=(1, 2, 3))):
        light[frame][:, empty[frame, 0]] = np.median(light[frame][:, ~empty[frame, 0]], axis=1, keepdims=True)
    levels = np.clip(light + (NEUTRAL + 0.5), 0, 255).astype(np.uint8).transpose(0, 2, 3, 1)
    span = max(3, int(MEDIAN_SPAN * np.sqrt(sums[0, 0].size)) | 1)
    light = np.stack([cv2.medianBlur(np.ascontiguousarray(cells), span) for cells in levels])
    light = light.transpose(0, 3, 1, 2).astype(np.float32, order="C") - NEUTRAL
    light[:, 0] = np.exp(light[:, 0] / LOG_STEPS)
    return light


def smooth_light(sums: Floats) -> Floats:
    """The light, from sums that leave the objects out. Inside an object it is taken from further away."""
    rows, columns = sums.shape[2:]

    def smoothed(radius: float) -> Floats:
        down, across = (
            np.exp(-0.5 * np.subtract.outer(places, places) ** 2 / (radius**2 * rows * columns)).clip(1e-6)
            for places in (np.arange(rows, dtype=np.float32), np.arange(columns, dtype=np.float32))
        )
        return (down / down.sum(1, keepdims=True)) @ sums @ (across / across.sum(0))

    return _light(smoothed(NEAR) + FAR_SHARE * smoothed(FAR))


def undone(light: Floats) -> Floats:
    """The light that reverses `light`."""
    return np.concatenate([np.ones_like(light[:, :1]), -light[:, 1:]], axis=1) / light[:, :1]


def relight(background: Floats, light: Floats) -> Floats:
    """Apply one frame's light to its background, in place."""
    _relight(background.reshape(3, -1), *resized(light, size_of(background)).reshape(3, -1))
    return background


@kernel
def _relight(background: Floats, gain: Floats, blue: Floats, red: Floats) -> None:
    dark, neutral = np.float32(DARKEST), np.float32(NEUTRAL)
    y, u, v = background[0], background[1], background[2]
    for x in range(len(gain)):
        y[x] = min((y[x] - dark) * gain[x] + dark, max(y[x], np.float32(WHITE)))
    for x in range(len(gain)):
        u[x] = (u[x] - neutral) * gain[x] + neutral + blue[x]
    for x in range(len(gain)):
        v[x] = (v[x] - neutral) * gain[x] + neutral + red[x]
