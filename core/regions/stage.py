"""The regions stage: changed pixels in; blobs, the mask and the planes that steer learning out."""

import numpy as np

from core.background.model import Background
from core.compiled import live_kernel
from core.grid import Array, Bits, Grid
from core.lanes import LANES
from core.methods import Methods
from core.regions.blobs import BLOB, fill_holes, judge, measure, tidy
from core.regions.bodies import find_bodies
from core.regions.painting import paint, sort_runs, widen
from core.regions.runs import RUN, set_run

CLOSING = 0.008  # of the frame's span
WIDE_CLOSING = 0.02
LEAST_AREA = 0.0002  # of the frame
LEAST_PIXELS = 12
LARGEST_HOLE = 0.05  # of the frame
EDGE_STEP = 6  # grey levels
EDGE_NOISE = 2.0
MAX_BLOBS = 256


@live_kernel
def _fill_box(words: Array, box: tuple[int, int, int, int]) -> None:
    words[:] = 0
    for row in range(box[1], box[3] if box[0] < box[2] else 0):
        set_run(words, row, box[0], box[2])


class Regions:
    def __init__(self, grid: Grid, methods: Methods) -> None:
        self._grid, self._methods = grid, methods
        self.mask = np.zeros((grid.height, grid.width), np.uint8)
        self.solid, self.objects, self.held, self.absorbed = (grid.bits() for _ in range(4))
        self._in_view, self._bare, self._scratch = grid.bits(), grid.bits(), grid.bits()
        self._heights = np.zeros(grid.stride + LANES, np.int16)
        self._bodies = np.zeros(MAX_BLOBS, BLOB)
        # Tidied runs are three pixels long, and blobs three high. Untouched memory costs nothing.
        most_runs = grid.rows * grid.stride // 4
        self._runs, self._gaps, self._shown = (np.zeros(most_runs, RUN) for _ in range(3))
        self._blobs = np.zeros(most_runs, BLOB)
        self._reach = max(1, round(CLOSING * grid.span))
        self._view = (0, 0, 0, 0)
        self._painted, self._painted_at = self._shown[:0], (0, 0)

    def find(self, background: Background, shadow: Bits, strictness: float) -> Array:
        """Returns the blobs."""
        grid, solid, view = self._grid, self.solid, background.view
        if view != self._view:
            self._view = view
            _fill_box(self._in_view.words, view)
        tidy(
            background.changed.flat,
            shadow.flat,
            self._in_view.flat,
            self._bare.flat,
            solid.flat,
            self.absorbed.flat,
            self._scratch.flat,
            solid.pitch,
            self._reach,
            max(1, round(WIDE_CLOSING * grid.span)),
        )
        if self._methods.filling:
            fill_holes(solid.words, self._runs, self._gaps, self._blobs, int(LARGEST_HOLE * grid.span**2))
        run_count, blob_count = measure(solid.words, self._runs, self._blobs)
        self._found = runs, blobs = self._runs[:run_count], self._blobs[:blob_count]
        least_area = int(max(LEAST_PIXELS, LEAST_AREA * grid.span**2) * strictness)
        edge = int(EDGE_STEP + EDGE_NOISE * background.noise)
        judge(
            background.picture,
            background.previous,
            background.expected,
            background.scores,
            solid.words,
            self.objects.words,
            runs,
            blobs,
            view,
            least_area,
            edge,
        )
        self._present = self._bodies[: find_bodies(blobs, runs, self._bare.groups, self._heights, self._bodies)]
        return self._present

    def conclude(self, tracks: Array, offset: tuple[int, int]) -> None:
        """Draw the mask and the planes, now that the tracker has had its say."""
        paint(self.mask, self._painted, *self._painted_at, 0)
        count = sort_runs(
            *self._found, self._present, tracks, self.objects.words, self.held.words, self.absorbed.words, self._shown
        )
        self._painted, self._painted_at = self._shown[:count], offset
        paint(self.mask, self._painted, *offset, 255)
        widen(self.held.flat, self.absorbed.flat, self._in_view.flat, self._scratch.flat, self.held.pitch)
