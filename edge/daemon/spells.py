"""Turns each spell of activity into messages, a clip, a snapshot and the paths that its objects took."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec

from core.results import Event, Track
from edge.clips.recorder import Recorder
from edge.mqtt.link import Link
from edge.sources.frames import Frame
from edge.sources.jpeg import Snapshot
from edge.store.database import Statement
from edge.store.history import Paths
from edge.store.journal import Journal

EDGE = 0.01
"""An object this close to the frame's edge is probably cut off."""
CUT_OFF_WEIGHT = 0.3
BETTER = 1.1
"""A moment must be this much better to replace the best so far."""
PATH_STEP = 0.01
GLANCE_S = 0.2
MAX_PATH_POINTS = 2000


def prominence(tracks: Sequence[Track]) -> float:
    """How well a frame shows its subjects: large and whole is best."""
    total = 0.0
    for track in tracks:
        x, y, width, height = track.box
        whole = min(x, y) > EDGE and max(x + width, y + height) < 1 - EDGE
        total += width * height * (1.0 if whole else CUT_OFF_WEIGHT)
    return total


class Spell:
    """What is remembered of a spell while it lasts."""

    def __init__(self, start: Event, frame: Frame) -> None:
        self.first = self.best = Snapshot(frame)
        self.paths: Paths = defaultdict(list)
        self._prominence = prominence(start.objects)
        self._started_s = self._due_s = start.time_s
        self._points = 0

    def observe(self, frame: Frame, tracks: Sequence[Track]) -> None:
        if frame.time_s < self._due_s:
            return
        self._due_s = frame.time_s + GLANCE_S
        subjects = [track for track in tracks if track.confirmed and track.seen]
        if (score := prominence(subjects)) > BETTER * self._prominence:
            self.best, self._prominence = Snapshot(frame), score
        for track in subjects if self._points < MAX_PATH_POINTS else ():
            x, y, width, height = track.box
            x, y, path = x + width / 2, y + height / 2, self.paths[track.id]
            if not path or abs(x - path[-1][1]) + abs(y - path[-1][2]) > PATH_STEP:
                path.append((round(frame.time_s - self._started_s, 2), round(x, 3), round(y, 3)))
                self._points += 1


class Spells:
    def __init__(self, journal: Journal, recorder: Recorder | None, link: Link | None) -> None:
        self.open: Spell | None = None
        self.crossings: dict[str, dict[str, int]] = {}
        self._journal, self._recorder, self._link = journal, recorder, link

    def handle(self, event: Event, frame: Frame | None) -> None:
        """`frame` is the one that raised the event, and None for an `end` that no frame did."""
        if event.type == "tamper":
            self._journal.detected(event)
        elif event.type == "start" and frame is not None:
            self._start(event, frame)
        elif self.open is None:
            return
        elif event.type == "end":
            self._end(event, self.open)
        else:
            self._journal.detected(event)
            if event.name and event.direction:
                counts = self.crossings.get(event.name, {}) | {event.direction: event.count or 0}
                self.crossings = self.crossings | {event.name: counts}  # replaced whole, as other threads read it

    def _start(self, event: Event, frame: Frame) -> None:
        spell = self.open = Spell(event, frame)
        if self._link:
            self._link.show(spell.first.jpeg)
        if self._recorder is None:
            self._journal.detected(event)
        else:
            message = self._journal.detected(event, self._recorder.claim)
            self._recorder.begin(message.id, event.first_seen_s, event.time_s, spell.first)

    def _end(self, event: Event, spell: Spell) -> None:
        def paths(event_id: str) -> list[Statement]:
            return [("REPLACE INTO paths VALUES (?, ?)", (event_id, msgspec.json.encode(dict(spell.paths))))]

        self.open = None
        if self._link and spell.best is not spell.first:
            self._link.show(spell.best.jpeg)
        self._journal.detected(event, paths)
        if self._recorder:
            self._recorder.end(spell.best)
