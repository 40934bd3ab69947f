"""`stillwatch detect`: the live pipeline on a recording."""

from argparse import Namespace
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

from core import Pipeline
from core.results import Event, FrameResult
from edge import messages
from edge.outputs import create
from edge.outputs.progress import progress, say
from edge.outputs.reasons import ReasonLog
from edge.outputs.tracks import TrackFile
from edge.settings import Settings
from edge.sources.video import Frame, Video

FrameOutput = Callable[[Frame, FrameResult], None]
EventOutput = Callable[[Iterable[Event]], None]


def main(arguments: Namespace, settings: Settings) -> int:
    with ExitStack() as stack:
        video = stack.enter_context(Video(arguments.video))
        pipeline = Pipeline(*video.size, settings=settings)
        outputs: list[FrameOutput] = []
        if arguments.masks:
            outputs.append(_masks(arguments.masks, video))
        if arguments.tracks:
            file = stack.enter_context(create(arguments.tracks))
            tracks = stack.enter_context(TrackFile(file, video.source_size))
            outputs.append(lambda _, result: tracks.write(result.tracks))
        if arguments.render:
            outputs.append(_render(arguments.render, video, pipeline, settings, stack))
        report: EventOutput = _ignore if outputs else _print
        if arguments.events:
            report = _messages(arguments.events, settings, stack)
        reasons = ReasonLog()
        for frame in progress(video, video.frame_count):
            result = pipeline.process(frame.planes, frame.time_s)
            for output in outputs:
                output(frame, result)
            report(result.events)
            reasons.write(result.tracks, frame.time_s)
        report(pipeline.finish())
    return 0


# The two outputs that need OpenCV import it themselves, which spares the others its start-up time.


def _masks(path: Path, video: Video) -> FrameOutput:
    from edge.outputs.masks import MaskFolder

    folder = MaskFolder(path, video.source_size)
    return lambda _, result: folder.write(result.mask)


def _render(path: Path, video: Video, pipeline: Pipeline, settings: Settings, stack: ExitStack) -> FrameOutput:
    from edge.outputs.movie import Movie
    from edge.outputs.overlay import OBJECT, SHADOW, Overlay, tint

    movie = stack.enter_context(Movie(path, video.fps))
    overlay = Overlay(video.source_size)

    def draw(frame: Frame, result: FrameResult) -> None:
        picture = frame.bgr()
        tint(picture, pipeline.shadow_mask(), SHADOW)
        tint(picture, result.mask, OBJECT)
        overlay.draw_rules(picture, settings)
        overlay.draw_tracks(picture, result.tracks, frame.time_s)
        if pipeline.tampered or pipeline.active:
            overlay.draw_banner(picture, "TAMPER" if pipeline.tampered else "MOTION")
        movie.write(picture, frame.time_s)

    return draw


def _messages(path: Path, settings: Settings, stack: ExitStack) -> EventOutput:
    file = stack.enter_context(create(path))
    composer = messages.Composer(settings.camera.name)

    def write(events: Iterable[Event]) -> None:
        for event in events:
            file.write(messages.encode(composer.from_event(event)) + b"\n")

    return write


def _print(events: Iterable[Event]) -> None:
    for event in events:
        if event.type != "update":
            details = filter(None, (event.name, event.direction, event.state, event.reason))
            say("  ".join([f"{event.time_s:9.2f} s  {event.type:10}", *details]))


def _ignore(events: Iterable[Event]) -> None:
    pass
