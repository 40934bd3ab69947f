import tracemalloc

import cv2
import numpy as np
import pytest

from core.refine.examine import refine, segment
from core.results import Planes
from tests.refine.scenes import backdrop, coat, f_measure, paste, puppet, refined, stream, walk


def segmented(frames):
    return np.array([mask for _, _, mask in segment(stream(frames))])


def test_a_walker_is_found_and_an_empty_frame_stays_empty():
    frames, truth = walk()
    masks, _ = refined(frames)
    assert f_measure(masks, truth) > 0.97
    assert not masks[:10].any()


@pytest.mark.parametrize("light", [0.4, 0.75])
def test_a_shadow_on_the_ground_is_left_out(light):
    frames, truth = walk()
    for frame, mask in zip(frames[10:35], truth[10:35], strict=True):
        left = np.flatnonzero(mask.any(axis=0))[0]
        frame[94:106, left : left + 50] = frame[94:106, left : left + 50] * light
    assert f_measure(refined(frames)[0], truth) > 0.93


def test_plain_grey_clothes_on_plain_grey_ground_are_no_shadow():
    frames, truth = walk(scene=np.full_like(backdrop(), 160))
    frames[truth] = 70
    assert f_measure(refined(frames)[0], truth) > 0.93


def test_someone_who_stands_for_several_windows_stays_in_the_mask():
    frames, truth = walk(150, {number: min(6 * (number - 7), 90) for number in range(8, 150)})
    masks, _ = refined(frames)
    assert f_measure(masks[-20:], truth[-20:]) > 0.9


def test_someone_who_leaves_late_leaves_no_ghost():
    frames, truth = walk(50, {number: 40 + 10 * max(0, number - 30) for number in range(42)})
    assert f_measure(refined(frames)[0], truth) > 0.9


@pytest.mark.parametrize("method", [segmented, lambda frames: refined(frames)[0]], ids=["segment", "refine"])
def test_a_subject_that_moves_one_limb_at_a_time_comes_out_whole(method):
    frames, truth = puppet()
    frames[:, 110:140, 4:24] = coat(20, 30)  # a look-alike that never moves
    masks = method(frames)
    assert min(f_measure(*pair) for pair in zip(masks, truth, strict=True)) > 0.9
    assert not masks[:, 110:140, 4:24].any()


def test_segment_follows_a_subject_while_the_camera_pans():
    wide, frames, truth = backdrop(320), [], np.zeros((20, 144, 192), bool)
    for number in range(20):
        frames.append(wide[:, 3 * number : 3 * number + 192].copy())
        paste(frames[-1], truth[number], coat(36, 60), 60 + number, 40)
    assert f_measure(segmented(frames), truth) > 0.9


def test_memory_does_not_grow_with_the_length_of_the_clip():
    def peak(count):
        frames = (loop[number % 40] for number in range(count))
        tracemalloc.start()
        assert sum(1 for _ in refine(stream(frames))) == count
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    loop = walk()[0][:, ::2, ::2]
    peak(40)  # loads the kernels
    assert peak(280) < 1.15 * peak(100)


@pytest.mark.parametrize("size", [(2, 2), (4, 30), (30, 4), (18, 14), (400, 6), (70, 50)])
@pytest.mark.parametrize("count", [1, 2, 3, 9])
def test_any_size_and_length_of_noise_gives_a_mask_for_each_frame(size, count):
    rng, (width, height) = np.random.default_rng(count), size
    shapes = (height, width), *[(height // 2, width // 2)] * 2
    clip = [(Planes(*(rng.integers(0, 256, s, np.uint8) for s in shapes)), number / 2) for number in range(count)]
    for planes, _ in clip[::2]:
        cv2.blur(planes.y, (9, 9), planes.y)
    assert [frame.mask.shape for frame in refine(clip)] == [(height, width)] * count
    assert [mask.shape for _, _, mask in segment(clip)] == [(height, width)] * count
