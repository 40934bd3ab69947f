"""Corrects tracks from the bodies they were given, and starts tracks for bodies that nobody claimed."""

import math

from core.compiled import inner
from core.grid import Array, Record
from core.regions.blobs import NOBODY
from core.tracking.meanshift import LEAST_VARIANCE, SOLID_BETA, Sight, blend, look, shift
from core.tracking.state import Box, Moment, anchor, body_box, box_of, ellipse_of, overlap

SPEED_S = 0.35  # time constants, all
SHARED_SPEED_S = 0.8
SIZE_S = 0.7
COLOUR_S = 1.5
STEADINESS_S = 0.4
YOUNG_SIZE = 0.25  # of its age is a young track's time constant for size
ODD_SIZE = 0.25  # of the expected size; a body that differs this much has a part hidden or added
JUMP_OVERLAP = 0.6
SHAPE_ITERATIONS = 2


@inner
def _rate(track: Record, now_s: float, time_constant_s: float) -> float:
    """A running mean's share of a new value. The first few values count equally."""
    return max(1 - math.exp((track.seen_s - now_s) / time_constant_s), 1 / track.hits)


@inner
def _move(track: Record, x: float, y: float, now_s: float, time_constant_s: float) -> None:
    rate = _rate(track, now_s, time_constant_s) / (now_s - track.seen_s)
    track.speed_x += (x - track.x) * rate
    track.speed_y += (y - track.y) * rate
    track.x, track.y, track.seen_s = x, y, now_s
    track.hits += 1


@inner
def _take_moments(track: Record, body: Record) -> None:
    x, y = body.sum_x / body.area, body.sum_y / body.area
    track.offset_x, track.offset_y = x - track.x, y - track.y
    track.xx = max(body.sum_xx / body.area - x * x, LEAST_VARIANCE)
    track.xy = body.sum_xy / body.area - x * y
    track.yy = max(body.sum_yy / body.area - y * y, LEAST_VARIANCE)


@inner
def _between(value: float, a: float, b: float) -> float:
    return min(max(value, min(a, b)), max(a, b))


@inner
def _along(middle: float, size: float, low: float, high: float, rate: float) -> tuple[float, float]:
    """A new middle and size on one axis. The odder the body's size, the more the prediction counts."""
    misfit = high - low - size
    oddness = min(abs(misfit) / (ODD_SIZE * size), 1.0) * (1 - rate)
    expected = _between(middle, low + size / 2, high - size / 2)
    return (low + high) / 2 * (1 - oddness) + expected * oddness, size + misfit * rate


@inner
def _follow_alone(track: Record, body: Record, box: Box, sight: Sight, moment: Moment) -> None:
    now_s, view = moment.now_s, moment.bounds
    fit = overlap(box_of(track), box)
    if track.hits == 1:  # there was no speed to predict with
        fit = overlap((0.0, 0.0, track.width, track.height), (0.0, 0.0, box[2] - box[0], box[3] - box[1]))
    rate, colour_rate, size_rate = _rate(track, now_s, STEADINESS_S), _rate(track, now_s, COLOUR_S), 1.0
    if track.confirmed and box[0] > view[0] and box[1] > view[1] and box[2] < view[2] and box[3] < view[3]:
        size_rate = _rate(track, now_s, min(SIZE_S, YOUNG_SIZE * (now_s - track.born_s)))
    x, track.width = _along(track.x, track.width, box[0], box[2], size_rate)
    y, track.height = _along(track.y, track.height, box[1], box[3], size_rate)
    _move(track, x, y, now_s, SPEED_S)
    if fit < JUMP_OVERLAP:  # mean shift is local: after a jump, start again from the body
        _take_moments(track, body)
    ellipse, similarity = shift(sight, track.colours, ellipse_of(track), SOLID_BETA, 1.0, SHAPE_ITERATIONS)
    track.offset_x, track.offset_y, track.alone_s = ellipse[0] - track.x, ellipse[1] - track.y, now_s
    track.xx, track.xy, track.yy = ellipse[2:]
    track.steadiness += (fit - track.steadiness) * rate
    track.likeness += (similarity - track.likeness) * rate
    track.sway += (body.sway - track.sway) * rate
    blend(track.colours, sight, colour_rate)


@inner
def _within(middle: float, size: float, low: float, high: float, first: bool, last: bool) -> float:
    """Along one axis: inside the body, and against its edge if no other track in it is nearer to that edge."""
    size = min(size, high - low)
    if first != last:
        return low + size / 2 if first else high - size / 2
    return _between(middle, low + size / 2, high - size / 2)


@inner
def _follow_shared(track: Record, tracks: Array, box: Box, now_s: float) -> None:
    """A shared body says little about size or colour, so only the place changes."""
    leftmost = topmost = rightmost = lowest = True
    for other in tracks:
        if other.id and other.body == track.body and other.id != track.id:
            across, down = other.found_x - track.found_x, other.found_y - track.found_y
            wider, taller = (other.width - track.width) / 2, (other.height - track.height) / 2
            leftmost, rightmost = leftmost and across > wider, rightmost and across < -wider
            topmost, lowest = topmost and down > taller, lowest and down < -taller
    x = _within(track.found_x, track.width, box[0], box[2], leftmost, rightmost)
    y = _within(track.found_y, track.height, box[1], box[3], topmost, lowest)
    track.width, track.height = min(track.width, box[2] - box[0]), min(track.height, box[3] - box[1])
    _move(track, x, y, now_s, SHARED_SPEED_S)


@inner
def correct(slot: int, tracks: Array, bodies: Array, sight: Sight, moment: Moment) -> None:
    track = tracks[slot]
    body = bodies[track.body]
    box, track.area = body_box(body), 0
    for piece in bodies:
        if piece.owner == body.owner:
            more = body_box(piece)
            box = min(box[0], more[0]), min(box[1], more[1]), max(box[2], more[2]), max(box[3], more[3])
            track.area += piece.area
    shared = body.owner != slot
    for other in tracks:
        shared |= other.id != 0 and other.id != track.id and other.body == track.body
    if shared:
        _follow_shared(track, tracks, box, moment.now_s)
    else:
        _follow_alone(track, body, box, sight, moment)


@inner
def _free_slot(tracks: Array, body: Record) -> int:
    """When all are taken, a doubtful track that is much smaller gives way."""
    slot, smallest = NOBODY, body.area / 2
    for n in range(len(tracks)):
        if not tracks[n].id:
            return n
        if not tracks[n].confirmed and tracks[n].area < smallest:
            slot, smallest = n, tracks[n].area
    return slot


@inner
def start_track(index: int, tracks: Array, bodies: Array, sight: Sight, now_s: float, identity: int) -> None:
    body = bodies[index]
    slot = _free_slot(tracks, body)
    if slot == NOBODY:
        return
    for piece in bodies:
        if piece.owner == slot:
            piece.owner = NOBODY
    track = tracks[slot]
    body.owner, track.body, track.id, track.hits, track.area = slot, index, identity, 1, body.area
    track.x, track.y = (body.left + body.right) / 2, (body.top + body.bottom) / 2
    track.width, track.height = body.right - body.left, body.bottom - body.top
    track.born_s = track.seen_s = track.alone_s = now_s
    track.speed_x = track.speed_y = track.steadiness = track.likeness = track.similarity = 0
    track.sway = body.sway
    track.confirmed = track.inherited = False
    anchor(track, now_s)
    _take_moments(track, body)
    look(sight, ellipse_of(track))
    blend(track.colours, sight, 1.0)
