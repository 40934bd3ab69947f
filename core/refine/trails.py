"""Links blobs from frame to frame, and weighs each link against chance.

In rain, every blob has some successor. A link counts only for as much as it beats the next best one.
"""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from core.refine.arrays import Array
from core.refine.sightings import Looks, Sightings
from core.results import Box

LOST_S = 0.35, 1.5
"""How long a new trail, and an old one, may go unseen."""
BOX_PERIOD_S = 0.45
SLACK = 0.25
"""How far a true successor may be from where it was expected, in its own size."""
GATE, FIRST_GATE = 1.0, 4.0
"""How far at most, with and without a known velocity."""
ALIKE_LEVELS = 25.0
ALIKE_SIZE = 2.0
ROOM, LEAST_ROOM = 0.5, 3.0
"""A blob that has no rival is compared with one this far away: in picture sides, and at least in its own size."""
CHANCE, MAX_CREDIT = 2.0, 3.0
"""A link earns the log of its odds against the runner-up less `CHANCE`, which makes rain lose on average."""


@dataclass(eq=False)
class Trail:
    began_s: float
    time_s: float = 0.0
    row: int = 0
    """Of its latest sighting."""
    sightings: int = 0
    boxes: list[tuple[float, Box]] = field(default_factory=list)
    """A few a second, each with its time."""
    credit: float = 0.0
    best_credit: float = 0.0
    size: float = 0.0
    velocity: Array | None = None
    origin: Array = field(default_factory=lambda: np.zeros(2))
    colour: Array = field(default_factory=lambda: np.zeros(3))
    totals: Array = field(default_factory=lambda: np.zeros(len(Looks._fields)))
    recent: deque[Array] = field(default_factory=lambda: deque(maxlen=3))
    lowest: Array = field(default_factory=lambda: np.full(4, np.inf))
    highest: Array = field(default_factory=lambda: np.full(4, -np.inf))

    @property
    def centre(self) -> Array:
        return (self.recent[-1][:2] + self.recent[-1][2:]) / 2

    @property
    def looks(self) -> Looks:
        return Looks(*self.totals / self.sightings)

    @property
    def duration_s(self) -> float:
        return self.time_s - self.began_s

    @property
    def patience_s(self) -> float:
        return min(max(self.duration_s / 2, LOST_S[0]), LOST_S[1])

    @property
    def displacement(self) -> float:
        return math.dist(self.origin, self.centre)

    @property
    def travel(self) -> float:
        """How far both of two opposite sides have moved. A blob that merely flickers keeps one side in place."""
        spans = np.maximum(self.highest - self.lowest, 0)
        return float(np.hypot(*np.minimum(spans[:2], spans[2:])))

    def extend(self, seen: Sightings, row: int, time_s: float, credit: float) -> None:
        bounds = seen.bounds[row]
        if self.sightings:
            velocity = ((bounds[:2] + bounds[2:]) / 2 - self.centre) / (time_s - self.time_s)
            self.velocity = velocity if self.velocity is None else (self.velocity + velocity) / 2
        self.recent.append(bounds)
        self.time_s, self.row, self.size, self.colour = time_s, row, seen.sizes[row], seen.colours[row]
        if not self.sightings:
            self.origin = self.centre
        if not self.boxes or time_s - self.boxes[-1][0] >= BOX_PERIOD_S:
            self.boxes.append((time_s, tuple(seen.boxes[row].tolist())))
        self.sightings += 1
        self.totals += seen.looks[row]
        self.credit = max(0, self.credit + credit)
        self.best_credit = max(self.best_credit, self.credit)
        if len(self.recent) == 3:
            steady = np.sort(self.recent, axis=0)[1]
            self.lowest, self.highest = np.minimum(self.lowest, steady), np.maximum(self.highest, steady)


class Trails:
    def __init__(self) -> None:
        self._open: list[Trail] = []
        self._time_s = -math.inf

    def add(self, seen: Sightings | None, time_s: float) -> list[Trail]:
        """Take a frame's blobs, and return the trail of each."""
        latest_s, self._time_s = self._time_s, time_s
        self._open = [t for t in self._open if t.time_s == latest_s or time_s - t.time_s <= t.patience_s]
        if seen is None or not len(seen.sizes):
            return []
        found: dict[int, Trail] = {}
        if self._open:
            distances, alike = self._compare(seen, time_s)
            # The better established a trail, the earlier it chooses.
            for index in sorted(range(len(self._open)), key=lambda index: -self._open[index].credit):
                trail, distance = self._open[index], distances[index]
                costs = distance + (1 - alike[index]) * GATE / 2
                row, *others = (int(row) for row in np.argsort(costs))
                if row in found or costs[row] > (FIRST_GATE if trail.velocity is None else GATE):
                    continue
                rivals = distance[others][alike[index, others]]
                odds = 2 * math.log(
                    max(rivals.min(initial=max(ROOM / trail.size, LEAST_ROOM)), SLACK) / max(distance[row], SLACK)
                )
                trail.extend(seen, row, time_s, min(odds - CHANCE, MAX_CREDIT if alike[index, row] else 0))
                found[row] = trail
        for row in set(range(len(seen.sizes))) - found.keys():
            found[row] = Trail(time_s)
            found[row].extend(seen, row, time_s, 0)
            self._open.append(found[row])
        return list(found.values())

    def _compare(self, seen: Sightings, time_s: float) -> tuple[Array, Array]:
        """For each trail and blob: how far the blob is from where the trail was heading, and if they look alike."""
        expected = np.array(
            [t.centre + (0 if t.velocity is None else t.velocity * (time_s - t.time_s)) for t in self._open]
        )
        sizes, colours = np.array([[t.size] for t in self._open]), np.array([[t.colour] for t in self._open])
        larger, smaller = np.maximum(sizes, seen.sizes), np.minimum(sizes, seen.sizes)
        centres = (seen.bounds[:, :2] + seen.bounds[:, 2:]) / 2
        distances = np.linalg.norm(expected[:, None] - centres, axis=2) / np.sqrt(larger * smaller)
        return distances, (larger < ALIKE_SIZE * smaller) & (
            np.linalg.norm(colours - seen.colours, axis=2) < ALIKE_LEVELS
        )
