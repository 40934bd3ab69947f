#!/usr/bin/env python3
"""Rebuilds core/shadow/bases.py from shadows and objects that it draws itself. The result depends only on the seed."""

import argparse
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np

from core.background.intake import split_planes
from core.background.stage import Background
from core.grid import TILE_HEIGHT, TILE_WIDTH, Grid
from core.lanes import LANES
from core.methods import Methods
from core.shadow import bases
from core.shadow.adaptation import CAMERA_PROTOTYPES
from core.shadow.cascade import RANKS
from core.shadow.features import FEATURES, FIRST_BAND, PIXELS, SIDES, describe_tile, new_sums
from core.shadow.nmf import Level, factorise, projection

SIZE = 96  # pixels, of a scene's side
SCENES = 1500
SAMPLES = 40_000  # per level
SHIPPED_SHADOWS = LANES - CAMERA_PROTOTYPES
STEPS = 1500
BATCH = 1000
SHARPNESS = 7.0  # of the logistic curve on the relative margin
OBJECT_COST = 1.5  # of erasing an object, against keeping a shadow
LAMP_SHARE = 0.08
HAZE_SHARE = 0.15
INFRARED_SHARE = 0.15


def blurred(image, sigma):
    return cv2.GaussianBlur(image, (0, 0), sigma)


def grain(rng, sigma):
    noise = blurred(rng.standard_normal((SIZE, SIZE), np.float32), sigma)
    return noise / noise.std()


def colour(rng, luma, saturation):
    return (luma * np.exp(rng.normal(0, saturation, 3))).clip(2, 250).astype(np.float32)


def ground(rng):
    """Paving, floors, grass or walls: a tinted, grainy surface with a few markings."""
    luma = rng.uniform(60, 210)
    image = np.empty((SIZE, SIZE, 3), np.float32)
    image[:] = colour(rng, luma, rng.choice([0.04, 0.12, 0.25]))
    for _ in range(rng.choice([0, 1, 3, 8])):
        ends = rng.integers(0, SIZE, (2, 2)).tolist()
        paint = colour(rng, luma * np.exp(rng.normal(0, 0.4)), 0.08)
        cv2.line(image, *ends, paint.tolist(), int(rng.choice([1, 2, 4, 20])))
    roughness = np.exp(rng.uniform(np.log(0.005), np.log(0.12)))
    return image * np.exp(roughness * (grain(rng, rng.uniform(0.6, 2.5)) + grain(rng, 8) / 2))[..., None]


def figure(rng):
    """A body with limbs, as coverage from 0 to 1."""
    shape = np.zeros((SIZE, SIZE), np.uint8)
    centre = rng.integers(10, SIZE - 10, 2)
    cv2.ellipse(shape, centre.tolist(), rng.integers(4, 26, 2).tolist(), rng.uniform(0, 180), 0, 360, 255, -1)
    for _ in range(3):
        cv2.line(shape, centre.tolist(), (centre + rng.integers(-45, 45, 2)).tolist(), 255, int(rng.integers(3, 11)))
    return shape.astype(np.float32) / 255


def cloth(rng):
    """Clothes or paintwork in two parts, often dark or grey, with folds."""
    parts = [colour(rng, np.exp(rng.uniform(np.log(12), np.log(240))), rng.choice([0.03, 0.1, 0.4])) for _ in range(2)]
    image = np.where(grain(rng, 10)[..., None] > 0, *parts)
    folds = np.exp(rng.uniform(np.log(0.04), np.log(0.35)))
    return image * np.exp(folds * (grain(rng, rng.uniform(1, 3)) + grain(rng, 6)) / 1.4)[..., None]


def lighting(rng):
    """A gain per pixel and channel: mostly a shadow, lit by a bluer sky or by warmer walls; sometimes a lamp."""
    if rng.random() < LAMP_SHARE:
        depth, penumbra = rng.uniform(0.15, 0.9), rng.uniform(2, 10)
    else:
        penumbra = np.exp(rng.uniform(np.log(0.7), np.log(7)))
        depth = np.log(rng.uniform(0.5, 0.9))
    warmth = rng.normal(0.05, 0.08)
    channels = depth * (1 + np.array([-warmth, rng.normal(0, 0.02), warmth], np.float32))
    return 1 + blurred(figure(rng), penumbra)[..., None] * np.expm1(channels)


def scene(rng):
    """An empty frame, the same with light and an object on it, and where the object is."""
    empty, cover = ground(rng), figure(rng)[..., None]
    busy = empty * lighting(rng) * lighting(rng) ** rng.integers(2) * (1 - cover) + cloth(rng) * cover
    if rng.random() < HAZE_SHARE:
        clarity, haze = rng.uniform(0.25, 0.6), rng.uniform(20, 180)
        empty, busy = (image * clarity + haze * (1 - clarity) for image in (empty, busy))
    softness, noise, infrared = rng.uniform(0.4, 1.0), rng.uniform(0.5, 3), rng.random() < INFRARED_SHARE

    def filmed(image, noise):
        image = blurred(image.astype(np.float32), softness) + rng.normal(0, noise, (SIZE, SIZE, 1))
        image = (
            image.mean(2, keepdims=True).repeat(3, 2)
            if infrared
            else image + noise / 2 * np.dstack([grain(rng, 3) for _ in range(3)])
        )
        return cv2.cvtColor(image.clip(0, 255).round().astype(np.uint8), cv2.COLOR_BGR2YUV_I420)

    return filmed(empty, noise / 3), filmed(busy, noise), cover[..., 0] > 0


