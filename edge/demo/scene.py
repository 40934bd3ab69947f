"""The garden as a camera would see it over time: walkers, a cloud's shadow, changes of light, wind and noise."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from core.results import Image
from edge.demo.garden import paint_garden
from edge.demo.walker import SHADOW_KEEPS, Walker
from edge.outputs.movie import Movie

NOISE_SLACK_PX = 128
"""Each frame takes its noise from a random place in one field that is this much larger than the picture."""
WIND_GRID = (32, 18)
CAMERA_ENCODING = {"preset": "veryfast", "tune": "zerolatency", "crf": "21"}


@dataclass(frozen=True, kw_only=True)
class Scene:
    duration_s: float
    size: tuple[int, int] = (720, 404)
    fps: int = 15
    walkers: tuple[Walker, ...] = ()
    cloud_s: tuple[float, float] | None = None
    """When a cloud's shadow begins and ends its passage."""
    light: tuple[tuple[float, float], ...] = ((0, 1),)
    """The brightness of everything at each moment, as seconds and gain."""
    wind: float = 0.0
    """How far the plants and the grass sway, as a fraction of the picture's width."""
    noise: float = 2.0
    """The sensor's, in grey levels."""

    def pictures(self) -> Iterator[Image]:
        random = np.random.default_rng(1)
        width, height = self.size
        garden = np.asarray(cv2.resize(paint_garden(), self.size, interpolation=cv2.INTER_AREA), np.uint8)
        moments_s, gains = zip(*self.light, strict=True)
        noise = random.standard_normal((height + NOISE_SLACK_PX, width + NOISE_SLACK_PX, 1), np.float32)
        noise = np.rint(self.noise * noise).astype(np.int8).repeat(3, axis=2)
        wind = _Wind(garden, self.wind * width, random) if self.wind else None
        for number in range(round(self.duration_s * self.fps)):
            time_s = number / self.fps
            picture = wind.blown(time_s) if wind else garden.copy()
            for walker in self.walkers:
                walker.draw(picture, time_s)
            if self.cloud_s and self.cloud_s[0] < time_s < self.cloud_s[1]:
                _cast_cloud(picture, float(np.interp(time_s, self.cloud_s, (-0.5, 1.5))))
            gain = float(np.interp(time_s, moments_s, gains))
            x, y = random.integers(NOISE_SLACK_PX, size=2)
            cv2.convertScaleAbs(picture, picture, gain)
            yield np.asarray(cv2.add(picture, noise[y : y + height, x : x + width], dtype=cv2.CV_8U))


def film(path: Path, pictures: Iterable[Image], fps: int, bits_per_s: int) -> None:
    """Write H.264 as a camera does: a keyframe every second, and a cap on the bit rate."""
    limits = {"g": str(fps), "maxrate": str(bits_per_s), "bufsize": str(2 * bits_per_s)}
    with Movie(path, fps, CAMERA_ENCODING | limits) as movie:
        for picture in pictures:
            movie.write(picture)


def _cast_cloud(picture: Image, centre: float) -> None:
    down, across = np.mgrid[0:1:36j, 0:1:64j]
    distance = np.hypot((across - centre + 0.04 * np.sin(14 * down)) / 0.45, (down - 0.72) / 0.42)
    cover = np.clip((1 - distance) / 0.35, 0, 1)[..., None]
    keeps = cv2.resize((1 - cover * (1 - SHADOW_KEEPS)).astype(np.float32), (picture.shape[1], picture.shape[0]))
    cv2.multiply(picture, keeps, picture, dtype=cv2.CV_8U)


class _Wind:
    """Sways whatever is green, each patch at its own pace."""

    def __init__(self, garden: Image, reach_px: float, random: np.random.Generator) -> None:
        self._garden = garden
        green = garden[..., 1] > np.maximum(garden[..., 0], garden[..., 2])
        self._reach_px = reach_px * cv2.blur(green.astype(np.float32), (9, 9))[..., None]
        self._rest = np.dstack([*np.indices(garden.shape[:2], np.float32)][::-1])
        self._phase, self._pace = random.uniform(2, 9, (2, WIND_GRID[1], WIND_GRID[0], 2)).astype(np.float32)

    def blown(self, time_s: float) -> Image:
        sway = cv2.resize(np.sin(self._phase + self._pace * time_s), self._garden.shape[1::-1])
        across, down = cv2.split(self._rest + sway * self._reach_px)
        return np.asarray(cv2.remap(self._garden, across, down, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT))
