# SPDX-License-Identifier: Apache-2.0
"""Conversions, operators, printing and refusals. The expectations are TensorFlow 2.22's."""

import copy
import pickle

import numpy as np
import pytest

import tensorlet as tf
from tensorlet import constant as c
from tensorlet import linalg, nn

MATRIX = c([[0.0, 1, 2], [3, 4, 5]])
IMAGE = tf.ones([1, 4, 4, 3])


@pytest.mark.parametrize(
    ("make", "dtype", "value"),
    [
        (lambda: c([1, 2]), tf.int32, [1, 2]),
        (lambda: c([1, 2.5]), tf.float32, [1, 2.5]),
        (lambda: c([]), tf.float32, []),
        (lambda: c(2**40), tf.int64, 2**40),
        (lambda: c(1j), tf.complex128, 1j),
        (lambda: c(["é", b"b"]), tf.string, ["é".encode(), b"b"]),
        (lambda: c(np.float64(1)), tf.float64, 1),
        (lambda: c(np.ones(1, ">f4")), tf.float32, [1]),
        (lambda: c([np.float32(1), 2.0]), tf.float32, [1, 2]),
        (lambda: c([np.ones(1), [2.0]]), tf.float64, [[1], [2]]),
        (lambda: c([np.arange(2)]), tf.int32, [[0, 1]]),
        (lambda: c(0.1, tf.float64), tf.float64, 0.1),
        (lambda: c(7, shape=[2]), tf.int32, [7, 7]),
        (lambda: tf.convert_to_tensor([c(1.0), 2]), tf.float32, [1, 2]),
        (lambda: tf.convert_to_tensor(1.5, dtype_hint=tf.int32), tf.float32, 1.5),
        (lambda: np.ones(1) + c(1.0), tf.float32, [2]),
        (lambda: np.float64(2) * tf.Variable(1.0), tf.float32, 2),
        (lambda: c(1.0, tf.float64) * 0.1, tf.float64, 0.1),
        (lambda: c(1) / 2, tf.float64, 0.5),
        (lambda: c(1, tf.int8) / 2, tf.float32, 0.5),
        (lambda: c(-7) // 2, tf.int32, -4),
        (lambda: -7 % c(2), tf.int32, 1),
        (lambda: 2 ** c(3), tf.int32, 8),
        (lambda: c(2**31 - 1) + 1, tf.int32, -(2**31)),
        (lambda: c("a") + "b", tf.string, b"ab"),
        (lambda: ~c(True) | (c(3) & 1 > 0), tf.bool, True),
        (lambda: c([1, 2]) == [1, 2, 3], tf.bool, False),
        (lambda: abs(c(3 + 4j)), tf.float64, 5),
        (lambda: MATRIX[MATRIX > 3], tf.float32, [4, 5]),
        (lambda: tf.reduce_mean([-1, -2]), tf.int32, -1),
        (lambda: tf.reduce_sum(c([200, 100], tf.uint8)), tf.uint8, 44),
        (lambda: tf.argmax([[1, 3], [2, 3]]), tf.int64, [1, 0]),
        (lambda: tf.range(2.5), tf.float32, [0, 1, 2]),
        (lambda: tf.linspace(0, 1, 3), tf.float64, [0, 0.5, 1]),
        (lambda: tf.one_hot([1, -1], 2, 5, 1), tf.int32, [[1, 5], [1, 1]]),
        (lambda: tf.stack([1, 2.5]), tf.float32, [1, 2.5]),
    ],
)
def test_dtypes_and_values(make, dtype, value):
    tensor = make()
    assert tensor.dtype is dtype
    assert np.asarray(tensor).tolist() == value


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: c(1) + c(1.0), ["AddV2", "int32[]", "float32[]"]),
        (lambda: c(1.0) * c(1.0, tf.float64), ["Mul", "float64"]),
        (lambda: tf.exp(1), ["Exp", "int32"]),
        (lambda: MATRIX + c([1.0, 2]), ["Incompatible shapes: [2,3] vs. [2]", "AddV2"]),
        (lambda: MATRIX @ MATRIX, ["MatMul", "[2,3]"]),
        (lambda: c(1) // 0, ["division by zero", "FloorDiv"]),
        (lambda: c(2) ** -1, ["negative", "Pow"]),
        (lambda: tf.reduce_sum(MATRIX, 2), ["axis 2", "Sum", "[2,3]"]),
        (lambda: tf.reduce_max(MATRIX, [0, -2]), ["twice", "Max"]),
        (lambda: tf.argmax([]), ["empty", "ArgMax"]),
        (lambda: tf.reshape(MATRIX, [4, -1]), ["6 values", "Reshape"]),
        (lambda: tf.reshape(MATRIX, [-2, 3]), ["-2", "Reshape"]),
        (lambda: tf.concat([MATRIX, IMAGE], 0), ["ConcatV2", "[1,4,4,3]"]),
        (lambda: tf.split(MATRIX, [1, 1], 1), ["SplitV"]),
        (lambda: tf.tile(MATRIX, [2]), ["Tile"]),
        (lambda: tf.broadcast_to(MATRIX[:1], [3]), ["BroadcastTo"]),
        (lambda: tf.pad(MATRIX, [[2, 0], [0, 0]], "REFLECT"), ["MirrorPad"]),
        (lambda: tf.range(3, 0), ["Range"]),
        (lambda: MATRIX[2], ["index 2", "StridedSlice"]),
        (lambda: MATRIX[0, 0, 0], ["too many", "StridedSlice"]),
        (lambda: tf.gather(MATRIX, [0, -1]), ["indices[1] = -1 is not in [0, 2)", "GatherV2"]),
        (lambda: tf.gather_nd(MATRIX, [[0, 3]]), ["is not in [0, 3)", "GatherNd"]),
        (lambda: tf.scatter_nd([[3]], [1], [3]), ["ScatterNd"]),
        (lambda: tf.math.top_k([1], 2), ["TopKV2"]),
        (lambda: tf.einsum("ij,jk", MATRIX[:, :1], MATRIX), ["'j'", "Einsum"]),
        (lambda: linalg.inv([[1.0, 2], [2, 4]]), ["not invertible", "MatrixInverse"]),
        (lambda: linalg.solve([[0.0]], [[1.0]]), ["not invertible", "MatrixSolve"]),
        (lambda: linalg.det(MATRIX), ["square", "MatrixDeterminant"]),
        (lambda: nn.bias_add(MATRIX, [1.0]), ["BiasAdd"]),
        (lambda: nn.conv2d(IMAGE, tf.ones([2, 2, 2, 1]), 1, "SAME"), ["depths", "Conv2D"]),
        (lambda: nn.sparse_softmax_cross_entropy_with_logits([0, 3], MATRIX), ["value of 3"]),
        (lambda: nn.sparse_softmax_cross_entropy_with_logits([0, -1], MATRIX), ["value of -1"]),
        (lambda: tf.Variable(MATRIX).assign_add(1.0), ["AssignAddVariableOp", "[2,3]"]),
    ],
)
def test_ops_refuse_by_name_and_shape(make, words):
    with pytest.raises(tf.errors.InvalidArgumentError) as raised:
        make()
    for word in words:
        assert word in raised.value.message


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda: c(1.0, tf.int32), TypeError),
        (lambda: c(1) * 1.5, TypeError),
        (lambda: c(1) / c(1.0), TypeError),
        (lambda: c(None), ValueError),
        (lambda: c([[1], [2, 3]]), ValueError),
        (lambda: c([1, "a"]), ValueError),
        (lambda: c([1, 2, 3], shape=[2, 2]), TypeError),
        (lambda: tf.convert_to_tensor(c(1), tf.float32), ValueError),
        (lambda: bool(MATRIX), ValueError),
        (lambda: list(c(1)), TypeError),
        (lambda: hash(c(1)), TypeError),
        (lambda: MATRIX[c([0, 1])], TypeError),
        (lambda: nn.dropout(MATRIX, 1), ValueError),
        (lambda: nn.sparse_softmax_cross_entropy_with_logits([[0], [1]], MATRIX), ValueError),
        (lambda: tf.TensorShape([-1]), ValueError),
    ],
)
def test_bad_arguments_raise_pythons_errors(make, error):
    with pytest.raises(error):
        make()


