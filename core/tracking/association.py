"""Decides which body each track is in. Several tracks may share a body, and a track may collect fragments."""

import math

from core.compiled import inner
from core.grid import Array, Record
from core.regions.blobs import NOBODY
from core.tracking.meanshift import SOLID_BETA, Sight, shift
from core.tracking.state import Box, Moment, area, body_box, box_of, common_area, ellipse_of, overlap, widened

SEARCH_ITERATIONS = 3
FOUND_TRUST = 0.5  # in mean shift, against the prediction

LEAST_COVER = 0.25  # of the smaller box
FASTEST = 2.5  # spans per second, for an object whose speed is not yet known
LONGEST_JUMP = 2.5  # own sizes, likewise
NEAR = 0.6  # own sizes
WANDER = 1.0  # own sizes per second, while hidden
SIZE_RATIO = 3.0  # of areas, between a track and a body that it does not touch
EMERGING_HEIGHT = 0.5  # of its own, for a hidden object that comes out from behind something
CONFIRMED_STANDING = 0.3  # these three are added to an overlap
PRESENT_STANDING = 0.2
SIMILARITY_STANDING = 0.5

SHARING_SIMILARITY = 0.5
SHARING_COVER = 0.4  # of the track's box
SHARING_ROOM = 1.2  # the body's box over its owner's

FRAGMENT_COVER = 0.6  # of the fragment's box
FRAGMENT_MARGIN = 0.25  # of the track's size
FRAGMENT_SIZE = 0.45  # of the track's box, for a fragment that had a track of its own
SIDE_GAP = 0.015  # spans
UPRIGHT_GAP = 0.03  # spans
THINNEST = 0.2  # width over height of someone upright
WIDEST = 0.7


@inner
def predict(track: Record, sight: Sight, step_s: float) -> None:
    """Move on at the track's own speed, then let mean shift find its colours among the foreground nearby."""
    track.x += track.speed_x * step_s
    track.y += track.speed_y * step_s
    start = ellipse_of(track)
    found, track.similarity = shift(sight, track.colours, start, SOLID_BETA, 0.0, SEARCH_ITERATIONS)
    track.found_x = track.x + FOUND_TRUST * (found[0] - start[0])
    track.found_y = track.y + FOUND_TRUST * (found[1] - start[1])
    track.body = NOBODY


@inner
def _fit(track: Record, other: Box, moment: Moment) -> float:
    """How well a body suits a track as its own; 0 if it cannot be."""
    box = box_of(track)
    standing = CONFIRMED_STANDING * track.confirmed + PRESENT_STANDING * (track.seen_s == moment.last_s)
    standing += SIMILARITY_STANDING * track.similarity
    smaller, larger = min(area(box), area(other)), max(area(box), area(other))
    if common_area(box, other) > LEAST_COVER * smaller:
        return standing + 1 + overlap(box, other)
    hidden_s, size = moment.now_s - track.seen_s, math.sqrt(area(box))
    reach = size * (NEAR + WANDER * hidden_s)
    if track.hits == 1:
        reach = min(FASTEST * moment.span * hidden_s, LONGEST_JUMP * size)
    across, down = (other[0] + other[2]) / 2 - track.x, (other[1] + other[3]) / 2 - track.y
    nearness = 1 - math.sqrt(across * across + down * down) / reach
    emerging = track.confirmed and track.seen_s < moment.last_s and area(other) < area(box)
    emerging &= abs(down) < track.height / 2 and other[3] - other[1] > EMERGING_HEIGHT * track.height
    return (
        standing + nearness * smaller / larger if nearness > 0 and (emerging or larger < SIZE_RATIO * smaller) else 0.0
    )


@inner
def _pair_off(tracks: Array, bodies: Array, fits: Array, moment: Moment) -> None:
    """One track to one body, best fits first."""
    for n in range(len(tracks)):
        for m in range(len(bodies) if tracks[n].id else 0):
            fits[n, m] = _fit(tracks[n], body_box(bodies[m]), moment)
    while True:
        best, best_track, best_body = 0.0, NOBODY, NOBODY
        for n in range(len(tracks)):
            for m in range(len(bodies) if tracks[n].id and tracks[n].body == NOBODY else 0):
                if fits[n, m] > best and bodies[m].owner == NOBODY:
                    best, best_track, best_body = fits[n, m], n, m
        if best_track == NOBODY:
            return
        tracks[best_track].body, bodies[best_body].owner = best_body, best_track


@inner
def _join(track: Record, tracks: Array, bodies: Array) -> None:
    """Share the body that covers most of the track, if that body is too big for its owner alone."""
    box = box_of(track)
    best = SHARING_COVER * area(box)
    for m in range(len(bodies)):
        other, owner = body_box(bodies[m]), bodies[m].owner
        if (
            owner != NOBODY
            and common_area(box, other) > best
            and area(other) > SHARING_ROOM * area(box_of(tracks[owner]))
        ):
            best, track.body = common_area(box, other), m


@inner
def _upright(box: Box) -> bool:
    return THINNEST < (box[2] - box[0]) / (box[3] - box[1]) < WIDEST


@inner
def _adjoins(a: Box, b: Box, span: float) -> bool:
    """Whether two bodies could be one object, cut by a post or a railing, or by clothes that match the background."""
    across, down = max(a[0], b[0]) - min(a[2], b[2]), max(a[1], b[1]) - min(a[3], b[3])
    side_by_side = across >= -1 and _upright(a) and _upright(b)
    return across < SIDE_GAP * span and down < UPRIGHT_GAP * span and not side_by_side


@inner
def _collect_fragments(slot: int, tracks: Array, bodies: Array, span: float) -> None:
    track = tracks[slot]
    around = widened(box_of(track), FRAGMENT_MARGIN * track.width, FRAGMENT_MARGIN * track.height)
    main, limit = body_box(bodies[track.body]), FRAGMENT_SIZE * track.width * track.height
    for body in bodies:
        piece = body_box(body)
        if common_area(around, piece) <= FRAGMENT_COVER * area(piece) or not _adjoins(piece, main, span):
            continue
        if body.owner == NOBODY:
            body.owner = slot
        elif track.confirmed:
            part = tracks[body.owner]
            if part.born_s > track.born_s and max(area(box_of(part)), area(piece)) < limit:
                part.id, body.owner = 0, slot


@inner
def assign(tracks: Array, bodies: Array, fits: Array, moment: Moment) -> None:
    """Set each track's `body` and each body's `owner`."""
    _pair_off(tracks, bodies, fits, moment)
    for slot in range(len(tracks)):
        track = tracks[slot]
        if track.id and track.body == NOBODY and track.confirmed and track.similarity > SHARING_SIMILARITY:
            _join(track, tracks, bodies)
        elif track.id and track.body != NOBODY and track.hits > 1:
            _collect_fragments(slot, tracks, bodies, moment.span)
