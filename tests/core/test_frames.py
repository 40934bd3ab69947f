"""Frames of every size and layout."""

import cv2
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from core import Pipeline
from core.background.intake import STEPS, Intake
from core.grid import Grid
from core.results import Planes
from tests.core.stagecraft import HEIGHT, WIDTH, i420, walker

seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)
sides = st.integers(2, 90)


def random_planes(rng, width, height):
    chroma = (height + 1) // 2, (width + 1) // 2
    return Planes(*(rng.integers(0, 256, shape, np.uint8) for shape in ((height, width), chroma, chroma)))


def padded(planes, padding):
    return Planes(
        *(np.pad(plane, ((0, 0), (0, padding)), constant_values=255)[:, : plane.shape[1]] for plane in planes)
    )


@seeded
@given(sides, sides, st.integers(-4, 4), st.integers(-4, 4))
def test_intake_is_a_shifted_binomial_filter(width, height, half_dx, half_dy):
    planes, grid = random_planes(np.random.default_rng(0), width, height), Grid(width, height)
    intake = Intake(grid, reach=8)
    intake.take(padded(planes, 5), (2 * half_dx * STEPS, 2 * half_dy * STEPS))
    taps = np.float32([1, 2, 1]) / 4
    smooth = cv2.sepFilter2D(np.pad(planes.y, 10, "edge"), cv2.CV_32F, taps, taps)
    expected = np.floor(smooth[10 + 2 * half_dy :, 10 + 2 * half_dx :][:height, :width] + 0.5)
    assert (intake.picture[8:, 16:][:height, :width] == expected).all()
    for first, plane in enumerate(planes[1:]):
        rows, columns = plane.shape
        expected = np.pad(plane, 4, "edge")[4 + half_dy :, 4 + half_dx :][:rows, :columns]
        assert (intake.picture[grid.rows + 4 :, 16 + first :: 2][:rows, :columns] == expected).all()


@seeded
@given(sides, sides, st.integers(1, 40))
@example(2, 2, 1)
@example(700, 3, 1)
@example(3, 700, 1)
def test_any_size_finds_a_change_and_padding_makes_no_difference(width, height, padding):
    rng = np.random.default_rng(width * height)
    empty = Planes(*(plane // 32 + 100 for plane in random_planes(rng, width, height)))
    changed = Planes(*(plane.copy() for plane in empty))
    changed.y[height // 4 : height * 3 // 4, width // 4 : width // 2] = 230
    tight, loose = Pipeline(width, height), Pipeline(width, height)
    for number, planes in enumerate([empty] * 5 + [changed] + [random_planes(rng, width, height) for _ in range(6)]):
        result = tight.process(planes, number / 10)
        other = loose.process(padded(planes, padding), number / 10)
        assert result.mask.shape == (height, width)
        assert (result.mask == other.mask).all()
        assert result.tracks == other.tracks
        if number < 5:
            assert not result.mask.any()
        elif number == 5 and min(width, height) >= 32:
            assert result.mask[height // 2, width * 3 // 8] == 255
            assert result.mask[0, -1] == 0


def test_an_i420_array_may_be_odd_or_read_only_or_a_view():
    pipeline = Pipeline(WIDTH - 1, HEIGHT - 1)
    for number in range(45):
        frame = i420(walker(number / 10))[: (HEIGHT - 1) * 3 // 2, :-1]
        frame[HEIGHT - 1 :] = 128
        frame.flags.writeable = False
        result = pipeline.process(frame, number / 10)
    assert result.mask[110, 100] == 255


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Pipeline(0, 10), "sides of 2"),
        (lambda: Pipeline(8000, 8000), "8000x8000"),
        (lambda: Pipeline(32, 32).process(np.zeros((32, 32, 3), np.uint8), 0), r"I420 bytes of shape \(48, 32\)"),
        (lambda: Pipeline(32, 32).process(np.zeros((48, 32)), 0), "float64"),
        (lambda: Pipeline(32, 32).process(random_planes(np.random.default_rng(0), 32, 30), 0), "planes for 32x32"),
        (lambda: Pipeline(32, 32).process(np.zeros((48, 32), np.uint8), float("nan")), "nan"),
    ],
)
def test_bad_frames_are_refused_by_name(call, message):
    with pytest.raises(ValueError, match=message):
        call()
