"""Finds how far the camera has shaken, by matching well-textured patches of the background."""

import numpy as np

from core.background.intake import STEPS
from core.compiled import inner, live_kernel
from core.grid import TILE_HEIGHT, TILE_WIDTH, Array, Grid
from core.lanes import Lanes, load, splat, total

REACH = 0.03  # of the frame's span
PATCHES_ACROSS = 7
PATCH_ROWS = 8  # pixels; every other one is read
STEADY_MISFIT = 0.25  # of the patches' texture; below it the camera has not moved
MOVED_MISFIT = 0.75  # of the misfit at rest; a shift must do at least this well
MATCHED_MISFIT = 0.75  # of the patches' texture
USUAL_MARGIN = 1.25  # wind and noise leave some misfit; only more than this times the usual starts a search
USUAL_RATE = 0.1  # per frame
REFRESH_S = 2.0


@inner
def _slopes(picture: Array, row: int, x: int) -> tuple[Lanes, Lanes]:
    """Slopes, unlike levels, barely care about a change of light."""
    here = load(picture, (row, x))
    return load(picture, (row, x + 2)) - here, load(picture, (row + 2, x)) - here


@inner
def _texture(picture: Array, top: int, x: int) -> tuple[int, int]:
    across, down = splat(0), splat(0)
    for row in range(top, top + PATCH_ROWS, 2):
        sideways, upright = _slopes(picture, row, x)
        across, down = across + abs(sideways), down + abs(upright)
    return total(across), total(down)


@live_kernel
def _choose_patches(background: Array, width: int, height: int, reach: int, patches: Array) -> None:
    """In each part of the frame, take the patch with the most texture in its weaker direction."""
    room_x, room_y = width - 2 * reach - TILE_WIDTH - 2, height - 2 * reach - PATCH_ROWS - 2
    patches.fill(0)
    for y in range(0, room_y, TILE_HEIGHT):
        for x in range(0, room_x, TILE_WIDTH):
            part = y * PATCHES_ACROSS // room_y * PATCHES_ACROSS + x * PATCHES_ACROSS // room_x
            top, left = TILE_HEIGHT + reach + y, TILE_WIDTH + reach + x
            across, down = _texture(background, top, left)
            if min(across, down) > patches[part, 2]:
                patches[part, 0], patches[part, 1] = top, left
                patches[part, 2], patches[part, 3] = min(across, down), across + down


@inner
def _misfit(picture: Array, background: Array, patches: Array, dx: int, dy: int) -> float:
    """The mean share of a patch's texture that is not matched. Each patch has an equal and bounded say."""
    misfit, count = 0.0, 0
    for patch in range(len(patches)):
        top, x, texture = patches[patch, 0], patches[patch, 1], patches[patch, 3]
        if texture:
            errors = splat(0)
            for row in range(top, top + PATCH_ROWS, 2):
                sideways, upright = _slopes(picture, row + dy, x + dx)
                usual_sideways, usual_upright = _slopes(background, row, x)
                errors += abs(sideways - usual_sideways) + abs(upright - usual_upright)
            misfit += min(total(errors) / texture, 1.5)
            count += 1
    return misfit / max(count, 1)


@inner
def _fraction(before: float, best: float, after: float) -> int:
    """Where the tip of a V through three misfits lies, in steps."""
    return round(STEPS * max(-0.5, min(0.5, (before - after) / (2 * max(max(before, after) - best, 1e-6)))))


@live_kernel
def _find_shift(picture: Array, background: Array, patches: Array, reach: int, steady: float) -> tuple[int, int, float]:
    at_rest = _misfit(picture, background, patches, 0, 0)
    if at_rest < steady:
        return 0, 0, at_rest
    best, best_x, best_y = at_rest, 0, 0
    limit, step = (reach - 2) // 2 * 2, 2
    for _ in range(2):
        centre_x, centre_y = best_x, best_y
        for dy in range(centre_y - limit, centre_y + limit + 1, step):
            for dx in range(centre_x - limit, centre_x + limit + 1, step):
                misfit = _misfit(picture, background, patches, dx, dy)
                if misfit < best:
                    best, best_x, best_y = misfit, dx, dy
        limit, step = 1, 1
    if best > MATCHED_MISFIT or (best < at_rest and best > MOVED_MISFIT * at_rest):
        return 0, 0, at_rest
    shift_x, shift_y = best_x * STEPS, best_y * STEPS
    for sideways in range(2):
        before = _misfit(picture, background, patches, best_x - sideways, best_y - 1 + sideways)
        after = _misfit(picture, background, patches, best_x + sideways, best_y + 1 - sideways)
        shift_x += sideways * _fraction(before, best, after)
        shift_y += (1 - sideways) * _fraction(before, best, after)
    return shift_x, shift_y, best


class Shake:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self.reach = max(4, round(REACH * grid.span))
        self._patches = np.zeros((PATCHES_ACROSS**2, 4), np.int64)
        self._usual_misfit = 0.0
        self.forget()

    def forget(self) -> None:
        self._chosen_s = -np.inf

    def measure(self, picture: Array, background: Array, time_s: float) -> tuple[int, int]:
        """The shift, in the intake's steps, that lays the picture over the background."""
        if time_s - self._chosen_s > REFRESH_S:
            _choose_patches(background, self._grid.width, self._grid.height, self.reach, self._patches)
            self._chosen_s = time_s
        steady = min(max(STEADY_MISFIT, USUAL_MARGIN * self._usual_misfit), MATCHED_MISFIT)
        dx, dy, misfit = _find_shift(picture, background, self._patches, self.reach, steady)
        self._usual_misfit += (misfit - self._usual_misfit) * USUAL_RATE
        return dx, dy
