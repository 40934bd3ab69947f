"""Lays a clip's frames over one another on a shared canvas: DECOLOR's τ."""

import math

import cv2
import numpy as np

from core.refine.arrays import Array, Floats, Mask, Picture, Size, Warp, resized, size_of
from core.refine.camera import corners, mapped, scaling, travel

FIXED_PX = 0.5
"""A camera that moves less than this is fixed."""
MAX_MARGIN = 0.75
"""How far the canvas may reach beyond the middle frame, as a share of its side."""
STEP_PIXELS = 6000
ROBUST_SIGMAS = 2.0
DAMPING = 2e-3
"""Holds back the parameters that the picture says little about, as along a bare road."""
MAX_STEP_PX = 3.0


class Aligned:
    """`frames` are the clip's on the canvas, `seen` says where each has data, and `clear` where, besides, nothing
    is known to move.

    `warps` take canvas positions to each frame's. For a fixed camera, the canvas is the clip itself.
    """

    def __init__(self, clip: Picture, moving: Mask | None, warps: Warp, size: Size, fixed: bool) -> None:
        self._clip, self._moving, self.warps, self.size, self.fixed = clip, moving, warps, size, fixed
        shape = len(clip), size[1], size[0]
        if fixed:
            self.frames, self.seen = clip, np.broadcast_to(np.ones(shape[1:], np.bool_), shape)
            self.clear = self.seen if moving is None else ~moving
        else:
            self.frames, self.seen = np.empty((len(clip), 3, *shape[1:]), np.uint8), np.empty(shape, np.bool_)
            self.clear = self.seen if moving is None else np.empty(shape, np.bool_)
            for frame in range(len(clip)):
                self._draw(frame)

    def _draw(self, frame: int) -> None:
        warp, inverse = self.warps[frame], cv2.WARP_INVERSE_MAP
        for source, target in zip(self._clip[frame], self.frames[frame], strict=True):
            cv2.warpPerspective(source, warp, self.size, target, cv2.INTER_LINEAR | inverse, cv2.BORDER_REPLICATE)
        kinds = np.ones(self._clip.shape[2:], np.uint8) + (False if self._moving is None else self._moving[frame])
        kinds = cv2.warpPerspective(kinds, warp, self.size, flags=cv2.INTER_NEAREST | inverse)
        self.seen[frame], self.clear[frame] = kinds > 0, kinds == 1

    def back(self, planes: Array, frame: int) -> Array:
        """A plane of the canvas, or several, as the frame sees it."""
        if self.fixed:
            return planes
        if planes.ndim > 2:
            return np.stack([self.back(plane, frame) for plane in planes])
        return cv2.warpPerspective(planes, self.warps[frame], size_of(self._clip), borderMode=cv2.BORDER_REPLICATE)

    def forget_frames(self) -> None:
        """Free the memory of all but the warps."""
        del self.frames, self.seen, self.clear, self._moving

    def improve(self, frame: int, background: Floats, known: Mask) -> None:
        """One Gauss-Newton step towards the background's luma, on the pixels known to show it."""
        usable = cv2.erode((known & self.clear[frame]).view(np.uint8), np.ones((3, 3), np.uint8))
        step = _gauss_newton(self.frames[frame, 0], background, usable.view(np.bool_))
        if travel(step, self.size) < MAX_STEP_PX:
            self.warps[frame] = self.warps[frame] @ step
            self._draw(frame)


class Layout:
    """Where a clip's frames lie on a canvas that holds them all, at whatever scale they are wanted."""

    def __init__(self, poses: Warp, size: Size) -> None:
        """`poses` take the positions of any one view to each frame's."""
        warps = poses @ np.linalg.inv(poses[len(poses) // 2])
        self.travel_px = travel(warps, size)
        self.fixed = self.travel_px < FIXED_PX
        if self.fixed:
            warps = np.tile(np.eye(3), (len(poses), 1, 1))
        reach = mapped(np.linalg.inv(warps), corners(size)).reshape(-1, 2)
        reach = np.clip(reach, -MAX_MARGIN * np.array(size), (1 + MAX_MARGIN) * np.array(size))
        (left, top), (right, bottom) = reach.min(axis=0).round(), reach.max(axis=0).round()
        self.frame_size, self.size = size, (int(right - left) + 1, int(bottom - top) + 1)
        self.warps = warps @ np.array([[1, 0, left], [0, 1, top], [0, 0, 1]])

    def align(self, clip: Picture, moving: Mask | None, frame_size: Size) -> Aligned:
        """The clip on the canvas, with its frames resized to `frame_size` first."""
        width, height = (max(1, round(self.size[i] * frame_size[i] / self.frame_size[i])) for i in (0, 1))
        warps = scaling(self.frame_size, frame_size) @ self.warps @ scaling((width, height), self.size)
        if frame_size != self.frame_size:
            clip, moving = resized(clip, frame_size), None if moving is None else resized(moving, frame_size)
        return Aligned(clip, moving, warps, (width, height), self.fixed)

    def adopt(self, aligned: Aligned, frame_size: Size) -> None:
        """Take over the improvements made to `aligned`."""
        if not self.fixed:
            self.warps = scaling(frame_size, self.frame_size) @ aligned.warps @ scaling(self.size, aligned.size)


def _gauss_newton(luma: Picture, background: Floats, usable: Mask) -> Warp:
    """The small projective warp that best takes the background's positions to the picture's."""
    height, width = usable.shape
    stride = max(1, round(math.sqrt(usable.size / STEP_PIXELS)))
    rows, columns = (1 + stride * places for places in np.nonzero(usable[1:-1:stride, 1:-1:stride]))
    if len(rows) < 32:
        return np.eye(3)
    at, picture, target = rows * width + columns, luma.ravel(), background.ravel()
    error = target[at] - picture[at]
    # The mean of both pictures' slopes converges faster than either.
    across, down = (
        (target[at + step] - target[at - step] + picture[at + step] - picture[at - step]) / 4 for step in (1, width)
    )
    scale = max(width, height) / 2
    x, y = np.float32((columns - width / 2) / scale), np.float32((rows - height / 2) / scale)
    radial = -(across * x + down * y)
    jacobian = np.stack([across * x, across * y, across, down * x, down * y, down, radial * x, radial * y])
    spread = ROBUST_SIGMAS * (np.abs(error).mean() + 0.5)
    # An error that half a pixel of misalignment would explain is no outlier.
    weighted = jacobian / (1 + error**2 / (spread**2 + (across**2 + down**2) / 4))
    normal = (weighted @ jacobian.T).astype(np.float64)
    change = np.linalg.solve(normal + (DAMPING * np.trace(normal) / 8 + 1) * np.eye(8), weighted @ error) / scale
    centred = np.array([[1, 0, -width / 2], [0, 1, -height / 2], [0, 0, scale]])
    return np.linalg.inv(centred) @ (np.eye(3) + np.append(change, 0).reshape(3, 3)) @ centred
