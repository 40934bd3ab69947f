"""DECOLOR: Zhou, Yang and Yu, "Moving object detection by detecting contiguous outliers in the low-rank
representation", 2013.

The alternation between the warps τ, the background B and the support S runs to convergence on a small copy of the
clip. One last round at full size starts from its result. Residuals are in standard deviations, so β is a pure number.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from core.refine.align import Aligned, Layout
from core.refine.arrays import Floats, Mask, Picture, blurred, edges, morphed, resized, shrunk
from core.refine.light import cell_sums, relight, rough_light, smooth_light
from core.refine.lowrank import LowRank, Spectrum, fit, lowered_alpha, soft_impute, spectrum
from core.refine.mincut import min_cut
from core.refine.noise import Noise, measure_noise
from core.refine.still import first_still
from core.refine.texture import outlines, same_detail

COARSE_PIXELS = 10_000
SAMPLE_PIXELS = 1200
"""The spectrum is found from this many pixels."""
MAX_ROUNDS = 8
SETTLED_SHARE = 0.03
"""The rounds end when less of the support than this changes."""
IMPUTE_ITERATIONS = 3
"""Per round; each round goes on from the last."""
FIRST_BETA, LAST_BETA = 9.0, 4.5
"""β halves each round, down to the noise floor of 4.5 variances. Going lower finds objects in an empty clip."""
SMOOTHNESS = 1.0
"""λ: what a disagreeing pair of neighbours costs, in β."""
MAX_GAIN = 3.0
"""In β. In the early rounds no single pixel outvotes its neighbours."""
OBJECT_OUTLINE, OBJECT_ABRUPTNESS = 1.2, 0.2
"""See `Outlines`."""
LONE_CHURN = 0.1
"""A stark change in calm surroundings needs no new outline: a limb that shifts only moves the one it has."""

CONTRAST_FLOOR = 0.04
"""The noise's deviation is at least this share of the scene's own standard deviation."""
LEAST_SIGMA = 0.5
CHROMA_FLOOR = 0.7
FIRST_SWAY_PX, MAX_SWAY_PX = 0.06, 0.25
"""How far the scene's edges are expected to sway at first, and how far at most."""
MAX_UNREST = 3.0
"""Without an edge to sway, a pixel's variance is at most this many times its calmest. A busy road is not noise."""
FINE_VARIANCE = 4.0
"""How much more a pixel may vary at full size, where nothing is averaged."""


class Decomposition(NamedTuple):
    """All on the canvas of `aligned`."""

    aligned: Aligned
    low_rank: LowRank
    light: Floats
    noise: Noise
    support: Mask
    views: Floats
    """In how many frames each pixel of the background was seen."""

    def background(self, frame: int) -> Floats:
        return relight(self.low_rank.picture(frame), self.light[frame])


def decolor(clip: Picture, layout: Layout, moving: Mask | None = None) -> Decomposition:
    """Split a clip of two frames or more into background and outliers. `layout` is improved in place.

    What is already known to be `moving` is kept out of the background.
    """
    small_size = shrunk(layout.frame_size, COARSE_PIXELS)
    coarse = _Coarse(layout.align(clip, moving, small_size))
    coarse.solve()
    layout.adopt(coarse.aligned, small_size)
    coarse.aligned.forget_frames()

    aligned, light, frames = layout.align(clip, moving, layout.frame_size), coarse.light, range(len(clip))
    still = resized(coarse.low_rank.layers[0], aligned.size)
    known = resized(coarse.known, aligned.size)
    known &= aligned.clear
    if not aligned.fixed:
        # Against the still picture alone: the other layers would follow the misalignment and hide it.
        still = fit(aligned.frames, known, still, coarse.spectrum, math.inf).layers[0]
        for frame in frames:
            aligned.improve(frame, relight(still.copy(), light[frame])[0], known[frame])
        layout.adopt(aligned, layout.frame_size)
        known &= aligned.clear
    low_rank = fit(aligned.frames, known, still, coarse.spectrum, coarse.alpha)

    def backgrounds() -> Iterator[Floats]:
        return (relight(low_rank.picture(frame), light[frame]) for frame in frames)

    expected = resized(FINE_VARIANCE * coarse.noise.variance, aligned.size)
    variance, unrest = measure_noise(aligned.frames, backgrounds(), known, expected)
    np.minimum(variance, resized(FINE_VARIANCE * coarse.ceiling, aligned.size), out=variance)
    variance += coarse.floor
    noise = Noise(variance, unrest)
    links = np.full((2, *known.shape[1:]), SMOOTHNESS, np.float32)
    views, support = known.sum(axis=0, dtype=np.float32), known  # `known` gives up its memory
    for frame, background in enumerate(backgrounds()):
        gain = noise.misfit(aligned.frames[frame], background, frame) / LAST_BETA - 1
        support[frame] = _cut(gain, links, aligned.seen[frame])
    return Decomposition(aligned, low_rank, light, noise, support, views)


