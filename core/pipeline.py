"""The live detector: mixture, shadows, regions, tracks and rules, one frame at a time."""

import math

import numpy as np

from core.background.intake import split_planes
from core.background.stage import Background
from core.grid import TILE_HEIGHT, TILE_WIDTH, Grid
from core.methods import Methods
from core.regions.stage import Regions
from core.results import Event, Exposure, FrameResult, Image, Planes
from core.rules.activity import Activity
from core.rules.tamper import Tamper
from core.settings import PipelineSettings
from core.shadow.stage import Shadows
from core.tracking.tracker import Report, Tracker

LEAST_SIDE = 2  # pixels
LONGEST_SIDE = 8192  # pixels
MOST_PIXELS = 4096 * 2304
SHORTEST_STEP_S = 0.001
REWIND_S = 1.0  # time that runs back further than this is a new recording


class Pipeline:
    """Finds, follows and reports moving objects in the frames of one camera. Use it from one thread at a time."""

    def __init__(
        self, width: int, height: int, settings: PipelineSettings | None = None, methods: Methods | None = None
    ) -> None:
        if not LEAST_SIDE <= min(width, height) <= max(width, height) <= LONGEST_SIDE or width * height > MOST_PIXELS:
            limits = f"sides of {LEAST_SIDE} to {LONGEST_SIDE} pixels and at most {MOST_PIXELS} in all"
            raise ValueError(f"frames must have {limits}, not {width}x{height}")
        methods, settings = methods or Methods(), settings or PipelineSettings()
        self._grid = grid = Grid(width, height)
        self._background, self._shadows = Background(grid, methods), Shadows(grid, methods)
        self._regions, self._tracker = Regions(grid, methods), Tracker(grid, methods)
        self._activity, self._tamper = Activity(settings), Tamper(grid)
        self._reports: list[Report] = []
        self._last_s = -math.inf
        self.configure(settings)

    @property
    def active(self) -> bool:
        """Whether an event has started and not yet ended."""
        return self._activity.active

    @property
    def occupancy(self) -> dict[str, int]:
        """How many objects are in each zone."""
        return self._activity.occupancy

    @property
    def tampered(self) -> bool:
        return self._tamper.state != "clear"

    def configure(self, settings: PipelineSettings) -> None:
        """Apply new settings from the next frame on. The background and the tracks are kept."""
        self._detection = settings.detection
        self._strictness = 2.0 ** (1 - 2 * settings.detection.sensitivity)
        self._activity.configure(settings)

    def process(self, frame: Image | Planes, time_s: float, exposure: Exposure | None = None) -> FrameResult:
        """Analyse an I420 array of shape (height * 3 // 2, width), or three planes, taken at `time_s`."""
        background, regions, strictness = self._background, self._regions, self._strictness
        planes = split_planes(frame, self._grid.width, self._grid.height)
        if not math.isfinite(time_s):
            raise ValueError(f"a frame's time must be a number of seconds, not {time_s}")
        events = self.restart() if time_s < self._last_s - REWIND_S else []
        now_s = self._last_s = max(float(time_s), self._last_s + SHORTEST_STEP_S)
        background.observe(planes, now_s, exposure, regions.held.groups, math.sqrt(strictness))
        if self._reports or not background.steady:
            self._shadows.find(background, now_s)
            regions.find(background, self._shadows.found, strictness)
            limits = strictness, float(self._detection.absorb_s)
            self._reports = self._tracker.update(regions, background, now_s, *limits)
            regions.conclude(background, self._tracker.tracks)
        background.learn(regions.held.groups, regions.absorbed.groups, now_s)
        tracks, activity = self._activity.update(self._reports, now_s)
        events += activity + self._tamper.check(background.picture, background.noise, now_s, self._detection.tamper)
        return FrameResult(regions.mask, tracks, events)

    def finish(self) -> list[Event]:
        """End the open event, if there is one. More frames may follow."""
        return self._activity.finish()

    def restart(self) -> list[Event]:
        """Finish, and learn the scene anew from the next frame: for a camera that has been away."""
        self._background.forget()
        self._tracker.forget()
        self._last_s = -math.inf
        return self.finish()

    def shadow_mask(self) -> Image:
        """255 where the last frame had shadow or a pool of light."""
        shadow = self._shadows.found.unpacked()[TILE_HEIGHT:, TILE_WIDTH:][: self._grid.height, : self._grid.width]
        return shadow * np.uint8(255) & ~self._regions.mask
