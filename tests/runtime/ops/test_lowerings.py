# SPDX-License-Identifier: Apache-2.0
"""Each op's lowering against its numpy kernel, on the calls that the op table makes."""

import contextlib
import functools
import itertools

import numpy as np
import pytest

import tensorlet as tf
from support.modes import ON_XLA, jit
from support.op_table import ROWS
from tensorlet.core import dtypes
from tensorlet.core.context import scoped
from tensorlet.core.dispatch import dispatch_many, run_kernel
from tensorlet.core.spec import Opaque
from tensorlet.core.tensor import EagerTensor
from tensorlet.core.xla import on_host

pytestmark = ON_XLA
NUMBERS = sorted(dtypes.VALUES - {tf.string}, key=str)
# Their results' sizes depend on values, they work on the host's objects, or they stand for one.
NOT_LOWERED = {
    *("Where", "Unique", "PrintV2", "PyFunc", "EagerPyFunc", "Const", "Placeholder", "VarHandleOp"),
    *("Dataset", "MakeIterator", "IteratorHasNext", "IteratorGetNext"),
}
# The inputs that must be known while compiling.
STATIC = {
    *("shape", "dims", "multiples", "repeats", "paddings", "size_splits", "k", "depth", "window"),
    *("size", "start", "limit", "delta"),
}
TOLERANCE = {"e": 4e-3, "f": 3e-5, "F": 3e-5, "d": 1e-11, "D": 1e-11}
SPECIAL = [0.0, -0.0, 1, -1, 0.5, -2.5, 3, 7, 100, -100, np.inf, -np.inf, np.nan]


def with_gradients(function, *inputs):
    with tf.GradientTape() as outer:
        outer.watch(inputs)
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            result = function(*inputs)
        first = tape.gradient(result, inputs, result, unconnected_gradients="zero")
    return [result, *first, *outer.gradient(first, inputs, first, unconnected_gradients="zero")]


@functools.cache
def calls():
    """For each op on arrays, the table's calls of it. Of those alike in shape, one is kept."""
    found = {}

    class Recorder:
        def execute(self, op, inputs, attrs, name):
            arrays = [tensor._array for tensor in inputs]
            results = run_kernel(op, arrays, attrs)
            if op.lowering not in (None, on_host) and not any(
                isinstance(x, Opaque) or x.dtype == object for x in (*arrays, *results)
            ):
                kind = () if op.elementwise else tuple(x.ndim for x in arrays), repr(attrs)
                found.setdefault(op.name, {}).setdefault(kind, (arrays, dict(attrs)))
            tensors = tuple(map(EagerTensor, results))
            return tensors[0] if op.single_output else tensors

    with scoped(device=Recorder()):
        tf.range(1, 8, 3)  # The table's own counts down, which an unsigned dtype cannot.
    for row in ROWS:
        inputs = list(map(tf.constant, row.inputs))
        with scoped(device=Recorder()):
            with_gradients(row.function, *inputs)
    return found


def declared_inputs(op, count, attrs):
    lengths = op.input_lengths(count, attrs)
    return [each for each in op.inputs for _ in range(lengths[each.name])]


def converted(array, dtype):
    """The array in another dtype. Integers are spread out, and never 0."""
    if array.dtype.kind == "c" and not dtype.is_complex:
        array = array.real
    if dtype.is_bool:
        return array > np.median(array) if array.size else array.astype(bool)
    if dtype.is_integer and array.dtype.kind == "f":
        array = np.abs(np.nan_to_num(array) * 3) % 50 + 1
    return np.asarray(array + 0.25j * np.flip(array) if dtype.is_complex else array).astype(
        dtype._numpy
    )


def in_every_dtype(op, arrays, attrs):
    """Yields the inputs with the data in each dtype that the kernel takes, and its results."""
    declared = declared_inputs(op, len(arrays), attrs)
    is_data = [
        each.type == "T" or (each.type is None and each.name not in {*STATIC, "indices", "begin"})
        for each in declared
    ]
    for dtype in NUMBERS if any(is_data) else NUMBERS[:1]:
        given = [converted(x, dtype) if data else x for x, data in zip(arrays, is_data)]
        with contextlib.suppress(tf.errors.InvalidArgumentError):
            yield given, run_kernel(op, given, attrs)


