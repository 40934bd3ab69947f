"""Cleans the changed pixels into whole blobs, measures them, and judges each by its outline.

An object draws its own outline in the frame. A ghost's outline is in the background instead, and a patch of light
has either no sharp outline or one that the scene had already.
"""

import numpy as np

from core.background.mixture import chroma_row
from core.compiled import inner, live_kernel
from core.grid import WORD, Array
from core.lanes import (
    alternate,
    count_bits,
    from_bits,
    least,
    load,
    lowest_bit,
    pair_sums,
    select,
    smallest,
    splat,
    total,
)
from core.regions.morphology import dilate, drop_specks, erode
from core.regions.runs import find_runs, is_set, label_runs, set_run, span_bits

OBJECT, SPECK, GHOST, LIGHT = range(4)

_SUMS = (
    "area",
    "sum_x",
    "sum_y",
    "sum_xx",
    "sum_xy",
    "sum_yy",
    "probes",
    "drawn",
    "erased",
    "strength",
    "samples",
    "passed",
    "known",
    "still",
    "doubt",
    "borrowed",
)
BLOB = np.dtype(
    [
        (name, np.int64)
        for name in ("left", "top", "right", "bottom", "kind", "owner", "parent", "first_run", "last_run", *_SUMS)
    ],
    align=True,
)

PROBE_DEPTH = 2  # pixels to each side of an outline
EDGE_STEP = 8  # grey levels
EDGE_RATIO = 14  # eighths
GHOST_RATIO = 1.5
LEAST_ERASED = 0.25
GHOST_STILL = 0.75
LEAST_DRAWN = 0.25  # of the outline
LEAST_STRENGTH = 38.0  # mean score
HOLE_SHARE = 0.02  # of the frame


@inner
def begin(blob: Array) -> None:
    blob.left = blob.top = 1 << 30
    blob.right = blob.bottom = blob.area = blob.sum_x = blob.sum_y = blob.sum_xx = blob.sum_xy = blob.sum_yy = 0
    blob.probes = blob.drawn = blob.erased = blob.strength = blob.samples = blob.known = blob.still = blob.passed = (
        blob.borrowed
    ) = 0
    blob.owner = -1


@inner
def extend(blob: Array, row: int, start: int, stop: int) -> None:
    blob.left, blob.right = min(blob.left, start), max(blob.right, stop)
    blob.top, blob.bottom = min(blob.top, row), row + 1
    length = stop - start
    sum_x = (start + stop - 1) * length // 2
    blob.area += length
    blob.sum_x += sum_x
    blob.sum_y += row * length
    blob.sum_xx += ((stop - 1) * stop * (2 * stop - 1) - (start - 1) * start * (2 * start - 1)) // 6
    blob.sum_xy += row * sum_x
    blob.sum_yy += row * row * length


@live_kernel
def measure(words: Array, runs: Array, blobs: Array) -> tuple[int, int]:
    """Label a plane and take each component's box and moments. Returns the numbers of runs and of blobs."""
    run_count = find_runs(words, runs)
    blob_count = label_runs(runs, run_count)
    for blob in blobs[:blob_count]:
        begin(blob)
    for n, run in enumerate(runs[:run_count]):
        blob = blobs[run.label]
        blob.first_run, blob.last_run = blob.first_run if blob.area else n, n
        extend(blob, run.row, run.start, run.stop)
    return run_count, blob_count


@live_kernel
def tidy(
    changed: Array,
    shadow: Array,
    view: Array,
    bare: Array,
    solid: Array,
    wide: Array,
    scratch: Array,
    pitch: int,
    reach: int,
    wide_reach: int,
) -> None:
    """Drop shadows and specks, and close the gaps in what is left. All planes are flat."""
    for n in range(len(solid)):
        solid[n] = bare[n] = changed[n] & ~shadow[n] & view[n]
    drop_specks(solid, scratch, pitch)
    dilate(solid, wide, scratch, pitch, wide_reach)
    erode(wide, wide, scratch, pitch, wide_reach)
    for n in range(len(solid)):
        solid[n] |= wide[n] & changed[n]
    dilate(solid, solid, scratch, pitch, reach)
    erode(solid, solid, scratch, pitch, reach)
    for n in range(len(solid)):
        solid[n] &= view[n]


