"""The two ways to find what moves in a clip of any length."""

from collections.abc import Iterator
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
BRIEF_S = 1.75
"""In a shorter clip, a walker may not even clear the place where they began."""
SEGMENT_FRAMES = 90
"""A longer window than DECOLOR's, so that every limb has its turn."""


class Examined(NamedTuple):
    """One frame's result. `picture` is valid only until the next frame is taken."""

    time_s: float
    picture: Picture
    mask: Mask
    outliers: Mask
    """All that the background does not explain, shadows and doubtful things included."""
    background: Floats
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
        first, clip = window.first, window.clip
        masks = map(np.copy, cutout.masks(clip[first:], flow_cues(clip, first)))
        yield from zip(window.times_s[first:], clip[first:], masks, strict=True)


def _refine(window: Window, cutout: CutOut) -> Iterator[Examined]:
    """What it yields holds on to none of the window's large arrays, which must go before the next window's come."""
    clip, first = window.clip, window.first
    if len(clip) == 1:
        nothing = np.zeros(clip.shape[2:], np.bool_)
        yield Examined(window.times_s[0], clip[0], nothing, nothing, clip[0].astype(np.float32), np.eye(3))
        return
    found, cues = _decompose(window)
    masks, back = cutout.masks(clip[first:], cues), found.aligned.back
    del cues
    for frame, mask in enumerate(masks, first):
        outliers = back(found.support[frame].view(np.uint8), frame).astype(np.bool_)
        background, pose = back(found.background(frame), frame), window.poses[frame].copy()
        yield Examined(window.times_s[frame], clip[frame], mask.copy(), outliers, background, pose)


def _decompose(window: Window) -> tuple[Decomposition, Cue]:
    """The window's decomposition, and the motion cues of its new frames."""
    clip, first, layout = window.clip, window.first, Layout(window.poses, size_of(window.clip))
    brief = not first and window.times_s[-1] - window.times_s[0] < BRIEF_S
    travelling = layout.travel_px > TRAVELLING * clip.shape[-1]
    partner = FlowPartner(clip, window.anchors) if brief or travelling else None
    found = decolor(clip, layout, partner.moving if partner else None)
    if not layout.fixed:
        window.poses[:] = layout.warps @ np.linalg.inv(layout.warps[0]) @ window.poses[0]
    window.clutter[:] = map(np.count_nonzero, found.support)

    aligned, cues = found.aligned, np.full((len(clip) - first, *clip.shape[2:]), -CUE_STEPS, np.int8)
    for frame, cue in enumerate(cues, first):
        if (support := found.support[frame]).any():
            variance = found.noise.variance + found.noise.unrest[frame, :, None, None]
            on_canvas = residual_cue(aligned.frames[frame], found.background(frame), variance, support)
            cue[:] = aligned.back(on_canvas.astype(np.int16), frame)
        if partner:
            cue[:] = partner.blend(frame, cue, aligned.back(found.views, frame))
    aligned.forget_frames()
    return found, cues
