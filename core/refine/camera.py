"""Follows the camera's own movement from frame to frame. A fixed camera gives exactly the identity."""

from itertools import pairwise

import cv2
import numpy as np

from core.refine.arrays import Array, Floats, Mask, Size, Warp, resized, shrunk, size_of
from core.results import Image

TRACKED_PIXELS = 24_000
CELLS = 12
"""One corner is followed in each cell of a grid this wide and high, so that motions are ranked by area, not detail."""
LEAST_CORNER = 2e-4
"""As `cornerMinEigenVal` measures it."""
LEAST_POINTS = 12
CONTRAST_SPAN_PX = 9
NOISE_LEVELS = 3.0
PATCH_PX, PYRAMID_LEVELS = 11, 3
MISMATCH_LEVELS = 22.0
"""A patch that still differs by this much on average has been lost."""
AGREE_PX = 0.5
STILL_PX = 0.25
STILL_SHARE = 0.2
"""The camera has not moved while this share of the points has not, whatever the others do."""
AGREED_SHARE = 0.25
RENEW_SHARE = 0.6
RENEW_TRAVEL = 0.05
"""New corners are chosen when fewer than `RENEW_SHARE` still agree, or the view has moved this share of its width."""
BETTER = 0.9
"""A move is believed only if it leaves this share of the whole picture's mismatch. On a bare road, corners mislead."""
LEAP = 0.35
"""A larger move between two frames, as a share of the width, is a mismatch."""


def mapped(warp: Warp, points: Array) -> Array:
    """Where (x, y) rows go under a warp, or under each of a stack of warps."""
    moved = np.column_stack([points, np.ones(len(points))]) @ np.swapaxes(warp, -1, -2)
    return moved[..., :2] / moved[..., 2:]


def corners(size: Size) -> Array:
    return np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * (np.array(size) - 1.0)


def travel(warp: Warp, size: Size) -> float:
    """The furthest that a warp, or any of a stack, moves a corner of the picture, in pixels."""
    return float(np.linalg.norm(mapped(warp, corners(size)) - corners(size), axis=-1).max())


def scaling(source: Size, target: Size) -> Warp:
    """Takes positions in a picture to positions in a resized copy."""
    x, y = target[0] / source[0], target[1] / source[1]
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def _detail(luma: Image) -> Image:
    """The picture with its local brightness and contrast taken out, so that a change of light moves nothing."""
    span = CONTRAST_SPAN_PX, CONTRAST_SPAN_PX
    levels = luma.astype(np.float32)
    levels -= cv2.blur(levels, span)
    levels /= cv2.blur(np.abs(levels), span) + NOISE_LEVELS
    return cv2.convertScaleAbs(levels.clip(-2.5, 2.5), alpha=50, beta=128).astype(np.uint8)


def _spread_corners(detail: Image) -> Floats:
    strength = cv2.cornerMinEigenVal(detail, 5)
    margin = PATCH_PX // 2
    rows, columns = (np.linspace(margin, side - margin, CELLS + 1).astype(int) for side in detail.shape)
    found = []
    for top, bottom in pairwise(rows):
        for left, right in pairwise(columns):
            if top < bottom and left < right:
                _, best, _, (x, y) = cv2.minMaxLoc(strength[top:bottom, left:right])
                if best > LEAST_CORNER:
                    found.append((left + x, top + y))
    return np.array(found, np.float32).reshape(-1, 2)


class CameraPath:
    """Tracks corners from a key frame, so that error builds up only when the key frame is renewed."""

    _from_key: Warp

    def __init__(self, first: Image) -> None:
        self._size = shrunk(size_of(first), TRACKED_PIXELS)
        self._shrink = scaling(size_of(first), self._size)
        self._renew(_detail(resized(first, self._size)))

    def step(self, luma: Image) -> Warp:
        """The warp from the previous frame to this one."""
        detail, before = _detail(resized(luma, self._size)), self._from_key
        now, agreed = self._locate(detail)
        self._from_key = now
        if agreed < RENEW_SHARE or travel(now, self._size) > RENEW_TRAVEL * self._size[0]:
            self._renew(detail)
        if now is before:
            return np.eye(3)
        return np.linalg.inv(self._shrink) @ now @ np.linalg.inv(before) @ self._shrink

    def _renew(self, detail: Image) -> None:
        self._key, self._points, self._from_key = detail, _spread_corners(detail), np.eye(3)

    def _locate(self, detail: Image) -> tuple[Warp, float]:
        """The warp from the key frame, and the share of its points that bear it out."""
        points, before = self._points, self._from_key
        if len(points) < LEAST_POINTS:
            return before, 0.0
        # Without a pyramid first: its coarse levels would drag the scene's points along with a large object.
        for levels in (0, PYRAMID_LEVELS):
            found, good, moved = self._track(detail, levels)
            unmoved = np.count_nonzero(moved < AGREE_PX) / len(points)
            if np.count_nonzero(moved < STILL_PX) >= STILL_SHARE * (len(moved) if levels else len(points)):
                return before, unmoved
        if len(moved) < LEAST_POINTS:
            return before, 0.0
        warp, inliers = cv2.findHomography(points[good], found[good], cv2.RANSAC, AGREE_PX, maxIters=300)
        if warp is None or inliers.sum() < max(LEAST_POINTS, AGREED_SHARE * len(points)):
            return before, 0.0
        if not travel(warp @ np.linalg.inv(before), self._size) < LEAP * self._size[0]:
            return before, 0.0
        if self._mismatch(detail, warp) > BETTER * self._mismatch(detail, before):
            return before, unmoved
        return warp.astype(np.float64), inliers.sum() / len(points)

    def _track(self, detail: Image, levels: int) -> tuple[Floats, Mask, Floats]:
        """Where the points went, which of them were found, and how far those are from where they last were."""
        expected = mapped(self._from_key, self._points).astype(np.float32)
        found, status, error = cv2.calcOpticalFlowPyrLK(
            self._key,
            detail,
            self._points,
            expected.copy(),
            winSize=(PATCH_PX, PATCH_PX),
            maxLevel=levels,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        good = (status.ravel() == 1) & (error.ravel() < MISMATCH_LEVELS)
        return found, good, np.linalg.norm(found - expected, axis=1)[good]

    def _mismatch(self, detail: Image, warp: Warp) -> float:
        moved = cv2.warpPerspective(
            detail, warp, self._size, self._key.copy(), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_TRANSPARENT
        )
        return float(cv2.norm(moved, self._key, cv2.NORM_L1))
