#!/usr/bin/env python3
"""Prints a digest of the mixture's state after seeded frames, for comparing processors."""

import argparse
import hashlib
from pathlib import Path

import numpy as np
from numba import njit

from core.background.mixture import Mixture, teach
from core.grid import Grid

FRAMES = 120


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--asm", type=Path, help="write the learning kernel's assembly here")
    assembly = parser.parse_args().asm
    grid, rng, digest = Grid(100, 60), np.random.default_rng(1), hashlib.sha256()
    mixture, nothing = Mixture(grid, adaptive=True), grid.bits().groups
    looks = rng.integers(0, 256, (4, *grid.picture().shape))
    mixture.clear()
    for number in range(FRAMES):
        choice = rng.choice(len(looks), looks.shape[1:], p=[0.6, 0.25, 0.1, 0.05])
        picture = (np.choose(choice, looks) + rng.integers(-3, 4, choice.shape)).clip(0, 255).astype(np.uint8)
        held = rng.integers(0, 1 << 16, nothing.shape, np.uint16) * np.uint16(number % 7 == 6)
        mixture.owed[:] = rng.integers(1, 40, mixture.owed.shape)
        mixture.learn(picture, held, nothing if number else ~nothing, 3000 * (number % 11 == 10), max(60 - number, 0))
        for array in (mixture.model, mixture.strongest, mixture.keenness):
            digest.update(array.tobytes())
    print(digest.hexdigest())
    if assembly:  # a kernel that was loaded from the cache has none
        signature = teach.signatures[0]
        assembly.write_text(njit(signature, _nrt=False, error_model="numpy")(teach.py_func).inspect_asm(signature))


if __name__ == "__main__":
    main()
