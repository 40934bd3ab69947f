"""The shadow stage: which changed pixels are only the background in another light."""

import numpy as np

from core.background.model import Background
from core.grid import Grid
from core.lanes import LANES
from core.methods import Methods
from core.shadow.adaptation import adapted, deepest_shadow, new_tally
from core.shadow.bases import LEVELS
from core.shadow.cascade import find_shadows, fixed_point
from core.shadow.features import new_sums
from core.shadow.nmf import Level

GREY_CAUTION = 2.5
CAUTION = 1.0
ADAPT_S = 0.5
MEMORY_S = 60.0


def shipped_levels() -> list[Level]:
    return [
        Level([np.array(block).T for block in blocks], np.array(shadows).T, np.array(objects).T)
        for blocks, shadows, objects in LEVELS
    ]


class Shadows:
    def __init__(self, grid: Grid, methods: Methods) -> None:
        self.found = grid.bits()
        self._methods = methods
        self._levels = shipped_levels()
        self._shipped = self._tables = np.stack([fixed_point(level) for level in self._levels])
        self._tally, self._adapted_s = new_tally(), -np.inf
        self._sums, self._scratch = new_sums(), np.zeros(LANES, np.int16)

    def find(self, background: Background, time_s: float) -> None:
        if self._methods.shadows:
            find_shadows(
                background.picture,
                background.expected,
                background.changed.groups,
                background.active,
                self._tables,
                GREY_CAUTION if background.colourless else CAUTION,
                self._sums,
                self._scratch,
                self._tally,
                self.found.groups,
            )
        if self._methods.shadow_adaptation and time_s - self._adapted_s > ADAPT_S:
            self._tally *= np.exp((self._adapted_s - time_s) / MEMORY_S)
            self._adapted_s = time_s
            shadow = deepest_shadow(self._tally)
            self._tables = (
                self._shipped
                if shadow is None
                else np.stack([fixed_point(adapted(level, shadow)) for level in self._levels])
            )
