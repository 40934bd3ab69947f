"""A first picture of the empty scene, for DECOLOR to start from.

Started from the frames themselves, as published, DECOLOR takes whatever lingers for background.
"""

from itertools import pairwise

import cv2
import numpy as np

from core.compiled import kernel
from core.refine.arrays import Floats, Mask, Picture, blurred, morphed
from core.refine.light import cell_sums, relight, rough_light, undone
from core.refine.texture import outlines

SAMPLE_FRAMES = 18
LEADING_FRAMES = 3
"""These always join the sample, as a clip's first frames are the likeliest to show the scene empty."""
ALIKE_LEVELS = 15.0
"""Summed over the three channels."""
GHOST_OUTLINE = 0.7
GHOST_PIXELS = 12
STEADY_SHARE = 0.6
"""Of a ghost's pixels, which must not have changed since the sample before. The scene keeps still; objects do not."""
CALM_QUANTILE = 0.125


def first_still(clip: Picture, seen: Mask) -> tuple[Floats, Floats]:
    """The empty scene, and each pixel's variance at its calmest."""
    spread = np.linspace(0, len(clip) - 1, SAMPLE_FRAMES).round().astype(int)
    chosen = np.union1d(spread, np.arange(min(LEADING_FRAMES, len(clip))))
    frames, seen = clip[chosen], seen[chosen]
    pictures = frames.astype(np.float32)
    typical = _quantile(pictures, seen, 0.5)
    light = rough_light(np.stack([cell_sums(frame, typical, shown) for frame, shown in zip(frames, seen, strict=True)]))
    for picture, undo in zip(pictures, undone(light), strict=True):
        relight(picture, undo)
    still = _commonest(pictures, seen)
    for before, now in pairwise([*range(len(pictures)), *range(len(pictures) - 2, -1, -1)]):
        _lay_ghosts(still, pictures[now], pictures[before], seen[now] & seen[before])
    return still, _quantile(blurred(np.diff(pictures, axis=0) ** 2), seen[1:] & seen[:-1], CALM_QUANTILE)


def _quantile(pictures: Floats, seen: Mask, share: float) -> Floats:
    """Over the pictures that see each pixel, or over all if none does."""
    seen = seen | ~seen.any(axis=0)
    ordered = np.where(seen[:, None], pictures, np.float32(np.inf))
    ordered.sort(axis=0)
    return np.take_along_axis(ordered, (share * seen.sum(axis=0)).astype(int)[None, None], axis=0)[0]


def _commonest(pictures: Floats, seen: Mask) -> Floats:
    votes = _popularity(pictures.reshape(len(pictures), 3, -1), seen.reshape(len(seen), -1)).reshape(seen.shape)
    return np.take_along_axis(pictures, (blurred(votes) * seen).argmax(axis=0)[None, None], axis=0)[0]


@kernel
def _popularity(pictures: Floats, seen: Mask) -> Floats:
    """For each pixel of each picture, how many of the pictures show much the same there."""
    votes = np.ones(seen.shape, np.float32)
    for first in range(len(pictures)):
        for second in range(first):
            a, b = pictures[first], pictures[second]
            mine, theirs, here, there = votes[first], votes[second], seen[first], seen[second]
            for x in range(len(mine)):
                distance = abs(a[0, x] - b[0, x]) + abs(a[1, x] - b[1, x]) + abs(a[2, x] - b[2, x])
                vote = max(np.float32(0), np.float32(1) - distance / np.float32(ALIKE_LEVELS))
                vote *= np.float32(here[x] & there[x])
                mine[x] += vote
                theirs[x] += vote
    return votes


def _lay_ghosts(still: Floats, picture: Floats, before: Floats, seen: Mask) -> None:
    """Where the picture steadily differs from `still`, and only `still` has the outline, the picture is right."""
    differs = (np.abs(picture - still).sum(axis=0) > ALIKE_LEVELS) & seen
    differs = morphed(morphed(differs, cv2.MORPH_CLOSE), cv2.MORPH_OPEN)
    labels, ratios, *_ = outlines(differs, picture, still)
    if ratios.min() >= GHOST_OUTLINE:
        return
    steady = differs & (np.abs(picture - before).sum(axis=0) < ALIKE_LEVELS)
    area, steady_area = (np.bincount(labels[pixels], minlength=len(ratios)) for pixels in (differs, steady))
    ghost = (ratios < GHOST_OUTLINE) & (area >= GHOST_PIXELS) & (steady_area > STEADY_SHARE * area)
    np.copyto(still, picture, where=morphed(ghost[labels], cv2.MORPH_DILATE) & seen)
