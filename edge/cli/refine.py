"""`stillwatch refine`: DECOLOR's masks for a clip, and a verdict on it."""

from argparse import Namespace
from contextlib import ExitStack

import cv2
import msgspec

from core.refine.examine import refine
from core.refine.verdict import Judge
from edge.outputs import create
from edge.outputs.progress import progress
from edge.refiner.opinion import refined_boxes
from edge.refiner.outputs import Outputs
from edge.settings import Settings
from edge.sources.video import Video


def main(arguments: Namespace, settings: Settings) -> int:
    cv2.setNumThreads(0)  # on pictures this small, threads cost more than they save
    judge = Judge(settings.ignore)
    with ExitStack() as stack:
        video = stack.enter_context(Video(arguments.video))
        outputs = Outputs(video, arguments.masks, arguments.render, stack)
        report = stack.enter_context(create(arguments.report)) if arguments.report else None
        for frame in progress(refine((each.planes, each.time_s) for each in video), video.frame_count):
            judge.add(frame)
            outputs.write(frame.time_s, frame.picture, frame.mask, frame.background)
        verdict = judge.verdict(video.damage and f"the clip {video.damage}")
        if report:
            content = {"schema": 1, "verdict": verdict.verdict, "reason": verdict.reason}
            report.write(msgspec.json.encode(content | {"boxes": refined_boxes(verdict)}) + b"\n")
    print(f"{verdict.verdict}: {verdict.reason}")
    return 0
