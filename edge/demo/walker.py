"""A walking figure and the shadow that it casts."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from core.results import Image
from edge.demo.garden import Colour

SPRITE_WIDTH, SPRITE_HEIGHT = 160, 256
HORIZON = -0.4
"""Where the ground would vanish, as a fraction of the picture's height."""
STATURE = 0.3
"""A figure's height, as a share of the distance from the horizon down to its feet."""
STEPS_PER_S = 1.8
SHADOW_KEEPS = np.array((0.68, 0.62, 0.59), np.float32)
"""The share of blue, green and red that is left when only the sky lights the ground."""

SKIN: Colour = (132, 164, 214)
HAIR: Colour = (34, 44, 62)
SHOES: Colour = (40, 40, 44)

_WEAVE = cv2.resize(np.random.default_rng(3).normal(1, 0.08, (32, 26)), (SPRITE_WIDTH, SPRITE_HEIGHT))
_SHADING = (_WEAVE * np.linspace(1.3, 0.7, SPRITE_WIDTH))[..., None].astype(np.float32)


class Walker(NamedTuple):
    route: tuple[tuple[float, float, float], ...]
    """Where the feet are at each moment: seconds, then x and y as fractions of the picture."""
    coat: Colour = (44, 58, 208)
    trousers: Colour = (120, 72, 44)

    def draw(self, picture: Image, time_s: float) -> None:
        times, xs, ys = zip(*self.route, strict=True)
        if not times[0] <= time_s <= times[-1]:
            return
        height, width = picture.shape[:2]
        x, y = float(np.interp(time_s, times, xs)), float(np.interp(time_s, times, ys))
        facing = 1 if np.interp(time_s + 0.01, times, xs) >= x else -1
        scale = STATURE * (y - HORIZON) * height / SPRITE_HEIGHT
        sprite = cv2.GaussianBlur(self._sprite(math.pi * STEPS_PER_S * time_s, facing), (0, 0), 0.4 / scale)
        left, top = max(0, int(x * width - 90 * scale)), max(0, int(y * height - 260 * scale))
        part = picture[top : int(y * height + 40 * scale), left : max(0, int(x * width + 270 * scale))]
        if part.size == 0:
            return

        def placed(lean: float, rise: float) -> np.ndarray:
            shape = scale * np.array([[1, -lean], [0, rise]])
            feet = np.array([x * width - left, y * height - top]) - shape @ (SPRITE_WIDTH / 2, SPRITE_HEIGHT - 6)
            return cv2.warpAffine(sprite, np.column_stack([shape, feet]), (part.shape[1], part.shape[0]))

        shadow = cv2.GaussianBlur(placed(lean=0.8, rise=0.3)[..., 3], (0, 0), 2.5 * scale)[..., None]
        body = placed(lean=0, rise=1)
        ground = part * (1 - shadow * (1 - SHADOW_KEEPS))
        part[:] = np.clip(ground * (1 - body[..., 3:]) + body[..., :3], 0, 255)

    def _sprite(self, phase: float, facing: int) -> np.ndarray:
        """Blue, green, red and opacity, with the colours already multiplied by the opacity."""
        sprite = np.zeros((SPRITE_HEIGHT, SPRITE_WIDTH, 4), np.float32)
        bob = 4 * math.sin(phase) ** 2

        def stroke(
            start: tuple[float, float], end: tuple[float, float], girth: int, colour: Colour, lit: float = 1
        ) -> None:
            a, b = ((round(SPRITE_WIDTH / 2 + facing * x), round(y + bob)) for x, y in (start, end))
            cv2.line(sprite, a, b, (*(lit * channel for channel in colour), 1), girth)

        def reach(joint: tuple[float, float], angle: float, length: float) -> tuple[float, float]:
            return joint[0] + length * math.sin(angle), joint[1] + length * math.cos(angle)

        def leg(phase: float, lit: float) -> None:
            swing = 0.4 * math.sin(phase)
            knee = reach((0, 132), swing, 56)
            ankle = reach(knee, swing - 0.1 - 0.7 * max(0, math.cos(phase + 0.5)), 55)
            stroke((0, 132), knee, 25, self.trousers, lit)
            stroke(knee, ankle, 18, self.trousers, lit)
            stroke((ankle[0] - 3, ankle[1] + 3), (ankle[0] + 15, ankle[1] + 4), 10, SHOES)

        def arm(phase: float, lit: float) -> None:
            swing = -0.45 * math.sin(phase)
            elbow = reach((0, 60), swing, 40)
            wrist, hand = (reach(elbow, swing + 0.5, length) for length in (30, 40))
            stroke(wrist, hand, 10, SKIN, lit)
            stroke((0, 60), elbow, 17, self.coat, lit)
            stroke(elbow, wrist, 14, self.coat, lit)

        arm(phase + math.pi, 0.65)
        leg(phase + math.pi, 0.75)
        leg(phase, 1)
        stroke((2, 30), (1, 48), 12, SKIN, 0.85)
        stroke((-22, 68), (-23, 100), 22, (60, 170, 214))  # a rucksack
        stroke((1, 64), (0, 122), 38, self.coat)
        stroke((1, 17), (0, 21), 28, HAIR)
        stroke((7, 22), (7, 29), 19, SKIN)
        arm(phase, 0.85)
        sprite[..., :3] *= _SHADING
        return sprite
