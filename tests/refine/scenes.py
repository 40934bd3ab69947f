"""Clips in memory, with the true mask of every frame."""

import cv2
import numpy as np

from core.refine.examine import refine
from core.refine.verdict import Judge
from core.results import Planes
from tests.support.footage import texture

WIDTH, HEIGHT, FPS = 192, 144, 10


def backdrop(width=WIDTH, height=HEIGHT, seed=0):
    return texture(width, height, seed, (70, 90, 70), (170, 190, 170))


def coat(width=20, height=44):
    return texture(width, height, 1, (10, 10, 150), (80, 80, 255), grain=4)


def paste(frame, mask, patch, left, top):
    rows, columns = slice(top, top + patch.shape[0]), slice(left, left + patch.shape[1])
    frame[rows, columns], mask[rows, columns] = patch, True


def walk(count=40, lefts=None, scene=None):
    """`lefts` maps frame numbers to the subject's place. By default it crosses between frames 10 and 35."""
    lefts = {number: 6 * (number - 9) for number in range(10, 35)} if lefts is None else lefts
    frames = np.stack([backdrop() if scene is None else scene] * count)
    masks = np.zeros(frames.shape[:3], bool)
    for number, left in lefts.items():
        paste(frames[number], masks[number], coat(), left, 50)
    return frames, masks


def stream(frames, fps=FPS, noise=1.5):
    rng = np.random.default_rng(0)
    for number, frame in enumerate(frames):
        height, width = frame.shape[:2]
        noisy = np.clip(frame + rng.normal(0, noise, (height, width, 1)), 0, 255).astype(np.uint8)
        planar = cv2.cvtColor(noisy, cv2.COLOR_BGR2YUV_I420)
        yield Planes(planar[:height], *planar[height:].reshape(2, height // 2, width // 2)), number / fps


def refined(frames, ignored=(), **how):
    """The masks and the verdict."""
    judge, masks = Judge(ignored), []
    for examined in refine(stream(frames, **how)):
        judge.add(examined)
        masks.append(examined.mask.copy())
    return np.array(masks), judge.verdict()


def f_measure(found, truth):
    return 2 * np.sum(found & truth) / (found.sum() + truth.sum())


def puppet(count=48):
    """A figure whose body never moves, and whose arms and legs take turns to swing."""
    cloth = texture(WIDTH, HEIGHT, 2, (10, 10, 150), (80, 80, 255), grain=4)
    frames, masks = np.stack([backdrop()] * count), np.zeros((count, HEIGHT, WIDTH), bool)
    limbs = [((84, 50), 160), ((108, 50), 20), ((89, 84), 105), ((103, 84), 75)]
    for number, (frame, mask) in enumerate(zip(frames, masks, strict=True)):
        body = cv2.circle(np.zeros((HEIGHT, WIDTH), np.uint8), (96, 32), 10, 1, cv2.FILLED)
        body[40:88, 82:110] = 1
        frame[body > 0], mask[body > 0] = cloth[body > 0], True
        turn, phase = divmod(4 * number / count, 1)
        for index, ((x, y), angle) in enumerate(limbs):
            swing = 25 * np.sin(2 * np.pi * phase) * (index == turn)
            limb = cv2.rectangle(np.zeros_like(body), (x, y - 5), (x + 42, y + 5), 1, cv2.FILLED)
            turned = cv2.getRotationMatrix2D((x, y), -angle - swing, 1)
            limb, sleeve = (cv2.warpAffine(image, turned, (WIDTH, HEIGHT)) for image in (limb, cloth))
            frame[limb > 0], mask[limb > 0] = sleeve[limb > 0], True
    return frames, masks
