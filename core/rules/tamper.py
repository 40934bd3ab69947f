"""Notices a camera that is covered, turned or defocused.

It keeps its own slow memory of the scene's layout and sharpness, because the background model soon accepts a new
view. Both measures are relative to the picture's own contrast, so that light changes neither.
"""

import math
from typing import Literal

import numpy as np

from core.compiled import live_kernel
from core.grid import BLACK, TILE_HEIGHT, TILE_WIDTH, Array, Grid
from core.lanes import load, most, splat, total
from core.results import Event

State = Literal["covered", "turned", "defocused", "clear"]

CHECK_S = 1.0
PERSIST_S = 3.0  # someone who walks past the lens is gone sooner
MEMORY_S = 60.0
ACCEPT_TURN_S = 30.0  # a turned camera's view then becomes the usual one
CELLS_PER_SPAN = 20
DARK_FLOOR = 6.0  # grey levels
STEP_LIMIT = 0.3  # of log brightness between cells, so that one lamp cannot outweigh the scene
LEAST_CONTRAST = 0.015  # a plainer scene has no layout to lose
SAME_LAYOUT = 0.35  # correlation
COVERED_CONTRAST = 0.3  # of the usual
DEFOCUSED_SHARPNESS = 0.5  # of the usual
LIGHT_CHANGE = 0.15  # of log brightness
SAME_SCENE = 0.7  # change of layout over its contrast
FINE, COARSE = 2, 8  # pixels between the ends of a slope

REASONS: dict[State, str] = {
    "covered": "the picture has lost its detail",
    "turned": "the picture shows a different scene",
    "defocused": "the picture has lost its sharpness",
    "clear": "the picture is steady again",
}


@live_kernel
def _summarise(picture: Array, cell_tiles: int, noise: int, cells: Array) -> float:
    """Fill in each cell's brightness. Returns the sharpness: how much of the wide slopes is in the narrow ones."""
    fine = coarse = 0
    side = cell_tiles * TILE_WIDTH
    for down in range(cells.shape[0]):
        for across in range(cells.shape[1]):
            light = 0
            for row in range(TILE_HEIGHT + down * side, TILE_HEIGHT + (down + 1) * side, 4):
                levels, narrow, wide = splat(0), splat(0), splat(0)
                for x in range(TILE_WIDTH + across * side, TILE_WIDTH + (across + 1) * side, TILE_WIDTH):
                    here = load(picture, (row, x))
                    levels += most(here - BLACK, 0)
                    if across + 1 < cells.shape[1]:
                        narrow += most(abs(load(picture, (row, x + FINE)) - here) - noise, 0)
                        wide += most(abs(load(picture, (row, x + COARSE)) - here) - noise, 0)
                light, fine, coarse = light + total(levels), fine + total(narrow), coarse + total(wide)
            cells[down, across] = light * 4 / (side * side)
    return fine / max(coarse, 1)


class Tamper:
    def __init__(self, grid: Grid) -> None:
        self._cell_tiles = max(1, round(grid.span / CELLS_PER_SPAN / TILE_WIDTH))
        side = self._cell_tiles * TILE_WIDTH
        self._cells = np.zeros((grid.height // side, grid.width // side))
        self._layout: Array | None = None
        self._sharpness = self._light = 0.0
        self.state: State = "clear"
        self._suspected: State = "clear"
        self._checked_s = self._suspected_s = -math.inf

    def check(self, picture: Array, noise: float, now_s: float, enabled: bool) -> list[Event]:
        if 0 <= now_s - self._checked_s < CHECK_S or min(self._cells.shape) < 3:
            return []
        self._checked_s = now_s
        finding = self._examine(picture, noise, now_s) if enabled else "clear"
        if (finding == "clear") != (self._suspected == "clear"):
            self._suspected_s = now_s
        self._suspected = finding
        if (finding == "clear") == (self.state == "clear") or abs(now_s - self._suspected_s) < PERSIST_S:
            return []
        self.state = finding
        when = {"time_s": now_s, "first_seen_s": self._suspected_s}
        return [Event(type="tamper", spell=0, state=finding, reason=REASONS[finding], **when)]  # type: ignore[arg-type]

    def _examine(self, picture: Array, noise: float, now_s: float) -> State:
        sharpness = _summarise(picture, self._cell_tiles, round(2 * noise) + 1, self._cells)
        light = np.log(self._cells + DARK_FLOOR)
        layout = np.concatenate([(light[1:] - light[:-1]).ravel(), (light[:, 1:] - light[:, :-1]).ravel()])
        layout = layout.clip(-STEP_LIMIT, STEP_LIMIT)
        settled = self.state == "turned" and now_s - self._suspected_s > ACCEPT_TURN_S
        if self._layout is None or settled or _contrast(self._layout) < LEAST_CONTRAST:
            self._layout, self._sharpness = layout, sharpness
        if abs(light.mean() - self._light) > LIGHT_CHANGE and self.state == "clear":  # noise blurs a dim picture
            self._light = light.mean()
            if _contrast(layout - self._layout) < _contrast(self._layout) * SAME_SCENE:
                self._sharpness = sharpness
        contrast, usual = _contrast(layout), _contrast(self._layout)
        blurred = sharpness < DEFOCUSED_SHARPNESS * self._sharpness
        if usual >= LEAST_CONTRAST:
            if layout @ self._layout < SAME_LAYOUT * contrast * usual * len(layout) + 1e-9:
                return "covered" if blurred or contrast < COVERED_CONTRAST * usual else "turned"
            if blurred:
                return "defocused"
        self._layout = self._layout + (layout - self._layout) * (CHECK_S / MEMORY_S)
        self._sharpness += (sharpness - self._sharpness) * (CHECK_S / MEMORY_S)
        return "clear"


def _contrast(layout: Array) -> float:
    return math.sqrt(layout @ layout / len(layout))
