# SPDX-License-Identifier: Apache-2.0
"""Runs one function of tensors in each way that tensorlet can execute it."""

import numpy as np
import pytest

import tensorlet as tf

MODES = ("eager", "static", "unknown sizes", "unknown ranks")
ON_XLA = [
    pytest.mark.integration,
    pytest.mark.filterwarnings("error::tensorlet.graph.JitFallbackWarning"),
]


def run(mode, function, *arrays):
    """`function(*tensors)` with every tensor in its result as an array."""
    tensors = [tf.constant(array) for array in arrays]
    if mode != "eager":
        shape = {
            "static": lambda tensor: tensor.shape,
            "unknown sizes": lambda tensor: [None] * tensor.ndim,
            "unknown ranks": lambda tensor: None,
        }[mode]
        signature = [tf.TensorSpec(shape(tensor), tensor.dtype) for tensor in tensors]
        function = tf.function(function, input_signature=signature, autograph=False)
    return tf.nest.map_structure(lambda x: x if x is None else np.array(x), function(*tensors))


def jit(function, **options):
    """`function` for XLA. Tests that use it turn the warning of a fallback into an error."""
    return tf.function(function, jit_compile=True, **options)


def gradient(function, order=1):
    """The function that gives the gradient of `function`'s sum for its first argument."""

    def derivative(x, *others):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = (function if order == 1 else gradient(function, order - 1))(x, *others)
        return tape.gradient(y, x, unconnected_gradients="zero")

    return derivative
