"""Notices what moved so slowly that the background took it in."""

from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

from core.refine.align import FIXED_PX
from core.refine.arrays import Picture, Warp, morphed, resized, shrunk, size_of
from core.refine.camera import travel
from core.refine.decolor import COARSE_PIXELS
from core.refine.examine import Examined
from core.refine.light import cell_sums, relight, rough_light
from core.refine.sightings import Looks, sight
from core.rules.shapes import Polygon

PERIOD_S = 1.9
PERIODS = 3
CHANGED_LEVELS = 20.0


class Drift:
    """Every little while, compares the background with what it was a few seconds before."""

    def __init__(self, ignored: Sequence[Polygon]) -> None:
        self._ignored = ignored
        self._earlier: deque[tuple[float, Picture, Warp]] = deque(maxlen=PERIODS)

    def add(self, frame: Examined) -> list[Looks]:
        """The patches that changed by more than their light."""
        if self._earlier and frame.time_s - self._earlier[-1][0] < PERIOD_S:
            return []
        now, size = frame.background.clip(0, 255).astype(np.uint8), size_of(frame.mask)
        same_view = (
            picture for _, picture, pose in self._earlier if travel(frame.pose @ np.linalg.inv(pose), size) < FIXED_PX
        )
        before = next(same_view, None)
        self._earlier.append((frame.time_s, now, frame.pose))
        if before is None:
            return []
        then, small = before.astype(np.float32), shrunk(size, COARSE_PIXELS)
        sums = cell_sums(resized(now, small), resized(then, small), np.ones(small[::-1], np.bool_))
        relight(then, rough_light(sums[None])[0])
        changed = morphed(np.abs(now - then).sum(axis=0) > CHANGED_LEVELS, cv2.MORPH_OPEN)
        return [Looks(*row) for row in sight(changed, now, then, frame.pose, self._ignored).looks]
