"""Turns the verdicts on blobs into pixels: the mask for users, and the planes that steer learning."""

from core.compiled import live_kernel
from core.grid import TILE_HEIGHT, TILE_WIDTH, Array
from core.regions.blobs import GHOST, NOBODY, OBJECT
from core.regions.runs import set_run

HELD_SWAY = 70  # percent; a blob that sways more is learnt, unless its track is on the move
MOVING_S = 2.0
HIDDEN_SWAY = 80  # percent; among clutter, a candidate that sways more is left out of the mask


@live_kernel
def paint(mask: Array, runs: Array, dx: int, dy: int, value: int) -> None:
    for run in runs:
        mask[run.row + dy - TILE_HEIGHT, run.start + dx - TILE_WIDTH : run.stop + dx - TILE_WIDTH].fill(value)


@live_kernel
def sort_runs(
    runs: Array, blobs: Array, bodies: Array, tracks: Array, objects: Array, held: Array, absorbed: Array, shown: Array
) -> int:
    """Add to the three bit planes, and copy the runs of objects to `shown`. Returns how many those are."""
    for body in bodies:
        blob = blobs[body.parent]
        if body.owner != NOBODY and (blob.owner == NOBODY or tracks[body.owner].held):
            blob.owner = body.owner
    count = 0
    for run in runs:
        blob = blobs[run.label]
        if blob.kind == GHOST:
            set_run(absorbed, run.row, run.start, run.stop)
        if blob.kind != OBJECT:
            continue
        if blob.owner != NOBODY:
            track = tracks[blob.owner]
            moving = track.confirmed and track.seen_s - track.anchored_s < MOVING_S
            if track.held and (moving or (blob.sway < HELD_SWAY and not blob.faded)):
                set_run(held, run.row, run.start, run.stop)
            if track.cluttered and not track.confirmed and blob.sway > HIDDEN_SWAY:
                continue
        set_run(objects, run.row, run.start, run.stop)
        shown[count] = run
        count += 1
    return count
