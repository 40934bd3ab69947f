"""The colour cue: which colours belong to the moving parts, and to nothing else in the scene."""

import cv2
import numpy as np

from core.refine.arrays import NEUTRAL, Array, Floats, Picture

COMPONENTS = 10
EM_ITERATIONS = 8
SAMPLE_PIXELS = 3000
BINS = 32
BIN_LEVELS = np.array([[8], [4], [4]], np.float32)
BIN_ORIGIN = np.array([[0], [NEUTRAL - 64], [NEUTRAL - 64]], np.float32)
BIN_TABLES = (np.clip((np.arange(256) - BIN_ORIGIN) // BIN_LEVELS, 0, BINS - 1) * [[BINS**2], [BINS], [1]]).astype(
    np.uint16
)
RIM_SHARE = 0.6
"""A component is dropped if it is this common just outside the parts' outlines, relative to inside."""
RARE = 1e-4
"""The share of pixels below which a colour counts as absent."""


def _bins(colours: Picture) -> Array:
    y, u, v = (cv2.LUT(channel, table) for channel, table in zip(colours, BIN_TABLES, strict=True))
    return y + u + v


def _terms(colours: Floats) -> Floats:
    """The ten monomials up to degree two, in which a Gaussian's log density is linear."""
    y, u, v = colours
    return np.stack([np.ones_like(y), y, u, v, y * y, u * u, v * v, y * u, y * v, u * v])


def _sample(colours: Picture) -> Floats:
    """Some of the colours, measured in bins from the middle one."""
    return (colours[:, :: colours.shape[1] // SAMPLE_PIXELS + 1] - BIN_ORIGIN) / BIN_LEVELS - BINS / 2


def _maximise(shares: Floats, terms: Floats) -> Floats:
    """Each component's weighted log density, as coefficients of `_terms`."""
    sums = (shares @ terms.T).astype(np.float64)
    mass = sums[:, 0] + 1e-6
    mean = sums[:, 1:4] / mass[:, None]
    second = sums[:, [[4, 7, 8], [7, 5, 9], [8, 9, 6]]] / mass[:, None, None]
    covariance = second - mean[:, :, None] * mean[:, None] + np.eye(3) / 4
    precision = np.linalg.inv(covariance)
    linear = (precision @ mean[..., None])[..., 0]
    constant = np.log(mass / mass.sum()) - (np.log(np.linalg.det(2 * np.pi * covariance)) + (linear * mean).sum(1)) / 2
    quadratic = precision[:, [0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]] * [-0.5, -0.5, -0.5, -1, -1, -1]
    return np.column_stack([constant, linear, quadratic]).astype(np.float32)


def _expect(mixture: Floats, terms: Floats) -> Floats:
    logs = mixture @ terms
    shares = np.exp(np.maximum(logs - logs.max(axis=0), -30))
    return shares / shares.sum(axis=0)


def fit_mixture(colours: Floats) -> Floats:
    """A Gaussian mixture by EM, started from seeds that lie far apart."""
    rng, terms = np.random.default_rng(0), _terms(colours)
    distances = [((colours - colours[:, :1]) ** 2).sum(axis=0)]
    for _ in range(COMPONENTS - 1):
        nearest = np.min(distances, axis=0).astype(np.float64) + 1e-6
        seed = rng.choice(len(nearest), p=nearest / nearest.sum())
        distances.append(((colours - colours[:, seed, None]) ** 2).sum(axis=0))
    mixture = _maximise(np.eye(COMPONENTS, dtype=np.float32)[:, np.argmin(distances, axis=0)], terms)
    for _ in range(EM_ITERATIONS):
        mixture = _maximise(_expect(mixture, terms), terms)
    return mixture


class Colours:
    """Learnt from pixels, shaped (3, count), of the moving `parts`, their outer `rim`, and the `rest` of the scene."""

    def __init__(self, parts: Picture, rim: Picture | None, rest: Picture) -> None:
        mixture = fit_mixture(_sample(parts))
        if rim is not None and rim.size:
            inside, outside = (np.exp(mixture @ _terms(_sample(pixels))).mean(axis=1) for pixels in (parts, rim))
            mixture = mixture[outside < RIM_SHARE * inside]
        centres = np.indices((BINS,) * 3, np.float32).reshape(3, -1) + (0.5 - BINS / 2)
        affinity = np.exp((mixture @ _terms(centres)).max(axis=0, initial=-30))
        scene = np.bincount(_bins(rest).ravel() if rest.size else [], minlength=BINS**3).reshape((BINS,) * 3) / max(
            1, rest.shape[1]
        )
        for axis in range(3):
            scene = (2 * scene + np.roll(scene, 1, axis) + np.roll(scene, -1, axis)) / 4
        self._log_ratios = np.log((affinity + RARE) / (scene.ravel() + RARE)).astype(np.float32)

    def log_ratio(self, picture: Picture) -> Floats:
        """For each pixel, how much likelier its colour is on the object than elsewhere."""
        return self._log_ratios.take(_bins(picture))
