"""The motion cue: how far optical flow departs from the motion of the scene as a whole."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from core.refine.arrays import CUE_STEPS, SQUARE, Cue, Floats, Picture, as_cue, resized, size_of
from core.results import Image

SMALLEST_SIDE_PX = 32
"""DIS refuses smaller pictures."""
SAMPLES, AGREE_PX = 1200, 0.7
"""The scene's motion is the homography that most of this many flow vectors agree with."""
CLEAR_PX, MAX_GAP_FRAMES = 3.0, 4
"""Frames are compared far enough apart for the fastest thing in them to move this far."""
LEAST_PX = 0.6
SCATTER = 5.0
"""A departure counts from `LEAST_PX`, from this many times the usual one, which parallax and noise set..."""
FASTEST_SHARE, NEARBY = 0.35, 0.15
"""...and from this share of the fastest in a square of that share of the picture's side, as flow spills from an
object over plain surroundings."""
NOISE_LEVELS, SLIP_PX = 1.5, 0.15
"""What noise, and a slight misalignment at an edge, may add to the difference between two frames."""
FLOW_WEIGHT, MATCH_WEIGHT, MISFIT_WEIGHT = 0.6, 1.2, 0.35
MISFIT_LEVELS = 10.0
BIAS = 0.45
"""Leaves flow alone barely enough to make a pixel an object's."""
SMALL_STRIDE = 6


class _Comparison(NamedTuple):
    departure: Floats
    """In pixels."""
    scene_error: Floats
    """How badly the other frame matches where the scene's motion says it should, in grey levels."""
    flow_error: Floats


def flow_cues(clip: Picture, first: int = 0) -> Cue:
    """The cue of each frame from `first` on."""
    cues, size = np.full((len(clip) - first, *clip.shape[2:]), -CUE_STEPS, np.int8), size_of(clip)
    if len(clip) == 1:
        return cues
    working = max(size[0], SMALLEST_SIDE_PX), max(size[1], SMALLEST_SIDE_PX)
    lumas = clip[:, 0] if working == size else resized(clip[:, 0], working)
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    solver.setPatchStride(4)
    solver.setGradientDescentIterations(12)
    solver.setVariationalRefinementIterations(3)
    grid = np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in working)))
    gap = 0
    for frame in [first, *range(first, len(clip))]:  # the first look only finds the gap
        # Background that the object is about to cover is still to be seen in an earlier frame, and vice versa.
        others = {max(frame - (gap or 1), 0), min(frame + (gap or 1), len(clip) - 1)} - {frame}
        compared = [_compare(lumas[frame], lumas[other], solver, grid) for other in others]
        best = _Comparison(*(cv2.patchNaNs(np.fmin(*pair)) for pair in zip(compared[0], compared[-1], strict=True)))
        cues[frame - first] = as_cue(resized(_strength(best, lumas[frame]), size))
        fastest = float(_solid(best.departure).max()) / min(abs(other - frame) for other in others)
        gap = min(MAX_GAP_FRAMES, math.ceil(CLEAR_PX / (fastest + 0.01)))
    return cues


def _solid(departure: Floats) -> Floats:
    """A small copy, without specks."""
    return cv2.erode(departure[::SMALL_STRIDE, ::SMALL_STRIDE], SQUARE)


def _compare(luma: Image, other: Image, solver: cv2.DISOpticalFlow, grid: Floats) -> _Comparison:
    by_flow = grid + solver.calc(luma, other, None)  # type: ignore[call-overload]
    stride = max(1, round(math.sqrt(luma.size / SAMPLES)))
    sample = slice(stride // 2, None, stride)
    start, end = (places[sample, sample].reshape(-1, 2) for places in (grid, by_flow))
    warp, _ = cv2.findHomography(start, end, cv2.RANSAC, AGREE_PX, maxIters=500)
    by_scene = grid if warp is None else cv2.perspectiveTransform(grid, warp)
    scene_error, flow_error = (
        cv2.absdiff(cv2.remap(other, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), luma)
        for places in (by_scene, by_flow)
    )
    departure = cv2.magnitude(*cv2.split(by_flow - by_scene))
    outside = cv2.inRange(by_scene, (-0.5, -0.5), np.subtract(size_of(luma), 0.5)) == 0
    compared = _Comparison(
        departure, *(cv2.boxFilter(error, cv2.CV_32F, (3, 3)) for error in (scene_error, flow_error))
    )
    for measure in compared:
        measure[outside] = np.nan
    return compared


def _strength(compared: _Comparison, luma: Image) -> Floats:
    departure, scene_error, flow_error = compared
    small = departure[::SMALL_STRIDE, ::SMALL_STRIDE]
    span = int(NEARBY * math.sqrt(small.size)) | 1
    fastest = cv2.dilate(_solid(departure), np.ones((span + 2, span + 2), np.uint8))
    least = max(LEAST_PX, SCATTER * float(np.median(small)))
    threshold = resized(np.maximum(FASTEST_SHARE * cv2.blur(fastest, (3, 3)), least), size_of(luma))
    moves = np.minimum(departure / threshold - 1, 1)
    # Flow is a guess where there is no detail. Where there is, the frames themselves say which motion is right.
    noise = NOISE_LEVELS + SLIP_PX * cv2.morphologyEx(luma, cv2.MORPH_GRADIENT, SQUARE).astype(np.float32)
    match = np.clip(np.log((scene_error + noise) / (flow_error + noise)), -1, 1)
    # A thin or fast limb, which flow misses, matches under neither.
    misfit = np.clip((scene_error - noise) / MISFIT_LEVELS, 0, 3)
    return FLOW_WEIGHT * moves + MATCH_WEIGHT * match + MISFIT_WEIGHT * misfit - BIAS
