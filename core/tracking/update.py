"""Corrects tracks from the blobs they were given, and starts tracks for blobs that nobody claimed."""

import math

from core.compiled import inner, live_kernel
from core.grid import Array
from core.regions.blobs import OBJECT
from core.tracking.association import ellipse_of
from core.tracking.meanshift import LEAST_VARIANCE, SOLID_BETA, blend, look, shift
from core.tracking.state import NOBODY, Box, blob_box, box_of, common_area, overlap, union

SPEED_S = 0.35  # time constants, all
SHARED_SPEED_S = 0.8
SIZE_S = 0.7
COLOUR_S = 1.5
STEADINESS_S = 0.4
SHAPE_ITERATIONS = 2


@inner
def _share(step_s: float, time_constant_s: float) -> float:
    return 1 - math.exp(-step_s / time_constant_s)


@inner
def _move(track: Array, x: float, y: float, now_s: float, time_constant_s: float) -> None:
    gap_s = now_s - track.seen_s
    rate = max(_share(gap_s, time_constant_s), 1 / track.hits) / gap_s
    track.speed_x += (x - track.x) * rate
    track.speed_y += (y - track.y) * rate
    track.x, track.y, track.seen_s = x, y, now_s
    track.hits += 1


@inner
def _take_moments(track: Array, blob: Array) -> None:
    x, y = blob.sum_x / blob.area, blob.sum_y / blob.area
    track.offset_x, track.offset_y = x - track.x, y - track.y
    track.xx = max(blob.sum_xx / blob.area - x * x, LEAST_VARIANCE)
    track.xy = blob.sum_xy / blob.area - x * y
    track.yy = max(blob.sum_yy / blob.area - y * y, LEAST_VARIANCE)


ODD_SIZE = 0.3


@inner
def _along(middle: float, size: float, low: float, high: float, rate: float) -> tuple[float, float]:
    """A new middle and size on one axis. When a part is hidden or added, the edge that is where it was expected leads."""
    misfit = high - low - size
    expected = min(max(middle, min(low + size / 2, high - size / 2)), max(low + size / 2, high - size / 2))
    oddness = min(abs(misfit) / (ODD_SIZE * size), 1.0) * (1 - rate)
    return (low + high) / 2 * (1 - oddness) + expected * oddness, size + misfit * rate


@inner
def _follow_alone(
    track: Array,
    blob: Array,
    box: Box,
    view: tuple[int, int, int, int],
    picture: Array,
    solid: Array,
    now_s: float,
    points: Array,
    histogram: Array,
) -> None:
    gap_s = now_s - track.seen_s
    width, height = box[2] - box[0], box[3] - box[1]
    fit = overlap(box_of(track), box)
    if track.hits == 1:  # there was no speed to predict with
        fit = (
            min(width, track.width) * min(height, track.height) / (max(width, track.width) * max(height, track.height))
        )
    rate = max(_share(gap_s, STEADINESS_S), 1 / track.hits)
    track.steadiness += (fit - track.steadiness) * rate
    settled = track.confirmed and box[0] > view[0] and box[1] > view[1] and box[2] < view[2] and box[3] < view[3]
    size_rate = _share(gap_s, min(SIZE_S, (now_s - track.born_s) / 4)) if settled else 1.0
    x, track.width = _along(track.x, track.width, box[0], box[2], size_rate)
    y, track.height = _along(track.y, track.height, box[1], box[3], size_rate)
    _move(track, x, y, now_s, SPEED_S)
    track.alone_s = now_s
    track.sway += (blob.doubt - track.sway) * rate
    if fit < 0.6:  # mean shift is local: after a jump, start again from the blob
        _take_moments(track, blob)
    ellipse, similarity = shift(
        picture, solid, track.colours, ellipse_of(track), SOLID_BETA, 1.0, SHAPE_ITERATIONS, points, histogram
    )
    track.offset_x, track.offset_y = ellipse[0] - track.x, ellipse[1] - track.y
    track.xx, track.xy, track.yy = ellipse[2:]
    track.likeness += (similarity - track.likeness) * rate
    blend(track.colours, histogram, histogram.sum(), max(_share(gap_s, COLOUR_S), 1 / track.hits))


