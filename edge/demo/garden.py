"""Paints the still part of the scene: a house front, a lawn, a path and a tree."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from core.results import Image

Colour = tuple[float, float, float]
Field = NDArray[Any]

WIDTH, HEIGHT = 1280, 720
"""The canvas. Every position below is in its pixels, and colours are blue, green, red."""
WALL_FOOT = 350
HOUSE_LEFT = 560


class _Canvas:
    def __init__(self) -> None:
        self.pixels = np.zeros((HEIGHT, WIDTH, 3), np.float32)
        self.random = np.random.default_rng(7)

    def grain(self, across: float, down: float) -> Field:
        """Smooth noise, about 1 strong, with features of the given size."""
        coarse = self.random.standard_normal((int(HEIGHT / down) + 2, int(WIDTH / across) + 2), np.float32)
        return cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)

    def paint(self, corners: Sequence[tuple[float, float]], colour: Colour, shading: Field | None = None) -> None:
        points = np.array(corners).round().astype(np.int32)
        cover = np.zeros((HEIGHT, WIDTH), np.uint8)
        cv2.fillPoly(cover, [points], 255, cv2.LINE_AA)
        x, y, w, h = cv2.boundingRect(cover)
        part = np.s_[y : y + h, x : x + w, None]
        fill = np.array(colour) * (1 if shading is None else 1 + shading[part])
        view = self.pixels[y : y + h, x : x + w]
        view += (fill - view) * (cover[part] / 255)

    def block(self, left: float, top: float, right: float, low: float, colour: Colour, shading: Any = None) -> None:
        self.paint([(left, top), (right, top), (right, low), (left, low)], colour, shading)

    def shade(self, centre: tuple[int, int], axes: tuple[int, int], depth: float) -> None:
        cover = np.zeros((HEIGHT, WIDTH), np.float32)
        cv2.ellipse(cover, centre, axes, 0, 0, 360, 1, cv2.FILLED)
        self.pixels *= 1 - depth * cv2.blur(cover, (25, 15))[..., None]

    def foliage(self, centre: tuple[int, int], axes: tuple[int, int], colour: Colour, petal: Colour | None) -> None:
        """Leaves from the darkest to the brightest, lit from the upper left."""
        count = axes[0] * axes[1] // 3
        angle, reach = self.random.uniform(0, 2 * np.pi, count), np.sqrt(self.random.random(count))
        reach *= 1 + 0.08 * np.sin(7 * angle + centre[0])
        across, down = reach * np.cos(angle), reach * np.sin(angle)
        xs, ys = centre[0] + across * axes[0], centre[1] + down * axes[1]
        clumps = self.grain(26, 20)[ys.clip(0, HEIGHT - 1).astype(int), xs.clip(0, WIDTH - 1).astype(int)]
        light = 0.9 - 0.15 * across - 0.22 * down + 0.13 * clumps + self.random.normal(0, 0.13, count)
        for leaf in self.random.permutation(count):
            tone = petal if petal and leaf % 14 == 0 else colour
            shape = (xs[leaf], ys[leaf]), (11, 6), 57.0 * leaf
            cv2.ellipse(self.pixels, shape, (np.array(tone) * light[leaf]).tolist(), cv2.FILLED)

    def courses(self, across: Field, down: Field, joint: float) -> Field:
        """Shading for bricks or slabs, given each pixel's position counted in them."""
        row = np.floor(down).astype(int)
        along = across + 0.5 * (row % 2)
        tones = self.random.normal(0, 0.06, (64, 64))[row % 64, np.floor(along).astype(int) % 64]
        return np.where((down % 1 < 0.13) | (along % 1 < 0.05), joint, tones) + 0.035 * self.grain(2, 2)


def paint_garden() -> Image:
    canvas = _Canvas()
    _paint_distance(canvas)
    _paint_ground(canvas)
    _paint_house(canvas)
    _paint_plants(canvas)
    return np.clip(cv2.GaussianBlur(canvas.pixels, (0, 0), 0.7), 0, 255).astype(np.uint8)


