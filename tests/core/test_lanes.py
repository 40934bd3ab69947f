import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numba import njit

from core import lanes
from core.lanes import load, store

vectors = arrays(np.int16, 16, elements=st.integers(-32767, 32767))
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


@njit
def operate(first, second, out, bytes_out):
    a, b = load(first, (0,)), load(second, (0,))
    results = (
        a + b,
        a - b,
        a * b,
        5 - a,
        a >> 3,
        a << 2,
        abs(a),
        lanes.least(a, b),
        lanes.most(a, 7),
        lanes.add_capped(a, b),
        lanes.scale(a, b),
        lanes.select((a < b) | ~(a <= 0), a, 3),
        lanes.evens(a),
        lanes.odds(a),
        lanes.pair_sums(a),
        lanes.alternate(a, b),
        lanes.select(lanes.from_bits(lanes.to_bits(a >= b)), 1, 0),
    )
    for row, result in enumerate(results):
        store(out, (row, 0), result)
    store(bytes_out, (1,), a)
    return lanes.total(a), lanes.smallest(a), lanes.to_bits(a > b)


@seeded
@given(vectors, vectors)
def test_every_operation_agrees_with_wide_integers(first, second):
    out, bytes_out = np.zeros((17, 16), np.int16), np.zeros(18, np.uint8)
    reductions = operate(first, second, out, bytes_out)
    a, b, lane = first.astype(np.int64), second.astype(np.int64), np.arange(16)
    expected = [a + b, a - b, a * b, 5 - a, a >> 3, a << 2, abs(a), np.minimum(a, b), np.maximum(a, 7)]
    expected += [np.clip(a + b, -32768, 32767), (a * b + 16384) >> 15, np.where((a < b) | (a > 0), a, 3)]
    expected += [a[lane & ~1], a[lane | 1], a + a[lane ^ 1], np.where(lane & 1, b, a), a >= b]
    assert out.tolist() == np.array(expected).astype(np.int16).tolist()
    assert bytes_out.tolist() == [0, *a.clip(0, 255), 0]
    assert reductions == (a.sum(), a.min(), ((a > b) << lane).sum())


@njit
def divide(numerators, denominators, out):
    for at in range(0, len(out), 16):
        store(out, (at,), lanes.quotient(load(numerators, (at,)), load(denominators, (at,))))


def test_quotient_is_within_its_stated_error_for_every_denominator():
    denominators = np.arange(32768).clip(1).astype(np.int16)
    for share in (0, 0.01, 0.3, 0.99, 1, 2):
        numerators, out = (denominators * float(share)).clip(0, 32767).astype(np.int16), np.zeros_like(denominators)
        divide(numerators, denominators, out)
        exact = np.minimum(numerators / denominators, 1) * 32768
        assert (abs(out - exact) <= 0.012 * exact + 2).all()


@njit
def weave(first, second, out):
    store(out, (0,), lanes.load_interleaved(first, second, (1, 2)))


def test_bytes_are_loaded_unsigned_from_padded_rows():
    planes = np.random.default_rng(0).integers(0, 256, (2, 3, 40), np.uint8)[:, :, :12]
    out = np.zeros(16, np.int16)
    weave(planes[0], planes[1], out)
    assert out.tolist() == planes[:, 1, 2:10].T.ravel().tolist()
