# SPDX-License-Identifier: Apache-2.0
"""Every op against numpy, finite differences, its own shape function, and its traced self."""

import numpy as np
import pytest

import tensorlet as tf
from support.modes import MODES, run
from support.op_table import ROWS
from support.op_table.elementwise import BINARY, REDUCTIONS, UNARY, UNARY_ON_UNIT
from tensorlet.core import shapes
from tensorlet.core.context import scoped
from tensorlet.core.dispatch import run_kernel
from tensorlet.core.spec import Opaque, Spec
from tensorlet.core.tensor import EagerTensor

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
every_row = pytest.mark.parametrize("row", ROWS, ids=lambda row: row.ops.split()[0])
STEP = 1e-6
# These run other functions, or only have an effect. tests/runtime/graph covers them.
GRAPH_ONLY = {
    *("If", "StatelessIf", "While", "StatelessWhile", "LoopResult", "Placeholder"),
    *("PartitionedCall", "StatefulPartitionedCall", "PyFunc", "EagerPyFunc", "Assert", "PrintV2"),
    *("Dataset", "MakeIterator", "IteratorHasNext", "IteratorGetNext", "PythonInteger"),
}
SIZED_BY_VALUES = {"Where", "Unique", "TensorListConcat", "TensorListLengths"}


class Auditor:
    """A device that runs each kernel and holds the op's declaration to what the kernel did."""

    def __init__(self):
        self.seen = set()

    def execute(self, op, inputs, attrs, name):
        self.seen.add(op.name)
        arrays = [tensor._array for tensor in inputs]
        results = run_kernel(op, arrays, attrs)
        exact = [Spec.of(array) for array in arrays]
        no_sizes = [Spec(spec.dtype, (None,) * len(spec.shape)) for spec in exact]
        no_ranks = [Spec(spec.dtype, None) for spec in exact]
        for specs in (
            exact,
            no_sizes,
            no_ranks,
            exact[:1] + no_ranks[1:],
            no_sizes[:1] + exact[1:],
        ):
            inferred = op.infer(specs, attrs)
            assert [spec.dtype for spec in inferred] == [Spec.of(r).dtype for r in results], op
            for spec, result in zip(inferred, results):
                assert shapes.compatible(spec.shape, result.shape), op
                if specs is exact and op.name not in SIZED_BY_VALUES:
                    assert spec.shape == result.shape, op
        if op.fresh and not isinstance(results[0], Opaque):
            assert not any(np.shares_memory(results[0], array) for array in arrays), op
        tensors = tuple(map(EagerTensor, results))
        return tensors[0] if op.single_output else tensors


def weighted_sum(tensors):
    """A scalar to which each element contributes differently, and not linearly."""
    total = 0
    for x in tensors:
        weights = tf.sin(tf.cast(tf.range(tf.size(x)), x.dtype) + 1)
        total += tf.reduce_sum(tf.sin(tf.reshape(x, [-1]) / 4 + weights))
    return total


def derivatives(function, inputs):
    """The result; and if it is real, a scalar of it, its gradients, and the same of those."""
    sources = [x for x in inputs if x.dtype.is_floating]
    with tf.GradientTape() as outer:
        outer.watch(sources)
        with tf.GradientTape() as inner:
            inner.watch(sources)
            result = function(*inputs)
            if not (sources and result.dtype.is_floating):
                return result, []
            scalar = weighted_sum([result])
        first = inner.gradient(scalar, sources, unconnected_gradients="zero")
        of_first = weighted_sum(first)
    second = outer.gradient(of_first, sources, unconnected_gradients="zero")
    return result, [(scalar, first), (of_first, second)]


