"""The kinds of array that refinement passes around, and a few things done to all of them."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from core.results import Image, Planes

Picture = NDArray[np.uint8]
"""Limited-range Y, U and V at full resolution, shaped (3, height, width). A clip is (frames, 3, height, width)."""
Mask = NDArray[np.bool_]
Floats = NDArray[Any]
"""Always float32, which the type stubs of OpenCV and NumPy lose track of."""
Warp = NDArray[Any]
"""A 3x3 projective map of pixel positions, or a stack of them."""
Cue = NDArray[np.int8]
"""How strongly each pixel seems to move, in `CUE_STEPS` per unit: -1 is plainly background, 0 is undecided."""
Array = NDArray[Any]
Size = tuple[int, int]
"""Width and height."""
Region = tuple[slice, slice]

CUE_STEPS = 32
NEUTRAL = 128
DARKEST = 12
"""The level that ratios are taken from. It lies a little below black, where ratios would be mere noise."""
SQUARE = np.ones((3, 3), np.uint8)


def size_of(array: Array) -> Size:
    return array.shape[-1], array.shape[-2]


def shrunk(size: Size, pixels: int) -> Size:
    """The size divided by the whole number that brings its area closest to `pixels`."""
    divisor = max(1, round(math.sqrt(size[0] * size[1] / pixels)))
    return max(1, size[0] // divisor), max(1, size[1] // divisor)


def resized(planes: Array, size: Size) -> Array:
    """Resize the last two axes."""
    if planes.dtype == np.bool_:
        return _resized(planes.view(np.uint8), size, cv2.INTER_NEAREST_EXACT).view(np.bool_)
    return _resized(planes, size, cv2.INTER_AREA if size[0] < planes.shape[-1] else cv2.INTER_LINEAR)


def _resized(planes: Array, size: Size, interpolation: int) -> Array:
    out = np.empty((*planes.shape[:-2], size[1], size[0]), planes.dtype)
    for index in np.ndindex(planes.shape[:-2]):
        cv2.resize(planes[index], size, out[index], interpolation=interpolation)
    return out


def blurred(planes: Floats) -> Floats:
    """The mean of each 3x3 neighbourhood in the last two axes."""
    out = np.empty(planes.shape, np.float32)
    for index in np.ndindex(planes.shape[:-2]):
        cv2.blur(planes[index], (3, 3), out[index])
    return out


def edges(picture: Floats) -> Floats:
    """The range of each 3x3 neighbourhood in each channel."""
    return np.stack([cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, SQUARE) for plane in picture])


def morphed(mask: Mask, operation: int, times: int = 1) -> Mask:
    return cv2.morphologyEx(mask.view(np.uint8), operation, SQUARE, iterations=times).view(np.bool_)


def blobs(mask: Mask) -> tuple[int, NDArray[np.int32]]:
    """How many labels there are, the background's 0 included, and each pixel's."""
    count, labels = cv2.connectedComponents(mask.view(np.uint8))
    return count, labels.astype(np.int32, copy=False)


def distances(mask: Mask) -> Floats:
    """From each pixel to the mask."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)


def surroundings(mask: Mask, margin: int) -> Region:
    """The box around the mask's pixels, widened by `margin`."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return slice(max(0, y - margin), y + height + margin), slice(max(0, x - margin), x + width + margin)


def as_cue(strength: Floats) -> Cue:
    return np.clip(strength * CUE_STEPS, -127, 127).astype(np.int8)


def as_image(mask: Mask) -> Image:
    return mask.view(np.uint8) * np.uint8(255)


def unpack(planes: Planes, out: Picture) -> None:
    out[0] = planes.y
    cv2.resize(planes.u, size_of(out), out[1])
    cv2.resize(planes.v, size_of(out), out[2])


def as_bgr(picture: Picture | Floats) -> Image:
    # BT.601, limited range; the columns are Y, U, V and an offset.
    matrix = np.array([[1.164, 2.017, 0, -276.8], [1.164, -0.392, -0.813, 135.6], [1.164, 0, 1.596, -222.9]])
    return cv2.transform(np.dstack(tuple(picture.clip(0, 255).astype(np.uint8))), matrix).astype(np.uint8)