@live_kernel
def fill_holes(solid: Array, runs: Array, gaps: Array, blobs: Array, largest: int) -> None:
    """A hole is a component of the gaps between runs that has solid pixels all along its top and bottom."""
    count = 0
    for n in range(1, find_runs(solid, runs)):
        if runs[n].row == runs[n - 1].row:
            gaps[count].row, gaps[count].start, gaps[count].stop = runs[n].row, runs[n - 1].stop, runs[n].start
            count += 1
    for blob in blobs[: label_runs(gaps, count)]:
        blob.area = blob.probes = 0
    # Along a hole's top and bottom, the free pixels next to its gaps are exactly those of its other gaps.
    above = 0
    for n in range(count):
        gap, hole = gaps[n], blobs[gaps[n].label]
        hole.area += gap.stop - gap.start
        for column in range(gap.start // WORD, (gap.stop - 1) // WORD + 1):
            span = span_bits(column, gap.start, gap.stop)
            hole.probes += count_bits(span & ~solid[gap.row - 1, column]) + count_bits(
                span & ~solid[gap.row + 1, column]
            )
        while gaps[above].row < gap.row - 1 or (gaps[above].row < gap.row and gaps[above].stop <= gap.start):
            above += 1
        other = above
        while gaps[other].row < gap.row and gaps[other].start < gap.stop:
            hole.probes -= 2 * (min(gap.stop, gaps[other].stop) - max(gap.start, gaps[other].start))
            other += 1
    for gap in gaps[:count]:
        if blobs[gap.label].probes == 0 and blobs[gap.label].area <= largest:
            set_run(solid, gap.row, gap.start, gap.stop)


@inner
def _step(picture: Array, y0: int, x0: int, y1: int, x1: int) -> tuple[int, int, int]:
    first, second = chroma_row(picture, y0), chroma_row(picture, y1)
    return (
        np.int64(picture[y0, x0]) - np.int64(picture[y1, x1]),
        np.int64(picture[first, x0 & ~1]) - np.int64(picture[second, x1 & ~1]),
        np.int64(picture[first, x0 | 1]) - np.int64(picture[second, x1 | 1]),
    )


@inner
def _probe(picture: Array, background: Array, blob: Array, row: int, x: int, dy: int, dx: int, edge: int) -> None:
    """Compare the steps in frame and background across the outline, from pixel (x, row) outwards along (dx, dy)."""
    ends = row - dy * PROBE_DEPTH, x - dx * PROBE_DEPTH, row + dy * PROBE_DEPTH, x + dx * PROBE_DEPTH
    y, u, v = _step(picture, *ends)
    now = abs(y) + 2 * (abs(u) + abs(v))
    usual_y, usual_u, usual_v = _step(background, *ends)
    usual = abs(usual_y) + 2 * (abs(usual_u) + abs(usual_v))
    blob.probes += 1
    blob.drawn += now > (usual * EDGE_RATIO >> 3) + edge
    blob.erased += usual > (now * EDGE_RATIO >> 3) + edge


BORROW_REACH = 8
BORROW_GAP = 0.25
BORROW_SAMPLES = 24
MOST_BORROWED = 70
KNOWN_DOUBT = 90
BORROW_SLOPE = 0.05


@inner
def _is_borrowed(picture: Array, background: Array, row: int, x: int) -> bool:
    """Whether the background has this pixel's colour close by."""
    chroma = chroma_row(picture, row)
    luma, tint = splat(picture[row, x]), alternate(splat(picture[chroma, x & ~1]), picture[chroma, x | 1])
    nearest, left = splat(255), (x & ~1) - 8
    for near in range(row - BORROW_REACH, row + BORROW_REACH, 2):
        gap = pair_sums(abs(load(background, (chroma_row(background, near), left)) - tint)) * 2
        nearest = least(nearest, gap + abs(load(background, (near, left)) - luma))
    own = abs(load(background, (row, x)) - luma) + pair_sums(abs(load(background, (chroma, x & ~1)) - tint)) * 2
    return smallest(nearest) < BORROW_GAP * total(select(from_bits(1), own, 0))


@live_kernel
def judge(
    picture: Array,
    previous: Array,
    background: Array,
    scores: Array,
    solid: Array,
    before: Array,
    runs: Array,
    blobs: Array,
    view: tuple[int, int, int, int],
    least_area: int,
    edge: int,
) -> None:
    """Set each blob's kind."""
    left, top, right, bottom = view
    for run in runs:
        blob, row = blobs[run.label], run.row
        if blob.area < least_area:
            continue
        strength = splat(0)
        for x in range(run.start, run.stop, 16):
            strength += select(from_bits((1 << min(run.stop - x, 16)) - 1), load(scores, (row, x)), 0)
        blob.strength += total(strength)
        spacing = blob.area // BORROW_SAMPLES + 1
        while blob.samples * spacing + spacing // 2 < blob.passed + run.stop - run.start:
            x = run.start + blob.samples * spacing + spacing // 2 - blob.passed
            blob.borrowed += _is_borrowed(picture, background, row, x)
            blob.still += abs(np.int64(picture[row, x]) - np.int64(previous[row, x])) < edge
            blob.known += is_set(before, row, x)
            blob.samples += 1
        blob.passed += run.stop - run.start
        if row & 1:
            if run.start > left + PROBE_DEPTH:
                _probe(picture, background, blob, row, run.start, 0, -1, edge)
            if run.stop < right - PROBE_DEPTH:
                _probe(picture, background, blob, row, run.stop - 1, 0, 1, edge)
        for dy in range(-1, 2, 2):
            if top <= row + dy * PROBE_DEPTH < bottom:
                for column in range(run.start // WORD, (run.stop - 1) // WORD + 1):
                    exposed = span_bits(column, run.start, run.stop) & ~solid[row + dy, column] & _EVERY_OTHER
                    while exposed:
                        _probe(picture, background, blob, row, column * WORD + lowest_bit(exposed), dy, 0, edge)
                        exposed &= exposed - np.uint64(1)
    for blob in blobs:
        blob.doubt = int(100 * (blob.borrowed / max(blob.samples, 1) + BORROW_SLOPE * (56 - blob.strength / blob.area)))
        if blob.area < least_area or blob.strength < LEAST_STRENGTH * blob.area:
            blob.kind = SPECK
        elif (
            blob.erased > GHOST_RATIO * blob.drawn
            and blob.erased > LEAST_ERASED * blob.probes
            and blob.still >= GHOST_STILL * blob.samples
        ):
            blob.kind = GHOST
        elif blob.drawn < LEAST_DRAWN * blob.probes or blob.doubt > (
            KNOWN_DOUBT if blob.known * 2 > blob.samples else MOST_BORROWED
        ):
            blob.kind = LIGHT
        else:
            blob.kind = OBJECT


_EVERY_OTHER = np.uint64(0x5555555555555555)
