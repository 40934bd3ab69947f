"""The adaptive-rate Gaussian mixture of Ren, Zhang and Xie, in 16-bit fixed point.

Each pixel has three modes, kept in order of weight over spread. The model is indexed
[tile row, tile column, row, field, lane], so all that a tile needs lies together. Learning also writes the two small
planes that every frame is tested against: the strongest mode as a picture, and each pixel's keenness.
"""

import numpy as np

from core.compiled import inner, live_kernel
from core.grid import BLACK, GREY, TILE_HEIGHT, TILE_WIDTH, Array, Grid, aligned_zeros, chroma_row
from core.lanes import (
    LANES,
    ONE,
    Flags,
    Lanes,
    add_capped,
    alternate,
    evens,
    from_bits,
    least,
    load,
    most,
    odds,
    prefetch,
    quotient,
    scale,
    select,
    splat,
    store,
    to_bits,
)

Mode = tuple[Lanes, Lanes, Lanes, Lanes, Lanes]
WEIGHT, Y, U, V, SPREAD = range(5)
MODE_FIELDS = 5
MODES = 3
RATE, RUN, UNREST = range(MODES * MODE_FIELDS, MODES * MODE_FIELDS + 3)
FIELDS = UNREST + 1

LEVEL_BITS = 6  # means, spreads and distances count 64ths of a grey level
LEVEL = 1 << LEVEL_BITS
BACKGROUND_WEIGHT = int(0.75 * ONE)  # the paper's T
NEW_SPREAD = 8 * LEVEL
LEAST_SPREAD = 3 * LEVEL
MOST_SPREAD = 40 * LEVEL

TICKS_PER_S = 25  # the paper's rates are per frame, taken to be at this frame rate
RATE_ONE = 1 << 19  # a learning rate of 1 per tick
FIRST_RATE = int(0.004 * RATE_ONE)
LEAST_RATE = int(0.0028 * RATE_ONE)
MOST_RATE = int(0.0168 * RATE_ONE)
RATE_STEP = round(0.004 / 100 * RATE_ONE)  # per unit of feedback
FORMING_TICKS = 200  # the paper's N
LONGEST_RUN = 20  # ticks
LONGEST_STEP = 64  # ticks; a longer gap between lessons counts as this

KEEN_ONE = 1024  # keenness is this over the tolerance in grey levels
BASE_TOLERANCE = 320  # 64ths of a level
BRIGHT_TOLERANCE = 1300  # fraction of the luma
UNREST_GAIN = 2  # times the mean distance from the background
UNREST_RATE = 100  # fraction per tick
FIRST_UNREST = 3 * LEVEL
MOST_TOLERANCE = 100 * LEVEL


@inner
def distance(luma: Lanes, blue: Lanes, red: Lanes) -> Lanes:
    """Differences in Y, U and V as one. Chroma counts double: its range is narrow, and light barely moves it."""
    chroma = add_capped(abs(blue), abs(red))
    return add_capped(abs(luma), add_capped(chroma, chroma))


@inner
def read_mode(group: Array, rank: int) -> Mode:
    at = rank * MODE_FIELDS
    return (
        load(group, (at + WEIGHT, 0)),
        load(group, (at + Y, 0)),
        load(group, (at + U, 0)),
        load(group, (at + V, 0)),
        load(group, (at + SPREAD, 0)),
    )


@inner
def _write_mode(group: Array, rank: int, mode: Mode) -> None:
    at = rank * MODE_FIELDS
    store(group, (at + WEIGHT, 0), mode[WEIGHT])
    store(group, (at + Y, 0), mode[Y])
    store(group, (at + U, 0), mode[U])
    store(group, (at + V, 0), mode[V])
    store(group, (at + SPREAD, 0), mode[SPREAD])


@inner
def _choose(flags: Flags, a: Mode, b: Mode) -> Mode:
    return (
        select(flags, a[0], b[0]),
        select(flags, a[1], b[1]),
        select(flags, a[2], b[2]),
        select(flags, a[3], b[3]),
        select(flags, a[4], b[4]),
    )


@inner
def _ordered(a: Mode, b: Mode) -> tuple[Mode, Mode]:
    swap = scale(b[WEIGHT], a[SPREAD] * 8) > scale(a[WEIGHT], b[SPREAD] * 8)
    return _choose(swap, b, a), _choose(swap, a, b)


@inner
def _weighing(mode: Mode, weight: Lanes) -> Mode:
    return weight, mode[Y], mode[U], mode[V], mode[SPREAD]


@inner
def _matches(mode: Mode, gap: Lanes) -> Flags:
    return (gap < mode[SPREAD] * 2 + (mode[SPREAD] >> 1)) & (mode[WEIGHT] > 0)


