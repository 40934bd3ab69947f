#!/usr/bin/env python3
"""Measures what each part of the live detector is worth, and prints a Markdown table.

Each FOLDER holds input.mp4 and truth.npz, with `index` (frame numbers from 0) and `labels` in CDnet's values:
0 static, 50 shadow, 85 and 170 not scored, 255 object.
"""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
from train_shadows import draw_samples, train

from core import Pipeline
from core.grid import BLACK, GREY
from core.methods import Methods
from core.results import Planes
from core.shadow.stage import Shadows
from edge.sources.video import Video

SHADOW, OBJECT = 50, 255
RULE_RATIOS = 0.5, 0.95
RULE_TINT = 6  # chroma levels

WITHOUT = {
    "adaptive_rate": "Fixed learning rate",
    "shadows": "Shadows off",
    "shadow_adaptation": "Block NMF without adaptation to the camera",
    "light": "No gain compensation",
    "noise": "No noise floor",
    "shake": "No shake compensation",
    "outlines": "No outline test (ghosts, light)",
    "sway": "No sway test (foliage)",
    "clutter": "No memory of clutter",
    "holding": "Learning goes on under objects",
    "filling": "No bridging, closing or hole filling",
}


COPIES = {
    "Mirrored": {"flip": True},
    "At three quarters of the size": {"scale": 0.75},
    "At 40% of the brightness": {"gain": 0.4},
    "With 60% of the frames dropped": {"kept": 0.4},
}


class RatioRule(Shadows):
    """The usual rule: somewhat darker, and of the same hue. In NumPy, so its time says nothing."""

    def find(self, background, time_s):
        rows = len(self.found.words)
        now, usual = background.picture.astype(np.float32), background.expected.astype(np.float32)
        ratio = (now[:rows] - BLACK + 4) / np.maximum(usual[:rows] - BLACK + 4, 1)
        tint = np.abs(now[rows:] - GREY - ratio[::2] * (usual[rows:] - GREY))
        tint = (tint[:, 0::2] + tint[:, 1::2]).repeat(2, 0).repeat(2, 1)
        shadow = (ratio > RULE_RATIOS[0]) & (ratio < RULE_RATIOS[1]) & (tint < RULE_TINT)
        self.found.words[:] = np.packbits(shadow, axis=1, bitorder="little").view(np.uint64) & background.changed.words


def variants(copies):
    """Names, switches, and what replaces the shadow stage."""
    yield "Everything (block NMF)", Methods(), None
    if copies:
        yield from ((name, Methods(), None) for name in COPIES)
        return
    rng = np.random.default_rng(1)
    plain, fixed = train(draw_samples(rng), rng, per_class=False), Methods(shadow_adaptation=False)
    for switch, name in WITHOUT.items():
        yield name, Methods(**{switch: False}), None
        if switch == "shadows":
            yield "Ratio-and-chroma rule", fixed, lambda grid: RatioRule(grid, fixed)
            yield "Plain NMF, which cannot adapt one class", fixed, lambda grid: Shadows(grid, fixed, plain)


def load(folder):
    with Video(folder / "input.mp4") as video, np.load(folder / "truth.npz") as truth:
        frames = [(Planes(*(plane.copy() for plane in frame.planes)), frame.time_s) for frame in video]
        labels = [cv2.resize(label, video.size, interpolation=cv2.INTER_NEAREST_EXACT) for label in truth["labels"]]
        return video.size, frames, dict(zip(truth["index"].tolist(), labels, strict=True))


def altered(sequence, scale=1.0, gain=1.0, flip=False, kept=1.0):
    """A copy that is rescaled, darkened, mirrored, or lacks frames at random."""
    (width, height), frames, labels = sequence
    size, rng = (round(width * scale / 2) * 2, round(height * scale / 2) * 2), np.random.default_rng(1)

    def redrawn(image, shrink, interpolation=cv2.INTER_AREA):
        return cv2.resize(
            image[:, :: 1 - 2 * flip], (size[0] // shrink, size[1] // shrink), interpolation=interpolation
        )

    def plane(image, shrink, zero):
        return cv2.convertScaleAbs(redrawn(image, shrink), alpha=gain, beta=zero * (1 - gain))

    numbers = [n for n in range(len(frames)) if rng.random() < kept or (len(labels) == 1 and n in labels)]
    frames = [(Planes(*map(plane, frames[n][0], (1, 2, 2), (BLACK, GREY, GREY))), frames[n][1]) for n in numbers]
    return (
        size,
        frames,
        {at: redrawn(labels[n], 1, cv2.INTER_NEAREST_EXACT) for at, n in enumerate(numbers) if n in labels},
    )


def score(size, frames, labels, methods, shadow_stage):
    """F, the share of labelled shadow let through, and CPU milliseconds a frame."""
    pipeline = Pipeline(*size, methods=methods)
    if shadow_stage:
        pipeline._shadows = shadow_stage(pipeline._grid)
    present, marked, spent_s = np.zeros(256), np.zeros(256), 0.0
    for number, frame in enumerate(frames):
        began = time.process_time()
        mask = pipeline.process(*frame).mask
        spent_s += (time.process_time() - began) * (number > 0)
        if number in labels:
            present += cv2.calcHist([labels[number]], [0], None, [256], [0, 256]).ravel()
            marked += cv2.calcHist([labels[number]], [0], mask, [256], [0, 256]).ravel()
    f = 2 * marked[OBJECT] / (marked[OBJECT] + marked[0] + marked[SHADOW] + present[OBJECT])
    return f, marked[SHADOW], present[SHADOW], 1000 * spent_s / len(frames)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--copies", action="store_true", help="run the whole detector on altered copies instead")
    options = parser.parse_args()
    folders = options.folders
    cv2.setNumThreads(1)
    sequences = [load(folder) for folder in folders]
    print("| Variant | Mean F | Worst F | Shadow let through | ms a frame | Hurt most |\n|---|---|---|---|---|---|")
    full = None
    for name, methods, shadow_stage in variants(options.copies):
        copies = (altered(sequence, **COPIES[name]) if name in COPIES else sequence for sequence in sequences)
        f, passed, shadow, ms = np.array([score(*sequence, methods, shadow_stage) for sequence in copies]).T
        full = f if full is None else full
        hurt = np.argmin(f - full)
        worst = "" if f is full else f"{folders[hurt].name} {f[hurt] - full[hurt]:+.2f}"
        share = np.mean(passed[shadow > 0] / shadow[shadow > 0])
        print(f"| {name} | {f.mean():.3f} | {f.min():.2f} | {share:.0%} | {ms.mean():.2f} | {worst} |", flush=True)


if __name__ == "__main__":
    main()
