"""`stillwatch segment`: whole subjects from their moving parts, by colour and locality."""

from argparse import Namespace
from contextlib import ExitStack

import cv2

from core.refine.examine import segment
from edge.errors import UsageError
from edge.outputs.progress import progress
from edge.refiner.outputs import Outputs
from edge.settings import Settings
from edge.sources.video import Video


def main(arguments: Namespace, settings: Settings) -> int:
    cv2.setNumThreads(0)  # on pictures this small, threads cost more than they save
    with ExitStack() as stack:
        video = stack.enter_context(Video(arguments.video))
        if not (arguments.masks or arguments.render):
            raise UsageError("segment has nowhere to put its result; add --masks DIR or --render OUT.mp4")
        outputs = Outputs(video, arguments.masks, arguments.render, stack)
        segmented = segment((each.planes, each.time_s) for each in video)
        for time_s, picture, mask in progress(segmented, video.frame_count):
            outputs.write(time_s, picture, mask)
    return 0
