"""The refiner's work on one of the daemon's clips."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from core.refine.arrays import as_image, surroundings
from core.refine.examine import refine
from core.refine.verdict import Judge, Subject, Verdict
from core.results import Planes
from edge.errors import Failure
from edge.messages import DECIMALS, RefinedBox
from edge.refiner.orders import Opinion, Order
from edge.sources.video import Video

MAX_PIXELS = 384 * 240
MAX_FPS = 10
CUTOUT_MARGIN_PX = 2


def form_opinion(order: Order) -> Opinion:
    cv2.setNumThreads(0)
    clip = Path(order.clip)
    try:
        verdict = _judge(clip, order)
    except Failure as failure:
        return Opinion("unsure", str(failure) if clip.exists() else "the clip was removed before its turn")
    cutout = _cut_out(clip, verdict.subject) if verdict.subject else None
    return Opinion(verdict.verdict, verdict.reason, refined_boxes(verdict), cutout)


def refined_boxes(verdict: Verdict) -> tuple[RefinedBox, ...]:
    return tuple(
        RefinedBox(round(time_s, 3), (round(x, DECIMALS), round(y, DECIMALS), round(w, DECIMALS), round(h, DECIMALS)))
        for time_s, (x, y, w, h) in verdict.boxes
    )


def _judge(clip: Path, order: Order) -> Verdict:
    judge, unseen = Judge(order.ignore), None

    def frames(video: Video) -> Iterator[tuple[Planes, float]]:
        nonlocal unseen
        for frame in video:
            if frame.time_s > order.max_clip_s:
                unseen = f"only the first {order.max_clip_s:g} s were examined"
                return
            yield frame.planes, frame.time_s

    with Video(clip, MAX_PIXELS, MAX_FPS) as video:
        for examined in refine(frames(video)):
            judge.add(examined)
        return judge.verdict(unseen or (video.damage and f"the clip {video.damage}"))


def _cut_out(clip: Path, subject: Subject) -> bytes | None:
    """A PNG of the subject on a clear ground, at the recording's own resolution."""
    try:
        with Video(clip, MAX_PIXELS, MAX_FPS) as video:
            picture = next(frame for frame in video if frame.time_s >= subject.time_s).bgr()
    except (Failure, StopIteration):  # retention got there first
        return None
    opacity = cv2.resize(cv2.GaussianBlur(as_image(subject.mask), (3, 3), 0), picture.shape[1::-1])
    opacity = cv2.addWeighted(opacity, 2, opacity, 0, -127)  # a crisp edge, without the small mask's steps
    region = surroundings(opacity > 0, CUTOUT_MARGIN_PX)
    return cv2.imencode(".png", np.dstack([picture[region], opacity[region]]))[1].tobytes()