def _cut(gain: Floats, links: Floats, seen: Mask) -> Mask:
    np.copyto(gain, -1, where=~seen)
    return min_cut(gain, links) & seen


class _Coarse:
    """The alternation."""

    light: Floats
    spectrum: Spectrum

    def __init__(self, aligned: Aligned) -> None:
        self.aligned, frames = aligned, len(aligned.frames)
        self._still, calm = first_still(aligned.frames, aligned.clear)
        sigma = max(LEAST_SIGMA, CONTRAST_FLOOR * float(self._still[0].std()))
        self.floor = np.array([1, CHROMA_FLOOR, CHROMA_FLOOR], np.float32)[:, None, None] ** 2 * sigma**2
        self._least_variance = sigma**2
        slopes = blurred(edges(self._still)) ** 2
        self.ceiling = MAX_UNREST * (calm + self.floor) + MAX_SWAY_PX**2 * slopes
        self.noise = Noise(calm + FIRST_SWAY_PX**2 * slopes + self.floor, np.zeros((frames, 3), np.float32))
        self.low_rank, self.alpha = LowRank.of_still(self._still, frames), math.inf
        self.known = aligned.clear.copy()
        self._support = np.zeros_like(self.known)
        self._sample = np.sort(np.random.default_rng(0).permutation(calm[0].size)[:SAMPLE_PIXELS])

    def solve(self) -> None:
        beta = FIRST_BETA
        for done in range(MAX_ROUNDS):
            changed = self._update_outliers(beta, first=not done)
            if beta == LAST_BETA and changed <= SETTLED_SHARE * np.count_nonzero(self._support) + len(self.known):
                return
            beta = max(LAST_BETA, beta / 2)
            self._update_background()

    def _update_outliers(self, beta: float, first: bool) -> int:
        """Bring the light, the warps, the noise and the support up to date with the background."""
        frames, backgrounds = self.aligned.frames, self.low_rank.pictures()
        sums = np.stack([cell_sums(*each) for each in zip(frames, backgrounds, self.known, strict=True)])
        self.light = rough_light(sums) if first else smooth_light(sums)
        for frame, background in enumerate(backgrounds):
            relight(background, self.light[frame])
            if not self.aligned.fixed:
                self.aligned.improve(frame, background[0], self.known[frame])
        self.known &= self.aligned.clear
        variance, unrest = measure_noise(frames, backgrounds, self.known, self.noise.variance)
        # Before the first cut, the residuals are full of objects.
        self.noise = Noise(self.noise.variance if first else np.minimum(variance, self.ceiling) + self.floor, unrest)
        return self._update_support(backgrounds, beta)

    def _update_support(self, backgrounds: Floats, beta: float) -> int:
        """Cut every frame, and return how many pixels changed sides.

        What is cut out is never learnt, so a change of light that got in would stay for good. Hence only what hides
        the scene's detail, and has an outline of its own, is let in.
        """
        links, changed = np.full((2, *self.known.shape[1:]), SMOOTHNESS, np.float32), 0
        for frame, background in enumerate(backgrounds):
            picture, seen = self.aligned.frames[frame], self.aligned.seen[frame]
            gain = np.minimum(self.noise.misfit(picture, background, frame) / beta - 1, MAX_GAIN)
            if gain.max() > 0:
                gain[same_detail(picture[0], background[0], self._least_variance / 2)] = -1
            support = _cut(gain, links, seen)
            if support.any():
                labels, ratios, abruptness, churn = outlines(support, picture.astype(np.float32), background)
                support = ((ratios > OBJECT_OUTLINE) & (abruptness > OBJECT_ABRUPTNESS) | (churn < LONE_CHURN)).take(
                    labels
                )
            changed += int(np.count_nonzero(support ^ self._support[frame]))
            self._support[frame] = support
            self.known[frame] = self.aligned.clear[frame] & ~morphed(support, cv2.MORPH_DILATE)
        return changed

    def _update_background(self) -> None:
        frames, (weights, layers) = len(self.known), self.low_rank
        layers = layers.reshape(len(layers), 3, -1)[..., self._sample].reshape(len(layers), -1)
        data = self.aligned.frames.reshape(frames, 3, -1)[..., self._sample].reshape(frames, -1) - layers[0]
        known = np.tile(self.known.reshape(frames, -1)[:, self._sample], 3)
        start = weights[:, 1:] @ layers[1:]
        # With the still picture taken out, the first singular value is the paper's second.
        values = spectrum(np.where(known, data, start)).values
        noise_floor = math.sqrt(self._least_variance * data.shape[1])
        self.alpha = lowered_alpha(min(self.alpha, float(values[0])), values, noise_floor)
        _, self.spectrum = soft_impute(data, known, start, self.alpha, IMPUTE_ITERATIONS)
        self.low_rank = fit(self.aligned.frames, self.known, self._still, self.spectrum, self.alpha)
