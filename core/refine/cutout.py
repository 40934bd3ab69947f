"""Whole objects from their moving parts: Liu and Gleicher, "Learning color and locality cues for moving object
detection and segmentation", 2009.
"""

import math

import cv2
import numpy as np

from core.compiled import kernel
from core.refine.arrays import CUE_STEPS, Cue, Floats, Mask, Picture, morphed, surroundings
from core.refine.colour import Colours
from core.refine.mincut import LINKS, min_cut

STRONG_CUE = 0.5
KEY_SHARE = 2e-4
"""A key frame has a strong cue in at least this share of its pixels..."""
KEY_SPREAD = 0.15
"""...lying within this share of the picture's mean side of their centre, or closer together than in most frames."""
COLOUR_FRAMES = 12
RIM_PX = 2, 5
REST_REACH = 2.5
"""The rest of the scene starts this many times the parts' size away from them."""

SMOOTHNESS, EDGE_LEVELS = 4.0, 4.5
"""Parting two neighbours of one colour costs `SMOOTHNESS`; half that when they differ by `EDGE_LEVELS`."""
LEAST_SMOOTHNESS = 0.15
COLOUR_WEIGHT, COLOUR_BIAS, COLOUR_RANGE = 0.25, 0.4, (-2.0, 6.0)
LOCALITY_WEIGHT, LOCALITY_BIAS = 0.5, 0.0
LOCALITY_REACH = 0.35
"""The locality Gaussian's σ, as a share of the object's size (the square root of its area)."""


def cut_out(clip: Picture, cues: Cue) -> Mask:
    """The objects' masks, given each pixel's motion cue."""
    masks = np.zeros(cues.shape, np.bool_)
    keys = _key_frames(cues)
    for frame in keys:
        masks[frame] = moving_parts(clip[frame], cues[frame])
    keys = [frame for frame in keys if masks[frame].any()]
    colours = _learn_colours(clip, masks, keys) if keys else None
    last = len(clip) - 1
    for frame in [*range(keys[0] if keys else len(clip), last), *range(last, -1, -1)]:
        nearby = masks[max(0, frame - 1) : frame + 2].any(axis=0)
        if colours and nearby.any():
            masks[frame] = _whole_objects(clip[frame], cues[frame], colours, nearby)
        else:
            masks[frame] = moving_parts(clip[frame], cues[frame])
    return masks


def _key_frames(cues: Cue) -> list[int]:
    spreads = {}
    for frame, cue in enumerate(cues):
        moments = cv2.moments((cue > STRONG_CUE * CUE_STEPS).view(np.uint8))
        if moments["m00"] > KEY_SHARE * cue.size:
            spreads[frame] = math.sqrt(max(0, moments["mu20"] + moments["mu02"]) / moments["m00"] / cue.size)
    limit = max(KEY_SPREAD, float(np.median([*spreads.values()] or 0)))
    return [frame for frame, spread in spreads.items() if spread <= limit]


def moving_parts(picture: Picture, cue: Cue) -> Mask:
    mask, moving = np.zeros(cue.shape, np.bool_), cue > 0
    if moving.any():
        rows, columns = surroundings(moving, RIM_PX[1])
        mask[rows, columns] = _cut(picture[:, rows, columns], cue[rows, columns] / np.float32(CUE_STEPS))
    return mask


def _distances(mask: Mask) -> Floats:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3).astype(np.float32, copy=False)


def _learn_colours(clip: Picture, parts: Mask, keys: list[int]) -> Colours:
    samples = []
    for frame in keys[:: math.ceil(len(keys) / COLOUR_FRAMES)]:
        picture, distance = clip[frame, :, ::2, ::2], _distances(parts[frame])[::2, ::2]
        inside = morphed(parts[frame], cv2.MORPH_ERODE)  # the outline's colours are half the scene's
        far = min(REST_REACH * math.sqrt(np.count_nonzero(parts[frame])), float(np.median(distance)))
        rim = (distance > RIM_PX[0]) & (distance <= RIM_PX[1])
        samples.append(
            [clip[frame][:, inside if inside.any() else parts[frame]], picture[:, rim], picture[:, distance > far]]
        )
    return Colours(*(np.concatenate(kind, axis=1) for kind in zip(*samples, strict=True)))


def _whole_objects(picture: Picture, cue: Cue, colours: Colours, nearby: Mask) -> Mask:
    reach = LOCALITY_REACH * math.sqrt(np.count_nonzero(nearby))
    rows, columns = surroundings(nearby | (cue > STRONG_CUE * CUE_STEPS), int(2 * reach) + RIM_PX[1])
    picture = picture[:, rows, columns]
    locality = np.exp(np.maximum(-0.5 * (_distances(nearby[rows, columns]) / reach) ** 2, -20))
    colour = np.clip(colours.log_ratio(picture) - COLOUR_BIAS, *COLOUR_RANGE)
    score = cue[rows, columns] / np.float32(CUE_STEPS) + COLOUR_WEIGHT * colour * locality
    score += LOCALITY_WEIGHT * (locality - 1) + LOCALITY_BIAS
    mask = np.zeros(cue.shape, np.bool_)
    mask[rows, columns] = _cut(picture, score)
    return mask


def _cut(picture: Picture, score: Floats) -> Mask:
    return min_cut(score, _links(np.ascontiguousarray(picture), SMOOTHNESS, EDGE_LEVELS, LEAST_SMOOTHNESS))


@kernel
def _links(picture: Picture, smoothness: float, edge_levels: float, least: float) -> Floats:
    _, height, width = picture.shape
    links = np.zeros((4, height, width), np.float32)
    scale, edge = np.float32(smoothness * edge_levels**2), np.float32(edge_levels**2)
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
                out[x] = weight * (np.float32(least) + scale / (edge + out[x]))
    return links
