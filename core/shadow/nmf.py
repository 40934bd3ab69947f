"""Block NMF (Zhou, Yang, Zhou and Liu): each class is factorised on its own, and the bases are set side by side."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from core.grid import Array

ITERATIONS = 100
RIDGE = 0.1  # of the bases' unit length; without it the projection is ill-conditioned on these features
_TINY = 1e-9


class Level(NamedTuple):
    """What is known at one size of block. Every array has a row per feature."""

    blocks: Sequence[Array]
    """The bases: the shadows', then the objects'."""
    shadows: Array
    objects: Array
    """The prototypes."""


def factorise(samples: Array, basis: Array, iterations: int = ITERATIONS) -> Array:
    """Improve `basis` (features by rank) for `samples` (features by count) by Lee and Seung's updates."""
    basis = basis + _TINY
    coefficients = basis.T @ samples + _TINY
    for _ in range(iterations):
        coefficients *= basis.T @ samples / (basis.T @ basis @ coefficients + _TINY)
        basis = basis * (samples @ coefficients.T) / (basis @ (coefficients @ coefficients.T) + _TINY)
    return basis / (np.linalg.norm(basis, axis=0) + _TINY)


def projection(blocks: Sequence[Array]) -> Array:
    """The matrix that takes features to their coefficients on all the blocks. Plain NMF is the case of one block."""
    basis = np.hstack(blocks)
    return np.linalg.solve(basis.T @ basis + RIDGE * np.eye(basis.shape[1]), basis.T)
