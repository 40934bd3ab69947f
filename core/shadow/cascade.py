"""Classifies changed blocks by the prototype nearest to their NMF coefficients, from coarse to fine."""

import numpy as np

from core.compiled import inner, live_kernel
from core.grid import TILE_HEIGHT, TILE_WIDTH, Array, signed
from core.lanes import LANES, ONE, add_capped, load, scale, smallest, splat, store
from core.shadow.adaptation import collect
from core.shadow.features import FEATURES, FIRST_BAND, PIXELS, SIDES, describe_tile
from core.shadow.nmf import Level, projection

RANKS = (5, 3, 2)  # per class, by level
COARSE_MARGIN = 1.8  # ratio of squared distances; less is undecided
FINE_MARGIN = 1.1  # undecided at the finest level stays object
FEATURE_UNIT = 64  # fixed-point steps per unit of a feature
SHADOW, UNDECIDED, OBJECT = -1, 0, 1

# A level's table has a row per feature, with a lane per coefficient; then for each class a row per coefficient,
# with a lane per prototype.
SHADOW_ROWS, OBJECT_ROWS = FEATURES, FEATURES + 2 * RANKS[0]
TABLE_ROWS = OBJECT_ROWS + 2 * RANKS[0]


def fixed_point(level: Level) -> Array:
    matrix = projection(level.blocks)
    matrix = matrix / np.abs(matrix).max()
    count = len(matrix)
    table = np.zeros((TABLE_ROWS, LANES))
    table[:FEATURES, :count] = matrix.T * ONE
    table[SHADOW_ROWS : SHADOW_ROWS + count] = (
        matrix @ level.shadows[:, np.arange(LANES) % level.shadows.shape[1]] * FEATURE_UNIT
    )
    table[OBJECT_ROWS : OBJECT_ROWS + count] = matrix @ level.objects * FEATURE_UNIT
    return np.rint(table.clip(-ONE, ONE)).astype(np.int16)


@inner
def _classify(tables: Array, caution: float, level: int, sums: Array, band: int, column: int, scratch: Array) -> int:
    """Decide one block of a described tile. A block without changed pixels counts as an object."""
    pixels = signed(sums[band, PIXELS, column])
    if pixels == 0:
        return OBJECT
    share, coefficients = _SHARES[pixels], splat(0)
    for feature in range(FEATURES):
        mean = (signed(sums[band, feature, column]) * share) >> 8
        coefficients = add_capped(coefficients, scale(load(tables, (level, feature, 0)), mean))
    store(scratch, (0,), coefficients)
    to_shadows, to_objects = splat(0), splat(0)
    for n in range(2 * RANKS[level]):
        gap = add_capped(load(tables, (level, SHADOW_ROWS + n, 0)), -scratch[n])
        to_shadows = add_capped(to_shadows, scale(gap, gap))
        gap = add_capped(load(tables, (level, OBJECT_ROWS + n, 0)), -scratch[n])
        to_objects = add_capped(to_objects, scale(gap, gap))
    to_shadow, to_object = smallest(to_shadows), smallest(to_objects)
    margin = FINE_MARGIN if level == len(SIDES) - 1 else COARSE_MARGIN
    to_shadow *= caution
    return SHADOW * (to_object > margin * to_shadow) + OBJECT * (to_shadow > margin * to_object)


_SHARES = np.array([(FEATURE_UNIT << 8) // max(pixels, 1) for pixels in range(SIDES[0] ** 2 + 1)])


def _quadtree() -> Array:
    """A coarse block and all its parts, so that those of entry n are at 4n + 1 onwards: level, band, column, pixels."""
    blocks = [(0, 0, 0)]
    for level, row, column in blocks:
        if (half := SIDES[level] // 2) > 1:
            blocks += [(level + 1, row + down, column + across) for down in (0, half) for across in (0, half)]
    entries = []
    for level, row, column in blocks:
        side = SIDES[level]
        pixels = sum((1 << side) - 1 << (line * SIDES[0] + column) for line in range(row, row + side))
        entries.append((level, FIRST_BAND[level] + row // side, column, pixels))
    return np.array(entries, np.uint64).view(np.int64)


_QUADTREE = _quadtree()
QUEUE_LENGTH = len(_QUADTREE) + 4


@inner
def _cascade(tables: Array, caution: float, sums: Array, left: int, scratch: Array, queue: Array) -> int:
    """The shadows in one coarse block, a byte a row. Verdicts steer no branch, so the CPU can work ahead."""
    queue[0] = done = shadows = 0
    waiting = 1
    while done < waiting:
        entry = queue[done]
        level, band, column = _QUADTREE[entry, 0], _QUADTREE[entry, 1], _QUADTREE[entry, 2]
        verdict = _classify(tables, caution, level, sums, band, left + column, scratch)
        shadows |= _QUADTREE[entry, 3] * (verdict == SHADOW)
        for part in range(4):
            queue[waiting + part] = 4 * entry + 1 + part
        waiting += 4 * ((verdict == UNDECIDED) & (level < len(SIDES) - 1))
        done += 1
    return shadows


@live_kernel
def find_shadows(
    picture: Array,
    background: Array,
    changed: Array,
    active: Array,
    tables: Array,
    caution: float,
    sums: Array,
    scratch: Array,
    queue: Array,
    tally: Array,
    found: Array,
) -> None:
    found.fill(0)
    for down in range(1, active.shape[0] - 1):
        for across in range(1, active.shape[1] - 1):
            top, candidates = down * TILE_HEIGHT, 0
            if active[down, across]:
                for row in range(top, top + TILE_HEIGHT):
                    candidates |= changed[row, across]
            if not candidates:
                continue
            describe_tile(picture, background, changed, down, across, sums)
            collect(sums, tally)
            for left in range(0, TILE_WIDTH, SIDES[0]):
                shadows = _cascade(tables, caution, sums, left, scratch, queue)
                for line in range(TILE_HEIGHT if shadows else 0):
                    found[top + line, across] |= changed[top + line, across] & (shadows >> 8 * line & 0xFF) << left
