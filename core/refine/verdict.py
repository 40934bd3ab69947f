"""Whether a clip shows a real object. Dismissing one is the worst mistake, so any doubt gives `unsure`.

Lengths are in units of the picture's mean side. A link between two clear sightings earns a trail a credit of 3.
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from core.refine.arrays import Mask, resized, shrunk, size_of
from core.refine.decolor import COARSE_PIXELS
from core.refine.drift import Drift
from core.refine.examine import Examined
from core.refine.sightings import Looks, Sightings, sight
from core.refine.trails import Trail, Trails
from core.results import Box
from core.rules.shapes import Polygon
from core.settings import Area

GLIMPSED, BRIEF, FOLLOWED, LONG = 5.0, 8.5, 14.5, 36.0
"""Credit."""
SLIGHT, FAR, ACROSS = 0.03, 0.1, 0.3
"""Travel. Branches sway less than `FAR`."""
SMALL, LARGE = 0.03, 0.07
"""Size. Leaves and raindrops are not `LARGE`."""
SOFT, SHARP, CRISP = 0.3, 0.5, 0.65
"""Sharpness. An insect by the lens is out of focus, and never `CRISP`."""
STILL, CALM, RESTLESS = 0.07, 0.1, 0.25
"""Churn."""
NOVEL = 0.6

LEAST_FRAMES, LEAST_S = 5, 1.0
BLANK_LEVELS = 2.0
UNEXPLAINED_SHARE = 0.5
"""Of the picture's contrast. When everything changes, no part stands out as an outlier."""
COVERED_SHARE = 0.4
BLIND_S = 0.5
MAX_BOXES = 240
CLIPPED_WORTH = 0.5
"""How good a view of an object is when the picture's edge cuts it off."""


class Subject(NamedTuple):
    """The best view of the most prominent object."""

    time_s: float
    mask: Mask
    worth: float


class Verdict(NamedTuple):
    verdict: Literal["confirmed", "rejected", "unsure"]
    reason: str
    boxes: Sequence[tuple[float, Box]] = ()
    """Of the confirmed objects, each with its time."""
    subject: Subject | None = None


def _is_object(trail: Trail) -> bool:
    looks, credit = trail.looks, trail.best_credit
    if credit < BRIEF or looks.sharpness < SHARP:
        return False
    large = looks.size >= LARGE
    return (
        (credit >= (FOLLOWED if looks.churn < RESTLESS else LONG) and trail.travel >= FAR)
        or (large and trail.displacement >= ACROSS)
        or (large and credit >= LONG and looks.novelty >= NOVEL and trail.travel >= looks.size / 4)
        or (credit >= LONG and looks.churn < CALM and trail.travel >= max(SLIGHT, 2 * looks.size))
    )


def _doubt(trail: Trail) -> str | None:
    """Why a trail that is not plainly an object's might still be one."""
    looks, credit = trail.looks, trail.best_credit
    if looks.size >= LARGE and looks.novelty >= NOVEL and looks.sharpness >= CRISP and looks.churn < STILL:
        return "something large appeared, but was not seen to travel"
    if credit < GLIMPSED or looks.sharpness < SOFT:
        return None
    passed = trail.displacement >= (FAR if looks.churn < CALM else max(FAR, 1.5 * looks.size))
    if looks.size >= LARGE and passed and trail.sightings >= 3:
        return "something may have passed, too briefly or faintly to be sure"
    if looks.size >= LARGE and credit >= BRIEF and looks.novelty >= NOVEL:
        return "something appeared, but hardly moved"
    if credit >= LONG and looks.churn < CALM and looks.size >= 2 * SMALL:
        return "something kept moving in one place"
    if credit >= LONG and (trail.travel >= FAR or (looks.churn < CALM and trail.travel >= max(SLIGHT, looks.size))):
        return "something small or faint moved"
    return None


