"""Fills the kernel cache, so that the first real clip does not wait for the compiler."""

import numpy as np

from core.refine.arrays import NEUTRAL
from core.refine.examine import refine
from core.refine.verdict import Judge
from core.results import Planes


def compile_kernels() -> None:
    """Refines a tiny made-up clip, which calls every kernel of this package."""
    scene = np.random.default_rng(0).integers(100, 120, (48, 64), np.uint8)
    grey = np.full((24, 32), NEUTRAL, np.uint8)
    lumas = np.stack([scene] * 12)
    for frame, luma in enumerate(lumas):
        luma[16:32, 4 * frame : 4 * frame + 12] = 220
    judge = Judge()
    for examined in refine((Planes(luma, grey, grey), frame / 2) for frame, luma in enumerate(lumas)):
        judge.add(examined)