@inner
def _moved(mode: Mode, y: Lanes, u: Lanes, v: Lanes, gap: Lanes, pace: Lanes, spread_pace: Lanes) -> Mode:
    """A Gaussian's spread is 1.25 times its mean deviation, which needs no squares."""
    spread = mode[SPREAD] + scale(least(gap + (gap >> 2), MOST_SPREAD) - mode[SPREAD], spread_pace)
    return (
        mode[WEIGHT],
        mode[Y] + scale(y - mode[Y], pace),
        mode[U] + scale(u - mode[U], pace),
        mode[V] + scale(v - mode[V], pace),
        most(spread, LEAST_SPREAD),
    )


@inner
def _feed_back(group: Array, familiar: Flags, held: Flags, ticks: int) -> Lanes:
    """The paper's per-pixel rate. A run of matches, counted upwards, slows it; a run of failures speeds it up."""
    before = load(group, (RUN, 0))
    run = select(familiar, most(before, 0) + ticks, least(before, 0) - ticks)
    middle = least(abs(run) - ticks // 2, LONGEST_RUN // 2 if ticks > LONGEST_RUN else LONGEST_RUN)
    feedback = select(familiar, 0 - middle, middle * 2) * (RATE_STEP * ticks)
    rate = load(group, (RATE, 0))
    rate = select(held, rate, least(most(rate + feedback, LEAST_RATE), MOST_RATE))
    store(group, (RUN, 0), select(held | (abs(run) > LONGEST_RUN), 0, run))
    store(group, (RATE, 0), rate)
    return least((rate + 8) >> 4, ONE // 2 // ticks) * ticks


@inner
def _update(
    group: Array, y: Lanes, u: Lanes, v: Lanes, held: Flags, follow: Lanes, ticks: int, forming: int, adaptive: bool
) -> tuple[Mode, Lanes]:
    """One lesson for sixteen pixels. Returns the strongest mode, and the sample's distance from the background."""
    first, second, third = read_mode(group, 0), read_mode(group, 1), read_mode(group, 2)
    gap_1 = distance(y - first[Y], u - first[U], v - first[V])
    gap_2 = distance(y - second[Y], u - second[U], v - second[V])
    gap_3 = distance(y - third[Y], u - third[U], v - third[V])
    second_counts = first[WEIGHT] < BACKGROUND_WEIGHT
    third_counts = third[WEIGHT] > ONE - BACKGROUND_WEIGHT
    nearest = least(gap_1, least(select(second_counts, gap_2, ONE), select(third_counts, gap_3, ONE)))

    in_first = _matches(first, gap_1) | held | (follow > 0)
    in_second = _matches(second, gap_2) & ~in_first
    in_third = ~(in_first | in_second)
    new = in_third & ~_matches(third, gap_3)
    familiar = in_first | (in_second & second_counts) | (in_third & ~new & third_counts)
    rate = _feed_back(group, familiar, held, ticks) if adaptive else splat((FIRST_RATE + 8) // 16 * ticks)
    rate = select(held, 0, most(rate, forming))

    weight_2 = second[WEIGHT] - scale(second[WEIGHT], rate) + select(in_second, rate, 0)
    weight_3 = select(new, 0, third[WEIGHT] - scale(third[WEIGHT], rate)) + select(in_third, rate, 0)
    weight_3 = least(weight_3, ONE - weight_2)
    weight_1 = ONE - weight_2 - weight_3
    weight = select(in_first, weight_1, select(in_second, weight_2, weight_3))
    gap = least(select(in_first, gap_1, select(in_second, gap_2, gap_3)), MOST_SPREAD)
    pace = quotient(rate, most(weight, 1))
    matched = _choose(in_first, first, _choose(in_second, second, third))
    learnt = _moved(matched, y, u, v, gap, most(pace, follow), select(follow > 0, 0, pace))
    learnt = _choose(new, (weight, y, u, v, splat(NEW_SPREAD)), learnt)

    first = _weighing(_choose(in_first, learnt, first), weight_1)
    second = _weighing(_choose(in_second, learnt, second), weight_2)
    third = _weighing(_choose(in_third, learnt, third), weight_3)
    second, third = _ordered(second, third)
    first, second = _ordered(first, second)
    _write_mode(group, 0, first)
    _write_mode(group, 1, second)
    _write_mode(group, 2, third)
    return first, nearest


@inner
def _tolerance(luma: Lanes, unrest: Lanes) -> Lanes:
    """The distance at which a pixel counts as changed."""
    steady = BASE_TOLERANCE + scale(most(luma - BLACK * LEVEL, 0), BRIGHT_TOLERANCE)
    return least(most(steady, unrest * UNREST_GAIN), MOST_TOLERANCE)


@inner
def _settle(group: Array, luma: Lanes, nearest: Lanes, calm: Flags, ticks: int, forming: int) -> Lanes:
    """Follow the distances that the background itself produces. Returns the keenness."""
    unrest = load(group, (UNREST, 0))
    # Bounded, so that one passer-by cannot deafen a pixel.
    change = least(nearest, _tolerance(luma, unrest) * 2) - unrest
    pace = max(UNREST_RATE * ticks, forming)
    unrest = least(unrest + select(calm, 0, scale(change, pace)), MOST_TOLERANCE // 2)
    store(group, (UNREST, 0), unrest)
    return quotient(splat(KEEN_ONE * LEVEL // 256), _tolerance(luma, unrest)) >> 7


@inner
def show_strongest(background: Array, row: int, x: int, y: Lanes, u: Lanes, v: Lanes) -> None:
    store(background, (row, x), (y + LEVEL // 2) >> LEVEL_BITS)
    if row % 2 == 0:
        store(background, (chroma_row(background, row), x), (alternate(u, v) + LEVEL // 2) >> LEVEL_BITS)


@inner
def sample(picture: Array, row: int, x: int) -> tuple[Lanes, Lanes, Lanes]:
    chroma = load(picture, (chroma_row(picture, row), x)) << LEVEL_BITS
    return load(picture, (row, x)) << LEVEL_BITS, evens(chroma), odds(chroma)


@live_kernel
def teach(
    model: Array,
    owed: Array,
    layered: Array,
    strongest: Array,
    keenness: Array,
    picture: Array,
    held: Array,
    absorbed: Array,
    follow: int,
    age_ticks: int,
    adaptive: bool,
) -> None:
    for down in range(1, owed.shape[0] - 1):
        for across in range(1, owed.shape[1] - 1):
            ticks = min(owed[down, across], LONGEST_STEP)
            if ticks == 0:
                continue
            forming = min(ONE // 2, 2 * ONE * ticks // (3 * age_ticks)) if age_ticks else 0
            x, layers = across * TILE_WIDTH, 0
            for line in range(TILE_HEIGHT):
                row, group = down * TILE_HEIGHT + line, model[down, across, line]
                for field in range(0, FIELDS, 2):
                    prefetch(group, (field + 2 * FIELDS, 0))
                y, u, v = sample(picture, row, x)
                kept, taken = from_bits(held[row, across]), from_bits(absorbed[row, across])
                pull = select(kept, 0, select(taken, ONE, follow))
                first, nearest = _update(group, y, u, v, kept, pull, ticks, forming, adaptive)
                store(keenness, (row, x), _settle(group, first[Y], nearest, kept | taken, ticks, forming))
                show_strongest(strongest, row, x, first[Y], first[U], first[V])
                layers |= (to_bits(first[WEIGHT] < BACKGROUND_WEIGHT) != 0) << line
            layered[down, across] = layers


class Mixture:
    def __init__(self, grid: Grid, adaptive: bool) -> None:
        self.model = aligned_zeros((grid.tiles_down, grid.tiles_across, TILE_HEIGHT, FIELDS, LANES), np.int16)
        self.strongest, self.keenness = grid.picture(), grid.plane()
        self.owed = grid.tiles(np.int64)
        """The ticks that each tile is to learn in the next lesson."""
        self.layered = grid.tiles(np.uint8)
        """A bit for each row of a tile in which some pixel has more than one background mode."""
        self._adaptive = adaptive

    def clear(self) -> None:
        """Forget everything. The next lesson should absorb every pixel."""
        fields = np.zeros((FIELDS, 1), np.int16)
        fields[SPREAD:RATE:MODE_FIELDS] = NEW_SPREAD
        fields[WEIGHT], fields[RATE], fields[UNREST] = ONE, FIRST_RATE, FIRST_UNREST
        self.model[:] = fields

    def drain_colour(self) -> None:
        for channel in (U, V):
            self.model[:, :, :, channel:RATE:MODE_FIELDS] = GREY * LEVEL

    def learn(self, picture: Array, held: Array, absorbed: Array, follow: int, age_ticks: int) -> None:
        """Teach the tiles that are owed a lesson.

        Pixels set in `held` learn nothing. Others that are set in `absorbed` become the background at once, and
        elsewhere the strongest mode moves at least the fraction `follow` towards the picture. `age_ticks` is 0 once
        the model has formed.
        """
        state = self.model, self.owed, self.layered, self.strongest, self.keenness
        teach(*state, picture, held, absorbed, follow, age_ticks * self._adaptive, self._adaptive)
