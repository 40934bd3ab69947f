import cv2
import numpy as np
import pytest

from core import Pipeline
from core.methods import Methods
from core.results import Exposure
from core.shadow.adaptation import DEEPEST, adapted
from core.shadow.features import DIMMED, FEATURES, KEPT_EDGES, KEPT_LIGHT
from core.shadow.nmf import factorise
from core.shadow.stage import SHIPPED
from tests.core.stagecraft import (
    GROUND,
    HEIGHT,
    WIDTH,
    between,
    f_measure,
    grain,
    grey,
    ground,
    i420,
    silhouette,
    walker,
    watch,
    with_figure,
    with_shadow,
)

AT_5_S = silhouette(130, 110, 20, 56)
ACROSS = np.linspace(0, 1, WIDTH, dtype=np.float32)[None, :, None]


def glow(x, y, radius):
    rows, columns = np.ogrid[:HEIGHT, :WIDTH]
    return np.exp(-((rows - y) ** 2 + (columns - x) ** 2) / radius**2)[..., None].astype(np.float32)


def shaken(image, time_s):
    move = np.column_stack([np.eye(2), np.random.default_rng(round(time_s * 100)).normal(0, 1.5, 2)])
    return cv2.warpAffine(image, move, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE)


NUISANCES = {
    "exposure": lambda image, t: image * between(t, (4.5, 1), (4.7, 0.55)),
    "white balance": lambda image, t: image * (np.float32([1.15, 1, 0.85]) if t > 4.5 else 1),
    "cloud": lambda image, t: image * (1 - 0.4 * np.clip(((t - 3) / 3 - ACROSS) / 0.2, 0, 1)),
    "lamp": lambda image, t: image * 0.6 * (1 + (t > 4.5) * 0.8 * glow(150, 80, 70)),
    "headlights": lambda image, t: image * 0.4 * (1 + 1.5 * glow(100 * (t - 3.8), 140, 45)),
    "to infrared": lambda image, t: 0.8 * 255 * grey(image[..., [0, 0, 1]] / 255) ** 0.7 if t > 4.5 else image,
    "from infrared": lambda image, t: image if t > 4.5 else 0.8 * grey(image[..., [0, 0, 1]]),
    "shake": lambda image, t: shaken(image, t) if t > 3 else image,
}


@pytest.mark.parametrize("name", NUISANCES)
def test_a_nuisance_raises_no_alert_and_does_not_blind(name):
    empty = watch(lambda t: NUISANCES[name](GROUND, t), 8)
    assert empty.events == []
    assert np.mean(empty.masks) < 0.002
    busy = watch(lambda t: NUISANCES[name](walker(t), t), 5.1)
    assert f_measure(busy.mask(5), AT_5_S) > 0.75
    assert len(busy.of("start")) == 1


def test_thresholds_follow_night_noise():
    run = watch(lambda t: 0.5 * walker(t, colour=(200, 220, 230)), 5.1, noise=lambda t: between(t, (1, 2), (2, 10)))
    assert not run.mask(2.1).any()
    assert f_measure(run.mask(5), AT_5_S) > 0.8


@pytest.mark.parametrize("told", [False, True])
def test_an_exposure_step_that_the_camera_reports_needs_no_measuring(told):
    pipeline = Pipeline(WIDTH, HEIGHT, methods=Methods(light=False))
    for number, gain in enumerate([1.0] * 20 + [0.4]):
        result = pipeline.process(i420(GROUND * gain ** (1 / 2.2)), number / 10, Exposure(gain) if told else None)
    assert (result.mask | pipeline.shadow_mask()).any() != told


def test_a_cast_shadow_is_left_out_and_alone_raises_no_alert():
    run = watch(lambda t: with_figure(with_shadow(GROUND, 50 * t - 585, 135), 50 * t - 620, 110), 15.1)
    assert f_measure(run.mask(15), AT_5_S) > 0.85
    # Only the leading end: the rest has lain long enough to have become a background mode.
    assert run.pipeline.shadow_mask()[silhouette(190, 135, 10, 10)[..., 0] > 0.5].mean() > 0.9 * 255
    assert watch(lambda t: with_shadow(GROUND, 50 * t - 120, 135), 8).events == []


