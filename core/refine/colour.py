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
"""Chroma beyond the last bin, which only vivid colours reach, counts as in it."""
BIN_TABLES = (np.clip((np.arange(256) - BIN_ORIGIN) // BIN_LEVELS, 0, BINS - 1) * [[BINS**2], [BINS], [1]]).astype(
    np.uint16
)
RIM_SHARE = 0.6
"""A component is dropped if it is this common just outside the parts' outlines, relative to inside."""
RARE = 1e-4
"""The share of pixels below which a colour counts as absent."""
NEGLIGIBLE_LOG = -30.0
"""Anything smaller would soon become a denormal number, which is slow."""


def _bins(colours: Picture) -> Array:
    y, u, v = (cv2.LUT(channel, table) for channel, table in zip(colours, BIN_TABLES, strict=True))
    return y + u + v


def _terms(colours: Floats) -> Floats:
    """The ten monomials up to degree two, in which a Gaussian's log density is linear."""
    y, u, v = colours
    return np.stack([np.ones_like(y), y, u, v, y * y, u * u, v * v, y * u, y * v, u * v])


def _sample(colours: Picture) -> Floats:
    """Some of the colours, measured in bins from the middle one."""
    some = colours[:, :: colours.shape[1] // SAMPLE_PIXELS + 1]
    return np.clip((some - BIN_ORIGIN) / BIN_LEVELS, 0.5, BINS - 0.5) - BINS / 2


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
    shares = np.exp(np.maximum(logs - logs.max(axis=0), NEGLIGIBLE_LOG))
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


def histogram(colours: Picture) -> Floats:
    """The share of the colours, shaped (3, count), that falls in or beside each bin."""
    if not colours.size:
        return np.zeros(BINS**3, np.float32)
    counts = np.bincount(_bins(colours).ravel(), minlength=BINS**3)
    shares: Floats = counts.reshape((BINS,) * 3).astype(np.float32) / colours.shape[1]
    for axis in range(3):
        shares = (2 * shares + np.roll(shares, 1, axis) + np.roll(shares, -1, axis)) / 4
    return shares.ravel()


def log_ratios(subject: Floats, scene: Floats) -> Floats:
    """A table of how much likelier each bin's colour is on the subject than in the scene."""
    return np.log((subject + RARE) / (scene + RARE))


def look_up(table: Floats, picture: Picture) -> Floats:
    return table.take(_bins(picture))


def learn_colours(parts: Picture, rim: Picture, rest: Picture) -> Floats:
    """`log_ratios` from pixels of the moving `parts`, of their outer `rim`, and of the `rest` of the scene."""
    mixture = fit_mixture(_sample(parts))
    if rim.size:
        inside, outside = (np.exp(mixture @ _terms(_sample(pixels))).mean(axis=1) for pixels in (parts, rim))
        mixture = mixture[outside < RIM_SHARE * inside]
    centres = np.indices((BINS,) * 3, np.float32).reshape(3, -1) + (0.5 - BINS / 2)
    logs = np.maximum(mixture @ _terms(centres), NEGLIGIBLE_LOG)
    # The best component's density, scaled to the whole mixture's mass so that it compares with the scene's.
    affinity = np.exp(logs.max(axis=0, initial=NEGLIGIBLE_LOG))
    return log_ratios(affinity * (np.exp(logs).sum() / affinity.sum()), histogram(rest))
