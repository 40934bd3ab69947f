"""`core.Pipeline` beside OpenCV's background subtractors."""

import time
from collections import defaultdict
from itertools import count, islice

import cv2

from core import Pipeline
from tools.bench.footage import SCENES, VGA

FPS = 10
TURN_FRAMES = 50
TIMES_MOG2 = {"quiet": 20, "busy": 11, "windy": 7.5}
SIZES = [(160, 120), (320, 240), VGA, (1280, 720), (1920, 1080), (3840, 2160)]


def _ours(size):
    pipeline, numbers = Pipeline(*size), count()
    return lambda _, yuv: pipeline.process(yuv, next(numbers) / FPS)


def _outlines(mask):
    return cv2.findContours(cv2.medianBlur(mask, 5), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)


def _race(contenders, pictures, turn_frames, warm_up_turns):
    """Milliseconds a frame for each contender. They take turns, so that all meet the same machine."""
    frames = [(bgr, cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420)) for bgr in pictures]
    spent_s, skipped = defaultdict(float), warm_up_turns * turn_frames
    for first in range(0, len(frames), turn_frames):
        for name, process in contenders.items():
            began_s = time.process_time()
            for frame in frames[first : first + turn_frames]:
                process(*frame)
            spent_s[name] += (time.process_time() - began_s) * (first >= skipped)
    return {name: 1000 * total_s / (len(frames) - skipped) for name, total_s in spent_s.items()}


def _contenders():
    bare, whole = cv2.createBackgroundSubtractorMOG2(), cv2.createBackgroundSubtractorMOG2()
    counting = cv2.bgsegm.createBackgroundSubtractorCNT()
    return {
        "ours": _ours(VGA),
        "bare": lambda bgr, _: bare.apply(bgr),
        "MOG2": lambda bgr, _: _outlines(whole.apply(bgr)),
        "CNT": lambda _, yuv: _outlines(counting.apply(yuv[: VGA[1]])),
    }


def scenes(footage, table):
    """`Pipeline.process` at 640x480, over frames 101 to 400. The peers' pipelines add a 5x5 median filter and contours;
    CNT sees only grey, which it is given free."""
    for scene in SCENES:
        ms = _race(_contenders(), footage.pictures(scene, VGA, FPS, 40), TURN_FRAMES, warm_up_turns=2)
        beside = f"{ms['ours']:.3f} ms against {ms['bare']:.2f} ms"
        table.row(f"{scene}, speed over MOG2 alone", ms["bare"] / ms["ours"], "x", beside, TIMES_MOG2.get(scene))
        beside = f"CNT {ms['CNT']:.2f} ms, MOG2 {ms['MOG2']:.2f} ms"
        table.row(f"{scene}, speed over the fastest pipeline", min(ms["CNT"], ms["MOG2"]) / ms["ours"], "x", beside, 2)


def sizes(footage, table):
    """`Pipeline.process` on the busy scene, scaled to each size, over frames 31 to 60. Above 640x480, time per pixel
    may rise by no more than a quarter, which allows for timing noise."""
    pictures, limit_ns = list(islice(footage.pictures("busy", (1280, 720), FPS, 10), 60)), None
    for size in SIZES:
        scaled = (cv2.resize(picture, size) for picture in pictures)
        counting = cv2.bgsegm.createBackgroundSubtractorCNT()
        contenders = {"ours": _ours(size), "CNT": lambda _, yuv, c=counting, h=size[1]: _outlines(c.apply(yuv[:h]))}
        ms = _race(contenders, scaled, 10, warm_up_turns=3)
        pixel_ns = 1e6 * ms["ours"] / (size[0] * size[1])
        beside = f"{ms['ours']:.2f} ms a frame; CNT pipeline {ms['CNT']:.2f} ms"
        table.row("{}x{}".format(*size), pixel_ns, "ns a pixel", beside, at_most=limit_ns)
        if size == VGA:
            limit_ns = 1.25 * pixel_ns
