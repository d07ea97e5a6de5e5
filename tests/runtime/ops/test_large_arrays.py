# SPDX-License-Identifier: Apache-2.0
"""Kernels that take another way on large arrays give what the plain way gives."""

import math
from statistics import NormalDist

import numpy as np
import pytest

import tensorlet as tf
from support.modes import gradient
from tensorlet.ops import convolution_ops, tiles

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
rng = np.random.default_rng(0)
WIDE = np.concatenate(
    [rng.normal(size=300) * 2, np.linspace(-26, 26, 301), np.logspace(-20, 0, 40)]
)
UNIT = np.concatenate([rng.uniform(size=300), np.logspace(-30, -1, 40), 1 - np.logspace(-6, -1, 9)])
SPECIAL = {
    "erf": (tf.math.erf, math.erf, WIDE),
    "erfc": (tf.math.erfc, math.erfc, WIDE),
    "ndtri": (tf.math.ndtri, NormalDist().inv_cdf, UNIT),
    "lgamma": (tf.math.lgamma, math.lgamma, WIDE + 0.05),
    "gelu": (tf.nn.gelu, lambda x: x * math.erfc(-x / math.sqrt(2)) / 2, WIDE / 6),
}


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(tiles, "TILE_BYTES", 64)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", SPECIAL)
def test_special_functions_agree_with_the_standard_library(name, dtype):
    function, reference, x = SPECIAL[name]
    x, limits = x.astype(dtype), np.finfo(dtype)
    floor = 60 * limits.eps if name == "lgamma" else limits.tiny  # Near its zeros, digits cancel.
    expected = [reference(each) for each in x.tolist()]
    np.testing.assert_allclose(function(x), expected, rtol=20 * limits.eps, atol=floor)


def test_special_functions_at_their_ends():
    ends = np.array([-np.inf, -1, 0, 1, np.inf, np.nan])
    nan, inf = np.nan, np.inf
    for function, expected in {
        tf.math.erf: [-1, -math.erf(1), 0, math.erf(1), 1, nan],
        tf.math.erfc: [2, math.erfc(-1), 1, math.erfc(1), 0, nan],
        tf.math.erfinv: [nan, -inf, 0, inf, nan, nan],
        tf.math.ndtri: [nan, nan, -inf, inf, nan, nan],
        tf.math.lgamma: [inf, inf, inf, 0, inf, nan],
        tf.math.digamma: [nan, nan, -inf, -np.euler_gamma, inf, nan],
    }.items():
        for dtype in (np.float32, np.float64):
            np.testing.assert_allclose(function(ends.astype(dtype)), expected, rtol=1e-6)


@pytest.mark.parametrize("shape", [(37,), (5, 7), (2, 3, 41), (1, 50)])
def test_tiles_cover_every_element_once(shape, request):
    order, x = np.arange(shape[-1]) % 3.0, rng.uniform(1, 2, shape)
    whole = tf.math.polygamma(order, x)
    request.getfixturevalue("small_tiles")
    np.testing.assert_array_equal(tf.math.polygamma(order, x), whole)


@pytest.mark.parametrize("dtype", [np.float32, np.uint8, bool])
@pytest.mark.parametrize("k", [1, 5, 60])
def test_top_k_is_a_stable_sort_with_nan_first(dtype, k):
    for x in (rng.integers(3, size=(3, 4, 128)), rng.permutation(1280).reshape(10, 128)):
        x = x.astype(dtype)
        if dtype is np.float32:
            x[0, ..., ::7], x[1, ..., 3], x[2] = np.nan, np.nan, -np.inf
        expected = tf.argsort(x, direction="DESCENDING")[..., :k]
        np.testing.assert_array_equal(tf.math.top_k(x, k).indices, expected)


