"""The regions stage: changed pixels in; bodies, the mask and the planes that steer learning out."""

import numpy as np

from core.background.stage import Background
from core.grid import Array, Bits, Grid
from core.lanes import LANES
from core.methods import Methods
from core.morphology import Morphology
from core.regions.blobs import BLOB, measure
from core.regions.bodies import MAX_BODIES, find_bodies
from core.regions.holes import HOLE, fill_holes
from core.regions.judgement import VOTES, judge
from core.regions.painting import paint, sort_runs
from core.regions.runs import RUN

# Half-sides of rectangles, as fractions of the frame's span. They are tall because objects stand and shadows lie.
BRIDGE_ACROSS = 0.01
BRIDGE_DOWN = 0.05
CLOSE_ACROSS = 0.004
CLOSE_DOWN = 0.012

LEAST_AREA = 0.0002  # of the frame
LEAST_PIXELS = 12
LARGEST_HOLE = 0.02  # of the frame
EDGE_STEP = 6  # grey levels
EDGE_NOISE = 2.0  # times the noise
HOLD_MARGIN = 2  # pixels
ABSORB_MARGIN = 1  # pixels


class Regions:
    def __init__(self, grid: Grid, methods: Methods) -> None:
        self._grid, self._methods, self._shapes = grid, methods, Morphology(grid)
        self.mask = np.zeros((grid.height, grid.width), np.uint8)
        self.solid, self.held, self.absorbed = grid.bits(), grid.bits(), grid.bits()
        self._objects, self._bare, self._bridged = grid.bits(), grid.bits(), grid.bits()
        most_runs = grid.rows * grid.stride // 2  # memory that is never touched costs nothing
        self._runs, self._gaps, self._shown = (np.zeros(most_runs, RUN) for _ in range(3))
        self._blobs, self._holes, self._ballots = (np.zeros(most_runs, kind) for kind in (BLOB, HOLE, VOTES))
        self._heights, self._bodies = np.zeros(grid.stride + LANES, np.int16), np.zeros(MAX_BODIES, BLOB)
        self._bridge = round(BRIDGE_ACROSS * grid.span), round(BRIDGE_DOWN * grid.span)
        self._closing = round(CLOSE_ACROSS * grid.span), round(CLOSE_DOWN * grid.span)
        self._found_runs, self.blobs, self.bodies = self._runs[:0], self._blobs[:0], self._bodies[:0]
        self._painted = self._shown[:0], 0, 0

    def find(self, background: Background, shadow: Bits, strictness: float) -> None:
        """Set `solid`, `blobs` and `bodies`."""
        self._tidy(background.changed, shadow, background.in_view)
        run_count, blob_count = measure(self.solid.words, self._runs, self._blobs)
        runs, blobs = self._runs[:run_count], self._blobs[:blob_count]
        least_area = int(max(LEAST_PIXELS, LEAST_AREA * self.mask.size) * strictness)
        edge = int(EDGE_STEP + EDGE_NOISE * background.noise)
        planes = background.picture, background.previous, background.expected, background.scores
        found = self.solid.words, self._objects.words, runs, blobs, self._ballots
        judge(
            *planes,
            *found,
            background.view,
            least_area,
            edge,
            background.colourless,
            self._methods.outlines,
            self._methods.sway,
        )
        bodies = self._bodies[: find_bodies(blobs, runs, self._bare.groups, self._heights, self._bodies)]
        self._found_runs, self.blobs, self.bodies = runs, blobs, bodies

    def conclude(self, background: Background, tracks: Array) -> None:
        """Draw the mask and the planes, now that the tracker has had its say."""
        held, absorbed = self.held, self.absorbed
        paint(self.mask, *self._painted, 0)
        for plane in (self._objects, held, absorbed):
            plane.flat.fill(0)
        found = self._found_runs, self.blobs, self.bodies
        count = sort_runs(*found, tracks, self._objects.words, held.words, absorbed.words, self._shown)
        self._painted = self._shown[:count], *background.offset
        paint(self.mask, *self._painted, 255)
        if not self._methods.holding:
            held.flat.fill(0)
        # Objects and ghosts have faint fringes, and what the frame does not show must not be learnt.
        self._shapes.dilate(held, HOLD_MARGIN)
        self._shapes.dilate(absorbed, ABSORB_MARGIN)
        held.flat |= background.out_of_view

    def _tidy(self, changed: Bits, shadow: Bits, in_view: Array) -> None:
        solid, bridged = self.solid, self._bridged
        np.bitwise_xor(changed.flat, shadow.flat, out=self._bare.flat)
        np.bitwise_and(self._bare.flat, in_view, out=solid.flat)
        self._shapes.open(solid, 1, 1)
        if self._methods.filling:
            # What looked like shadow between two parts of an object is a window or a grey coat.
            bridged.flat[:] = solid.flat
            self._shapes.close(bridged, *self._bridge)
            bridged.flat &= changed.flat
            solid.flat |= bridged.flat
            self._shapes.close(solid, *self._closing)
            solid.flat &= in_view
            fill_holes(solid.words, self._runs, self._gaps, self._holes, int(LARGEST_HOLE * self.mask.size))
