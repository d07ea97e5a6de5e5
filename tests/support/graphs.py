# SPDX-License-Identifier: Apache-2.0
"""Helpers for comparing a program's eager and traced runs."""

import inspect

import numpy as np

import tensorlet as tf


def assert_same(got, want):
    got, want = tf.nest.flatten(got), tf.nest.flatten(want)
    assert len(got) == len(want)
    for one, other in zip(got, want):
        if other is None:
            assert one is None
        else:
            assert np.shape(one) == np.shape(other)
            np.testing.assert_allclose(np.asarray(one, float), np.asarray(other, float), 1e-6, 1e-9)


def assert_traces_like_eager(function, *values):
    """One trace must serve every value, so no branch can have been taken while tracing."""
    traced = tf.function(function)
    for value in map(tf.constant, values):
        assert_same(traced(value), function(value))
    assert traced.experimental_get_tracing_count() == 1


def grad(function):
    def derivative(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x)
        return tape.gradient(y, x, unconnected_gradients="zero")

    return derivative


def jvp(function):
    def tangent(x):
        with tf.autodiff.ForwardAccumulator(x, tf.ones_like(x)) as forward:
            y = function(x)
        return forward.jvp(y, unconnected_gradients="zero")

    return tangent


def graph_of(function, *args):
    return tf.function(function).get_concrete_function(*args).graph


def op_types(function, *args):
    return [op.type for op in graph_of(function, *args).get_operations()]


def marked_line(function):
    """How messages cite the line of `function` that ends with `# here`."""
    lines, first = inspect.getsourcelines(function)
    (offset,) = [index for index, line in enumerate(lines) if line.rstrip().endswith("# here")]
    return f'{inspect.getfile(function)}", line {first + offset}'
