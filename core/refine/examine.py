"""The two ways to find what moves in a clip of any length."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from core.refine.align import Layout
from core.refine.arrays import CUE_STEPS, Cue, Floats, Mask, Picture, Warp, size_of
from core.refine.cutout import CutOut
from core.refine.decolor import Decomposition, decolor
from core.refine.evidence import residual_cue
from core.refine.flow import flow_cues
from core.refine.fusion import FlowPartner
from core.refine.windows import Stream, Window, windows

TRAVELLING = 0.06
"""A camera that moves further than this share of the picture's width is not merely shaking."""
SEGMENT_FRAMES = 100
"""A longer window than DECOLOR's, so that every limb has its turn."""
BRIEF_S = 1.75
"""In a shorter clip, a walker may not even clear the place where they began."""


class Examined(NamedTuple):
    """One frame's result. Its arrays are valid until the next frame is taken."""

    time_s: float
    picture: Picture
    mask: Mask
    outliers: Mask
    """All that the background does not explain, shadows and doubtful things included."""
    background: Callable[[], Floats]
    pose: Warp


def refine(stream: Stream) -> Iterator[Examined]:
    """DECOLOR, completed by colour and locality. It works out for itself whether the camera moves."""
    cutout = CutOut()
    for window in windows(stream):
        yield from _refine(window, cutout)


def segment(stream: Stream) -> Iterator[tuple[float, Picture, Mask]]:
    """Colour and locality on optical flow alone. Gives each frame's time, picture and mask."""
    cutout = CutOut()
    for window in windows(stream, SEGMENT_FRAMES, follow_camera=False):
        first = window.first
        masks = cutout.masks(window.clip[first:], flow_cues(window.clip, first))
        yield from zip(window.times_s[first:], window.clip[first:], masks, strict=True)


def _refine(window: Window, cutout: CutOut) -> Iterator[Examined]:
    clip, first = window.clip, window.first
    if len(clip) == 1:
        nothing = np.zeros(clip.shape[2:], np.bool_)
        yield Examined(window.times_s[0], clip[0], nothing, nothing, partial(clip[0].astype, np.float32), np.eye(3))
        return
    layout = Layout(window.poses, size_of(clip))
    brief = not first and window.times_s[-1] - window.times_s[0] < BRIEF_S
    travelling = layout.travel_px > TRAVELLING * clip.shape[-1]
    partner = FlowPartner(clip, window.anchors) if brief or travelling else None
    found = decolor(clip, layout, partner.moving if partner else None)
    if not layout.fixed:
        window.poses[:] = layout.warps @ np.linalg.inv(layout.warps[0]) @ window.poses[0]
    window.clutter[:] = map(np.count_nonzero, found.support)

    cues = np.empty((len(clip) - first, *clip.shape[2:]), np.int8)
    for frame, cue in enumerate(cues, first):
        cue[:] = _cue(found, frame)
        if partner:
            cue[:] = partner.blend(frame, cue, found.aligned.back(found.views, frame))
    masks = cutout.masks(clip[first:], cues)
    del cues, cue, partner
    for frame, mask in enumerate(masks, first):
        outliers = found.aligned.back(found.support[frame].view(np.uint8), frame).astype(np.bool_)
        background = partial(_background, found, frame)
        yield Examined(window.times_s[frame], clip[frame], mask, outliers, background, window.poses[frame].copy())


def _cue(found: Decomposition, frame: int) -> Cue:
    if not found.support[frame].any():
        return np.array(-CUE_STEPS, np.int8)
    variance = found.noise.variance + found.noise.unrest[frame, :, None, None]
    cue = residual_cue(found.aligned.frames[frame], found.background(frame), variance, found.support[frame])
    return found.aligned.back(cue.astype(np.int16), frame)


def _background(found: Decomposition, frame: int) -> Floats:
    return np.stack([found.aligned.back(plane, frame) for plane in found.background(frame)])
