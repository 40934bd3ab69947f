"""The second opinion beside textbook DECOLOR and plain optical flow."""

import runpy
import time
from collections import deque
from itertools import pairwise

import cv2
import numpy as np

from core.refine.align import Layout
from core.refine.arrays import size_of
from core.refine.decolor import decolor
from core.refine.examine import refine, segment
from core.refine.windows import windows
from edge.sources.video import Video
from tools.bench.footage import VGA

FPS = 10
CLIP_SIZE = (360, 240)


def _frames(footage, size, duration_s):
    with Video(footage.video("busy", size, FPS)) as video:
        return [(frame.planes, frame.time_s) for frame in video][2 * FPS : (2 + duration_s) * FPS]


def _cpu_s(work, frames):
    began_s = time.process_time()
    deque(work(frames), maxlen=0)
    return time.process_time() - began_s


def _warm_cpu_s(work, frames):
    _cpu_s(work, frames[:FPS])
    return _cpu_s(work, frames)


def _decolor_alone(frames):
    return (decolor(window.clip, Layout(window.poses, size_of(window.clip))) for window in windows(iter(frames)))


def _flow(frames):
    flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    return (flow.calc(*pair, None) for pair in pairwise(np.ascontiguousarray(planes.y) for planes, _ in frames))


def decolor_and_segment(footage, table, textbook):
    """The busy scene at 10 fps, on one thread, with decoding and start-up left out. DECOLOR includes working out the
    camera's motion. Its peer is the file given with --textbook."""
    clip = _frames(footage, CLIP_SIZE, 6)
    alone_s = _warm_cpu_s(_decolor_alone, clip)
    whole_s = _warm_cpu_s(lambda frames: refine(iter(frames)), clip)
    table.row("DECOLOR, 60 frames of 360x240", alone_s, "s", f"with the cut-out step {whole_s:.2f} s")
    if textbook:
        peer_s = _cpu_s(runpy.run_path(str(textbook))["decolor"], np.stack([planes.y for planes, _ in clip]))
        table.row("its speed over the textbook's", peer_s / alone_s, "x", f"textbook {peer_s:.0f} s", at_least=50)
    for size in (CLIP_SIZE, VGA):
        clip = _frames(footage, size, 4)
        ours_s, flow_s = _warm_cpu_s(lambda frames: segment(iter(frames)), clip), _warm_cpu_s(_flow, clip)
        beside = f"{1000 * ours_s / len(clip):.1f} ms against {1000 * flow_s / len(clip):.1f} ms a frame"
        table.row("`segment` at {}x{}, time over DIS flow's".format(*size), ours_s / flow_s, "x", beside, at_most=4)