def block_samples(background, is_object):
    """For each level, rows of a block's features and the share of its changed pixels that are shadow."""
    found, sums = [[] for _ in SIDES], new_sums()
    changed = background.changed.unpacked() > 0
    shadow = changed.copy()
    shadow[TILE_HEIGHT:, TILE_WIDTH:][: len(is_object), : is_object.shape[1]] &= ~is_object
    for down, across in np.argwhere(background.active):
        describe_tile(background.picture, background.expected, background.changed.groups, down, across, sums)
        tile = shadow[down * TILE_HEIGHT :, across * TILE_WIDTH :][:TILE_HEIGHT, :TILE_WIDTH]
        for rows, side, first in zip(found, SIDES, FIRST_BAND, strict=True):
            blocks = sums[first : first + TILE_HEIGHT // side, :, ::side].transpose(0, 2, 1).reshape(-1, FEATURES + 1)
            shaded = tile.reshape(-1, side, TILE_WIDTH // side, side).sum((1, 3)).ravel()
            pixels = blocks[:, PIXELS]
            rows.append(np.column_stack([blocks[:, :FEATURES], shaded])[pixels > 0] / pixels[pixels > 0, None])
    return found


def draw_samples(rng, scenes=SCENES):
    grid = Grid(SIZE, SIZE)
    background, nothing = Background(grid, Methods(light=False, shake=False)), grid.bits().groups
    levels = [[] for _ in SIDES]
    for _ in range(scenes):
        *frames, is_object = scene(rng)
        background.forget()
        for time_s, frame in enumerate(frames):
            background.observe(split_planes(frame, SIZE, SIZE), float(time_s), None, nothing, 1.0)
        for rows, more in zip(levels, block_samples(background, is_object), strict=True):
            rows += more
    return [rng.permutation(np.vstack(rows))[:SAMPLES] for rows in levels]


def tune_prototypes(rng, matrix, features, shadow_share):
    """Start from samples of each class, and descend the cross-entropy of the relative margin with Adam."""
    pure = [features[shadow_share == 1], features[shadow_share == 0]]
    prototypes = np.stack([rng.choice(samples, LANES, replace=False) for samples in pure])
    metric = matrix.T @ matrix
    mean, square = np.zeros_like(prototypes), np.zeros_like(prototypes)
    for step in range(STEPS):
        chosen = rng.integers(len(features), size=BATCH)
        gaps = prototypes[:, :, None] - features[chosen]
        pulls = gaps @ metric
        distances = (gaps * pulls).sum(-1)
        distances[0, SHIPPED_SHADOWS:] = np.inf
        nearest, (to_shadow, to_object) = distances.argmin(1), distances.min(1)
        both = to_shadow + to_object + 1e-9
        belief = 1 / (1 + np.exp(SHARPNESS * (to_shadow - to_object) / both))
        target = shadow_share[chosen]
        error = OBJECT_COST * (1 - target) * belief - target * (1 - belief)
        slopes = np.stack([-to_object, to_shadow]) * error / both**2
        gradient = np.einsum("cpb,cpbf->cpf", (nearest[:, None] == np.arange(LANES)[:, None]) * slopes[:, None], pulls)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        prototypes = (prototypes - (1 - step / STEPS) * mean / (np.sqrt(square) + 1e-12)).clip(0, 255)
    return prototypes[0, :SHIPPED_SHADOWS], prototypes[1]


def train(samples, rng, per_class=True):
    """With `per_class` false this is plain NMF: one block of twice the rank, for both classes together."""
    levels = []
    for rows, rank in zip(samples, RANKS, strict=True):
        features, shadow_share = rows[:, :FEATURES], rows[:, FEATURES]
        classes = [features[shadow_share == 1], features[shadow_share == 0]] if per_class else [features]
        blocks = [factorise(members.T, rng.random((FEATURES, 2 * rank // len(classes)))) for members in classes]
        shadows, objects = tune_prototypes(rng, projection(blocks), features, shadow_share)
        levels.append(Level(blocks, shadows.T, objects.T))
    return levels


def as_source(levels):
    def table(matrix, digits):
        return "(\n" + "".join(f"{tuple(row)},\n" for row in matrix.T.round(digits).tolist()) + "),\n"

    def level_source(level):
        blocks = "".join(table(block, 4) for block in level.blocks)
        return f"(\n(\n{blocks}),\n{table(level.shadows, 1)}{table(level.objects, 1)}),\n"

    body = "".join(map(level_source, levels))
    return (
        '"""Written by tools/train_shadows.py.\n\n'
        'For each level: the shadow and object bases, the shadow prototypes and the object prototypes.\n"""\n\n'
        f"LEVELS = (\n{body})\n"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    rng = np.random.default_rng(parser.parse_args().seed)
    Path(bases.__file__).write_text(as_source(train(draw_samples(rng), rng)))
    subprocess.run([sys.executable, "-m", "ruff", "format", bases.__file__], check=True)


if __name__ == "__main__":
    main()
