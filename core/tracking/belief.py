"""Decides which tracks are real objects, which have come to rest, and which are over.

An object lasts, keeps its shape and colours, and goes somewhere. The more it looks like the restless background, the
longer it must last and the further it must go.
"""

import math

from core.compiled import inner
from core.grid import Array, Record
from core.regions.blobs import NOBODY
from core.tracking.clutter import is_clutter, remember_failure
from core.tracking.state import Moment, anchor, area, box_of, common_area, widened

DOUBTS = (
    "moved steadily",
    "not seen for long enough",
    "has not gone anywhere",
    "looks like the background, displaced",
    "changes shape or jumps about",
    "changes colour",
    "no bigger than the leaves or rain around it",
)
NONE, BRIEF, STAYING, SWAYING, ERRATIC, FICKLE, CLUTTER = range(len(DOUBTS))

# A stride is the distance that counts as having moved.
STRIDE = 0.3  # own sizes
SHORTEST_STRIDE = 0.015  # spans
LONGEST_STRIDE = 0.045  # spans
LONE_EDGE = 0.5  # of one edge's movement counts for a candidate, which may be coming out from behind something
BORDER = 3  # pixels
GROWTH_STRIDE = 0.22  # of both width and height, for something that comes straight at the camera
GROWTH_STEADINESS = 0.8
GROWTH_SKEW = 0.3  # of log aspect
GROWTH_S = 1.0

LEAST_HITS = 3
LEAST_AGE_S = 0.28
LEAST_STEADINESS = 0.45  # overlap with the prediction
LEAST_LIKENESS = 0.55  # Bhattacharyya coefficient
SURE_SWAY = 25.0  # percent
SWAY_PER_STRIDE = 8.0  # percent
CLUTTER_AGE_S = 1.0
CLUTTER_STRIDES = 4.0

CANDIDATE_HIDDEN_S = 0.15
HIDDEN_S = 2.0
HIDDEN_LIFE = 2.0  # times as long as it had been seen
GONE_COVER = 0.5  # of its box is outside the frame
SHARED_S = 4.0
SHARED_LIFE = 0.35  # times as long as it had been alone
SWALLOWED_COVER = 0.7  # of its box
MERGED_SIMILARITY = 0.7  # a candidate whose colours are still there has merged, not failed
CANDIDATE_HOLD_S = 8.0
HEIR_REACH = 0.25  # own sizes


@inner
def _common_shift(
    low: float, high: float, was_low: float, was_high: float, first: float, last: float, lone: float
) -> float:
    """How far both edges have moved the same way. An edge on the frame's border cannot move, and has no say."""
    low_cut, high_cut = min(low, was_low) <= first + BORDER, max(high, was_high) >= last - BORDER
    a, b = low - was_low, high - was_high
    if low_cut != high_cut:
        return abs(b if low_cut else a)
    return max(min(abs(a), abs(b)) if a * b > 0 else 0.0, lone * abs(a + b))


@inner
def _strides_needed(track: Record) -> float:
    return 1 + max(track.sway - SURE_SWAY, 0.0) / SWAY_PER_STRIDE


@inner
def _strides(track: Record, moment: Moment) -> float:
    """Since the anchor. Light that falls beside a parked car moves one edge only, which must not wake it."""
    (left, top, right, bottom), view, span = box_of(track), moment.bounds, moment.span
    lone = 0.0 if track.confirmed else LONE_EDGE
    across = _common_shift(left, right, track.anchor_left, track.anchor_right, view[0], view[2], lone)
    down = _common_shift(top, bottom, track.anchor_top, track.anchor_bottom, view[1], view[3], lone)
    shortest = SHORTEST_STRIDE * math.sqrt(_strides_needed(track))  # a twig swings many times its own size
    stride = min(max(STRIDE * math.sqrt(track.width * track.height), shortest * span), LONGEST_STRIDE * span)
    strides = math.sqrt(across * across + down * down) / stride
    was_height = track.anchor_bottom - track.anchor_top
    wider, taller = track.width / (track.anchor_right - track.anchor_left), track.height / was_height
    even = abs(math.log(wider / taller)) < GROWTH_SKEW
    if even and track.steadiness > GROWTH_STEADINESS and track.seen_s - track.anchored_s > GROWTH_S:
        growth = (max(min(wider, taller), 1 / max(wider, taller)) - 1) / GROWTH_STRIDE
        strides = max(strides, min(growth, abs(track.height - was_height) / (SHORTEST_STRIDE * span)))
    return strides


@inner
def _doubt(track: Record, strides: float, age_s: float) -> int:
    if track.hits < LEAST_HITS or age_s < LEAST_AGE_S:
        return BRIEF
    if strides < 1:
        return STAYING
    if strides < _strides_needed(track):
        return SWAYING
    if track.steadiness < LEAST_STEADINESS:
        return ERRATIC
    if track.likeness < LEAST_LIKENESS:
        return FICKLE
    if track.cluttered and (age_s < CLUTTER_AGE_S or strides < CLUTTER_STRIDES):
        return CLUTTER
    return NONE


@inner
def _is_lost(track: Record, moment: Moment) -> bool:
    patience_s = CANDIDATE_HIDDEN_S * (track.hits > 1)
    if track.confirmed:
        patience_s = min(HIDDEN_S, HIDDEN_LIFE * (track.seen_s - track.born_s))
    box = box_of(track)
    return moment.now_s - track.seen_s > patience_s or common_area(box, moment.bounds) < (1 - GONE_COVER) * area(box)


@inner
def _is_swallowed(track: Record, tracks: Array, now_s: float) -> bool:
    """Whether it has lain inside another track for so long that it was only a part of that object."""
    if now_s - track.alone_s > min(SHARED_S, SHARED_LIFE * (track.alone_s - track.born_s)):
        mine = box_of(track)
        for other in tracks:
            if other.id and other.id != track.id and other.body == track.body:
                theirs = box_of(other)
                if area(mine) <= area(theirs) and common_area(mine, theirs) > SWALLOWED_COVER * area(mine):
                    return True
    return False


@inner
def _inherits(track: Record, tracks: Array) -> bool:
    """A bag that is put down, or one of a group who stays behind, is kept in the mask like the object it came from."""
    reach = HEIR_REACH * max(track.width, track.height)
    around = widened(box_of(track), reach, reach)
    for other in tracks:
        if other.id and other.confirmed and other.held and common_area(box_of(other), around) > 0:
            return True
    return False


@inner
def review(track: Record, tracks: Array, clutter: Array, moment: Moment, strictness: float, absorb_s: float) -> None:
    now_s = moment.now_s
    if _is_lost(track, moment) if track.body == NOBODY else _is_swallowed(track, tracks, now_s):
        if not (track.confirmed or track.inherited or track.similarity > MERGED_SIMILARITY):
            remember_failure(clutter, track, moment.span)
        track.id = 0
    elif track.body != NOBODY:
        strides = _strides(track, moment) / strictness
        if not track.confirmed:
            track.inherited = track.inherited or _inherits(track, tracks)
            track.cluttered = is_clutter(clutter, track, moment.span)
            track.doubt = _doubt(track, strides, (now_s - track.born_s) / strictness)
            track.confirmed = track.doubt == NONE
        if track.confirmed and strides >= _strides_needed(track):
            anchor(track, now_s)
        trusted = not track.cluttered or (track.inherited and track.sway < SURE_SWAY)
        hold_s = absorb_s if track.confirmed or (track.inherited and trusted) else CANDIDATE_HOLD_S * trusted
        track.held = now_s - track.anchored_s < min(hold_s, absorb_s)
