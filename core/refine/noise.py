"""How far the background strays from its model: DECOLOR's sigma, kept for each pixel and each frame."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from core.compiled import kernel
from core.refine.arrays import Floats, Mask, Picture, blurred

TRIM_SIGMAS = 3.0
PRIOR_FRAMES = 2
"""A pixel that is seldom seen leans this much on the clip's typical noise."""
LEVEL_SAMPLES = 400
MEDIAN_TO_VARIANCE = 2.2
"""A normal variable's variance over the median of its square."""


class Noise(NamedTuple):
    variance: Floats
    """Shaped (3, height, width). High in foliage and water."""
    unrest: Floats
    """Shaped (frames, 3): what each frame adds everywhere, as when a camera raises its gain."""

    def misfit(self, picture: Picture, background: Floats, frame: int) -> Floats:
        """Half the squared residual in standard deviations, summed over the channels."""
        flat = picture.reshape(3, -1), background.reshape(3, -1), self.variance.reshape(3, -1)
        return _misfit(*flat, self.unrest[frame]).reshape(picture.shape[1:])


def measure_noise(clip: Picture, backgrounds: Iterable[Floats], known: Mask, expected: Floats) -> Noise:
    """From the known pixels' residuals, each trimmed to a few times the `expected` variance."""
    total, count = np.zeros(clip.shape[1:], np.float32), np.zeros(clip.shape[2:], np.float32)
    limit, stride = (TRIM_SIGMAS**2 * expected).reshape(3, -1), count.size // LEVEL_SAMPLES | 1
    levels = np.zeros((len(clip), 3), np.float32)
    for frame, background in enumerate(backgrounds):
        picture, model, shown = clip[frame].reshape(3, -1), background.reshape(3, -1), known[frame].ravel()
        _add_squares(picture, model, shown, limit, total.reshape(3, -1), count.ravel())
        squares = (picture[:, ::stride] - model[:, ::stride])[:, shown[::stride]] ** 2
        if middle := squares.shape[1] // 2:
            levels[frame] = np.partition(squares, middle)[:, middle] * MEDIAN_TO_VARIANCE
    typical = np.median(levels, axis=0)
    variance = blurred(total)
    variance += PRIOR_FRAMES * typical[:, None, None]
    variance /= blurred(count) + PRIOR_FRAMES
    return Noise(variance, np.maximum(levels - typical, 0))


@kernel
def _add_squares(
    picture: Picture, background: Floats, known: Mask, limit: Floats, total: Floats, count: Floats
) -> None:
    for channel in range(3):
        for x in range(len(known)):
            error = np.float32(picture[channel, x]) - background[channel, x]
            total[channel, x] += min(error * error, limit[channel, x]) * np.float32(known[x])
    for x in range(len(known)):
        count[x] += np.float32(known[x])


@kernel
def _misfit(picture: Picture, background: Floats, variance: Floats, unrest: Floats) -> Floats:
    out = np.zeros(picture.shape[1], np.float32)
    for channel in range(3):
        extra = unrest[channel]
        for x in range(len(out)):
            error = np.float32(picture[channel, x]) - background[channel, x]
            out[x] += np.float32(0.5) * error * error / (variance[channel, x] + extra)
    return out
