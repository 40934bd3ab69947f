"""Whole objects from their moving parts: Liu and Gleicher, "Learning color and locality cues for moving object
detection and segmentation", 2009.

As in the paper, a pixel's score adds up motion, colour and locality, and a minimum cut decides. Where the objects
move as a whole, motion is the better witness and colour only trims. Where most of a subject keeps still, colour leads.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from core.compiled import kernel
from core.refine.arrays import CUE_STEPS, Cue, Floats, Mask, Picture, distances, morphed, surroundings
from core.refine.bodies import View, still_bodies
from core.refine.colour import learn_colours, look_up
from core.refine.mincut import LINKS, min_cut

STRONG_CUE = 0.5
KEY_SHARE = 2e-4
"""A key frame has a strong cue in at least this share of its pixels..."""
KEY_SPREAD = 0.15
"""...lying within this share of the picture's mean side of their centre, or closer together than in most frames."""
KEY_FRAMES = 12
RIM_PX = 2, 5
REST_REACH = 2.5
"""The rest of the scene starts this many times the parts' size away from them."""

SMOOTHNESS, EDGE_LEVELS = 4.0, 4.5
"""Parting two neighbours of one colour costs `SMOOTHNESS`; half that when they differ by `EDGE_LEVELS`."""
LEAST_SMOOTHNESS = 0.15
COLOUR_BIAS = 0.4
LOCALITY_WEIGHT = 0.5
LOCALITY_REACH = 0.35
"""The deviation of the locality Gaussian, as a share of the object's size (the square root of its area)."""


class _Weighting(NamedTuple):
    colour: float
    least_log_ratio: float
    most_log_ratio: float


MOTION_LEADS = _Weighting(0.25, -2.0, 4.0)
COLOUR_LEADS = _Weighting(1.0, -3.0, 2.5)


class CutOut:
    """Give it the windows of a clip in turn."""

    def __init__(self) -> None:
        self._resting: View | None = None
        """The last view of a mostly still subject, who may not move at all in the next window."""

    def masks(self, clip: Picture, cues: Cue) -> Mask:
        masks = np.zeros(cues.shape, np.bool_)
        keys = _key_frames(cues)
        for frame in keys:
            masks[frame] = moving_parts(clip[frame], cues[frame])
        keys = [frame for frame in keys if masks[frame].any()]
        views = [(clip[frame], masks[frame]) for frame in keys]
        resting, self._resting = self._resting, None
        bodies = still_bodies(views) if views else []
        if bodies:
            masks[keys] = [body for _, body in bodies]
        if resting and (bodies or not views):
            bodies.append(resting)
            masks[0], keys = resting[1], [0, *keys]
        colours = _learn_colours(bodies or views) if keys else None
        weighting = COLOUR_LEADS if bodies else MOTION_LEADS

        # Locality is carried forwards from the first key frame, and then backwards over every frame.
        last = len(clip) - 1
        for frame in [*range(keys[0] if keys else last, last), *range(last, -1, -1)]:
            nearby = np.logical_or.reduce(masks[max(0, frame - 1) : frame + 2])
            if colours is not None and nearby.any():
                masks[frame] = _whole_objects(clip[frame], cues[frame], colours, weighting, nearby)
            else:
                masks[frame] = moving_parts(clip[frame], cues[frame])
        if bodies and views and masks[last].any():
            self._resting = clip[last].copy(), masks[last].copy()
        return masks


def _key_frames(cues: Cue) -> list[int]:
    spreads = {}
    for frame, cue in enumerate(cues):
        strong = cue > int(STRONG_CUE * CUE_STEPS)
        if np.count_nonzero(strong) > KEY_SHARE * cue.size:
            moments = cv2.moments(strong.view(np.uint8))
            spreads[frame] = math.sqrt(max(0, moments["mu20"] + moments["mu02"]) / moments["m00"] / cue.size)
    limit = max(KEY_SPREAD, float(np.median([*spreads.values()] or 0)))
    keys = [frame for frame, spread in spreads.items() if spread <= limit]
    return keys[:: math.ceil(len(keys) / KEY_FRAMES) or 1]


def moving_parts(picture: Picture, cue: Cue) -> Mask:
    """The cut by motion alone."""
    mask, moving = np.zeros(cue.shape, np.bool_), cue > 0
    if moving.any():
        rows, columns = surroundings(moving, RIM_PX[1])
        mask[rows, columns] = _cut(picture[:, rows, columns], cue[rows, columns] / np.float32(CUE_STEPS))
    return mask


def _learn_colours(views: list[View]) -> Floats:
    samples = []
    for picture, parts in views:
        inside = morphed(parts, cv2.MORPH_ERODE)  # the outline's colours are half the scene's
        sparse, distance = picture[:, ::2, ::2], distances(parts)[::2, ::2]
        far = min(REST_REACH * math.sqrt(np.count_nonzero(parts)), float(np.median(distance[::4, ::4])))
        rim = (distance > RIM_PX[0]) & (distance <= RIM_PX[1])
        samples.append([picture[:, inside if inside.any() else parts], sparse[:, rim], sparse[:, distance > far]])
    return learn_colours(*(np.concatenate(kind, axis=1) for kind in zip(*samples, strict=True)))


def _whole_objects(picture: Picture, cue: Cue, colours: Floats, weighting: _Weighting, nearby: Mask) -> Mask:
    reach = LOCALITY_REACH * math.sqrt(np.count_nonzero(nearby))
    rows, columns = surroundings(nearby | (cue > int(STRONG_CUE * CUE_STEPS)), int(reach) + RIM_PX[1])
    picture = picture[:, rows, columns]
    locality = np.exp(np.maximum(-0.5 / reach**2 * distances(nearby[rows, columns]) ** 2, -20))
    colour = np.clip(look_up(colours, picture) - COLOUR_BIAS, weighting.least_log_ratio, weighting.most_log_ratio)
    # Colour speaks only near the object: further off it would pick out look-alikes, and veto newcomers.
    score = cue[rows, columns] / np.float32(CUE_STEPS) + (weighting.colour * colour + LOCALITY_WEIGHT) * locality
    mask = np.zeros(cue.shape, np.bool_)
    mask[rows, columns] = _cut(picture, score - LOCALITY_WEIGHT)
    return mask


def _cut(picture: Picture, score: Floats) -> Mask:
    return min_cut(score, _links(np.ascontiguousarray(picture)))


@kernel
def _links(picture: Picture) -> Floats:
    _, height, width = picture.shape
    links = np.zeros((4, height, width), np.float32)
    scale, edge = np.float32(SMOOTHNESS * EDGE_LEVELS**2), np.float32(EDGE_LEVELS**2)
    for layer in range(4):
        down, right = LINKS[layer]
        weight = np.float32(1 / math.hypot(down, right))
        first, count = max(0, -right), width - abs(right)
        for y in range(height - down):
            out = links[layer, y, first:]
            for channel in range(3):
                here, there = picture[channel, y, first:], picture[channel, y + down, first + right :]
                for x in range(count):
                    step = np.float32(here[x]) - np.float32(there[x])
                    out[x] += step * step
            for x in range(count):
                out[x] = weight * (np.float32(LEAST_SMOOTHNESS) + scale / (edge + out[x]))
    return links
