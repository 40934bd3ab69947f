#!/usr/bin/env python3
"""Compares the covariance tracker with classic mean shift, which tries its scale at plus and minus 10%.

Both use the same kernels, colour model, prediction and recovery; only the way that size is found differs. Each FOLDER
holds input.mp4 and truth.txt, with one MOTChallenge row a frame. A drawn ellipse that turns and grows is always added.
"""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np

from core.background.intake import split_planes
from core.results import Planes
from core.tracking.single import ITERATIONS, SingleTracker
from edge.sources.video import Video

SCALE_STEP = 0.1
SCALE_RATE = 0.1  # Comaniciu, Ramesh and Meer's filter on the chosen scale


class ClassicTracker(SingleTracker):
    def _resize(self, model, found, similarity, share):
        x, y, *shape = found
        trials = [(similarity, 1.0, found)]
        for scale in (1 - SCALE_STEP, 1 + SCALE_STEP):
            other, similarity = self._climb(model, (x, y, *(part * scale**2 for part in shape)), 0.0, ITERATIONS)
            trials.append((similarity, scale, other))
        _, scale, (x, y, *_) = max(trials)
        return x, y, *(part * (1 + SCALE_RATE * (scale - 1)) ** 2 for part in shape)


def drawn_sequence(width=320, height=240):
    ground = cv2.GaussianBlur(np.random.default_rng(0).integers(60, 160, (height, width, 3), np.uint8), (0, 0), 1.5)
    frames, boxes = [], []
    for number in range(120):
        outline = (100 + number, 120), (50 + number / 2, 24 + number / 4), 1.5 * number
        image = cv2.ellipse(ground.copy(), outline, (40, 40, 200), -1, cv2.LINE_AA)
        frames.append((split_planes(cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420), width, height), number / 25))
        boxes.append(cv2.boundingRect(cv2.ellipse(np.zeros((height, width), np.uint8), outline, 1, -1)))
    return "drawn ellipse", frames, np.divide(boxes, (width, height) * 2)


def recorded_sequence(folder):
    with Video(folder / "input.mp4") as video:
        frames = [(Planes(*(plane.copy() for plane in frame.planes)), frame.time_s) for frame in video]
        return folder.name, frames, np.loadtxt(folder / "truth.txt", delimiter=",")[:, 2:6] / (video.source_size * 2)


def measure(kind, frames, truth):
    """Mean overlap, and the best of three runs' CPU milliseconds a frame."""
    times = []
    for _ in range(3):
        tracker, began = kind(frames[0][0], tuple(truth[0])), time.process_time()
        found = np.array([tracker.update(*frame).box for frame in frames])
        times.append(1000 * (time.process_time() - began) / len(frames))
    near, far = np.maximum(found[:, :2], truth[:, :2]), np.minimum(*(b[:, :2] + b[:, 2:] for b in (found, truth)))
    common = (far - near).clip(0).prod(1)
    return np.mean(common / (found[:, 2:].prod(1) + truth[:, 2:].prod(1) - common)), min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path, metavar="FOLDER")
    print("| Sequence | Overlap | Classic's | ms a frame | Classic's |\n|---|---|---|---|---|")
    for name, frames, truth in [*map(recorded_sequence, parser.parse_args().folders), drawn_sequence()]:
        (overlap, ms), (classic_overlap, classic_ms) = (
            measure(k, frames, truth) for k in (SingleTracker, ClassicTracker)
        )
        print(f"| {name} | {overlap:.2f} | {classic_overlap:.2f} | {ms:.2f} | {classic_ms:.2f} |")


if __name__ == "__main__":
    main()