def compare(op, cases):
    """Compiles all cases as one function, since compiling is the slow part."""

    def is_static(each, attrs):
        is_bound = each.name == "indices" and "='?'" in repr(attrs)
        return is_bound or each.name in STATIC or (op.name, each.name) == ("Polygamma", "x")

    def apply(tensors):
        results = []
        for (arrays, attrs, _), given in zip(cases, tensors):
            triples = zip(declared_inputs(op, len(arrays), attrs), arrays, given)
            inputs = [tf.constant(array) if is_static(it, attrs) else x for it, array, x in triples]
            results.append(dispatch_many(op, inputs, attrs))
        return results

    with tf.graph.using_passes({}):  # Or numpy would fold the ops that have only static inputs.
        found = jit(apply, autograph=False)([list(map(tf.constant, case[0])) for case in cases])
    for (arrays, _, expected), results in zip(cases, found):
        for got, wanted in zip(map(np.asarray, results), expected):
            assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
            got, wanted = (abs(x) if op.name == "Svd" else x for x in (got, wanted))
            if tolerance := TOLERANCE.get(wanted.dtype.char):
                tolerance = max(TOLERANCE.get(x.dtype.char, 0) for x in (wanted, *arrays))
                np.testing.assert_allclose(got, wanted, tolerance, tolerance, err_msg=str(arrays))
            else:
                np.testing.assert_array_equal(got, wanted, str(arrays))


BUILT_IN = [
    op
    for op in tf.registry.list_ops()
    if any(
        str(getattr(function, "__module__", "")).startswith("tensorlet.")
        for function in (op.unchecked_kernel, op.shape_fn)
    )
]
ON_ARRAYS = {name for row in ROWS for name in row.ops.split() if name[0].isupper()} - NOT_LOWERED
ON_ARRAYS = [
    op
    for op in BUILT_IN
    if op.name in ON_ARRAYS
    and not (op.stateful or op.lowering is on_host or op.name.startswith("TensorList"))
]


def test_only_these_ops_have_no_lowering():
    assert {op.name for op in BUILT_IN if op.lowering is None} == NOT_LOWERED


@pytest.mark.parametrize("op", ON_ARRAYS, ids=lambda op: op.name)
def test_a_lowering_agrees_with_its_kernel_in_every_dtype(op):
    cases = [
        (given, attrs, results)
        for arrays, attrs in itertools.islice(calls()[op.name].values(), 4)
        for given, results in in_every_dtype(op, arrays, attrs)
    ]
    assert {x.dtype for given, _, _ in cases for x in given} >= {
        dtype._numpy for dtype in op.types.get("T", ()) if dtype in NUMBERS
    }
    compare(op, cases)


@pytest.mark.parametrize(
    "op", [op for op in ON_ARRAYS if op.elementwise and not op.attrs], ids=lambda op: op.name
)
def test_a_lowering_agrees_on_zeros_infinities_and_the_ends_of_the_integers(op):
    cases = []
    for dtype in {*op.types.get("T", ())} & {tf.float32, tf.float64, tf.int8, tf.int64, tf.uint64}:
        ends = [dtype.min or 3, dtype.max, 1, 2, 7, 65, *([-1, -7] if dtype.min else [])]
        values = np.array(ends if dtype.is_integer else SPECIAL, dtype._numpy)
        given = [values] if len(op.inputs) == 1 else [values[:, None], values]
        if op.name == "Polygamma":
            given[0] = np.array([[0], [1], [2], [0.5]], dtype._numpy)
        if op.name == "Pow" and dtype.is_integer:
            given[1] = values[values >= 0]
        if op.name == "ReluGrad":
            given = np.broadcast_arrays(*given)
        cases.append((given, {}, run_kernel(op, given, {})))
    compare(op, cases)


@pytest.mark.parametrize("name", ["ArgMax", "ArgSort", "TopKV2", "Max", "Softmax", "LogSumExp"])
def test_a_lowering_agrees_on_ties_and_nans(name):
    rows = np.array([[0.0, -0.0, 0.0, -1], [1, -np.nan, np.nan, 2], [np.inf, 1, np.inf, -np.inf]])
    attrs = {
        "ArgMax": {"axis": 1, "output_type": tf.int64},
        "ArgSort": {"axis": 1, "descending": True},
        "Softmax": {"axis": (1,)},
        "TopKV2": {},
    }.get(name, {"axis": (1,), "keepdims": False})
    op, given = tf.registry.get_op(name), [rows, np.array(3, np.int32)][: 1 + (name == "TopKV2")]
    compare(op, [(given, attrs, run_kernel(op, given, attrs))])
