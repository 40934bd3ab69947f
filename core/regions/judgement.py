"""Judges what each blob is.

An object draws its own outline in the frame, and brings colours of its own. A ghost's outline is in the background
instead. A patch of light has either no sharp outline or one that the scene had already. Leaves that sway only show
colours which the background has close by.
"""

import math

import numpy as np

from core.background.evidence import SCORE_CAP
from core.compiled import inner, live_kernel
from core.grid import WORD, Array, Record, View, chroma_row, signed
from core.lanes import (
    LANES,
    alternate,
    from_bits,
    least,
    load,
    lowest_bit,
    most,
    pair_sums,
    select,
    smallest,
    splat,
    total,
)
from core.regions.blobs import GHOST, LIGHT, OBJECT, SPECK, SWAYING
from core.regions.runs import is_set, span_bits

MOST_WEAKNESS = 18.0  # of the mean score, below the cap
BOLD_OUTLINE = 0.55  # drawn; more than this makes up for a weak, camouflaged inside
FEW_PROBES = 24  # a short outline can be bold by chance
BOLD_STRENGTH = 55.0  # score per share of the outline

PROBE_DEPTH = 2  # pixels to each side of an outline
EDGE_RATIO = 14  # eighths; how much higher one picture's step must be than the other's
LEAST_DRAWN = 0.18  # of the outline
KEPT_DRAWN = 1.0  # more, if the background's texture shows through in full
PLAIN_KEPT = 0.3  # is assumed where there is no texture
PLAIN_SLOPES = 1.0  # squared grey levels per pixel
STEEPEST = 12  # grey levels; so that one edge cannot outweigh the texture
LEAST_ERASED = 0.25  # of the outline
GHOST_RATIO = 1.5  # of erased outline to drawn
FADED_RATIO = 0.8  # likewise, for what may be a ghost, and is left to ordinary learning
GHOST_STILL = 0.9  # of the samples must be as they were a frame ago

SAMPLES = 24  # per blob
BORROW_REACH = LANES // 2  # pixels
BORROW_GAP = 0.2  # of the gap to the pixel's own background
GREY_BORROW_GAP = 0.04  # greys match by chance more often than colours
WEAKNESS_SWAY = 5.0  # percent per point of score below the cap
MOST_SWAY = 78  # percent
KNOWN_SWAY = 90  # percent, where an object was a frame ago

_FIELDS = (
    "strength",
    "probes",
    "drawn",
    "erased",
    "passed",
    "samples",
    "borrowed",
    "still",
    "known",
    "compared",
    "shared",
    "slopes",
    "usual_slopes",
)
VOTES = np.dtype([(name, np.int32) for name in _FIELDS])
_EVERY_OTHER = np.uint64(0x5555555555555555)


@inner
def _gap(a: Array, row: int, x: int, b: Array, other_row: int, other_x: int) -> int:
    """The mixture's distance, between two single pixels."""
    first, second = chroma_row(a, row), chroma_row(b, other_row)
    blue = abs(signed(a[first, x & ~1]) - signed(b[second, other_x & ~1]))
    red = abs(signed(a[first, x | 1]) - signed(b[second, other_x | 1]))
    return abs(signed(a[row, x]) - signed(b[other_row, other_x])) + 2 * (blue + red)


@inner
def _probe(picture: Array, background: Array, votes: Record, row: int, x: int, dy: int, dx: int, edge: int) -> None:
    """Compare the steps in frame and background across the outline, from pixel (x, row) outwards along (dx, dy)."""
    down, across = dy * PROBE_DEPTH, dx * PROBE_DEPTH
    now = _gap(picture, row - down, x - across, picture, row + down, x + across)
    usual = _gap(background, row - down, x - across, background, row + down, x + across)
    votes.probes += 1
    votes.drawn += now > (usual * EDGE_RATIO >> 3) + edge
    votes.erased += usual > (now * EDGE_RATIO >> 3) + edge


