"""The low-rank background: soft-impute (Mazumder, Hastie and Tibshirani, 2010) without any large SVD."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.compiled import inner, kernel
from core.refine.arrays import Floats, Mask, Picture

ALPHA_STEP = 0.707
TOLERANCE = 1e-4
STILL_PRIOR_FRAMES = 0.05
"""How many frames' worth of trust the old still picture gets. It decides only where no frame shows the background."""
BLOCK = 256
"""Pixels fitted together, few enough to stay in the cache."""


class Spectrum(NamedTuple):
    """A matrix's left singular vectors (a row per frame) and its singular values, largest first."""

    vectors: Floats
    values: Floats


def spectrum(matrix: Floats) -> Spectrum:
    """From the small frames-by-frames Gram matrix."""
    squares, vectors = np.linalg.eigh((matrix @ matrix.T).astype(np.float64))
    return Spectrum(vectors[:, ::-1].astype(np.float32), np.sqrt(np.maximum(squares[::-1], 0)).astype(np.float32))


def soft_impute(
    data: Floats, known: Mask, start: Floats, alpha: float, iterations: int, tolerance: float = TOLERANCE
) -> tuple[Floats, Spectrum]:
    """Minimise ½‖data - B‖² over the known entries + alpha·‖B‖_*. Returns B, and the spectrum before shrinking."""
    low_rank, filled = start, data.copy()
    missing = np.flatnonzero(~known)
    for _ in range(iterations):
        guess = low_rank.ravel()[missing]
        filled.ravel()[missing] = guess
        found = spectrum(filled)
        rank = np.count_nonzero(found.values > alpha)
        vectors = found.vectors[:, :rank]
        low_rank = (vectors * (1 - alpha / found.values[:rank])) @ (vectors.T @ filled)
        if np.linalg.norm(low_rank.ravel()[missing] - guess) <= tolerance * found.values[0]:
            break
    return low_rank, found


def lowered_alpha(alpha: float, values: Floats, floor: float) -> float:
    """Lower alpha step by step for as long as the rank stays within the square root of the number of frames."""
    max_rank = math.isqrt(len(values))
    limit = max(floor, float(values[max_rank]) if max_rank < len(values) else 0)
    while alpha * ALPHA_STEP > limit:
        alpha *= ALPHA_STEP
    return max(alpha, limit)


class LowRank(NamedTuple):
    """Frame t's background is the sum over k of `weights[t, k] * layers[k]`. Layer 0 is the still picture."""

    weights: Floats
    layers: Floats

    def pictures(self) -> Floats:
        return np.tensordot(self.weights, self.layers, 1)

    def picture(self, frame: int) -> Floats:
        return (self.weights[frame] @ self.layers.reshape(len(self.layers), -1)).reshape(self.layers.shape[1:])

    @classmethod
    def of_still(cls, still: Floats, frames: int) -> "LowRank":
        return cls(np.ones((frames, 1), np.float32), still[None])


def fit(clip: Picture, known: Mask, still: Floats, found: Spectrum, alpha: float) -> LowRank:
    """Extend a soft-impute solution, found on a sample of the pixels, to all of them.

    With the spectrum fixed, soft-impute's fixed point at one pixel is a small ridge regression on its known frames.
    """
    frames, rank = len(clip), np.count_nonzero(found.values > alpha * 1.001)
    weights = np.column_stack([np.ones(frames, np.float32), found.vectors[:, :rank]])
    ridge = np.append(STILL_PRIOR_FRAMES, alpha / (found.values[:rank] - alpha))
    normal = (weights.T @ weights + np.diag(ridge)).astype(np.float32)
    layers = np.empty((rank + 1, *still.shape), np.float32)
    flat = clip.reshape(frames, 3, -1), known.reshape(frames, -1), still.reshape(3, -1)
    _regress(*flat, np.ascontiguousarray(weights), normal, layers.reshape(rank + 1, 3, -1))
    return LowRank(weights, layers)


@inner
def _add(total: Floats, factor: np.float32, values: Floats) -> None:
    for x in range(len(values)):
        total[x] += factor * values[x]


@inner
def _subtract_product(total: Floats, first: Floats, second: Floats) -> None:
    for x in range(len(total)):
        total[x] -= first[x] * second[x]


@inner
def _solve(system: Floats, sums: Floats, factor: Floats) -> None:
    """Gaussian elimination of one symmetric system per pixel, all at once. Only the upper triangles are used."""
    terms = len(system)
    for i in range(terms):
        for j in range(i + 1, terms):
            for x in range(BLOCK):
                factor[x] = system[i, j, x] / system[i, i, x]
            for k in range(j, terms):
                _subtract_product(system[j, k], factor, system[i, k])
            for channel in range(3):
                _subtract_product(sums[j, channel], factor, sums[i, channel])
    for i in range(terms - 1, -1, -1):
        for channel in range(3):
            for j in range(i + 1, terms):
                _subtract_product(sums[i, channel], system[i, j], sums[j, channel])
            for x in range(BLOCK):
                sums[i, channel, x] /= system[i, i, x]


@kernel
def _regress(
    clip: NDArray[np.uint8], known: Mask, still: Floats, weights: Floats, normal: Floats, layers: Floats
) -> None:
    terms, pixels = len(normal), still.shape[1]
    system, sums = np.empty((terms, terms, BLOCK), np.float32), np.empty((terms, 3, BLOCK), np.float32)
    row, missing = np.zeros(BLOCK, np.float32), np.zeros(BLOCK, np.float32)
    for first in range(0, pixels, BLOCK):
        count = min(BLOCK, pixels - first)
        sums.fill(0)
        for i in range(terms):
            for j in range(i, terms):
                system[i, j].fill(normal[i, j])
        for frame in range(len(clip)):
            shown, lost = known[frame, first:], 0
            for x in range(count):
                missing[x] = np.float32(not shown[x])
                lost += not shown[x]
            for channel in range(3):
                values, base = clip[frame, channel, first:], still[channel, first:]
                for x in range(count):
                    row[x] = (np.float32(values[x]) - base[x]) * (np.float32(1) - missing[x])
                for i in range(terms):
                    _add(sums[i, channel], weights[frame, i], row)
            for i in range(terms if lost else 0):
                for j in range(i, terms):
                    _add(system[i, j], -weights[frame, i] * weights[frame, j], missing)
        _solve(system, sums, row)
        for channel in range(3):
            _add(sums[0, channel], np.float32(1), still[channel, first : first + count])
            for i in range(terms):
                out = layers[i, channel, first:]
                for x in range(count):
                    out[x] = sums[i, channel, x]