def test_a_number_that_does_not_fit_is_refused_rather_than_wrapped():
    with pytest.raises(ValueError, match="300 is out of range for uint8"):
        c(300, tf.uint8)


def test_printing():
    assert str(c([1, 2])) == "tf.Tensor([1 2], shape=(2,), dtype=int32)"
    assert str(c([[1], [2]])) == "tf.Tensor(\n[[1]\n [2]], shape=(2, 1), dtype=int32)"
    assert repr(c(0.5)) == "<tf.Tensor: shape=(), dtype=float32, numpy=0.5>"
    assert (
        repr(tf.Variable("a", name="v")) == "<tf.Variable 'v:0' shape=() dtype=string, numpy=b'a'>"
    )
    assert f"{c(1 / 3):.2f} {tf.int32} {tf.int32!r}" == "0.33 <dtype: 'int32'> tf.int32"
    assert repr(MATRIX.shape + [None]) == "TensorShape([2, 3, None])"  # noqa: RUF005


def test_nothing_outside_can_change_a_tensor():
    source = np.zeros(2, np.float32)
    held = [c(source), tf.convert_to_tensor(source), tf.identity(source), tf.Variable(source)]
    source += 1
    for tensor in held:
        tensor.numpy()[0] = np.asarray(tensor)[1] = 5
        assert tensor.numpy().tolist() == [0, 0]
    with pytest.raises(TypeError):
        held[0][0] = 1


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_are_independent(duplicate):
    original = tf.Variable([1.0, 2.0])
    twin, tensor = duplicate((original, c(1.0)))
    twin.assign_add(twin * tensor)
    assert (original.numpy().tolist(), twin.numpy().tolist()) == ([1, 2], [2, 4])