def _has_shifted(patch: Looks) -> bool:
    return patch.size >= SMALL and patch.sharpness >= SHARP and patch.churn < STILL


def _hides_the_scene(frame: Examined) -> bool:
    size = shrunk(size_of(frame.mask), COARSE_PIXELS)
    shown, expected = resized(frame.picture[0], size), resized(frame.background[0], size)
    contrast = shown.std()
    return bool(
        contrast < BLANK_LEVELS
        or np.abs(shown - expected).mean() > UNEXPLAINED_SHARE * contrast
        or np.count_nonzero(frame.outliers) > COVERED_SHARE * frame.outliers.size
    )


class Judge:
    """Give it every frame in turn. What stands in an `ignored` area does not count."""

    def __init__(self, ignored: Sequence[Area] = ()) -> None:
        self._ignored = [Polygon(area.points) for area in ignored]
        self._objects, self._outliers, self._drift = Trails(), Trails(), Drift(self._ignored)
        self._confirmed: set[Trail] = set()
        self._subject: Subject | None = None
        self._doubt: str | None = None
        self._began_s = self._time_s = self._blind_s = 0.0
        self._frames, self._glimpses = 0, False

    def add(self, frame: Examined) -> None:
        if not self._frames:
            self._began_s = self._time_s = frame.time_s
        if _hides_the_scene(frame):
            self._blind_s += frame.time_s - self._time_s
        self._frames, self._time_s = self._frames + 1, frame.time_s

        def look(mask: Mask) -> Sightings | None:
            return sight(mask, frame.picture, frame.background, frame.pose, self._ignored) if mask.any() else None

        seen = look(frame.mask)
        trails = self._objects.add(seen, frame.time_s)
        self._glimpses |= bool(trails)
        for trail in trails:
            if seen and (trail in self._confirmed or _is_object(trail)):
                self._confirmed.add(trail)
                self._consider_view(seen, trail)
        if not (self._confirmed or self._doubt):
            # Before dismissing a clip, look also at what the cut-out dropped and at what the background took in.
            trails += self._outliers.add(look(frame.outliers), frame.time_s)
            self._doubt = next(filter(None, map(_doubt, trails)), None)
            if any(map(_has_shifted, self._drift.add(frame))):
                self._doubt = "something changed its place, very slowly or unseen"

    def verdict(self, unseen: str | None = None) -> Verdict:
        """`unseen` says why part of the clip could not be examined, if so."""
        if self._confirmed:
            main = max(self._confirmed, key=lambda trail: (trail.sightings * trail.looks.size, trail.began_s))
            distance = max(main.travel, main.displacement)
            reason = f"an object was followed for {main.duration_s:.1f} s, across {min(distance, 1):.0%} of the picture"
            boxes = sorted(box for trail in self._confirmed for box in trail.boxes)
            return Verdict("confirmed", reason, boxes[:: math.ceil(len(boxes) / MAX_BOXES)], self._subject)
        if self._frames < LEAST_FRAMES or self._time_s - self._began_s < LEAST_S:
            return Verdict("unsure", "the clip is too short to judge")
        if self._blind_s >= BLIND_S:
            return Verdict("unsure", "the scene is blank or hidden in part of the clip")
        if doubt := self._doubt or unseen:
            return Verdict("unsure", doubt)
        if self._glimpses:
            return Verdict(
                "rejected", "what changed was fleeting or stayed in place, as with weather, insects or leaves"
            )
        return Verdict("rejected", "nothing moved; light, noise or camera shake explains every change")

    def _consider_view(self, seen: Sightings, trail: Trail) -> None:
        x, y, width, height = seen.boxes[trail.row]
        clipped = min(x, y, 1 - x - width, 1 - y - height) < 1e-6
        worth = trail.size * (CLIPPED_WORTH if clipped else 1)
        if self._subject is None or worth > self._subject.worth:
            self._subject = Subject(trail.time_s, seen.labels == trail.row + 1, worth)