@pytest.mark.parametrize("dtype", [np.float16, np.float64, np.uint8])
@pytest.mark.parametrize("share", [0, 0.5])
def test_where_keeps_every_bit(dtype, share):
    condition = rng.uniform(size=(300, 200)) < share
    values = [0, 1, 255] if dtype is np.uint8 else [-0.0, np.nan, -np.inf, 1.5]
    x, y = rng.choice(values, 200).astype(dtype), rng.choice(values, (200, 300)).astype(dtype).T
    for pair in ((x, y), (y, x), (x[0], x[1])):
        assert tf.where(condition, *pair).numpy().tobytes() == np.where(condition, *pair).tobytes()


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("length", [0, 1, 8, 13])
def test_searching_all_rows_at_once(side, length):
    choices = [0.0, 1.0, 2.0, np.inf, np.nan]
    rows, values = np.sort(rng.choice(choices, (6, length))), rng.choice(choices, (6, 9))
    expected = [np.searchsorted(*pair, side) for pair in zip(rows, values)]
    np.testing.assert_array_equal(tf.searchsorted(rows, values, side), expected)


@pytest.mark.parametrize(
    "equation", ["bqhd,bkhd->bhqk", "bhqk,bkhd->bqhd", "qk,bkh->hqb", "bqk,bqk->", "bqk,h->bhkq"]
)
def test_einsum_as_a_matrix_product(equation):
    sizes = {"b": 3, "q": 29, "h": 5, "d": 8, "k": 31}
    terms = equation.partition("->")[0].split(",")
    operands = [rng.normal(size=[sizes[label] for label in term]) for term in terms]
    np.testing.assert_allclose(tf.einsum(equation, *operands), np.einsum(equation, *operands))


def test_a_convolution_in_groups_of_images(monkeypatch):
    images, filters = rng.normal(size=(5, 6, 9, 2)), rng.normal(size=(3, 2, 2, 4))
    loss = lambda x, w: tf.nn.conv2d(x, w, [2, 1], "SAME") ** 2  # noqa: E731

    def outcome():
        x, w = tf.constant(images), tf.constant(filters)
        return loss(x, w), gradient(loss)(x, w), gradient(lambda w, x: loss(x, w))(w, x)

    whole = outcome()
    monkeypatch.setattr(convolution_ops, "_PATCHES_AT_ONCE", 700)
    for got, expected in zip(outcome(), whole):
        np.testing.assert_allclose(got, expected)


def test_the_gradient_of_a_long_running_product_with_a_zero():
    x = np.full(3000, 2.0)
    x[:2] = 1, 0
    slope = gradient(lambda x: tf.math.cumprod(x)[:4])(tf.constant(x))
    assert slope.numpy().tolist() == [1, 7] + [0] * 2998


def chain(x, row, limit):
    y = x
    for _ in range(3):
        y = tf.where(y > limit, tf.exp(-y), y * row + 0.1) / (1 + y * y)
    return y, tf.cast(y * 9, tf.int32) + 1, tf.reduce_sum(y)


@pytest.mark.usefixtures("small_tiles")
@pytest.mark.parametrize("shape", [[9, 11], [None, 11], [None, None]])
@pytest.mark.parametrize("rows", [1, 9])
def test_a_chain_in_tiles_keeps_every_bit(shape, rows, monkeypatch):
    def outcome(*inputs):
        return *chain(*inputs), gradient(lambda *xs: chain(*xs)[0])(*inputs)

    calls = []
    monkeypatch.setattr(tiles, "_tiles", lambda *a, real=tiles._tiles: calls.append(a) or real(*a))
    inputs = [tf.constant(rng.normal(size=dims), tf.float32) for dims in ((9, 11), (rows, 11), ())]
    specs = [shape, [rows, 11] if shape[0] else shape, []]
    traced = tf.function(outcome, input_signature=list(map(tf.TensorSpec, specs)))
    for got, expected in zip(traced(*inputs), outcome(*inputs)):
        assert got.numpy().tobytes() == expected.numpy().tobytes()
    assert calls or (rows == 1 and shape[0] is None)


@pytest.mark.usefixtures("small_tiles")
def test_a_chain_does_not_move_past_an_assignment():
    done = tf.Variable(0)

    @tf.function
    def divide(x):
        y = (x + 1) * (x + 2) * 3 // x
        done.assign_add(1)
        return y + 1

    with pytest.raises(tf.errors.InvalidArgumentError, match="division by zero"):
        divide(tf.range(100))
    assert int(done) == 0
