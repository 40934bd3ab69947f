"""The background stage: takes a frame, says which pixels changed, and afterwards learns from it."""

import math

import numpy as np

from core.background.evidence import decide, score_tiles
from core.background.intake import STEPS, Intake
from core.background.light import Light
from core.background.mixture import FORMING_TICKS, KEEN_ONE, TICKS_PER_S, Mixture
from core.background.relighting import relight
from core.background.schedule import calm_period, schedule
from core.background.shake import Shake
from core.grid import TILE_HEIGHT, TILE_WIDTH, Array, Grid
from core.lanes import ONE
from core.methods import Methods
from core.morphology import Morphology
from core.results import Exposure, Planes

CALM_SHARE = 0.15  # of the tiles
SURVEY_PERIOD = 8  # frames
NOISE_TOLERANCE = 3.5  # times the noise
FOLLOW_GAIN = 5.0  # one gain per cell leaves errors in proportion to the change, which fast learning removes
MOST_FOLLOW = 0.5
UPHEAVAL = 0.5  # of the cells; when light cannot explain this many, the view itself has changed
UPHEAVAL_PAUSE_S = 2.0
GREY_SHARE = 0.03  # of the cells have colour, at most, in an infrared picture
COLOUR_SHARE = 0.3  # at least, in a colour picture
EXPOSURE_STEP = 0.1  # of log gain in one frame; a camera's gentler changes only offset those of the light
GAMMA = 2.2


