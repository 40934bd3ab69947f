"""The live detector: mixture, shadows, regions, tracks and rules, one frame at a time."""

import math

import numpy as np

from core.background.intake import split_planes
from core.background.model import Background
from core.grid import TILE_HEIGHT, TILE_WIDTH, Grid
from core.methods import Methods
from core.regions.stage import Regions
from core.results import Event, Exposure, FrameResult, Image, Planes
from core.rules.activity import Activity
from core.rules.tamper import Tamper
from core.settings import PipelineSettings
from core.shadow.stage import Shadows
from core.tracking.tracker import Tracker

LEAST_SIDE = 2  # pixels
MOST_PIXELS = 4096 * 2304
SHORTEST_STEP_S = 0.001


class Pipeline:
    """Finds, follows and reports moving objects in the frames of one camera. Use it from one thread at a time."""

    def __init__(
        self, width: int, height: int, settings: PipelineSettings | None = None, methods: Methods | None = None
    ) -> None:
        if min(width, height) < LEAST_SIDE or width * height > MOST_PIXELS:
            raise ValueError(f"frames must be from 2x2 to {MOST_PIXELS} pixels, not {width}x{height}")
        methods, settings = methods or Methods(), settings or PipelineSettings()
        self._grid = grid = Grid(width, height)
        self._background = Background(grid, methods)
        self._shadows = Shadows(grid, methods)
        self._regions = Regions(grid, methods)
        self._tracker = Tracker(grid)
        self._activity = Activity(settings)
        self._last_s: float | None = None
        self._tamper = Tamper(grid)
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
        self._strictness = 2 ** (1 - 2 * settings.detection.sensitivity)
        self._activity.configure(settings)

    def process(self, frame: Image | Planes, time_s: float, exposure: Exposure | None = None) -> FrameResult:
        """Analyse an I420 array of shape (height * 3 // 2, width), or three planes, taken at `time_s`."""
        background, regions, tracker, strictness = self._background, self._regions, self._tracker, self._strictness
        planes = split_planes(frame, self._grid.width, self._grid.height)
        last_s = time_s - SHORTEST_STEP_S if self._last_s is None else self._last_s
        now_s = self._last_s = max(float(time_s), last_s + SHORTEST_STEP_S)
        background.observe(planes, now_s, exposure, regions.held.groups, regions.objects.groups, math.sqrt(strictness))
        self._shadows.find(background, now_s)
        blobs = regions.find(background, self._shadows.found, strictness)
        tracker.update(
            blobs,
            background.picture,
            regions.solid.words,
            background.view,
            now_s,
            last_s,
            strictness,
            self._detection.absorb_s,
        )
        regions.conclude(tracker.tracks, background.offset)
        background.learn(regions.held.groups, regions.absorbed.groups, now_s)
        tracks, events = self._activity.update(tracker.report(*map(float, background.offset), now_s), now_s)
        events += self._tamper.check(background.picture, background.noise, now_s, self._detection.tamper)
        return FrameResult(regions.mask, tracks, events)

    def finish(self) -> list[Event]:
        """End the open event, if there is one. More frames may follow."""
        return self._activity.finish()

    def restart(self) -> list[Event]:
        """Finish, and learn the scene anew from the next frame: for a camera that has been away."""
        self._background.forget()
        self._tracker.forget()
        self._last_s = None
        return self.finish()

    def shadow_mask(self) -> Image:
        """255 where the last frame had shadow or a pool of light."""
        grid = self._grid
        return self._shadows.found.unpacked()[
            TILE_HEIGHT : TILE_HEIGHT + grid.height, TILE_WIDTH : TILE_WIDTH + grid.width
        ] * np.uint8(255)
