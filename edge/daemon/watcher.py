"""What the frame loop does with each frame. It waits for nothing."""

import math
from collections.abc import Callable, Iterable

import av
from numba.core.event import install_recorder

from core import Pipeline
from core.results import Event, Planes
from edge.daemon.live import LiveView, View
from edge.daemon.spells import Spells
from edge.outputs.reasons import ReasonLog
from edge.settings import Settings
from edge.sources.frames import Frame, planes_of

WARM_UP_SIZE = (80, 48)


def load_kernels() -> bool:
    """Load the kernels now, so that the camera's first frames do not wait. Returns whether any had to be compiled."""
    planes = planes_of(av.VideoFrame(*WARM_UP_SIZE, "yuv420p"))
    for plane in planes:
        plane[:] = 128
    with install_recorder("numba:compile") as compilations:
        Pipeline(*WARM_UP_SIZE).process(planes, 0.0)
    return bool(compilations.buffer)


class Watcher:
    def __init__(self, settings: Settings, spells: Spells, live: LiveView) -> None:
        self.settings = settings
        self.on_change: Callable[[], None] = lambda: None
        """Called when `motion`, `occupancy` or `tampered` may have changed."""
        self.frames = 0
        self.size: tuple[int, int] | None = None
        self.tampered = False
        self._spells = spells
        self._live = live
        self._reasons = ReasonLog()
        self._pipeline: Pipeline | None = None
        self._occupancy: dict[str, int] = {}
        self._time_s = -math.inf

    @property
    def motion(self) -> bool:
        return self._spells.open is not None

    @property
    def occupancy(self) -> dict[str, int]:
        counts = self._occupancy if self.settings.camera.armed else {}
        return {zone.name: counts.get(zone.name, 0) for zone in self.settings.zones}

    def analyse(self, frame: Frame) -> None:
        planes, pipeline = frame.planes, self._pipeline
        size = (planes.y.shape[1], planes.y.shape[0])
        if pipeline is None or size != self.size or frame.time_s < self._time_s:
            pipeline = self._replace_pipeline(size, frame.time_s)
        result = pipeline.process(planes, frame.time_s, frame.exposure)
        self._time_s = frame.time_s
        self.frames += 1
        if result.events or (self.settings.zones and pipeline.occupancy != self._occupancy):
            self._handle(result.events, frame)
        if self._spells.open:
            self._spells.open.observe(frame, result.tracks)
        self._reasons.write(result.tracks, frame.time_s)
        if self._live.wanted:
            copy = Planes(*(plane.copy() for plane in planes))
            self._live.offer(View(copy, result.mask.copy(), pipeline.shadow_mask().copy(), result.tracks, frame.time_s))

    def configure(self, settings: Settings) -> None:
        if settings.camera.armed != self.settings.camera.armed:
            self.finish()
        self.settings = settings
        if self._pipeline:
            self._pipeline.configure(settings)
        self._handle((), None)

    def finish(self) -> None:
        if self._pipeline:
            self._handle(self._pipeline.finish(), None)

    def restart(self) -> None:
        """The next frame does not follow the last, so learn the scene afresh."""
        if self._pipeline:
            self._handle(self._pipeline.restart(), None)

    def _replace_pipeline(self, size: tuple[int, int], time_s: float) -> Pipeline:
        self.finish()
        self._pipeline = None  # freed before the next is allocated
        self._pipeline, self.size = Pipeline(*size, settings=self.settings), size
        if self.tampered:
            self._handle([Event(type="tamper", spell=0, time_s=time_s, first_seen_s=time_s, state="clear")], None)
        return self._pipeline

    def _handle(self, events: Iterable[Event], frame: Frame | None) -> None:
        for event in events:
            if event.type == "tamper":
                self.tampered = event.state != "clear"
            if self.settings.camera.armed or event.type == "tamper":
                self._spells.handle(event, frame)
        self._occupancy = dict(self._pipeline.occupancy) if self._pipeline else {}
        self.on_change()
