"""Tracks as MOTChallenge rows."""

from collections import deque
from collections.abc import Iterable
from typing import BinaryIO, Self

from core.results import Box, Track

HINDSIGHT_FRAMES = 1000
"""How far back a track can be filled in. Rows wait this long, which bounds memory and keeps the file in frame order."""


class TrackFile:
    """A context manager that writes `frame,id,x,y,w,h,1,-1,-1,-1` in the pixels of `size`, which is (width, height).

    Only objects that were ever confirmed appear, from their first sighting to their last. Frames in which one was
    hidden are interpolated.
    """

    def __init__(self, file: BinaryIO, size: tuple[int, int]) -> None:
        self._file = file
        self._size = size
        self._frame = 0
        self._waiting: deque[dict[int, Box]] = deque()
        self._last_seen: dict[int, int] = {}
        self._confirmed: set[int] = set()

    def write(self, tracks: Iterable[Track]) -> None:
        """Add the next frame's tracks."""
        self._frame += 1
        self._waiting.append({})
        for track in tracks:
            if track.seen:
                self._sight(track.id, track.box)
            if track.confirmed and track.id in self._last_seen:
                self._confirmed.add(track.id)
        if len(self._waiting) > HINDSIGHT_FRAMES:
            self._release_oldest()

    def _sight(self, identity: int, box: Box) -> None:
        gap = self._frame - self._last_seen.get(identity, self._frame)
        for back in range(1, gap):
            before = self._waiting[-1 - gap][identity]
            x, y, w, h = (now + (then - now) * back / gap for now, then in zip(box, before, strict=True))
            self._waiting[-1 - back][identity] = x, y, w, h
        self._waiting[-1][identity] = box
        self._last_seen[identity] = self._frame

    def _release_oldest(self) -> None:
        frame = self._frame - len(self._waiting) + 1
        width, height = self._size
        for identity, (x, y, w, h) in sorted(self._waiting.popleft().items()):
            if identity in self._confirmed:
                box = f"{x * width:.1f},{y * height:.1f},{w * width:.1f},{h * height:.1f}"
                self._file.write(f"{frame},{identity},{box},1,-1,-1,-1\n".encode())
            if self._last_seen[identity] == frame:
                del self._last_seen[identity]
                self._confirmed.discard(identity)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._waiting:
            self._release_oldest()
