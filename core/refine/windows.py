"""Cuts a stream of frames into overlapping windows, so that memory does not grow with a clip's length."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from core.refine.align import FIXED_PX
from core.refine.arrays import Picture, Size, Warp, size_of, unpack
from core.refine.camera import CameraPath, travel
from core.results import Planes

WINDOW_FRAMES = 50
MOVING_FRAMES = 25
"""A moving camera's frames are held twice, and the second time on a larger canvas."""
TAIL = 0.25
"""A clip's last window may be longer by this share, rather than leave a few frames a window of their own."""
OVERLAP_FRAMES = 4
ANCHOR_FRAMES = 3
MAX_TRAVEL = 0.5
"""A window ends early once the camera has moved this share of the picture's width."""
ANCHOR_TRAVEL = 0.05

Stream = Iterable[tuple[Planes, float]]
"""Frames of one size, each with its time in seconds."""


@dataclass
class Window:
    """Valid until the next is taken. Frames before `first` are repeated from earlier windows."""

    clip: Picture
    times_s: list[float]
    poses: Warp
    """From the clip's first view to each frame. Improvements written here are carried forward."""
    first: int
    anchors: int
    """This many leading frames are not consecutive with the rest: they are the emptiest so far. With them, someone
    who stands still for a whole window is still told from the scene."""
    clutter: list[int]
    """For the caller to fill in: how many pixels of each frame are not background."""


def windows(stream: Stream, length: int = WINDOW_FRAMES, follow_camera: bool = True) -> Iterator[Window]:
    frames = iter(stream)
    if (opening := next(frames, None)) is None:
        return
    height, width = opening[0].y.shape
    capacity = math.ceil(length * (1 + TAIL)) + 1
    clip, poses = np.empty((capacity, 3, height, width), np.uint8), np.tile(np.eye(3), (capacity, 1, 1))
    camera = CameraPath(np.ascontiguousarray(opening[0].y)) if follow_camera else None
    times_s: list[float] = []
    first = anchors = 0
    for planes, time_s in chain([opening], frames):
        latest = len(times_s)
        unpack(planes, clip[latest])
        times_s.append(time_s)
        if camera and latest:
            poses[latest] = camera.step(clip[latest, 0]) @ poses[latest - 1]
        end = _end(poses[: latest + 1], first, length, (width, height))
        if end is None:
            continue
        window = Window(clip[:end], times_s[:end], poses[:end], first, anchors, [0] * end)
        before = poses[end - 1].copy()
        yield window
        poses[end : latest + 1] = poses[end : latest + 1] @ np.linalg.inv(before) @ poses[end - 1]
        overlap = max(anchors, end - OVERLAP_FRAMES)
        emptiest = _emptiest(window, overlap) if camera else []
        kept = [*emptiest, *range(overlap, latest + 1)]
        for target, source in enumerate(kept):
            clip[target], poses[target] = clip[source], poses[source]
        times_s, anchors = [times_s[frame] for frame in kept], len(emptiest)
        first = anchors + end - overlap
    end = len(times_s)
    yield Window(clip[:end], times_s, poses[:end], first, anchors, [0] * end)


def _end(poses: Warp, first: int, length: int, size: Size) -> int | None:
    """Where the window ends, if the frames so far settle that."""
    latest, moves = len(poses) - 1, poses @ np.linalg.inv(poses[0])
    if travel(moves[:latest] if latest else moves, size) >= FIXED_PX:
        length = MOVING_FRAMES
    elif latest >= MOVING_FRAMES and travel(moves[latest], size) >= FIXED_PX:
        return latest
    if latest >= length * (1 + TAIL):
        return length
    return latest if latest > first + 1 and _travel(poses, first, latest, size) > MAX_TRAVEL else None


def _travel(poses: Warp, start: int, end: int, size: Size) -> float:
    return travel(poses[end] @ np.linalg.inv(poses[start]), size) / size[0]


def _emptiest(window: Window, before: int) -> list[int]:
    """Of the frames that still show the present view; the newer of two that are about as empty."""
    last, slack = len(window.clip) - 1, max(1, window.clip[0, 0].size // 1000)
    usable = [
        frame for frame in range(before) if _travel(window.poses, frame, last, size_of(window.clip)) < ANCHOR_TRAVEL
    ]
    return sorted(sorted(usable, key=lambda frame: (window.clutter[frame] // slack, -frame))[:ANCHOR_FRAMES])
