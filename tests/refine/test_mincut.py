import cv2
import maxflow
import numpy as np
import pytest

from core.refine.mincut import LINKS, min_cut


def pairs(shape, layer):
    rows, columns = np.indices(shape)
    down, right = LINKS[layer]
    inside = (rows + down < shape[0]) & (columns + right >= 0) & (columns + right < shape[1])
    return (rows[inside], columns[inside]), (rows[inside] + down, columns[inside] + right)


def energy(mask, gain, links):
    total = np.abs(gain, dtype=float)[mask != (gain > 0)].sum()
    for layer, weights in enumerate(links):
        here, there = pairs(gain.shape, layer)
        total += weights[here][mask[here] != mask[there]].sum(dtype=float)
    return total


def least_energy(gain, links):
    graph = maxflow.Graph[float]()
    nodes = graph.add_grid_nodes(gain.shape)
    graph.add_grid_tedges(nodes, np.maximum(gain, 0), np.maximum(-gain, 0))
    for layer, weights in enumerate(links):
        here, there = pairs(gain.shape, layer)
        graph.add_edges(nodes[here], nodes[there], weights[here], weights[here])
    return graph.maxflow()


@pytest.mark.parametrize("layers", [2, 4])
@pytest.mark.parametrize("whole_numbers", [False, True])
def test_energy_equals_pymaxflow(layers, whole_numbers):
    for seed in range(120):
        rng = np.random.default_rng(seed)
        shape = tuple(rng.integers(1, 4 if seed % 6 == 0 else 60, 2))
        gain = cv2.GaussianBlur(rng.normal(rng.normal(0, 0.5), 8, shape), (0, 0), rng.uniform(0.1, 3))
        links = rng.uniform(0, rng.choice([0.5, 2, 10]), (layers, *shape))
        gain, links = (np.float32(np.round(a) if whole_numbers else a) for a in (gain, links))
        found = energy(min_cut(gain, links), gain, links)
        assert found == pytest.approx(least_energy(gain, links), rel=0 if whole_numbers else 1e-5, abs=1e-5), seed


def test_a_tie_is_background():
    assert not min_cut(np.float32([[1, -1]]), np.ones((2, 1, 2), np.float32)).any()