@pytest.mark.slow
def test_every_public_name_resolves():
    assert [name for name in tf.__all__ if not hasattr(tf, name)] == []
    assert not hasattr(tf, "no_such_name")


def test_strings_split_into_ragged_rows():
    words = tf.strings.split(["Gray wolf", "Fox"])
    assert (repr(words), words.shape) == (
        "<tf.RaggedTensor [[b'Gray', b'wolf'], [b'Fox']]>",
        [2, None],
    )
    assert words.to_tensor().numpy().tolist() == [[b"Gray", b"wolf"], [b"Fox", b""]]
    assert tf.strings.to_number(tf.strings.split("1,20", ",")).numpy().tolist() == [1, 20]
    assert tf.strings.length(tf.strings.unicode_split("aé", "UTF-8")).numpy().tolist() == [1, 2]
    assert tf.strings.unicode_decode("aé", "UTF-8").numpy().tolist() == [97, 233]
    assert tf.strings.join(tf.strings.bytes_split("ab"), "-") == "a-b"
    assert tf.io.decode_raw("ab", tf.uint8).numpy().tolist() == [97, 98]
    with pytest.raises(tf.errors.InvalidArgumentError, match="StringToNumber"):
        tf.strings.to_number("one")


def test_sparse_tensors_round_trip():
    sparse = tf.sparse.SparseTensor([[0, 1], [1, 0]], [3, 4], [2, 2])
    dense = tf.sparse.to_dense(sparse)
    assert dense.numpy().tolist() == [[0, 3], [4, 0]]
    assert repr(tf.sparse.from_dense(dense)) == repr(sparse)


def test_arguments_that_change_a_result_are_obeyed():
    assert tf.gather(tf.zeros([2, 3, 4]), [[0], [1]], batch_dims=-1).shape == (2, 3, 1)
    shards = [tf.constant([[3.0, 4.0], [0.0, 1.0]]), tf.constant([[0.0, 9.0]])]
    rows = tf.nn.embedding_lookup(shards, [[2, 0, 1]], 2.5)
    np.testing.assert_allclose(rows, [[[0, 2.5], [1.5, 2], [0, 1]]], rtol=1e-6)
    assert [tf.strings.length("żó", unit) for unit in ("BYTE", "UTF8_CHAR")] == [4, 2]
    assert tf.Variable(1).assign_add(1, read_value=False) is None
    twice = tf.SparseTensor([[0], [0]], [1, 2], [2])
    assert tf.sparse.to_dense(twice, validate_indices=False).numpy().tolist() == [2, 0]
    with pytest.raises(tf.errors.InvalidArgumentError, match="repeated"):
        tf.sparse.to_dense(twice)


def test_composites_expand_into_their_tensors():
    structure = {"rows": tf.ragged.constant([[1], [2, 3]]), "scale": 5}
    assert len(tf.nest.flatten(structure)) == 2
    values, splits, scale = tf.nest.flatten(structure, expand_composites=True)
    packed = tf.nest.pack_sequence_as(structure, [-values, splits, scale], expand_composites=True)
    mapped = tf.nest.map_structure(abs, packed, expand_composites=True)
    assert (packed["rows"].to_list(), mapped["rows"].to_list()) == ([[-1], [-2, -3]], [[1], [2, 3]])
    with pytest.raises(ValueError, match="only one"):
        tf.nest.assert_same_structure(structure["rows"], 1, expand_composites=True)
