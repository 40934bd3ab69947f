"""The background stage: takes a frame, says which pixels changed, and afterwards learns from it."""

import math

import numpy as np

from core.background import mixture
from core.background.evidence import decide, score_tiles
from core.background.intake import STEPS, Intake
from core.background.light import Light
from core.background.mixture import KEEN_ONE, TICKS_PER_S
from core.background.shake import Shake
from core.compiled import live_kernel
from core.grid import TILE_HEIGHT, TILE_WIDTH, Array, Grid
from core.lanes import ONE
from core.methods import Methods
from core.regions.morphology import drop_specks
from core.results import Exposure, Planes

FORMING_TICKS = 200
CALM_PERIOD = 16  # frames between lessons for a tile that matches
ACTIVE_PERIOD = 2  # frames
PERIOD_GROWTH = 8  # ticks of age per frame of period, while the model is young
NOISE_TOLERANCE = 3.5  # times the noise
FOLLOW_GAIN = 5.0  # one gain per cell leaves errors behind, in proportion to the change
MOST_FOLLOW = 0.5
UPHEAVAL_UNEXPLAINED = 0.5  # of the cells
UPHEAVAL_PAUSE_S = 2.0
GREY_SHARE = 0.03  # of the cells have colour, at most, in an infrared picture
COLOUR_SHARE = 0.3  # at least, in a colour picture
EXPOSURE_STEP = 0.1  # a camera's gentler changes only offset those of the light
GAMMA = 2.2


@live_kernel
def _schedule(
    tiles: Array, taught: Array, active: Array, held: Array, absorbed: Array, frame: int, tick: int, period: int
) -> None:
    """Say which tiles learn from this frame, and how much time they have to make up."""
    for down in range(1, tiles.shape[0] - 1):
        calm_due = (down + frame) % period == 0
        active_due = calm_due or (down + frame) % ACTIVE_PERIOD == 0
        for across in range(1, tiles.shape[1] - 1):
            due = calm_due
            if active[down, across]:
                all_held, any_absorbed = 0xFFFF, 0
                for row in range(down * TILE_HEIGHT, (down + 1) * TILE_HEIGHT):
                    all_held &= held[row, across]
                    any_absorbed |= absorbed[row, across]
                due = any_absorbed != 0 or (active_due and all_held != 0xFFFF)
            tiles[down, across].ticks = max(tick - taught[down, across], 1) if due else 0
            if due:
                taught[down, across] = tick


