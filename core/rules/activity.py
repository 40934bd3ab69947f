"""Turns tracks into events. An event is one spell of activity, however many objects take part."""

import math
from typing import Any

from core.results import Event, EventType, Track
from core.rules.shapes import Polygon, Tripwire, foot
from core.settings import PipelineSettings
from core.tracking.belief import DOUBTS, NONE
from core.tracking.tracker import Report


class _Subject:
    """What is remembered of one track."""

    __slots__ = ("alerted", "resting", "sides", "track", "woken_s", "zones")

    def __init__(self, track: Track, born_s: float) -> None:
        self.track = track
        self.woken_s = born_s
        self.alerted = self.resting = False
        self.zones: set[str] = set()
        self.sides: dict[str, tuple[float, float]] = {}


class Activity:
    def __init__(self, settings: PipelineSettings) -> None:
        self.active = False
        self.occupancy: dict[str, int] = {}
        self._subjects: dict[int, _Subject] = {}
        self._crossings: dict[tuple[str, str], int] = {}
        self._events: list[Event] = []
        self._spell = 0
        self._now_s = self._first_seen_s = self._started_s = self._moved_s = self._updated_s = 0.0
        self._objects: tuple[Track, ...] = ()
        Polygon(((0, 0), (0, 1), (1, 1))).depth((0.0, 0.0))  # compiles now, not when the first zone is drawn
        self.configure(settings)

    def configure(self, settings: PipelineSettings) -> None:
        self._limits = settings.detection
        self._zones = {zone.name: Polygon(zone.points) for zone in settings.zones}
        self._ignored = {area.name: Polygon(area.points) for area in settings.ignore}
        self._picky = bool(settings.ignore) or self._limits.min_size > 0 or self._limits.max_size < 1
        self._lines = [Tripwire(line) for line in settings.lines]
        self.occupancy = {name: self.occupancy.get(name, 0) for name in self._zones}
        for subject in self._subjects.values():
            subject.zones &= self._zones.keys()
            subject.sides.clear()

    def update(self, reports: list[Report], now_s: float) -> tuple[list[Track], list[Event]]:
        """Take the tracker's report for one frame."""
        self._now_s, self._events = now_s, []
        gone, self._subjects = self._subjects, {}
        tracks, moving, settled = [], [], []
        for x, y, w, h, cx, cy, major, minor, angle, vx, vy, number, doubt, seen, born_s, rest_s in reports:
            box, identity = (x, y, w, h), int(number)
            subject = gone.pop(identity, None)
            objection = DOUBTS[int(doubt)] if doubt != NONE else self._objection(box) if self._picky else ""
            alerted = not objection or (subject is not None and subject.alerted)
            track = Track(
                identity, box, (cx, cy, major, minor, angle), (vx, vy), alerted, seen > 0, objection or DOUBTS[NONE]
            )
            tracks.append(track)
            subject = self._subjects[identity] = subject or _Subject(track, born_s)
            subject.track, subject.alerted = track, alerted
            if objection or not seen:
                continue
            if rest_s < self._limits.stationary_s:
                subject.resting = False
                moving.append(subject)
            else:
                subject.woken_s = now_s
                if not subject.resting:
                    subject.resting = True
                    settled.append(track)
        if moving:
            self._carry_on(moving)
        for track in settled:
            if self.active:
                self._emit("stationary", (track,), f"at rest for {self._limits.stationary_s:g} s")
        if self._zones or self._lines:
            self._apply_shapes(gone)
        if self.active and now_s - self._moved_s >= self._limits.quiet_s and not self._awaited():
            self._end("no more activity")
        return tracks, self._events

    def finish(self) -> list[Event]:
        self._events = []
        gone, self._subjects = self._subjects, {}
        self._apply_shapes(gone)
        if self.active:
            self._end("watching stopped")
        return self._events

    def _awaited(self) -> bool:
        """A hidden object's exit from its zone belongs to this event."""
        return any(subject.zones and not subject.track.seen for subject in self._subjects.values())

    def _objection(self, box: tuple[float, float, float, float]) -> str:
        if box[2] * box[3] < self._limits.min_size:
            return "smaller than min_size"
        if box[2] * box[3] > self._limits.max_size:
            return "larger than max_size"
        for name, area in self._ignored.items():
            if area.depth(foot(box)) >= 0:
                return f"in the ignored area {name}"
        return ""

    def _carry_on(self, moving: list[_Subject]) -> None:
        now_s = self._moved_s = self._now_s
        self._objects = tuple([subject.track for subject in moving])
        if not self.active:
            first = min(moving, key=lambda subject: subject.woken_s)
            speed = math.hypot(*first.track.velocity)
            how = f"for {now_s - first.woken_s:.1f} s, at {speed:.0%} of the frame a second"
            reason = f"object {first.track.id} {DOUBTS[NONE]} {how}"
            self._start(max(first.woken_s, now_s - self._limits.stationary_s), reason)
        elif now_s - self._started_s >= self._limits.max_event_s:
            self._end("reached max_event_s")
            self._start(now_s, "activity goes on")
        elif now_s - self._updated_s >= self._limits.update_s:
            self._updated_s = now_s
            self._emit("update", self._objects)

    def _start(self, first_seen_s: float, reason: str) -> None:
        self.active, self._first_seen_s = True, first_seen_s
        self._spell += 1
        self._started_s = self._updated_s = self._moved_s = self._now_s
        self._emit("start", self._objects, reason)

    def _end(self, reason: str) -> None:
        self._emit("end", self._objects, reason)
        self.active = False

    def _emit(self, kind: EventType, objects: tuple[Track, ...], reason: str = "", **details: Any) -> None:
        when = {"spell": self._spell, "time_s": self._now_s, "first_seen_s": self._first_seen_s}
        self._events.append(Event(type=kind, objects=objects, reason=reason, **when, **details))  # type: ignore[arg-type]

    def _apply_shapes(self, gone: dict[int, _Subject]) -> None:
        for subject in gone.values():
            for name in sorted(subject.zones):
                self._cross_border(subject, name, entering=False)
        for subject in self._subjects.values():
            track = subject.track
            if not track.seen:
                continue
            place = foot(track.box)
            counts = track.reason == DOUBTS[NONE]
            for line in self._lines:
                # A candidate's side is noted, so that a crossing made before it alerted is counted when it does.
                if (direction := line.passed(subject.sides, place, settle=track.confirmed)) and counts and self.active:
                    count = self._crossings[line.name, direction] = self._crossings.get((line.name, direction), 0) + 1
                    self._emit("line_cross", (track,), name=line.name, direction=direction, count=count)
            for name, zone in self._zones.items() if track.confirmed else ():
                was_inside = name in subject.zones
                if zone.holds(place, was_inside) != was_inside and (counts or was_inside):
                    self._cross_border(subject, name, entering=not was_inside)

    def _cross_border(self, subject: _Subject, name: str, entering: bool) -> None:
        subject.zones ^= {name}
        self.occupancy[name] += 1 if entering else -1
        if self.active:
            self._emit(
                "zone_enter" if entering else "zone_exit", (subject.track,), name=name, count=self.occupancy[name]
            )
