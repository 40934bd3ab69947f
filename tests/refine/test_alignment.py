import cv2
import numpy as np
import pytest

from core.refine.camera import corners, mapped
from core.refine.examine import refine
from tests.refine.scenes import backdrop, coat, f_measure, paste, stream, walk

SIZE = 320, 240


def filmed(warps):
    """A subject walks through a wide scene, of which each warp gives one view."""
    frames, masks = [], []
    for number, warp in enumerate(warps):
        scene, mask = backdrop(640, 400), np.zeros((400, 640), np.uint8)
        paste(scene, mask, coat(30, 70), 150 + 5 * number, 160)
        frames.append(cv2.warpPerspective(scene, warp, SIZE, flags=cv2.INTER_CUBIC))
        masks.append(cv2.warpPerspective(mask, warp, SIZE, flags=cv2.INTER_NEAREST) > 0)
    return frames, np.array(masks)


def shake(number, rng):
    return [[1, 0, -80 + rng.normal(0, 2)], [0, 1, -80 + rng.normal(0, 2)], [0, 0, 1]]


def pan(number, rng):
    turn = cv2.getRotationMatrix2D((160, 120), 0.1 * number, 1 + 0.002 * number)
    return np.vstack([turn, [4e-6 * number, -2e-6 * number, 1]]) @ [[1, 0, -80 - 2.3 * number], [0, 1, -80], [0, 0, 1]]


@pytest.mark.parametrize("motion", [shake, pan])
def test_known_warps_are_recovered_within_a_fifth_of_a_pixel(motion):
    rng = np.random.default_rng(0)
    warps = np.array([motion(number, rng) for number in range(24)], float)
    frames, truth = filmed(warps)
    examined = list(refine(stream(frames)))
    expected = mapped(warps @ np.linalg.inv(warps[0]), corners(SIZE))
    found = mapped(np.array([frame.pose for frame in examined]), corners(SIZE))
    assert np.linalg.norm(found - expected, axis=2).max() < 0.2
    assert f_measure(np.array([frame.mask for frame in examined]), truth) > 0.9


def test_a_pan_longer_than_a_window_loses_no_frame():
    warps = [np.array([[1, 0, -20 - 4.0 * number], [0, 1, -80], [0, 0, 1]]) for number in range(64)]
    frames, truth = filmed(warps)
    masks = np.array([frame.mask for frame in refine(stream(frames))])
    assert min(f_measure(*pair) for pair in zip(masks, truth, strict=True)) > 0.8


def test_neither_a_large_subject_nor_a_change_of_light_moves_a_fixed_camera():
    frames, masks = walk(30, {})
    for number in range(10, 30):
        paste(frames[number], masks[number], coat(90, 130), 5 * (number - 10), 10)
    frames[20:] //= 2
    assert all((frame.pose == np.eye(3)).all() for frame in refine(stream(frames)))
