"""The fixed-point mixture against the same method in plain floating point."""

import numpy as np
import pytest

from core.background import mixture
from core.background.mixture import LEVEL, RATE, RATE_ONE, SPREAD, WEIGHT, Mixture, Y
from core.grid import Grid

GRID = Grid(32, 16)
NOTHING = GRID.bits().groups
INSIDE = np.s_[8:24, 16:48]


class ReferencePixel:
    def __init__(self, sample):
        self.modes = [[1.0, sample, 8.0], [0.0, np.zeros(3), 8.0], [0.0, np.zeros(3), 8.0]]
        self.rate, self.run = 0.004, 0

    def learn(self, sample, ticks, age_ticks):
        gaps = [np.abs(sample - mean) @ [1, 2, 2] for _, mean, _ in self.modes]
        fits = [weight > 0 and gap < 2.5 * spread for (weight, _, spread), gap in zip(self.modes, gaps, strict=True)]
        rank = fits.index(True) if any(fits) else 2
        familiar = any(fits) and sum(mode[0] for mode in self.modes[:rank]) < 0.75
        self.run = max(self.run, 0) + ticks if familiar else min(self.run, 0) - ticks
        count = min(abs(self.run) - ticks // 2, 10 if ticks > 20 else 20)
        self.rate = np.clip(self.rate + ticks * 0.004 * (-count if familiar else 2 * count) / 100, 0.0028, 0.0168)
        self.run *= abs(self.run) <= 20
        rate = min(max(self.rate * ticks, ticks / (1.5 * age_ticks) if age_ticks else 0), 0.5)
        if not any(fits):
            self.modes[2] = [0.0, sample, 8.0]
        for n in (1, 2):
            self.modes[n][0] += rate * ((n == rank) - self.modes[n][0])
        self.modes[0][0] = 1 - self.modes[1][0] - self.modes[2][0]
        if any(fits):
            weight, mean, spread = self.modes[rank]
            pace = min(1, rate / weight)
            self.modes[rank][1:] = (
                mean + pace * (sample - mean),
                max(3, spread + pace * (min(1.25 * gaps[rank], 40) - spread)),
            )
        for n in (1, 0):
            if self.modes[n + 1][0] / self.modes[n + 1][2] > self.modes[n][0] / self.modes[n][2]:
                self.modes[n : n + 2] = self.modes[n + 1], self.modes[n]


def picture_of(luma, chroma=(120, 140)):
    picture = GRID.picture()
    picture[INSIDE] = np.rint(luma).clip(0, 255)
    picture[GRID.rows :, 0::2], picture[GRID.rows :, 1::2] = chroma
    return picture


def begun(picture):
    model = Mixture(GRID, adaptive=True)
    model.clear()
    model.owed.fill(1)
    model.learn(picture, NOTHING, ~NOTHING, 0, 0)
    return model


def teach(model, picture, ticks, age_ticks=0, held=NOTHING):
    model.owed.fill(ticks)
    model.learn(picture, held, NOTHING, 0, age_ticks)


def field(model, index):
    return model.model[1:-1, 1:-1, :, index].transpose(0, 2, 1, 3).reshape(16, 32)


@pytest.mark.parametrize("ticks", [1, 5, 32])
def test_agrees_with_floating_point(ticks):
    """Tolerance, for 95% of pixels: a third of a grey level in mean and spread, 0.02 in weight, 0.001 in rate.

    The rest may differ more: a sample on the very edge of a mode can match in one arithmetic and not in the other.
    """
    rng = np.random.default_rng(ticks)
    usual = rng.uniform(40, 150, (16, 32))
    frames = [
        picture_of(usual + 70 * (rng.random(usual.shape) < 0.2) + rng.normal(0, 1.5, usual.shape)) for _ in range(90)
    ]
    model = begun(frames[0])
    pixels = [ReferencePixel(np.array([y, 120.0, 140.0])) for y in frames[0][INSIDE][:3].ravel()]
    for number, frame in enumerate(frames[1:], start=1):
        age_ticks = (number * ticks + 1) * (number * ticks < mixture.FORMING_TICKS)
        teach(model, frame, ticks, age_ticks)
        for pixel, y in zip(pixels, frame[INSIDE][:3].ravel(), strict=True):
            pixel.learn(np.array([y, 120.0, 140.0]), ticks, age_ticks)
    expected = np.array([(p.modes[0][1][0], p.modes[0][2], p.modes[0][0], p.rate) for p in pixels])
    units = {Y: LEVEL, SPREAD: LEVEL, WEIGHT: 32767, RATE: RATE_ONE}
    found = np.array([field(model, index)[:3].ravel() / unit for index, unit in units.items()]).T
    assert (np.quantile(abs(found - expected), 0.95, axis=0) < [1 / 3, 1 / 3, 0.02, 0.001]).all()


def test_a_day_of_noise_and_slow_dusk_brings_no_drift_or_overflow():
    rng, ticks = np.random.default_rng(0), 53  # a calm tile's lessons at 15 fps
    albedo, hiss = rng.uniform(0, 1.1, (16, 32)), rng.normal(0, 1.5, (997, 16, 32))
    model = begun(picture_of(16 + 219 * albedo))
    lessons = 24 * 3600 * mixture.TICKS_PER_S // ticks
    for number in range(lessons):
        truth = 16 + 219 * albedo * np.interp(number / lessons, [0, 0.4, 0.45, 0.9, 0.95], [1, 1, 0.05, 0.05, 1])
        teach(model, picture_of(truth + hiss[number % len(hiss)]), ticks)
        if number % 1000 == 999:
            error = (field(model, Y) / LEVEL - truth)[truth < 250]
            assert abs(error).max() < 4
            assert abs(error.mean()) < 0.75  # dusk's lag
            assert model.model[..., :RATE, :].min() >= 0
    assert abs(error.mean()) < 0.1
    assert field(model, WEIGHT).min() > mixture.BACKGROUND_WEIGHT


def test_the_rate_falls_on_a_steady_pixel_and_rises_under_a_newcomer():
    model = begun(picture_of(100))
    for _ in range(100):
        teach(model, picture_of(100), 1)
    assert (field(model, RATE) == mixture.LEAST_RATE).all()
    for _ in range(20):
        teach(model, picture_of(200), 1)
    assert (field(model, RATE) == mixture.MOST_RATE).all()


def test_held_pixels_learn_nothing():
    model = begun(picture_of(100))
    for _ in range(300):
        teach(model, picture_of(200), 25, held=~NOTHING)
    assert (model.strongest[INSIDE] == 100).all()
    assert (field(model, WEIGHT) == 32767).all()