@inner
def _within(middle: float, size: float, low: float, high: float, first: bool, last: bool) -> float:
    """Along one axis: inside the blob, and against its edge if no other track in it is nearer to that edge."""
    if size >= high - low or (first and last):
        return min(max(middle, low + size / 2), high - size / 2) if size < high - low else (low + high) / 2
    if first:
        return low + size / 2
    if last:
        return high - size / 2
    return min(max(middle, low + size / 2), high - size / 2)


@inner
def _follow_shared(tracks: Array, track: Array, box: Box, now_s: float) -> None:
    """A shared blob says little about size or colour, so only the place changes."""
    leftmost = topmost = rightmost = lowest = True
    for other in tracks:
        if other.id and other.blob == track.blob and other.id != track.id:
            across, down = other.found_x - track.found_x, other.found_y - track.found_y
            wider, taller = (other.width - track.width) / 2, (other.height - track.height) / 2
            leftmost, rightmost = leftmost and across > wider, rightmost and across < -wider
            topmost, lowest = topmost and down > taller, lowest and down < -taller
    x = _within(track.found_x, track.width, box[0], box[2], leftmost, rightmost)
    y = _within(track.found_y, track.height, box[1], box[3], topmost, lowest)
    track.width, track.height = min(track.width, box[2] - box[0]), min(track.height, box[3] - box[1])
    _move(track, x, y, now_s, SHARED_SPEED_S)


FOUND_TRUST = 0.5


@live_kernel
def correct(
    tracks: Array,
    blobs: Array,
    view: tuple[int, int, int, int],
    picture: Array,
    solid: Array,
    now_s: float,
    points: Array,
    histogram: Array,
) -> None:
    for track in tracks:
        track.found_x = track.x + FOUND_TRUST * (track.found_x - track.x)
        track.found_y = track.y + FOUND_TRUST * (track.found_y - track.y)
    for n, track in enumerate(tracks):
        if not track.id or track.blob == NOBODY:
            continue
        blob = blobs[track.blob]
        box, track.area = blob_box(blob), 0
        for piece in blobs:
            if piece.kind == OBJECT and piece.owner == blob.owner:
                box = union(box, blob_box(piece))
                track.area += piece.area
        shared = blob.owner != n
        for other in tracks:
            shared |= other.id != 0 and other.id != track.id and other.blob == track.blob
        if shared:
            _follow_shared(tracks, track, box, now_s)
        else:
            _follow_alone(track, blob, box, view, picture, solid, now_s, points, histogram)


@inner
def _free_slot(tracks: Array, blob: Array) -> int:
    """When all are taken, a doubtful track that is much smaller gives way."""
    slot, smallest = NOBODY, blob.area / 2
    for n, track in enumerate(tracks):
        if not track.id:
            return n
        if not track.confirmed and track.area < smallest:
            slot, smallest = n, track.area
    return slot


@live_kernel
def start_tracks(
    tracks: Array,
    blobs: Array,
    picture: Array,
    solid: Array,
    now_s: float,
    last_id: int,
    points: Array,
    histogram: Array,
) -> int:
    """Returns the last id given."""
    for m, blob in enumerate(blobs):
        slot = _free_slot(tracks, blob) if blob.kind == OBJECT and blob.owner == NOBODY else NOBODY
        if slot == NOBODY:
            continue
        for piece in blobs:
            piece.owner = NOBODY if piece.owner == slot else piece.owner
        box, track = blob_box(blob), tracks[slot]
        track.inherited = False
        for other in tracks:  # a bag that is put down, or one of a group who walks off
            reach = max(other.width, other.height) / 4
            around = box[0] - reach, box[1] - reach, box[2] + reach, box[3] + reach
            track.inherited |= other.id != 0 and other.confirmed and common_area(box_of(other), around) > 0
        last_id += 1
        blob.owner, track.blob, track.id, track.hits, track.area = slot, m, last_id, 1, blob.area
        track.x, track.y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
        track.width, track.height = box[2] - box[0], box[3] - box[1]
        track.anchor_left, track.anchor_top, track.anchor_right, track.anchor_bottom = box
        track.born_s = track.seen_s = track.anchored_s = track.alone_s = now_s
        track.speed_x = track.speed_y = track.sway = track.travel = track.steadiness = track.likeness = 0
        track.confirmed = track.cluttered = False
        _take_moments(track, blob)
        blend(track.colours, histogram, look(picture, solid, ellipse_of(track), points, histogram), 1.0)
    return last_id
