# SPDX-License-Identifier: Apache-2.0
"""Zeros, ties, infinities, saturated tails and empty tensors, in value and in gradient."""

import math
from math import exp, inf, log, nan

import numpy as np
import pytest

import tensorlet as tf
from support.modes import MODES, run
from support.modes import gradient as d
from tensorlet import linalg, nn

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
TINY = exp(-30)


def hessian(function):
    def matrix(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            slope = d(function)(x)
        return tape.jacobian(slope, x)

    return matrix


def jvp(function):
    def tangent(x):
        with tf.autodiff.ForwardAccumulator(x, tf.ones_like(x)) as forward:
            y = function(x)
        return forward.jvp(y, "zero")

    return tangent


def first_class_loss(logits):
    return nn.sparse_softmax_cross_entropy_with_logits(0, logits)


def dense_first_class_loss(logits):
    return nn.softmax_cross_entropy_with_logits([1.0, 0.0], logits)


def binary_loss(logits):
    return nn.sigmoid_cross_entropy_with_logits(tf.ones_like(logits), logits)


def max_pool(x):
    return nn.max_pool2d(tf.reshape(x, [1, 1, -1, 1]), [1, 2], 2, "SAME")


ZEROS = {
    "x**4 fourth": (d(lambda x: x**4, 4), 0, 24),
    "x**4 sixth": (d(lambda x: x**4, 6), [0, 1e-30], [0, 0]),
    "x**0": (d(lambda x: x**0), [0, 2], [0, 0]),
    "x**0 forward": (jvp(lambda x: x**0), 0, 0),
    "x**2 negative": (d(lambda x: x**2, 2), -3, 2),
    "0**y": (d(lambda y: 0**y), [2, 0], [0, 0]),
    "x**y mixed at y=0": (d(lambda y: d(lambda x: x**y)(tf.constant(2.0))), 0, 0.5),
    "norm": (d(tf.norm), [0, 0], [0, 0]),
    "1-norm": (d(lambda x: tf.norm(x, 1)), [0, -2], [0, -1]),
    "3-norm": (d(lambda x: tf.norm(x, 3)), [0, 0], [0, 0]),
    "std": (d(tf.math.reduce_std), [0.1, 0.1, 0.1], [0, 0, 0]),
    "clip_by_norm": (d(lambda x: tf.clip_by_norm(x, 1)), [0, 0], [1, 1]),
    "product, one": (d(tf.reduce_prod), [0, 2, 3], [6, 0, 0]),
    "product, two": (hessian(tf.reduce_prod), [0, 0, 3], [[0, 3, 0], [3, 0, 0], [0, 0, 0]]),
    "cumprod": (d(tf.math.cumprod), [2, 0, 3], [1, 8, 0]),
    "cumprod Hessian": (hessian(tf.math.cumprod), [0, 0, 3], [[0, 4, 0], [4, 0, 0], [0, 0, 0]]),
    "det, rank 1": (d(linalg.det), [[1, 2], [2, 4]], [[4, -2], [-2, 1]]),
    "det, large": (d(linalg.det), np.diag([0, 1, 2, 3, 4]), np.diag([24, 0, 0, 0, 0])),
    "det Hessian": (
        hessian(lambda x: linalg.det(linalg.diag(x))),
        [0, 0, 3],
        [[0, 3, 0], [3, 0, 0], [0, 0, 0]],
    ),
    "relu": (d(nn.relu), 0, 0),
    "abs": (d(tf.abs), 0, 0),
    "softplus": (d(nn.softplus, 2), 0, 0.25),
    "binary loss": (d(binary_loss), 0, -0.5),
    "binary loss second": (d(binary_loss, 2), 0, 0.25),
    "sqrt": (d(tf.sqrt), 0, inf),
    "sqrt forward": (jvp(tf.sqrt), 0, inf),
    "sqrt untaken": (d(lambda x: tf.where(x > 0, tf.sqrt(x), 0)), [-1, 0, 4], [0, 0, 0.25]),
    "xlogy": (d(lambda y: tf.math.xlogy(0.0, y)), 0, 0),
    "xlogy in x": (d(lambda x: tf.math.xlogy(x, 2.0)), 0, log(2)),
    "xdivy in x": (d(lambda x: tf.math.xdivy(x, 2.0)), 0, 0.5),
    "divide_no_nan": (d(lambda y: tf.math.divide_no_nan(1.0, y)), 0, 0),
    "atan2": (d(lambda y: tf.atan2(y, 0.0)), 0, 0),
    "minus zero": (lambda x: 1 / (x * 0.0) + 1 / (-x * -0.0), 1, inf),
}
TIES = {
    "max": (d(tf.reduce_max), [1, 0, 1], [0.5, 0, 0.5]),
    "min of infinities": (d(tf.reduce_min), [inf, inf], [0.5, 0.5]),
    "max with NaN": (d(tf.reduce_max), [1, nan], [0, 1]),
    "maximum of itself": (d(lambda x: tf.maximum(x, x)), 1, 1),
    "clip at its bounds": (d(lambda x: tf.clip_by_value(x, 0, 1)), [-1, 0, 1, 2], [0, 1, 1, 0]),
    "top_k": (d(lambda x: tf.math.top_k(x, 1).values), [1, 3, 3], [0, 1, 0]),
    "descending": (lambda x: tf.argsort(x, direction="DESCENDING"), [1, 2, 1, nan], [3, 1, 0, 2]),
    "pool": (d(max_pool), [2, 2, -inf], [1, 0, 1]),
    "logsumexp, large": (d(tf.reduce_logsumexp), [1e30, 1e30], [0.5, 0.5]),
}
INFINITIES = {
    "softmax": (nn.softmax, [[inf, 0], [-inf, 0], [inf, inf]], [[1, 0], [0, 1], [0.5, 0.5]]),
    "softmax keeps NaN": (nn.softmax, [nan, 0], [nan, nan]),
    "logsumexp": (lambda x: tf.reduce_logsumexp(x, 1), [[-inf, -inf], [inf, 0]], [-inf, inf]),
    "logsumexp slope": (
        d(lambda x: tf.reduce_logsumexp(x, 1)),
        [[-inf, -inf], [inf, 0]],
        [[0, 0], [1, 0]],
    ),
    "masked class": (dense_first_class_loss, [0, -inf], 0),
    "masked class slope": (d(dense_first_class_loss), [0, -inf], [0, 0]),
    "masked label": (first_class_loss, [-inf, 0], inf),
    "masked label slope": (d(first_class_loss), [-inf, 0], [-1, 1]),
    "binary loss": (binary_loss, [inf, -inf], [0, inf]),
    "binary loss slope": (d(binary_loss), [inf, -inf], [0, -1]),
    "relu blocks": (d(lambda x: nn.relu(x) * inf), -1, 0),
    "norm": (tf.norm, [inf, 1], inf),
    "norm slope": (d(tf.norm), [-inf, 1], [-1, 0]),
    "x * 0": (lambda x: x * 0, [inf, 1], [nan, 0]),
    **{
        f"{name} slope": (d(getattr(nn, name)), [-inf, inf], [0, 1])
        for name in ("gelu", "silu", "elu", "softplus", "relu")
    },
    **{
        name: (getattr(nn, name), [-inf, inf, nan], [0, inf, nan])
        for name in ("gelu", "silu", "softplus")
    },
    **{
        f"{function.__name__} order {order}": (d(function, order), [-inf, -1e30, inf], [0, 0, 0])
        for function in (tf.tanh, tf.sigmoid, tf.atan, tf.math.erf, nn.softsign)
        for order in (1, 2)
    },
}
TAILS = {
    "sigmoid": (tf.sigmoid, -30, TINY),
    "sigmoid slope": (d(tf.sigmoid), [-30, 30], [TINY, TINY]),
    "sigmoid second": (d(tf.sigmoid, 2), [-30, 30], [TINY, -TINY]),
    "tanh slope": (d(tf.tanh), [-15, 15], [4 * TINY] * 2),
    "tanh second": (d(tf.tanh, 2), 15, -8 * TINY),
    "softplus": (nn.softplus, [-30, 200], [TINY, 200]),
    "log_sigmoid": (tf.math.log_sigmoid, [30, -200], [-TINY, -200]),
    "elu": (nn.elu, -1e-10, -1e-10),
    "elu slope": (d(nn.elu), [-30, 200], [TINY, 1]),
    "expm1 slope": (d(tf.math.expm1), -30, TINY),
    "gelu": (nn.gelu, -10, -5 * math.erfc(10 / 2**0.5)),
    "gelu by tanh": (lambda x: nn.gelu(x, True), -6, -8.43965e-11),
    "softmax slope": (d(lambda x: nn.softmax(x)[0]), [30, 0], [TINY, -TINY]),
    "softmax forward": (jvp(lambda x: nn.softmax(x * [1, 0])), [30, 0], [TINY, -TINY]),
    "log_softmax": (nn.log_softmax, [30, 0], [-TINY, -30]),
    "logsumexp": (tf.reduce_logsumexp, [0, -30], TINY),
    "loss": (first_class_loss, [30, 0], TINY),
    "loss slope": (d(first_class_loss), [30, 0], [-TINY, TINY]),
    "loss curvature": (d(lambda x: d(first_class_loss)(x)[0]), [30, 0], [TINY, -TINY]),
    "dense loss": (dense_first_class_loss, [30, 0], TINY),
    "dense loss slope": (d(dense_first_class_loss), [30, 0], [-TINY, TINY]),
    "binary loss": (binary_loss, [30, -200], [TINY, 200]),
    "binary loss slope": (d(binary_loss), 30, -TINY),
    "norm": (lambda x: tf.norm(x, axis=1), [[3e30, 4e30], [3e-30, 4e-30]], [5e30, 5e-30]),
    "norm slope": (d(tf.norm), [3e-30, 4e-30], [0.6, 0.8]),
    "3-norm": (lambda x: tf.norm(x, 3), [1e30, 0], 1e30),
    "l2_normalize": (nn.l2_normalize, [3e30, 4e30], [0.6, 0.8]),
    "clip_by_norm": (lambda x: tf.clip_by_norm(x, 5), [3e30, 4e30], [3, 4]),
    "mean": (tf.reduce_mean, [3e38, 3e38], 3e38),
    "variance": (tf.math.reduce_variance, [1e7, 1e7 + 1], 0.25),
    "quotient slope": (d(lambda y: 1e-30 / y), 1e-25, -1e20),
    "asinh slope": (d(tf.asinh), 1e30, 1e-30),
    "acosh slope": (d(tf.acosh), 1e30, 1e-30),
    "atan2 slope": (d(lambda y: tf.atan2(y, 1e-25)), 0, 1e25),
    "erfinv": (tf.math.erfinv, 1e-20, 1e-20 * math.pi**0.5 / 2),
    "long sum": (lambda x: tf.reduce_sum(tf.fill([10**6, 2], x), 0), 0.1, [1e5] * 2),
    "long bias slope": (d(lambda b: (tf.zeros([10**6, 2]) + b) * 0.1), [0, 0], [1e5] * 2),
    "long float16 sum": (lambda x: tf.reduce_sum(tf.ones([4096, 2], "float16"), 0), 0, [4096] * 2),
}
EMPTY = {
    "sum": (tf.reduce_sum, 0),
    "mean": (tf.reduce_mean, nan),
    "prod": (tf.reduce_prod, 1),
    "max": (tf.reduce_max, -inf),
    "min": (tf.reduce_min, inf),
    "logsumexp": (tf.reduce_logsumexp, -inf),
    "norm": (tf.norm, 0),
    "softmax": (lambda x: nn.softmax(x, 0), np.zeros((0, 2))),
    "loss": (lambda x: nn.sparse_softmax_cross_entropy_with_logits([], x), []),
    "cumprod": (tf.math.cumprod, np.zeros((0, 2))),
    "matmul": (lambda x: tf.matmul(x, x, transpose_a=True), np.zeros((2, 2))),
    "det": (lambda x: linalg.det(x[:, :0]), 1),
    "inv": (lambda x: linalg.inv(x[:, :0]), np.zeros((0, 0))),
    "gather": (lambda x: tf.gather(x, []), np.zeros((0, 2))),
    "sort": (lambda x: tf.sort(x, 0), np.zeros((0, 2))),
    "pad": (lambda x: tf.pad(x, [[1, 0], [0, 0]]), [[0, 0]]),
    "tile": (lambda x: tf.tile(x, [2, 2]), np.zeros((0, 4))),
    "conv2d": (
        lambda x: nn.conv2d(x[:, None, None], tf.ones([2, 2, 2, 3]), 1, "SAME"),
        np.zeros((0, 1, 1, 3)),
    ),
    "max_pool": (
        lambda x: nn.max_pool2d(x[None, :, :, None], 2, 1, "SAME"),
        np.zeros((1, 0, 2, 1)),
    ),
}
KINDS = {"zeros": ZEROS, "ties": TIES, "infinities": INFINITIES, "tails": TAILS}
CASES = {f"{kind}: {name}": case for kind, cases in KINDS.items() for name, case in cases.items()}


@pytest.mark.parametrize("mode", ["eager", "static"])
@pytest.mark.parametrize("name", CASES)
def test_right_at_the_edge(name, mode):
    function, x, expected = CASES[name]
    got = run(mode, function, np.array(x, np.float32))
    assert got.shape == np.shape(expected)
    np.testing.assert_allclose(got, expected, rtol=1e-4, atol=0)


@pytest.mark.parametrize("mode", MODES[::2])
@pytest.mark.parametrize("name", EMPTY)
def test_empty_tensors_have_values_and_gradients(name, mode):
    function, expected = EMPTY[name]
    got, slope = run(mode, lambda x: (function(x), d(function)(x)), np.zeros((0, 2), np.float32))
    assert (got.shape, slope.shape) == (np.shape(expected), (0, 2))
    np.testing.assert_array_equal(got, expected)


def test_numpys_error_settings_neither_reach_ops_nor_change():
    with np.errstate(all="raise"):
        assert tf.math.log(0.0) == -inf
        assert tf.constant(1e40) == inf
        assert set(np.geterr().values()) == {"raise"}


@pytest.mark.parametrize("classes", [2, 10, 1000])
@pytest.mark.parametrize("scale", [0.1, 5, 12])
def test_a_loss_is_the_same_beside_a_row_whose_odds_overflow(classes, scale):
    rng = np.random.default_rng(0)
    logits = rng.uniform(-scale, scale, (9, classes)).astype(np.float32)
    labels = rng.integers(classes, size=9)
    logits[-1, labels[-1]] = -1e4

    def loss_and_slope(rows):
        def loss(x):
            return nn.sparse_softmax_cross_entropy_with_logits(labels[:rows], x)

        return run("eager", lambda x: (loss(x)[:8], d(loss)(x)[:8]), logits[:rows])

    for alone, beside in zip(loss_and_slope(8), loss_and_slope(9)):
        np.testing.assert_allclose(alone, beside, rtol=1e-5, atol=0)


@pytest.mark.parametrize("mode", MODES)
def test_relu_keeps_nan_and_gives_one_kind_of_zero(mode):
    got = run(mode, nn.relu, np.array([-0.0, -1, nan] * 20, np.float32))
    assert got.tobytes() == np.array([0, 0, nan] * 20, np.float32).tobytes()