def check_derivatives(function, arrays):
    rng = np.random.default_rng(0)
    moves = [rng.normal(size=x.shape) if x.dtype.kind == "f" else None for x in arrays]
    directions = [move for move in moves if move is not None]

    def at(step):
        moved = [x if move is None else x + step * move for x, move in zip(arrays, moves)]
        return run("eager", lambda *xs: derivatives(function, xs), *moved)

    (_, orders), (above, orders_above), (below, orders_below) = at(0), at(STEP), at(-STEP)
    for (_, grads), (high, _), (low, _) in zip(orders, orders_above, orders_below):
        assert [grad.shape for grad in grads] == [move.shape for move in directions]
        slope = sum((grad * move).sum() for grad, move in zip(grads, directions))
        assert slope == pytest.approx((high - low) / (2 * STEP), rel=1e-5, abs=1e-7)
    if orders:
        inputs = [tf.constant(x) for x in arrays]
        primals = [x for x in inputs if x.dtype.is_floating]
        with tf.autodiff.ForwardAccumulator(primals, directions) as forward:
            result = function(*inputs)
        tangent = forward.jvp(result, "zero").numpy()
        assert tangent.shape == above.shape
        np.testing.assert_allclose(tangent, (above - below) / (2 * STEP), rtol=1e-5, atol=1e-7)


def test_every_op_has_a_row():
    built_in = {
        op.name
        for op in tf.registry.list_ops()
        for function in (op.unchecked_kernel, op.shape_fn)
        if str(getattr(function, "__module__", "")).startswith("tensorlet.")
    }
    listed = {name for row in ROWS for name in row.ops.split() if name[0].isupper()}
    assert built_in == listed | GRAPH_ONLY


@every_row
def test_values_match_numpy_and_declarations_match_kernels(row):
    auditor = Auditor()
    with scoped(device=auditor):
        result, _ = run("eager", lambda *xs: derivatives(row.function, xs), *row.inputs)
    expected = np.array(row.reference(*row.inputs))
    assert result.shape == expected.shape
    np.testing.assert_allclose(result, expected, rtol=1e-6, atol=1e-9)
    assert {name for name in row.ops.split() if name[0].isupper()} <= auditor.seen

    single = [x.astype(np.float32) if x.dtype.kind == "f" else x for x in row.inputs]
    np.testing.assert_allclose(run("eager", row.function, *single), expected, rtol=1e-3, atol=1e-4)


@every_row
def test_derivatives_match_finite_differences(row):
    check_derivatives(row.function, row.inputs)


@every_row
def test_tracing_changes_no_value_or_gradient(row):
    def with_gradients(*inputs):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            result = row.function(*inputs)
        return [result, *tape.gradient(result, inputs, result, unconnected_gradients="zero")]

    eager, *traced = (
        run(mode, with_gradients, *row.inputs) for mode in MODES[: 4 - row.needs_rank]
    )
    for results in traced:
        for got, expected in zip(results, eager):
            assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
            np.testing.assert_allclose(got, expected, rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("name", [*UNARY, *UNARY_ON_UNIT, *BINARY, *REDUCTIONS])
def test_scalars_and_empty_tensors_keep_their_dtype_and_shape(name):
    """numpy 1 widens the result of a scalar and a Python number."""
    function, _ = {**UNARY, **UNARY_ON_UNIT, **BINARY, **REDUCTIONS}[name]
    for value in (np.float32(0.5), np.float16(0.5), np.ones((0, 2), np.float32)):
        inputs = [tf.constant(value) for _ in range(2 if name in BINARY else 1)]
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            result = function(*inputs)
        assert result.dtype in (inputs[0].dtype, tf.bool)
        for grad in tape.gradient(result, inputs, unconnected_gradients="zero"):
            assert (grad.dtype, grad.shape) == (inputs[0].dtype, value.shape)


@pytest.mark.parametrize(
    "slope",
    [lambda x: 2.01 * x, lambda x: 2 * tf.stop_gradient(x)],
    ids=["first order", "second order"],
)
def test_the_checker_rejects_a_wrong_gradient(slope):
    @tf.custom_gradient
    def square(x):
        return x * x, lambda grad: grad * slope(x)

    with pytest.raises(AssertionError):
        check_derivatives(square, [np.array([0.5, 2.0])])
