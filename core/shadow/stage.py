"""The shadow stage: which changed pixels are only the background in another light."""

import math
from collections.abc import Sequence

import numpy as np

from core.background.stage import Background
from core.grid import Array, Grid
from core.lanes import LANES
from core.methods import Methods
from core.shadow.adaptation import adapted, deepest_shadow, new_tally
from core.shadow.bases import LEVELS
from core.shadow.cascade import QUEUE_LENGTH, find_shadows, fixed_point
from core.shadow.features import new_sums
from core.shadow.nmf import Level

# Without colour there is less to tell by, and an infrared lamp beside the lens hides its shadows behind the object.
GREY_CAUTION = 2.5  # times the squared distance to the shadow prototypes
COLOUR_CAUTION = 1.06
REVIEW_S = 0.5
MEMORY_S = 60.0  # time constant of the camera's samples
REFIT_CHANGE = 10.0  # in any feature

SHIPPED = tuple(
    Level([np.array(block).T for block in blocks], np.array(shadows).T, np.array(objects).T)
    for blocks, shadows, objects in LEVELS
)


class Shadows:
    def __init__(self, grid: Grid, methods: Methods, levels: Sequence[Level] = SHIPPED) -> None:
        self.found = grid.bits()
        self._methods, self._levels = methods, levels
        self._tables = np.stack([fixed_point(level) for level in levels])
        self._tally, self._reviewed_s = new_tally(), -math.inf
        self._scratch = new_sums(), np.zeros(LANES, np.int16), np.zeros(QUEUE_LENGTH, np.uint8), self._tally
        self._shadow: Array | None = None
        self._stale: list[int] = []

    def find(self, background: Background, time_s: float) -> None:
        if not self._methods.shadows:
            return
        planes = background.picture, background.expected, background.changed.groups, background.active
        caution = GREY_CAUTION if background.colourless else COLOUR_CAUTION
        find_shadows(*planes, self._tables, caution, *self._scratch, self.found.groups)
        if self._stale:  # one level a frame, so that no frame is held up for long
            index = self._stale.pop()
            level = self._levels[index]
            self._tables[index] = fixed_point(level if self._shadow is None else adapted(level, self._shadow))
        elif self._methods.shadow_adaptation and abs(time_s - self._reviewed_s) > REVIEW_S:
            self._review(time_s)

    def _review(self, time_s: float) -> None:
        shadow, known = deepest_shadow(self._tally), self._shadow
        self._tally *= math.exp(-abs(time_s - self._reviewed_s) / MEMORY_S)
        self._reviewed_s = time_s
        if shadow is not known and (shadow is None or known is None or abs(shadow - known).max() > REFIT_CHANGE):
            self._shadow, self._stale = shadow, list(range(len(self._levels)))