def _paint_distance(canvas: _Canvas) -> None:
    height = np.linspace(0, 2.6, HEIGHT, dtype=np.float32)[:, None]
    haze = np.clip(0.7 * height + 0.16 * canvas.grain(170, 45) + 0.05 * canvas.grain(40, 14), 0, 1)[..., None]
    canvas.pixels[:] = np.array((222, 172, 122)) * (1 - haze) + np.array((232, 224, 214)) * haze
    for x, y in ((30, 235), (160, 255), (290, 245), (410, 225), (530, 240)):
        canvas.foliage((x, y), (95, 62), (88, 126, 92), None)
    wood = 0.06 * canvas.grain(3, 50)
    canvas.block(0, 262, HOUSE_LEFT, WALL_FOOT, (42, 58, 76))
    for left in range(0, HOUSE_LEFT, 22):
        canvas.block(left, 250, left + 18, WALL_FOOT, (104, 140, 172), wood + canvas.random.normal(0, 0.05))


def _paint_ground(canvas: _Canvas) -> None:
    grass = 0.03 * canvas.grain(120, 36) + 0.035 * canvas.grain(14, 7) + 0.1 * canvas.grain(2, 5)
    canvas.block(0, WALL_FOOT, WIDTH, HEIGHT, (66, 142, 104), grass)
    down, across = np.indices((HEIGHT, WIDTH))
    nearness = np.maximum(down - 60, 1)
    slabs = canvas.courses((across - 760) / nearness * 5.5, 9000 / nearness, -0.27)
    stone = (164, 178, 188)
    canvas.block(0, 532, WIDTH, 640, stone, slabs)
    canvas.paint([(800, WALL_FOOT), (990, WALL_FOOT), (1090, 534), (790, 534)], stone, slabs)


def _paint_house(canvas: _Canvas) -> None:
    down, across = np.indices((HEIGHT, WIDTH))
    white, sheen = (222, 228, 230), 0.015 * canvas.grain(3, 30)
    bricks = canvas.courses(across / 36, down / 13, 0.3) - 0.3 * np.exp(-np.maximum(down - 40, 0) / 26)
    canvas.block(HOUSE_LEFT, 0, WIDTH, WALL_FOOT, (88, 108, 168), bricks)
    tiles = canvas.courses(across / 24, down / 11, -0.35)
    canvas.paint([(HOUSE_LEFT, 0), (WIDTH, 0), (WIDTH, 34), (HOUSE_LEFT - 34, 34)], (92, 84, 82), tiles)
    canvas.block(HOUSE_LEFT - 36, 34, WIDTH, 43, white)
    glass = 0.16 * canvas.grain(60, 50) - (down - 180) / 330
    for left in (620, 1070):
        canvas.block(left, 128, left + 138, 258, white, sheen)
        canvas.block(left - 8, 256, left + 146, 265, (190, 198, 202))
        for x, y in ((8, 136), (73, 136), (8, 196), (73, 196)):
            canvas.block(left + x, y, left + x + 57, y + 53, (132, 106, 82), glass)
    canvas.block(836, 128, 950, WALL_FOOT, white, sheen)
    canvas.block(846, 138, 940, WALL_FOOT, (96, 78, 36), sheen)
    for x, y in ((856, 152), (898, 152), (856, 250), (898, 250)):
        canvas.block(x, y, x + 32, y + 78, (76, 60, 26))
        canvas.block(x + 3, y + 3, x + 32, y + 78, (106, 88, 44), sheen)
    canvas.block(926, 236, 933, 243, (110, 196, 226))
    canvas.block(820, WALL_FOOT - 4, 966, WALL_FOOT + 8, (188, 196, 200), sheen)
    canvas.block(820, WALL_FOOT + 8, 966, WALL_FOOT + 17, (120, 128, 134), sheen)


def _paint_plants(canvas: _Canvas) -> None:
    canvas.shade((290, 428), (170, 30), 0.36)
    bark = 0.13 * canvas.grain(3, 20) - (np.arange(WIDTH) - 170) / 70
    canvas.paint([(160, 180), (184, 180), (187, 400), (196, 424), (146, 424), (155, 400)], (58, 78, 98), bark)
    canvas.foliage((170, 130), (165, 112), (52, 128, 80), None)
    for x, petal in ((610, None), (715, (190, 150, 236)), (1100, (225, 232, 236)), (1215, None)):
        canvas.shade((x + 26, 376), (74, 13), 0.36)
        canvas.foliage((x, 338), (60, 38), (54, 118, 68), petal)
