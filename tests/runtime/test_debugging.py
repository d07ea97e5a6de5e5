# SPDX-License-Identifier: Apache-2.0
"""`tf.debugging`."""

import math

import pytest

import tensorlet as tf
from support.modes import run

CHECKS = {
    "assert_equal": ([1, 1], [1, 2], 1),
    "assert_none_equal": ([0, 2], [0, 1], 1),
    "assert_less": ([0], [1], 1),
    "assert_less_equal": ([1], [2], 1),
    "assert_greater": ([2], [1], 1),
    "assert_greater_equal": ([1], [0], 1),
    "assert_near": ([1.0000001], [1.0001], 1),
    "assert_positive": ([1], [0]),
    "assert_negative": ([-1], [0]),
    "assert_non_negative": ([0], [-1]),
    "assert_non_positive": ([0], [1]),
    "assert_all_finite": ([1.0], [math.inf]),
    "check_numerics": ([1.0], [math.nan]),
}


@pytest.mark.parametrize("mode", ["eager", "static"])
@pytest.mark.parametrize("name", CHECKS)
def test_a_check_fails_only_when_its_condition_does(name, mode):
    good, bad, *others = CHECKS[name]

    def checked(x):
        getattr(tf.debugging, name)(x, *others, message="the weights")
        return x

    assert run(mode, checked, good) == pytest.approx(good)
    with pytest.raises(tf.errors.InvalidArgumentError, match="the weights"):
        run(mode, checked, bad)
