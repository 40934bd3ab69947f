"""Which pixels depart from the background.

Every pixel is tested against the strongest mode. Only tiles that fail get a graded score against all the background
modes, and that score is averaged over a neighbourhood before any decision, so that weak evidence adds up.
"""

from core.background.mixture import (
    BACKGROUND_WEIGHT,
    LEVEL_BITS,
    WEIGHT,
    U,
    V,
    Y,
    distance,
    read_mode,
    sample,
)
from core.compiled import inner, live_kernel
from core.grid import TILE_HEIGHT, TILE_WIDTH, Array, chroma_row
from core.lanes import ONE, Lanes, least, load, most, pair_sums, select, splat, store, to_bits, total

SCORE_ONE = 32  # the score of a pixel that lies exactly at its tolerance
SCORE_CAP = 56  # so that one glint cannot carry its neighbours
SUSPECT_SCORE = 22  # a tile is active when its pixels exceed this
SUSPECT_SUM = 150  # by this much in all
WINDOW = 5  # pixels
HALO_SHARE = 13  # 32nds
LONGEST_GAP = 127  # grey levels; keeps the product with a keenness within 16 bits


@inner
def _score(gap: Lanes, keenness: Array, row: int, x: int, keenest: int) -> Lanes:
    return least((least(gap, LONGEST_GAP) * least(load(keenness, (row, x)), keenest)) >> 5, SCORE_CAP)


@inner
def _chroma_gap(picture: Array, background: Array, row: int, x: int) -> Lanes:
    at = (chroma_row(picture, row), x)
    return pair_sums(abs(load(picture, at) - load(background, at))) * 2


@inner
def _difference(picture: Array, background: Array, row: int, x: int) -> Lanes:
    return load(picture, (row, x)) - load(background, (row, x))


@inner
def _screen(picture: Array, background: Array, keenness: Array, top: int, keenest: int, excess: Array) -> None:
    """Add up, column by column, the high scores in a row of tiles. Pixels are scored in upright pairs."""
    excess.fill(0)
    for row in range(top, top + TILE_HEIGHT, 2):
        for x in range(TILE_WIDTH, len(excess) - TILE_WIDTH, TILE_WIDTH):
            chroma = _chroma_gap(picture, background, row, x)
            luma = abs(_difference(picture, background, row, x)) + abs(_difference(picture, background, row + 1, x))
            store(
                excess,
                (x,),
                load(excess, (x,)) + most(_score((luma >> 1) + chroma, keenness, row, x, keenest), SUSPECT_SCORE),
            )


@inner
def _gap_to_other_modes(group: Array, picture: Array, row: int, x: int) -> Lanes:
    y, u, v = sample(picture, row, x)
    second, third = read_mode(group, 1), read_mode(group, 2)
    second_counts = second[WEIGHT] + third[WEIGHT] > ONE - BACKGROUND_WEIGHT
    gap_2 = select(second_counts, distance(y - second[Y], u - second[U], v - second[V]), ONE)
    gap_3 = select(third[WEIGHT] > ONE - BACKGROUND_WEIGHT, distance(y - third[Y], u - third[U], v - third[V]), ONE)
    return least(gap_2, gap_3) >> LEVEL_BITS


@live_kernel
def score_tiles(
    picture: Array,
    model: Array,
    layered: Array,
    background: Array,
    keenness: Array,
    keenest: int,
    active: Array,
    scores: Array,
    gaps: Array,
    excess: Array,
) -> int:
    """Mark the tiles that may have changed, and score their pixels. Returns how many there are."""
    count = 0
    for down in range(1, active.shape[0] - 1):
        _screen(picture, background, keenness, down * TILE_HEIGHT, keenest, excess)
        for across in range(1, active.shape[1] - 1):
            top, x = down * TILE_HEIGHT, across * TILE_WIDTH
            if total(load(excess, (x,))) * 2 <= SUSPECT_SUM + SUSPECT_SCORE * TILE_WIDTH * TILE_HEIGHT:
                if active[down, across]:
                    active[down, across] = False
                    for row in range(top, top + TILE_HEIGHT):
                        store(scores, (row, x), splat(0))
                        store(gaps, (row, x), splat(0))
                continue
            active[down, across] = True
            count += 1
            layers = layered[down, across]
            for pair in range(top, top + TILE_HEIGHT, 2):
                chroma = _chroma_gap(picture, background, pair, x)
                for row in (pair, pair + 1):
                    gap = abs(_difference(picture, background, row, x)) + chroma
                    score = _score(gap, keenness, row, x, keenest)
                    if layers >> (row - top) & 1 and to_bits(score > SCORE_ONE):
                        other = _gap_to_other_modes(model[down, across, row - top], picture, row, x)
                        score = least(score, _score(other, keenness, row, x, keenest))
                    store(gaps, (row, x), gap)
                    store(scores, (row, x), score)
    return count


@inner
def _row_sum(scores: Array, row: int, x: int) -> Lanes:
    near = load(scores, (row, x - 1)) + load(scores, (row, x)) + load(scores, (row, x + 1))
    return near + load(scores, (row, x - 2)) + load(scores, (row, x + 2))


@inner
def _row_peak(gaps: Array, row: int, x: int) -> Lanes:
    return most(most(load(gaps, (row, x - 1)), load(gaps, (row, x + 1))), load(gaps, (row, x)))


@live_kernel
def decide(active: Array, scores: Array, gaps: Array, strictness: float, changed: Array) -> None:
    """Set the bits of pixels whose neighbourhood scores highly.

    Blur gives a bold object a halo, so a pixel must also have a fair share of its strongest neighbour's gap.
    """
    needed = int(SCORE_ONE * WINDOW * WINDOW * strictness)
    changed.fill(0)
    for down in range(1, active.shape[0] - 1):
        for across in range(1, active.shape[1] - 1):
            if not active[down, across]:
                continue
            top, x = down * TILE_HEIGHT, across * TILE_WIDTH
            a, b = _row_sum(scores, top - 2, x), _row_sum(scores, top - 1, x)
            c, d = _row_sum(scores, top, x), _row_sum(scores, top + 1, x)
            above, level = _row_peak(gaps, top - 1, x), _row_peak(gaps, top, x)
            for row in range(top, top + TILE_HEIGHT):
                e, below = _row_sum(scores, row + 2, x), _row_peak(gaps, row + 1, x)
                high = a + b + c + d + e > needed
                bold = load(gaps, (row, x)) * 32 >= most(most(above, below), level) * HALO_SHARE
                changed[row, across] = to_bits(high & bold)
                a, b, c, d, above, level = b, c, d, e, level, below
