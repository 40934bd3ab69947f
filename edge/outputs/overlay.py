"""Draws what the detector saw, and why it did or did not alert, on a picture."""

from collections import deque
from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from core.results import Image, Track
from core.settings import PipelineSettings, Point
from edge.outputs.masks import resized_mask

Colour = tuple[int, int, int]

# Blue, green, red; the web page uses the same.
OBJECT: Colour = (110, 90, 255)
SHADOW: Colour = (255, 140, 90)
CONFIRMED: Colour = (150, 230, 60)
CANDIDATE: Colour = (70, 200, 255)
ZONE: Colour = (250, 200, 70)
LINE: Colour = (250, 140, 230)
IGNORED: Colour = (170, 170, 170)
INK: Colour = (20, 20, 20)

TINT_OPACITY = 0.4
TRAIL_S = 3.0
FONT = cv2.FONT_HERSHEY_SIMPLEX


def tint(picture: Image, mask: Image, colour: Colour) -> None:
    """Wash `colour` over the picture where `mask`, of any size, is 255."""
    if not cv2.hasNonZero(mask):
        return
    mask = resized_mask(mask, (picture.shape[1], picture.shape[0]))
    x, y, w, h = cv2.boundingRect(mask)
    if w:
        part = picture[y : y + h, x : x + w]
        blend = np.column_stack([np.eye(3) * (1 - TINT_OPACITY), np.multiply(colour, TINT_OPACITY)])
        cv2.copyTo(cv2.transform(part, blend), mask[y : y + h, x : x + w], part)


class Overlay:
    """Draws on BGR pictures of `size`, which is (width, height), in place. It remembers each track's trail."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._size = size
        self._stroke = max(1, round(max(size) / 900))
        self._font_scale = max(0.35, max(size) / 1700)
        self._trails: dict[int, deque[tuple[float, Point]]] = {}

    def draw_rules(self, picture: Image, settings: PipelineSettings) -> None:
        for areas, colour in ((settings.ignore, IGNORED), (settings.zones, ZONE)):
            for area in areas:
                self._path(picture, area.points, colour, closed=True)
                self._label(picture, area.name, min(area.points, key=sum), colour)
        for line in settings.lines:
            self._path(picture, (line.start, line.end), LINE)
            self._label(picture, line.name, line.start, LINE)

    def draw_tracks(self, picture: Image, tracks: Sequence[Track], time_s: float) -> None:
        self._trails = {track.id: self._trails.get(track.id, deque()) for track in tracks}
        for track in sorted(tracks, key=lambda track: track.confirmed):
            colour = CONFIRMED if track.confirmed else CANDIDATE
            x, y, w, h = track.box
            trail = self._trails[track.id]
            trail.append((time_s, (x + w / 2, y + h)))
            while trail[0][0] < time_s - TRAIL_S:
                trail.popleft()
            self._path(picture, (point for _, point in trail), colour)
            self._path(picture, ((x, y), (x + w, y), (x + w, y + h), (x, y + h)), colour, closed=True)
            if track.seen:
                self._ellipse(picture, track, colour)
            self._label(picture, f"#{track.id}" if track.confirmed else track.reason, (x, y), colour)

    def draw_banner(self, picture: Image, text: str) -> None:
        self._label(picture, text, (0, 0), OBJECT)

    def _pixels(self, points: Iterable[Point]) -> NDArray[np.int32]:
        return np.rint(np.multiply(list(points), self._size)).astype(np.int32)

    def _path(self, picture: Image, points: Iterable[Point], colour: Colour, closed: bool = False) -> None:
        cv2.polylines(picture, [self._pixels(points)], closed, colour, self._stroke, cv2.LINE_AA)

    def _ellipse(self, picture: Image, track: Track, colour: Colour) -> None:
        width, height = self._size
        x, y, major, minor, angle = track.ellipse
        shape = (x * width, y * height), (2 * major * width, 2 * minor * width), angle
        cv2.ellipse(picture, shape, colour, self._stroke, cv2.LINE_AA)

    def _label(self, picture: Image, text: str, above: Point, colour: Colour) -> None:
        (text_width, ascent), descent = cv2.getTextSize(text, FONT, self._font_scale, self._stroke)
        margin = 2 * self._stroke
        width, height = text_width + 2 * margin, ascent + descent + margin
        x, y = self._pixels([above])[0].tolist()
        left, top = max(0, min(x, self._size[0] - width)), max(0, y - height)
        cv2.rectangle(picture, (left, top, width, height), colour, cv2.FILLED)
        origin = left + margin, top + ascent + margin // 2
        cv2.putText(picture, text, origin, FONT, self._font_scale, INK, self._stroke, cv2.LINE_AA)
