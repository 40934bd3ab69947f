"""Decides which tracks are real objects, which have come to rest, and which are over.

An object lasts, keeps its shape and colours, and goes somewhere. Where candidates of its size keep coming to nothing,
as among leaves or in rain, it must last longer and go further.
"""

import math

import numpy as np

from core.compiled import inner, live_kernel
from core.grid import Array
from core.tracking.state import NOBODY, Box, area, box_of, common_area

DOUBTS = (
    "moved steadily",
    "not seen for long enough",
    "has not gone anywhere",
    "looks like the background, displaced",
    "changes shape or jumps about",
    "changes colour",
    "no bigger than the restless background here",
)
NONE, BRIEF, STAYING, ERRATIC, FICKLE, CLUTTER, SWAYING = range(len(DOUBTS))

LEAST_HITS = 3
LEAST_AGE_S = 0.28
LEAST_TRAVEL = 0.3  # own sizes
LEAST_TRAVEL_SPAN = 0.015  # of the frame's span
ENOUGH_TRAVEL_SPAN = 0.06  # of the frame's span, however large the object
LONE_EDGE = 0.5
LEAST_GROWTH = 1.3  # in both width and height, for something that comes straight at the camera
LEAST_STEADINESS = 0.45
LEAST_LIKENESS = 0.55
SURE_SWAY = 25.0
SWAY_PER_TRAVEL = 8.0
CLUTTER_AGE_S = 1.0
CLUTTER_TRAVEL = 4.0  # times the usual
CLUTTER_CELLS = 16  # across the frame's span
CLUTTER_MEMORY_S = 20.0
CLUTTER_COUNT = 2.5  # failed candidates
CLUTTER_SIZE = 3.0  # times their area
FLURRY_S = 1.0
FLURRY_COUNT = 8.0
FLURRY_SIZE = 6.0
CANDIDATE_PATIENCE_S = 0.15
HIDDEN_S = 2.0
SHARED_LIFE = 0.5
SHARED_S = 4.0
CANDIDATE_HOLD_S = 8.0
MERGED_SIMILARITY = 0.7
BORDER = 3  # pixels

COUNT, SIZE = range(2)


@inner
def _common_shift(
    low: float, high: float, was_low: float, was_high: float, first: int, last: int, lone: float
) -> float:
    """How far both edges have moved the same way. An edge on the frame's border cannot move, and has no say."""
    low_cut, high_cut = min(low, was_low) <= first + BORDER, max(high, was_high) >= last - BORDER
    a, b = low - was_low, high - was_high
    if low_cut != high_cut:
        return abs(b if low_cut else a)
    return max(min(abs(a), abs(b)) if a * b > 0 else 0.0, lone * abs(a + b))


@inner
def _travel(track: Array, view: tuple[int, int, int, int], span: float) -> float:
    """Since the anchor, in units of what it takes to count as having moved."""
    left, top, right, bottom = box_of(track)
    lone = 0.0 if track.confirmed else LONE_EDGE
    across = _common_shift(left, right, track.anchor_left, track.anchor_right, view[0], view[2], lone)
    down = _common_shift(top, bottom, track.anchor_top, track.anchor_bottom, view[1], view[3], lone)
    needed = min(
        max(LEAST_TRAVEL * math.sqrt(track.width * track.height), LEAST_TRAVEL_SPAN * span), ENOUGH_TRAVEL_SPAN * span
    )
    wider = track.width / (track.anchor_right - track.anchor_left)
    taller = track.height / (track.anchor_bottom - track.anchor_top)
    growth = 0.0
    if track.steadiness > 0.8 and abs(math.log(wider / taller)) < 0.3 and track.seen_s - track.anchored_s > 1.0:
        growth = max(min(wider, taller), 1 / max(wider, taller)) - 1
        growth = min(
            growth / (LEAST_GROWTH - 1),
            abs(track.height - track.anchor_bottom + track.anchor_top) / (LEAST_TRAVEL_SPAN * span),
        )
    return max(math.hypot(across, down) / needed, growth)


@inner
def _cell(clutter: Array, x: float, y: float, span: float) -> tuple[int, int]:
    down = min(max(int(y * CLUTTER_CELLS / span), 0), clutter.shape[1] - 1)
    return down, min(max(int(x * CLUTTER_CELLS / span), 0), clutter.shape[2] - 1)