@pytest.mark.parametrize("infrared", [False, True])
@pytest.mark.parametrize("roughness", [0.015, 0.07])
@pytest.mark.parametrize("level", [25, 55, 85])
def test_dark_or_grey_clothes_are_not_erased_as_a_shadow(level, roughness, infrared):
    floor = ground(roughness=roughness)

    def draw(time_s):
        image = with_figure(floor, 50 * time_s - 120, 110, colour=(level,) * 3)
        return grey(image) if infrared else image

    run = watch(draw, 5.1)
    assert f_measure(run.mask(5), AT_5_S) > 0.8
    assert len(run.of("start")) == 1


def test_hard_shadows_are_learnt_from_the_camera_and_black_coats_stay():
    def draw(time_s):
        x = 120 * time_s % 400 - 70
        return with_figure(with_shadow(GROUND, x + 45, 140, 90, 36, depth=0.58), x, 100, colour=(25, 25, 25))

    run = watch(draw, 8.4)
    assert f_measure(run.mask(8.3), silhouette(126, 100, 20, 56)) > 0.8


def test_adaptation_refactorises_the_shadow_block_alone():
    shadow = np.zeros(FEATURES)
    shadow[[DIMMED, KEPT_LIGHT, KEPT_EDGES]] = DEEPEST, 47, 40
    before, after = SHIPPED[0], adapted(SHIPPED[0], shadow)
    assert not np.allclose(after.blocks[0], before.blocks[0])
    assert np.array_equal(after.blocks[1], before.blocks[1])
    assert np.array_equal(after.objects, before.objects)


def test_nmf_recovers_a_low_rank_matrix():
    rng = np.random.default_rng(0)
    samples = rng.random((11, 3)) ** 3 @ rng.random((3, 200)) ** 3
    basis = factorise(samples, rng.random((11, 3)), 500)
    residual = samples - basis @ np.linalg.lstsq(basis, samples, rcond=None)[0]
    assert basis.min() >= 0
    assert np.linalg.norm(residual) < 0.02 * np.linalg.norm(samples)


def test_swaying_leaves_stay_out_and_a_walker_before_them_comes_through():
    leaves = np.where(grain(3, 2.5)[..., None] > 0, np.float32([40, 90, 50]), np.float32([200, 190, 170]))
    rows, columns = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)

    def draw(time_s):
        sway = 4 * np.sin(4 * time_s + rows / 25 + columns / 40) * (rows < 120)
        trees = cv2.remap(leaves, columns + sway, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        return with_figure(np.where(rows[..., None] < 120, trees, GROUND), 50 * time_s - 420, 110)

    run = watch(draw, 11.1)
    assert [8 < event.time_s < 10 for event in run.of("start")] == [True]
    assert f_measure(run.mask(11), AT_5_S) > 0.7


def test_an_object_in_the_first_frame_leaves_no_ghost():
    run = watch(lambda t: with_figure(GROUND, between(t, (3, 60), (6, 200)), 110), 6)
    assert run.mask(5.9)[:, :100].sum() == 0
    assert run.mask(5.9)[110, 195]


def test_someone_standing_still_stays_for_minutes():
    run = watch(lambda t: with_figure(GROUND, between(t, (2, -20), (5, 130)), 110), 200, fps=3)
    assert f_measure(run.mask(199), AT_5_S) > 0.9


def test_a_parked_car_is_absorbed_and_leaves_no_ghost():
    def draw(time_s):
        return with_figure(GROUND, between(time_s, (2, -40), (4, 100), (60, 100), (63, 310)), 110, 70, 34)

    run = watch(draw, 64, fps=5, absorb_s=20)
    assert run.mask(20).sum() > 1500
    assert run.mask(55).sum() == 0
    assert run.mask(63.8).sum() == 0
    assert [round(event.time_s / 10) for event in run.of("start")] == [0, 6]


def test_a_camouflaged_object_comes_out_whole():
    def draw(time_s):
        x = 50 * time_s - 120
        middle = silhouette(x, 110, 22, 40)
        return with_figure(GROUND, x, 110, 40, 70) * (1 - middle) + GROUND * middle

    assert f_measure(watch(draw, 5.1).mask(5), silhouette(130, 110, 40, 70)) > 0.93
