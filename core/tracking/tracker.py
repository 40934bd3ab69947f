"""The live tracker: bodies in, tracks out."""

import numpy as np

from core.background.stage import Background
from core.compiled import inner, live_kernel
from core.grid import TILE_HEIGHT, TILE_WIDTH, Array, Grid, Record, View
from core.methods import Methods
from core.regions.blobs import NOBODY
from core.regions.bodies import MAX_BODIES
from core.regions.stage import Regions
from core.tracking.association import assign, predict
from core.tracking.belief import review
from core.tracking.clutter import fade, new_clutter, remember_swaying
from core.tracking.meanshift import BINS, Sight, axes_and_angle, lattice
from core.tracking.state import MAX_TRACKS, TRACK, Moment, box_of, ellipse_of
from core.tracking.update import correct, start_track

LATTICE_ACROSS = 12  # points

Report = list[float]
"""One track, in fractions of the frame: box (4), ellipse (5), velocity (2), id, doubt, seen, born_s and rest_s."""
_REPORT_LENGTH = 16


@inner
def _report(track: Record, frame: tuple[int, int, int, int], now_s: float, row: Array) -> None:
    dx, dy, width, height = frame
    left, top, right, bottom = box_of(track)
    row[0], row[1] = min(max((left + dx) / width, 0.0), 1.0), min(max((top + dy) / height, 0.0), 1.0)
    row[2] = min(max((right + dx) / width, 0.0), 1.0) - row[0]
    row[3] = min(max((bottom + dy) / height, 0.0), 1.0) - row[1]
    x, y, xx, xy, yy = ellipse_of(track)
    major, minor, row[8] = axes_and_angle(xx, xy, yy)
    row[4], row[5], row[6], row[7] = (x + dx + 0.5) / width, (y + dy + 0.5) / height, major / width, minor / width
    row[9], row[10] = track.speed_x / width, track.speed_y / height
    row[11], row[12], row[13] = track.id, track.doubt, track.body != NOBODY
    row[14], row[15] = track.born_s, now_s - track.anchored_s


@live_kernel
def _step(
    tracks: Array,
    blobs: Array,
    bodies: Array,
    picture: Array,
    solid: Array,
    points: Array,
    histogram: Array,
    fits: Array,
    clutter: Array,
    reports: Array,
    view: View,
    frame: tuple[int, int, int, int],
    span: float,
    now_s: float,
    last_s: float,
    last_id: int,
    strictness: float,
    absorb_s: float,
) -> tuple[int, int]:
    """Returns the number of reports, and the last id given."""
    sight = Sight(picture, solid, points, histogram)
    moment = Moment(now_s, last_s, (float(view[0]), float(view[1]), float(view[2]), float(view[3])), span)
    for track in tracks:
        if track.id:
            predict(track, sight, now_s - last_s)
    assign(tracks, bodies, fits, moment)
    for slot in range(len(tracks)):
        if tracks[slot].id and tracks[slot].body != NOBODY:
            correct(slot, tracks, bodies, sight, moment)
    for index in range(len(bodies)):
        if bodies[index].owner == NOBODY:
            last_id += 1
            start_track(index, tracks, bodies, sight, now_s, last_id)
    fade(clutter, max(now_s - last_s, 0.0))
    remember_swaying(clutter, blobs, max(now_s - last_s, 0.0), span)
    count = 0
    for track in tracks:
        if track.id:
            review(track, tracks, clutter, moment, strictness, absorb_s)
        if track.id:
            _report(track, frame, now_s, reports[count])
            count += 1
    return count, last_id


class Tracker:
    def __init__(self, grid: Grid, methods: Methods) -> None:
        self._grid, self._methods = grid, methods
        self.tracks = np.zeros(MAX_TRACKS, TRACK)
        self._clutter, self._reports = new_clutter(grid), np.zeros((MAX_TRACKS, _REPORT_LENGTH))
        fits = np.zeros((MAX_TRACKS, MAX_BODIES), np.float32)
        self._scratch = lattice(LATTICE_ACROSS), np.zeros(BINS, np.float32), fits, self._clutter, self._reports
        self._last_id, self._last_s = 0, 0.0

    def forget(self) -> None:
        self.tracks["id"] = 0

    def update(
        self, regions: Regions, background: Background, now_s: float, strictness: float, absorb_s: float
    ) -> list[Report]:
        """Frames may be left out while there are no tracks."""
        grid, (dx, dy) = self._grid, background.offset
        if not self._methods.clutter:
            self._clutter.fill(0)
        where = background.view, (dx - TILE_WIDTH, dy - TILE_HEIGHT, grid.width, grid.height), grid.span
        when = now_s, self._last_s, self._last_id
        arrays = self.tracks, regions.blobs, regions.bodies, background.picture, regions.solid.words, *self._scratch
        count, self._last_id = _step(*arrays, *where, *when, strictness, absorb_s)
        self._last_s = now_s
        return self._reports[:count].tolist()