class Background:
    def __init__(self, grid: Grid, methods: Methods) -> None:
        self._grid, self._methods = grid, methods
        self._shake, self._light = Shake(grid), Light(grid)
        self._intake = Intake(grid, self._shake.reach)
        self.picture = self._intake.picture
        self.expected = grid.picture()
        self.scores, self._gaps, self._keenness = grid.plane(), grid.plane(), grid.plane()
        self._excess = np.zeros(grid.tiles_across * TILE_WIDTH, np.int16)
        self._scratch = grid.bits()
        self.changed = grid.bits()
        self.active = grid.tiles(np.bool_)
        self._model, self._tiles, self._taught = mixture.new_model(grid), grid.tiles(mixture.TILE), grid.tiles(np.int64)
        self._nothing, self._everything = grid.bits(), grid.bits()
        self._everything.groups[:] = 0xFFFF
        self.shift = (0, 0)
        self.noise = 0.0
        self._frame = 0
        self.forget()

    def forget(self) -> None:
        """Start again from the next frame."""
        self._formed_s: float | None = None
        self._exposure: Exposure | None = None
        self._relit_by = 0.0

    @property
    def offset(self) -> tuple[int, int]:
        """Where the model's origin lies in the frame, in whole pixels."""
        return (self.shift[0] + STEPS // 2) // STEPS, (self.shift[1] + STEPS // 2) // STEPS

    @property
    def view(self) -> tuple[int, int, int, int]:
        """The part of the model that this frame shows: left, top, right, bottom."""
        dx, dy = self.offset
        right, bottom = TILE_WIDTH + self._grid.width, TILE_HEIGHT + self._grid.height
        return TILE_WIDTH - min(dx, 0), TILE_HEIGHT - min(dy, 0), right - max(dx, 0), bottom - max(dy, 0)

    def observe(
        self, planes: Planes, time_s: float, exposure: Exposure | None, held: Array, objects: Array, strictness: float
    ) -> None:
        """Set `changed`. The bit planes `held` and `objects` are those of the frame before."""
        self._intake.advance()
        self._intake.take(planes)
        self.picture, self.previous = self._intake.picture, self._intake.previous
        self.shift = (0, 0)
        if self._formed_s is None:
            mixture.clear(self._model)
            self._begin(time_s, self._nothing.groups)
        elif self._methods.shake:
            self.shift = self._shake.measure(self.picture, self.expected, time_s)
            if self.shift != (0, 0):
                self._intake.take(planes, self.shift)
        self._follow_exposure(exposure)
        self._follow_light(time_s, held)
        tolerance = NOISE_TOLERANCE * self.noise * self._methods.noise
        keenest = int(KEEN_ONE / max(tolerance, KEEN_ONE / 255))
        score_tiles(
            self._model,
            self._tiles,
            self.picture,
            self.expected,
            self._keenness,
            keenest,
            self.active,
            self.scores,
            self._gaps,
            self._excess,
        )
        decide(self.scores, self._gaps, self.active, objects, strictness, self.changed.groups)
        drop_specks(self.changed.flat, self._scratch.flat, self.changed.pitch)

    def learn(self, held: Array, absorbed: Array, time_s: float) -> None:
        assert self._formed_s is not None
        age_ticks = round((time_s - self._formed_s) * TICKS_PER_S) + 1
        period = min(CALM_PERIOD, 1 + age_ticks // PERIOD_GROWTH)
        follow = int(ONE * min(FOLLOW_GAIN * self._relit_by, MOST_FOLLOW))
        period = 1 if follow else period
        self._frame += 1
        _schedule(
            self._tiles, self._taught, self.active, held, absorbed, self._frame, round(time_s * TICKS_PER_S), period
        )
        self._teach(
            held, absorbed, follow, age_ticks if age_ticks < FORMING_TICKS and self._methods.adaptive_rate else 0
        )

    def _teach(self, held: Array, absorbed: Array, follow: int, age_ticks: int) -> None:
        planes = self.picture, held, absorbed, self.expected, self._keenness
        mixture.learn(self._model, self._tiles, *planes, follow, age_ticks, self._methods.adaptive_rate)

    def _begin(self, time_s: float, held: Array) -> None:
        """Take the picture for the background, except under objects, and form the model anew."""
        self._formed_s = time_s
        self._tiles["ticks"], self._taught[:] = 1, round(time_s * TICKS_PER_S)
        self.expected[:] = self.picture
        self._teach(held, ~held, 0, 0)
        self._shake.forget()

    def _follow_exposure(self, exposure: Exposure | None) -> None:
        before, self._exposure = self._exposure, exposure
        if before and exposure and min(*before, *exposure) > 0 and self._methods.light:
            gain, red, blue = (math.log(new / old) for new, old in zip(exposure, before, strict=True))
            if max(abs(gain), abs(red), abs(blue)) > EXPOSURE_STEP:
                self._light.expose(
                    math.exp(gain / GAMMA), blue / GAMMA / 2, red / GAMMA / 2, self._model, self.expected
                )

    def _follow_light(self, time_s: float, held: Array) -> None:
        assert self._formed_s is not None
        survey = self.survey = self._light.survey(self.picture, self.expected, held)
        self.noise, self.colourless = survey.noise, survey.colourful < GREY_SHARE
        if not self._methods.light:
            return
        self._relit_by = self._light.follow(survey, self._model, self.expected)
        colours = survey.colourful, survey.usually_colourful
        switched = min(colours) < GREY_SHARE and max(colours) > COLOUR_SHARE
        if switched and survey.colourful < GREY_SHARE:
            mixture.drain_colour(self._model)
        if switched or (survey.unexplained > UPHEAVAL_UNEXPLAINED and time_s - self._formed_s > UPHEAVAL_PAUSE_S):
            self._begin(time_s, held)
            self.noise = 0.0
