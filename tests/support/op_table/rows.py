# SPDX-License-Identifier: Apache-2.0
"""How rows are written, and the inputs and references that they share."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np


class Row(NamedTuple):
    ops: str
    function: object
    reference: object
    inputs: tuple
    needs_rank: bool


ROWS = []
_rng = np.random.default_rng(0)


def row(ops, function, reference, *inputs, needs_rank=False):
    ROWS.append(Row(ops, function, reference, tuple(map(np.asarray, inputs)), needs_rank))


def real(*shape):
    return _rng.normal(size=shape)


def unit(*shape):
    return _rng.uniform(0.1, 0.9, shape)


def each(function):
    return np.vectorize(function, otypes=[float])


def slope(function):
    return lambda x: (function(x + 1e-5) - function(x - 1e-5)) / 2e-5


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def normal_cdf(x):
    return each(NormalDist().cdf)(x)


def both(ops, function, reference, *inputs, needs_rank=False, **options):
    """A row for two functions that take the same keyword arguments."""
    pair = (lambda *xs: function(*xs, **options), lambda *xs: reference(*xs, **options))
    row(ops, *pair, *inputs, needs_rank=needs_rank)
