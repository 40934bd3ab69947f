"""`stillwatch track`: the covariance mean-shift tracker alone, on one chosen object."""

import sys
from argparse import Namespace
from contextlib import ExitStack

from msgspec.structs import replace

from core.results import Box
from core.tracking.single import SingleTracker
from edge.errors import UsageError
from edge.outputs import create
from edge.outputs.movie import Movie
from edge.outputs.overlay import Overlay
from edge.outputs.progress import progress
from edge.outputs.tracks import TrackFile
from edge.settings import Settings
from edge.sources.video import Video


def main(arguments: Namespace, settings: Settings) -> int:
    with ExitStack() as stack:
        video = stack.enter_context(Video(arguments.video))
        box = _fractions(arguments.box, video.source_size)
        rows = movie = tracker = None
        if arguments.tracks or not arguments.render:
            file = stack.enter_context(create(arguments.tracks)) if arguments.tracks else sys.stdout.buffer
            rows = stack.enter_context(TrackFile(file, video.source_size))
        if arguments.render:
            movie = stack.enter_context(Movie(arguments.render, video.fps))
        overlay = Overlay(video.source_size)
        for frame in progress(video, video.frame_count):
            tracker = tracker or SingleTracker(frame.planes, box)
            track = tracker.update(frame.planes, frame.time_s)
            if rows:
                rows.write([replace(track, seen=True, confirmed=True)])  # a row for every frame, even a guessed one
            if movie:
                picture = frame.bgr()
                overlay.draw_tracks(picture, [track], frame.time_s)
                movie.write(picture, frame.time_s)
    return 0


def _fractions(box: Box, size: tuple[int, int]) -> Box:
    """The part of a box in pixels that lies inside the frame."""
    (x, y, w, h), (width, height) = box, size
    left, top, right, bottom = max(x, 0), max(y, 0), min(x + w, width), min(y + h, height)
    if right - left < 1 or bottom - top < 1:
        raise UsageError(f"--box covers no pixel of the {width}x{height} picture; give left, top, width and height")
    return left / width, top / height, (right - left) / width, (bottom - top) / height
