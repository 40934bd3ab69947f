"""Which tiles learn from a frame. Learning seldom, at a rate that makes up for it, saves most of the memory traffic."""

from core.background.mixture import TICKS_PER_S
from core.compiled import live_kernel
from core.grid import TILE_HEIGHT, Array, signed

CALM_PERIOD = 64  # frames between lessons for a tile that matches its background
ACTIVE_PERIOD = 4  # frames
PERIOD_GROWTH = 8  # ticks of age per frame of period, while the model is young
_WHOLE_GROUP = 0xFFFF


def calm_period(age_ticks: int) -> int:
    return min(CALM_PERIOD, 1 + age_ticks // PERIOD_GROWTH)


@live_kernel
def schedule(
    owed: Array,
    taught: Array,
    active: Array,
    held: Array,
    absorbed: Array,
    frame: int,
    tick: int,
    period: int,
    frame_s: float,
) -> None:
    """Set `owed` to the ticks that each tile has to make up now, or 0. Rows of tiles take turns."""
    recent = int(ACTIVE_PERIOD * frame_s * TICKS_PER_S) + 1
    for down in range(1, owed.shape[0] - 1):
        calm_due = (down + frame) % period == 0
        active_due = calm_due or (down + frame) % ACTIVE_PERIOD == 0
        for across in range(1, owed.shape[1] - 1):
            due = calm_due
            if active[down, across]:
                all_held, any_absorbed = signed(_WHOLE_GROUP), 0
                for row in range(down * TILE_HEIGHT, (down + 1) * TILE_HEIGHT):
                    all_held &= held[row, across]
                    any_absorbed |= absorbed[row, across]
                # What a tile shows now says nothing about the calm time before.
                taught[down, across] = max(taught[down, across], tick - recent)
                due = any_absorbed != 0 or (active_due and all_held != _WHOLE_GROUP)
            owed[down, across] = max(tick - taught[down, across], 1) if due else 0
            if due:
                taught[down, across] = tick
