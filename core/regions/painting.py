"""Turns the verdicts on blobs into pixels: the mask for users, and the planes that steer learning."""

from core.compiled import live_kernel
from core.grid import TILE_HEIGHT, TILE_WIDTH, Array
from core.regions.blobs import GHOST, OBJECT
from core.regions.morphology import dilate
from core.regions.runs import set_run
from core.tracking.state import NOBODY

HOLD_DOUBT = 70
CLUTTER_DOUBT = 40
HOLD_MARGIN = 2  # pixels
ABSORB_MARGIN = 1  # pixels


@live_kernel
def paint(mask: Array, runs: Array, dx: int, dy: int, value: int) -> None:
    for run in runs:
        mask[run.row + dy - TILE_HEIGHT, run.start + dx - TILE_WIDTH : run.stop + dx - TILE_WIDTH] = value


@live_kernel
def sort_runs(
    runs: Array, blobs: Array, bodies: Array, tracks: Array, objects: Array, held: Array, absorbed: Array, shown: Array
) -> int:
    """Set the bit planes, and copy the runs of objects to `shown`. Returns how many those are."""
    objects[:] = 0
    held[:] = 0
    absorbed[:] = 0
    count = 0
    for body in bodies:
        blob = blobs[body.parent]
        if blob.owner == NOBODY or (body.owner != NOBODY and tracks[body.owner].confirmed):
            blob.owner = body.owner
    for run in runs:
        blob = blobs[run.label]
        if blob.kind == GHOST:
            set_run(absorbed, run.row, run.start, run.stop)
        elif blob.kind == OBJECT:
            if blob.owner != NOBODY:
                track = tracks[blob.owner]
                if track.held and (blob.doubt < HOLD_DOUBT or track.confirmed and track.seen_s - track.anchored_s < 2):
                    set_run(held, run.row, run.start, run.stop)
                if track.cluttered and not track.confirmed and blob.doubt > CLUTTER_DOUBT:
                    continue
            set_run(objects, run.row, run.start, run.stop)
            shown[count] = run
            count += 1
    return count


@live_kernel
def widen(held: Array, absorbed: Array, view: Array, scratch: Array, pitch: int) -> None:
    """Objects and ghosts have faint fringes. What the frame does not show must not be learnt. All planes are flat."""
    dilate(held, held, scratch, pitch, HOLD_MARGIN)
    dilate(absorbed, absorbed, scratch, pitch, ABSORB_MARGIN)
    for n in range(len(held)):
        held[n] |= ~view[n]
        absorbed[n] &= ~held[n]