@inner
def _remember_failure(clutter: Array, flurry: Array, track: Array, span: float) -> None:
    flurry[COUNT] += 1
    flurry[SIZE] += track.area
    left, top, right, bottom = box_of(track)
    margin = span / CLUTTER_CELLS
    first_row, first_column = _cell(clutter, left - margin, top - margin, span)
    last_row, last_column = _cell(clutter, right + margin, bottom + margin, span)
    for down in range(first_row, last_row + 1):
        for across in range(first_column, last_column + 1):
            clutter[COUNT, down, across] += 1
            clutter[SIZE, down, across] += track.area


@inner
def _in_clutter(clutter: Array, flurry: Array, track: Array, span: float) -> bool:
    if flurry[COUNT] > FLURRY_COUNT and track.area < FLURRY_SIZE * flurry[SIZE] / flurry[COUNT]:
        return True
    down, across = _cell(clutter, track.x, track.y, span)
    count = clutter[COUNT, down, across]
    return (
        count > CLUTTER_COUNT
        and track.area < CLUTTER_SIZE * math.sqrt(math.log1p(count)) * clutter[SIZE, down, across] / count
    )


@inner
def _doubt(track: Array, strictness: float) -> int:
    age_s = track.seen_s - track.born_s
    if track.hits < LEAST_HITS or age_s < LEAST_AGE_S * strictness:
        return BRIEF
    if track.travel < strictness:
        return STAYING
    if track.travel < strictness * (1 + (track.sway - SURE_SWAY) / SWAY_PER_TRAVEL):
        return SWAYING
    if track.steadiness < LEAST_STEADINESS:
        return ERRATIC
    if track.likeness < LEAST_LIKENESS:
        return FICKLE
    if track.cluttered and (age_s < CLUTTER_AGE_S * strictness or track.travel < CLUTTER_TRAVEL * strictness):
        return CLUTTER
    return NONE


@inner
def _over(tracks: Array, track: Array, view: tuple[int, int, int, int], now_s: float) -> bool:
    if track.blob != NOBODY:
        for other in tracks:  # it was only a part of another object
            if (
                other.id
                and other.id != track.id
                and other.blob == track.blob
                and now_s - track.alone_s > min(SHARED_S, SHARED_LIFE * (track.alone_s - track.born_s))
            ):
                mine, theirs = box_of(track), box_of(other)
                if area(mine) <= area(theirs) and common_area(mine, theirs) > 0.7 * area(mine):
                    return True
        return False
    box: Box = box_of(track)
    frame = float(view[0]), float(view[1]), float(view[2]), float(view[3])
    if common_area(box, frame) < 0.5 * area(box):
        return True
    return now_s - track.seen_s > (
        min(HIDDEN_S, 2 * (track.seen_s - track.born_s)) if track.confirmed else CANDIDATE_PATIENCE_S * (track.hits > 1)
    )


@live_kernel
def review(
    tracks: Array,
    clutter: Array,
    flurry: Array,
    view: tuple[int, int, int, int],
    span: float,
    now_s: float,
    step_s: float,
    strictness: float,
    absorb_s: float,
) -> None:
    for part in range(2):
        flurry[part] = max(flurry[part] * math.exp(-step_s / FLURRY_S), 1e-6)
    fade = np.float32(math.exp(-step_s / CLUTTER_MEMORY_S))
    for part in range(2):
        for down in range(clutter.shape[1]):
            for across in range(clutter.shape[2]):
                clutter[part, down, across] = max(clutter[part, down, across] * fade, np.float32(1e-6))
    for track in tracks:
        if not track.id:
            continue
        if _over(tracks, track, view, now_s):
            if not (track.confirmed or track.inherited or track.similarity > MERGED_SIMILARITY):
                _remember_failure(clutter, flurry, track, span)
            track.id = 0
            continue
        if track.blob == NOBODY:
            continue
        track.travel = _travel(track, view, span)
        if not track.confirmed:
            track.cluttered = _in_clutter(clutter, flurry, track, span)
            track.doubt = _doubt(track, strictness)
            track.confirmed = track.doubt == NONE
        if track.confirmed and track.travel >= strictness:
            track.anchor_left, track.anchor_top, track.anchor_right, track.anchor_bottom = box_of(track)
            track.anchored_s = now_s
        rest_s = now_s - track.anchored_s
        if track.confirmed or (track.inherited and not track.cluttered):
            track.held = rest_s < absorb_s
        else:
            track.held = rest_s < CANDIDATE_HOLD_S and not track.cluttered
