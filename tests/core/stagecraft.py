"""Draws small scenes for the detector, and runs it on them."""

from typing import NamedTuple

import cv2
import numpy as np

from core import Pipeline
from core.settings import Detection, PipelineSettings

WIDTH, HEIGHT = 256, 192
RED, BLUE = (40, 50, 190), (180, 80, 30)


def grain(seed, sigma, shape=(HEIGHT, WIDTH)):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).standard_normal(shape, np.float32), (0, 0), sigma)
    return noise / noise.std()


def ground(seed=0, roughness=0.07):
    """Warm paving with a few patches, as float BGR."""
    tone = 1 + roughness * grain(seed, 1.2) + 0.12 * np.sign(grain(seed + 100, 14))
    return tone[..., None] * np.float32([115, 130, 142])


GROUND, FOLDS = ground(), 1 + 0.12 * grain(7, 2)


def silhouette(x, y, width, height, angle=0):
    shape = np.zeros((HEIGHT, WIDTH), np.uint8)
    cv2.ellipse(shape, ((x, y), (width, height), angle), 255, -1, cv2.LINE_AA)
    return shape[..., None] / np.float32(255)


def with_figure(image, x, y, width=20, height=56, colour=RED, angle=0):
    cover = silhouette(x, y, width, height, angle)
    cloth = np.roll(FOLDS, (round(y), round(x)), (0, 1))[..., None] * np.float32(colour)
    return image * (1 - cover) + cloth * cover


def with_shadow(image, x, y, width=70, height=26, depth=0.35):
    return image * (1 - depth * cv2.GaussianBlur(silhouette(x, y, width, height), (0, 0), 2)[..., None])


def grey(image):
    return image.mean(2, keepdims=True).repeat(3, 2)


def i420(image):
    return cv2.cvtColor(np.clip(image, 0, 255).astype(np.uint8), cv2.COLOR_BGR2YUV_I420)


def between(time_s, *stops):
    """The value at `time_s` on straight lines through (time, value) stops."""
    return float(np.interp(time_s, *zip(*stops, strict=True)))


class Run(NamedTuple):
    times: list
    masks: list
    tracks: list
    events: list
    pipeline: Pipeline

    def of(self, kind):
        return [event for event in self.events if event.type == kind]

    def mask(self, time_s):
        return self.masks[np.abs(np.subtract(self.times, time_s)).argmin()]

    def objects(self, time_s):
        found = self.tracks[np.abs(np.subtract(self.times, time_s)).argmin()]
        return [track for track in found if track.confirmed and track.seen]


def watch(draw, seconds, fps=10, noise=1.5, dropped=0.0, zones=(), lines=(), ignore=(), **detection):
    """Run a pipeline on `draw(time_s)` plus sensor noise."""
    settings = PipelineSettings(detection=Detection(**detection), zones=zones, lines=lines, ignore=ignore)
    run, rng = Run([], [], [], [], Pipeline(WIDTH, HEIGHT, settings)), np.random.default_rng(1)
    hiss = rng.standard_normal((HEIGHT + 64, WIDTH + 64, 1), np.float32)
    for number in range(round(seconds * fps)):
        if rng.random() < dropped:
            continue
        time_s, (down, across) = number / fps, rng.integers(64, size=2)
        sigma = noise(time_s) if callable(noise) else noise
        result = run.pipeline.process(i420(draw(time_s) + sigma * hiss[down:, across:][:HEIGHT, :WIDTH]), time_s)
        run.times.append(time_s)
        run.masks.append(result.mask > 0)
        run.tracks.append(result.tracks)
        run.events.extend(result.events)
    return run


def walker(time_s, start_s=2.0, speed=50, y=110, **look):
    """Crosses from the left."""
    return with_figure(GROUND, -20 + speed * (time_s - start_s), y, **look)


def f_measure(mask, truth):
    truth = truth[..., 0] > 0.5
    return 2 * (mask & truth).sum() / (mask.sum() + truth.sum())