@inner
def _probe_run(
    picture: Array, background: Array, solid: Array, run: Record, votes: Record, view: View, edge: int
) -> None:
    """Probe every other pixel of the outline, except where the frame's border cuts it."""
    left, top, right, bottom = view
    row = signed(run.row)
    for way in range(-1, 2, 2):
        end = run.start if way < 0 else run.stop - 1
        if row & 1 and left < end + way * PROBE_DEPTH < right - 1:
            _probe(picture, background, votes, row, end, 0, way, edge)
        if top <= row + way * PROBE_DEPTH < bottom:
            for column in range(run.start // WORD, (run.stop - 1) // WORD + 1):
                exposed = span_bits(column, run.start, run.stop) & ~solid[row + way, column] & _EVERY_OTHER
                while exposed:
                    _probe(picture, background, votes, row, column * WORD + lowest_bit(exposed), way, 0, edge)
                    exposed &= exposed - np.uint64(1)


@inner
def _is_borrowed(picture: Array, background: Array, row: int, x: int, likeness: float) -> bool:
    """Whether the background has this pixel's colour close by."""
    chroma = chroma_row(picture, row)
    luma, tint = splat(picture[row, x]), alternate(splat(picture[chroma, x & ~1]), picture[chroma, x | 1])
    nearest, left = splat(255), (x & ~1) - BORROW_REACH
    for near in range(row - BORROW_REACH, row + BORROW_REACH, 2):
        gap = pair_sums(abs(load(background, (chroma_row(background, near), left)) - tint)) * 2
        nearest = least(nearest, gap + abs(load(background, (near, left)) - luma))
    return smallest(nearest) < likeness * _gap(picture, row, x, background, row, x)


@inner
def _compare_texture(picture: Array, background: Array, votes: Record, row: int, x: int, length: int) -> None:
    inside = from_bits((1 << length) - 1)
    votes.compared += length
    for down in range(2):
        before, after = (row - down, x - 1 + down), (row + down, x + 1 - down)
        now = select(inside, most(least(load(picture, after) - load(picture, before), STEEPEST), -STEEPEST), 0)
        usual = select(inside, most(least(load(background, after) - load(background, before), STEEPEST), -STEEPEST), 0)
        votes.shared += total(now * usual)
        votes.slopes += total(now * now)
        votes.usual_slopes += total(usual * usual)


@inner
def _conclude(blob: Record, votes: Record, outlines: bool, sway: bool) -> int:
    strength = votes.strength / blob.area
    boldness = max(votes.drawn / (votes.probes + FEW_PROBES) - BOLD_OUTLINE, 0.0)
    weakness = max(SCORE_CAP - strength - BOLD_STRENGTH * boldness, 0.0)
    blob.sway = sway * int(100 * votes.borrowed / max(votes.samples, 1) + WEAKNESS_SWAY * weakness)
    if weakness > MOST_WEAKNESS:
        return SPECK
    plain = PLAIN_SLOPES * votes.compared + 1
    kept = (votes.shared + PLAIN_KEPT * plain) / (math.sqrt(1.0 * votes.slopes * votes.usual_slopes) + plain)
    still = votes.still >= GHOST_STILL * votes.samples
    blob.faded = outlines and still and votes.erased > FADED_RATIO * votes.drawn
    if blob.faded and votes.erased > max(GHOST_RATIO * votes.drawn, LEAST_ERASED * votes.probes):
        return GHOST
    if outlines and votes.drawn < (LEAST_DRAWN + KEPT_DRAWN * max(kept, 0.0) ** 2) * votes.probes:
        return LIGHT
    return SWAYING if blob.sway > (KNOWN_SWAY if votes.known * 2 > votes.samples else MOST_SWAY) else OBJECT


@live_kernel
def judge(
    picture: Array,
    previous: Array,
    background: Array,
    scores: Array,
    solid: Array,
    objects_before: Array,
    runs: Array,
    blobs: Array,
    ballots: Array,
    view: View,
    least_area: int,
    edge: int,
    colourless: bool,
    outlines: bool,
    sway: bool,
) -> None:
    """Set each blob's `kind`, `sway` and `faded`. `edge` is the smallest step, in grey levels, that counts as one."""
    for label in range(len(blobs)):
        votes = ballots[label]
        votes.strength = votes.probes = votes.drawn = votes.erased = 0
        votes.passed = votes.samples = votes.borrowed = votes.still = votes.known = 0
        votes.compared = votes.shared = votes.slopes = votes.usual_slopes = 0
    for run in runs:
        area, votes, row = blobs[run.label].area, ballots[run.label], signed(run.row)
        if area < least_area:
            continue
        strength = splat(0)
        for x in range(run.start, run.stop, LANES):
            strength += select(from_bits((1 << min(run.stop - x, LANES)) - 1), load(scores, (row, x)), 0)
        votes.strength += total(strength)
        spacing = area // SAMPLES + 1
        for x in range(run.start + votes.samples * spacing + (spacing >> 1) - votes.passed, run.stop, spacing):
            votes.borrowed += _is_borrowed(picture, background, row, x, GREY_BORROW_GAP if colourless else BORROW_GAP)
            votes.still += abs(signed(picture[row, x]) - signed(previous[row, x])) < edge
            votes.known += is_set(objects_before, row, x)
            _compare_texture(picture, background, votes, row, x, min(run.stop - x, LANES))
            votes.samples += 1
        votes.passed += run.stop - run.start
        _probe_run(picture, background, solid, run, votes, view, edge)
    for label in range(len(blobs)):
        blobs[label].kind = _conclude(blobs[label], ballots[label], outlines, sway)