class Background:
    def __init__(self, grid: Grid, methods: Methods) -> None:
        self._grid, self._methods, self._shapes = grid, methods, Morphology(grid)
        self._mixture, self._shake, self._light = Mixture(grid, methods.adaptive_rate), Shake(grid), Light(grid)
        self._intake = Intake(grid, self._shake.reach)
        self.picture, self.previous, self.expected = (
            self._intake.picture,
            self._intake.previous,
            self._mixture.strongest,
        )
        self.scores, self._gaps, self.changed = grid.plane(), grid.plane(), grid.bits()
        self.active, self._taught = grid.tiles(np.bool_), grid.tiles(np.int64)
        self._excess = np.zeros(grid.tiles_across * TILE_WIDTH, np.int16)
        self.noise, self.colourless = 0.0, False
        self.steady = False
        """Whether this frame and the one before were seen from the same place, and had no active tile."""
        self._active_tiles, self._frame = 1, 0
        self._formed_s = self._learnt_s = self._relit_by = 0.0
        self._calm_tiles, self._unsettled = CALM_SHARE * self.active.size, False
        self._look_from((0, 0))
        self.forget()

    def forget(self) -> None:
        """Start again from the next frame."""
        self._fresh = True
        self._exposure: Exposure | None = None

    def observe(self, planes: Planes, time_s: float, exposure: Exposure | None, held: Array, strictness: float) -> None:
        """Set `changed`. The bit plane `held` has the objects of the frame before."""
        intake, offset, was_active = self._intake, self.offset, self._active_tiles
        intake.advance()
        intake.take(planes)
        self.picture, self.previous = intake.picture, intake.previous
        if self._fresh:
            self._mixture.clear()
            self._form(time_s, np.zeros_like(held))
        self._follow_exposure(exposure)
        # Shake and sudden light make many tiles active, so while few are, they need not be looked for in every frame.
        calm = (
            was_active <= self._calm_tiles and self._frame % SURVEY_PERIOD != 0 and not (self._fresh or self._unsettled)
        )
        if not calm or self._score() > self._calm_tiles:
            shaken = self._follow_shake(planes, time_s)
            self._follow_light(time_s, held)
            self._unsettled = shaken or self._relit_by > 0
            self._score()
        self.steady = not (self._active_tiles or was_active or self._fresh) and self.offset == offset
        self._fresh = False
        if not self.steady:
            decide(self.active, self.scores, self._gaps, strictness, self.changed.groups)
            self._shapes.open(self.changed, 1, 1)

    def learn(self, held: Array, absorbed: Array, time_s: float) -> None:
        age_ticks = round((time_s - self._formed_s) * TICKS_PER_S) + 1
        follow = int(ONE * min(FOLLOW_GAIN * self._relit_by, MOST_FOLLOW))
        self._frame += 1
        when = self._frame, round(time_s * TICKS_PER_S), 1 if follow else calm_period(age_ticks)
        schedule(self._mixture.owed, self._taught, self.active, held, absorbed, *when, time_s - self._learnt_s)
        self._learnt_s = time_s
        self._mixture.learn(self.picture, held, absorbed, follow, age_ticks if age_ticks < FORMING_TICKS else 0)

    def _look_from(self, offset: tuple[int, int]) -> None:
        """`offset` is where the model's origin lies in the frame, and `view` the part of the model that shows."""
        dx, dy = self.offset = offset
        right, bottom = TILE_WIDTH + self._grid.width, TILE_HEIGHT + self._grid.height
        self.view = TILE_WIDTH - min(dx, 0), TILE_HEIGHT - min(dy, 0), right - max(dx, 0), bottom - max(dy, 0)
        self.in_view = self._grid.box(self.view).flat
        self.out_of_view = ~self.in_view

    def _form(self, time_s: float, held: Array) -> None:
        """Take the picture for the background, except under objects, and begin the forming phase."""
        self._formed_s = self._learnt_s = time_s
        self._mixture.owed.fill(1)
        self._taught.fill(round(time_s * TICKS_PER_S))
        self.expected[:] = self.picture  # for the margins
        self._mixture.learn(self.picture, held, ~held, 0, 0)
        self._shake.forget()

    def _score(self) -> int:
        mixture = self._mixture
        keenest = int(KEEN_ONE / max(NOISE_TOLERANCE * self.noise * self._methods.noise, KEEN_ONE / 255))
        known = mixture.model, mixture.layered, self.expected, mixture.keenness
        findings = self.active, self.scores, self._gaps, self._excess
        self._active_tiles = score_tiles(self.picture, *known, keenest, *findings)
        return self._active_tiles

    def _follow_shake(self, planes: Planes, time_s: float) -> bool:
        dx, dy = self._shake.measure(self.picture, self.expected, time_s) if self._methods.shake else (0, 0)
        if dx or dy:
            self._intake.take(planes, (dx, dy))
        if (offset := ((dx + STEPS // 2) // STEPS, (dy + STEPS // 2) // STEPS)) != self.offset:
            self._look_from(offset)
        return bool(dx or dy)

    def _follow_exposure(self, exposure: Exposure | None) -> None:
        before, self._exposure = self._exposure, exposure
        if before and exposure and min(*before, *exposure) > 0:
            gain, red, blue = (math.log(new / old) / GAMMA for new, old in zip(exposure, before, strict=True))
            if max(abs(gain), abs(red), abs(blue)) * GAMMA > EXPOSURE_STEP:
                field = self._light.even_field(math.expm1(gain), blue / 2, red / 2)
                relight(self._mixture.model, self.expected, field, self._light.cell)

    def _follow_light(self, time_s: float, held: Array) -> None:
        light, model = self._light, self._mixture.model
        survey = light.survey(self.picture, self.expected, held)
        self.noise, self.colourless, self._relit_by = survey.noise, survey.colourful < GREY_SHARE, 0.0
        if not self._methods.light:
            return
        # A first frame changes nothing, but takes this path so that no kernel is left to compile in mid-stream.
        if (field := light.widespread_change(survey, insist=self._fresh)) is not None:
            relight(model, self.expected, field, light.cell)
            self._relit_by = float(np.abs(np.log1p(field[0])).mean())
        colours = survey.colourful, survey.usually_colourful
        switched = min(colours) < GREY_SHARE and max(colours) > COLOUR_SHARE
        if switched and self.colourless:
            self._mixture.drain_colour()
        if switched or (survey.unexplained > UPHEAVAL and time_s - self._formed_s > UPHEAVAL_PAUSE_S):
            self._form(time_s, held)
            self.noise = 0.0
