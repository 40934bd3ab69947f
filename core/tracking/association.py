"""Decides which blob each track is in. Several tracks may share a blob, and a track may collect fragments."""

import math

from core.compiled import inner, live_kernel
from core.grid import Array
from core.regions.blobs import OBJECT
from core.tracking.meanshift import SOLID_BETA, Ellipse, shift
from core.tracking.state import NOBODY, Box, area, blob_box, box_of, common_area, overlap

SEARCH_ITERATIONS = 4
LEAST_COVER = 0.25  # of the smaller box
LOST_SIMILARITY = 0.6
SHARING_SIMILARITY = 0.5
CONFIRMED_STANDING = 0.3
PRESENT_STANDING = 0.2
SHARING_COVER = 0.4
FASTEST = 2.5  # spans per second, for an object whose speed is not yet known
WANDER = 1.0  # own sizes per second, while hidden
SIZE_RATIO = 3.0  # of areas, between a track and a blob that it does not touch
FRAGMENT_COVER = 0.6  # of the fragment's box
FRAGMENT_MARGIN = 0.25  # of the track's size


@inner
def ellipse_of(track: Array) -> Ellipse:
    return track.x + track.offset_x, track.y + track.offset_y, track.xx, track.xy, track.yy


@live_kernel
def predict(tracks: Array, picture: Array, solid: Array, step_s: float, points: Array, histogram: Array) -> None:
    """Move each track on at its own speed, then let mean shift find its colours among the foreground nearby."""
    for track in tracks:
        if track.id:
            track.x += track.speed_x * step_s
            track.y += track.speed_y * step_s
            start = ellipse_of(track)
            found, track.similarity = shift(
                picture, solid, track.colours, start, SOLID_BETA, 0.0, SEARCH_ITERATIONS, points, histogram
            )
            track.found_x, track.found_y = found[0] - track.offset_x, found[1] - track.offset_y
            track.blob = NOBODY


@inner
def _fit(track: Array, blob: Array, now_s: float, span: float) -> float:
    """How well a blob suits a track as its own; 0 if it cannot be."""
    box, other = box_of(track), blob_box(blob)
    ratio = min(area(box), area(other)) / max(area(box), area(other))
    if common_area(box, other) > LEAST_COVER * min(area(box), area(other)):
        return 1 + overlap(box, other)
    hidden_s, size = now_s - track.seen_s, math.sqrt(area(box))
    reach = min(FASTEST * span * hidden_s, 2.5 * size) if track.hits == 1 else size * (0.6 + WANDER * hidden_s)
    distance = math.hypot((other[0] + other[2]) / 2 - track.x, (other[1] + other[3]) / 2 - track.y)
    return max(1 - distance / reach, 0.0) * ratio if ratio > 1 / SIZE_RATIO else 0.0


@inner
def _pair_off(tracks: Array, blobs: Array, fits: Array, now_s: float, last_s: float, span: float) -> None:
    """One track to one blob, best fits first."""
    for n, track in enumerate(tracks):
        fits[n] = 0
        if track.id:
            for m, blob in enumerate(blobs):
                fit = _fit(track, blob, now_s, span) if blob.kind == OBJECT else 0.0
                if fit > 0:
                    standing = CONFIRMED_STANDING * track.confirmed + PRESENT_STANDING * (track.seen_s == last_s)
                    fits[n, m] = fit + standing + SIMILARITY_WEIGHT * track.similarity
    while True:
        best, best_track, best_blob = 0.0, NOBODY, NOBODY
        for n, track in enumerate(tracks):
            if track.id and track.blob == NOBODY:
                for m in range(len(blobs)):
                    if fits[n, m] > best and blobs[m].owner == NOBODY:
                        best, best_track, best_blob = fits[n, m], n, m
        if best_track == NOBODY:
            return
        tracks[best_track].blob, blobs[best_blob].owner = best_blob, best_track


SIMILARITY_WEIGHT = 0.5
PART_SIZE = 0.35


@inner
def _gives_way(part: Array, whole: Array, piece: Box) -> bool:
    """Whether a track is only a piece of an older one."""
    limit = PART_SIZE * area(box_of(whole))
    return whole.confirmed and part.born_s > whole.born_s and area(box_of(part)) < limit and area(piece) < limit


ROOM = 1.4


@inner
def _has_room(blob: Array, owner: Array) -> bool:
    """Whether a blob is too big for its owner alone."""
    return area(blob_box(blob)) > ROOM * owner.width * owner.height


SIDE_GAP = 0.015
UPRIGHT_GAP = 0.03
THINNEST = 0.2


@inner
def _upright(box: Box) -> bool:
    return THINNEST < (box[2] - box[0]) / (box[3] - box[1]) < 0.7


@inner
def _adjoins(a: Box, b: Box, span: float) -> bool:
    """Whether two blobs could be one object, cut by a post or a railing, or by clothes that match the background."""
    across, down = max(a[0], b[0]) - min(a[2], b[2]), max(a[1], b[1]) - min(a[3], b[3])
    if across > -2 and _upright(a) and _upright(b):
        return False
    return across < SIDE_GAP * span and down < UPRIGHT_GAP * span


@live_kernel
def assign(tracks: Array, blobs: Array, fits: Array, now_s: float, last_s: float, span: float) -> None:
    """Set each track's `blob` and each blob's `owner`. `last_s` is the time of the frame before."""
    for blob in blobs:
        blob.owner = NOBODY
    _pair_off(tracks, blobs, fits, now_s, last_s, span)
    for n, track in enumerate(tracks):
        if not track.id:
            continue
        box = box_of(track)
        if track.blob == NOBODY and track.confirmed and track.similarity > SHARING_SIMILARITY:
            best = SHARING_COVER * area(box)
            for m, blob in enumerate(blobs):
                if (
                    blob.owner != NOBODY
                    and common_area(box, blob_box(blob)) > best
                    and _has_room(blob, tracks[blob.owner])
                ):
                    best, track.blob = common_area(box, blob_box(blob)), m
        elif track.blob != NOBODY and track.hits > 1:
            wider, taller = FRAGMENT_MARGIN * track.width, FRAGMENT_MARGIN * track.height
            around = box[0] - wider, box[1] - taller, box[2] + wider, box[3] + taller
            for blob in blobs:
                piece = blob_box(blob)
                if (
                    (blob.owner == NOBODY or _gives_way(tracks[blob.owner], track, piece))
                    and common_area(around, piece) > FRAGMENT_COVER * area(piece)
                    and _adjoins(piece, blob_box(blobs[track.blob]), span)
                ):
                    if blob.owner != NOBODY:
                        tracks[blob.owner].id = 0
                    blob.owner = n
