"""The live tracker: blobs in, tracks out."""

import math

import numpy as np

from core.compiled import live_kernel
from core.grid import TILE_HEIGHT, TILE_WIDTH, Array, Grid
from core.tracking.association import assign, predict
from core.tracking.belief import CLUTTER_CELLS, review
from core.tracking.meanshift import BINS, axes_and_angle, lattice
from core.tracking.state import MAX_TRACKS, NOBODY, TRACK, box_of
from core.tracking.update import correct, start_tracks

LATTICE_ACROSS = 13  # points
MAX_BLOBS = 256
REPORTED = 17  # numbers per track


@live_kernel
def _report(tracks: Array, width: int, height: int, dx: float, dy: float, now_s: float, table: Array) -> int:
    """Write each track as a row, in fractions of the frame as the camera gave it."""
    count = 0
    for track in tracks:
        if not track.id:
            continue
        left, top, right, bottom = box_of(track)
        left, right = min(max((left + dx) / width, 0.0), 1.0), min(max((right + dx) / width, 0.0), 1.0)
        top, bottom = min(max((top + dy) / height, 0.0), 1.0), min(max((bottom + dy) / height, 0.0), 1.0)
        major, minor, angle = axes_and_angle(track.xx, track.xy, track.yy)
        x, y = (track.x + track.offset_x + dx + 0.5) / width, (track.y + track.offset_y + dy + 0.5) / height
        values = (
            *(left, top, right - left, bottom - top),
            *(x, y, major / width, minor / width, angle),
            *(track.speed_x / width, track.speed_y / height),
            *(
                float(track.id),
                float(track.doubt),
                1.0 * (track.blob != NOBODY),
                track.born_s,
                now_s - track.anchored_s,
                0.0,
            ),
        )
        for n, value in enumerate(values):
            table[count, n] = value
        count += 1
    return count


class Tracker:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self.tracks = np.zeros(MAX_TRACKS, TRACK)
        cells = [math.ceil(length * CLUTTER_CELLS / grid.span) for length in (grid.rows, grid.stride)]
        self._clutter = np.zeros((2, *cells), np.float32)
        self._flurry = np.zeros(2)
        self._fits = np.zeros((MAX_TRACKS, MAX_BLOBS), np.float32)
        self._points, self._histogram = lattice(LATTICE_ACROSS), np.zeros(BINS, np.float32)
        self._table = np.zeros((MAX_TRACKS, REPORTED))
        self._last_id = 0

    def forget(self) -> None:
        self.tracks["id"] = 0

    def update(
        self,
        blobs: Array,
        picture: Array,
        solid: Array,
        view: tuple[int, int, int, int],
        now_s: float,
        last_s: float,
        strictness: float,
        absorb_s: float,
    ) -> None:
        tracks, points, histogram, span = self.tracks, self._points, self._histogram, self._grid.span
        predict(tracks, picture, solid, now_s - last_s, points, histogram)
        assign(tracks, blobs, self._fits, now_s, last_s, span)
        correct(tracks, blobs, view, picture, solid, now_s, points, histogram)
        self._last_id = start_tracks(tracks, blobs, picture, solid, now_s, self._last_id, points, histogram)
        review(tracks, self._clutter, self._flurry, view, span, now_s, now_s - last_s, strictness, absorb_s)

    def report(self, dx: float, dy: float, now_s: float) -> list[list[float]]:
        grid = self._grid
        count = _report(self.tracks, grid.width, grid.height, dx - TILE_WIDTH, dy - TILE_HEIGHT, now_s, self._table)
        return self._table[:count].tolist()
