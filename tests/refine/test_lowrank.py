import numpy as np
import pytest

from core.refine.lowrank import fit, lowered_alpha, soft_impute


def reference(data, known, alpha, iterations):
    low_rank = np.zeros(data.shape)
    for _ in range(iterations):
        u, s, vt = np.linalg.svd(np.where(known, data, low_rank), full_matrices=False)
        low_rank = (u * np.maximum(s - alpha, 0)) @ vt
    return low_rank


def problem(seed, frames=24, pixels=300):
    rng = np.random.default_rng(seed)
    data = 10 * rng.normal(size=(frames, 3)) @ rng.normal(size=(3, pixels)) + rng.normal(size=(frames, pixels))
    return data.astype(np.float32), rng.random(data.shape) > 0.2


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("iterations", [1, 40])
def test_soft_impute_agrees_with_full_svds(seed, iterations):
    data, known = problem(seed)
    found, _ = soft_impute(data, known, np.zeros_like(data), 60.0, iterations, tolerance=0)
    assert found.dtype == np.float32
    assert np.abs(found - reference(data, known, 60.0, iterations)).max() < 1e-3 * data.std()


def test_fitting_each_pixel_reaches_the_fixed_point_of_soft_impute(monkeypatch):
    monkeypatch.setattr("core.refine.lowrank.STILL_PRIOR_FRAMES", 1e9)
    data, known = problem(0, pixels=900)
    clip = np.clip(data + 128, 0, 255).astype(np.uint8).reshape(-1, 3, 15, 20)
    data, known = clip.reshape(24, -1) - np.float32(128), known[:, :300]
    _, spectrum = soft_impute(data, np.tile(known, 3), np.zeros_like(data), 150.0, 100, tolerance=0)
    fitted = fit(clip, known.reshape(-1, 15, 20), np.full((3, 15, 20), 128, np.float32), spectrum, 150.0)
    assert np.abs(fitted.pictures().reshape(24, -1) - 128 - reference(data, np.tile(known, 3), 150.0, 100)).max() < 0.05


def test_alpha_falls_until_the_rank_limit_or_the_noise_floor():
    values = 1000 / np.arange(1, 26, dtype=np.float32) ** 2
    assert 4 <= np.count_nonzero(values > lowered_alpha(1000.0, values, 0.0)) <= 5
    assert 200 <= lowered_alpha(1000.0, values, 200.0) < 300
