"""Describes changed pixels relative to the background, in features that are never negative.

A shadow scales the background: it keeps its hue and its texture. An object replaces both.
"""

from core.background.mixture import chroma_row
from core.compiled import inner
from core.grid import BLACK, GREY, TILE_HEIGHT, Array
from core.lanes import Flags, Lanes, evens, from_bits, least, load, most, odds, quotient, scale, select, splat, store

DIMMED, KEPT_LIGHT, BRIGHTENED, BLUER, YELLOWER, REDDER, GREENER, NEW_EDGES, LOST_EDGES, KEPT_EDGES, PIXELS = range(11)
FEATURES = PIXELS
FEATURE_MAX = 255
DARK_FLOOR = 4  # grey levels added to both sides of the ratio
CHROMA_GAIN = 10
EDGE_GAIN = 5


@inner
def _slopes(picture: Array, row: int, x: int) -> tuple[Lanes, Lanes]:
    across = load(picture, (row, x + 1)) - load(picture, (row, x - 1))
    return across, load(picture, (row + 1, x)) - load(picture, (row - 1, x))


@inner
def _shared(a: Lanes, b: Lanes) -> Lanes:
    """How much of two slopes points the same way."""
    return most(least(a, b), 0) + most(0 - most(a, b), 0)


@inner
def _add(sums: Array, pair: int, feature: int, value: Lanes, changed: Flags, first: bool) -> None:
    value = select(changed, least(most(value, 0), FEATURE_MAX), 0)
    store(sums, (pair, feature, 0), value if first else value + load(sums, (pair, feature, 0)))


@inner
def describe_tile(picture: Array, background: Array, changed: Array, top: int, across: int, sums: Array) -> None:
    """Fill sums[pair of rows, feature, column] from the pixels of one tile that are set in `changed`."""
    x = across * 16
    for line in range(TILE_HEIGHT):
        row, pair, first = top + line, line >> 1, line & 1 == 0
        flags = from_bits(changed[row, across])
        now = most(load(picture, (row, x)) - BLACK, 0) + DARK_FLOOR
        usual = most(load(background, (row, x)) - BLACK, 0) + DARK_FLOOR
        darker = now < usual
        ratio = quotient(least(now, usual), most(now, usual))
        # Whichever side is brighter is scaled down to the other.
        now_gain, usual_gain = select(darker, 32767, ratio), select(darker, ratio, 32767)
        at = (chroma_row(picture, row), x)
        tint = scale((load(picture, at) - GREY) * CHROMA_GAIN, now_gain)
        tint -= scale((load(background, at) - GREY) * CHROMA_GAIN, usual_gain)
        now_x, now_y = _slopes(picture, row, x)
        usual_x, usual_y = _slopes(background, row, x)
        now_x, now_y = scale(now_x * EDGE_GAIN, now_gain), scale(now_y * EDGE_GAIN, now_gain)
        usual_x, usual_y = scale(usual_x * EDGE_GAIN, usual_gain), scale(usual_y * EDGE_GAIN, usual_gain)
        kept = _shared(now_x, usual_x) + _shared(now_y, usual_y)
        change = FEATURE_MAX - (ratio >> 7)
        _add(sums, pair, DIMMED, select(darker, change, 0), flags, first)
        _add(sums, pair, KEPT_LIGHT, ratio >> 8, flags, first)
        _add(sums, pair, BRIGHTENED, select(darker, 0, change), flags, first)
        _add(sums, pair, BLUER, evens(tint), flags, first)
        _add(sums, pair, YELLOWER, 0 - evens(tint), flags, first)
        _add(sums, pair, REDDER, odds(tint), flags, first)
        _add(sums, pair, GREENER, 0 - odds(tint), flags, first)
        _add(sums, pair, NEW_EDGES, abs(now_x) + abs(now_y) - kept, flags, first)
        _add(sums, pair, LOST_EDGES, (abs(usual_x) + abs(usual_y) - kept) * 2, flags, first)
        _add(sums, pair, KEPT_EDGES, kept * 2, flags, first)
        _add(sums, pair, PIXELS, splat(1), flags, first)
