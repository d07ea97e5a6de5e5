# SPDX-License-Identifier: Apache-2.0
"""mypy accepts right programs, refuses wrong ones, and knows what the public functions return."""

import subprocess
import sys

import pytest

# Under --strict, an `ignore` comment on a line that has no such error is an error itself.
PROGRAM = """
from collections.abc import Sequence
from typing import Any, Union

import numpy as np
from typing_extensions import assert_type

import tensorlet as tf

Gradient = Union[tf.Tensor, Any]
x, v = tf.constant([[1.0, 2.0]]), tf.Variable(np.ones((2, 1)))

assert_type(tf.matmul(x, v) + [1, 2] - np.float32(1), tf.Tensor)
assert_type(tf.reshape(x, [x.shape[0], tf.shape(x)[1], -1]), tf.Tensor)
assert_type(tf.concat([x, [[1, 2]]], axis=0)[1:, ..., None], tf.Tensor)
assert_type(tf.argmax(tf.range(x.shape[0]), output_type="int32"), tf.Tensor)
assert_type(tf.equal(tf.constant(["a"]), "a"), tf.Tensor)
assert_type(tf.split(x, 2, 1), list[tf.Tensor])
assert_type(tf.linalg.svd(x, compute_uv=False), tf.Tensor)
tf.matmul("a", x)  # type: ignore[arg-type]
tf.matmul(x, None)  # type: ignore[arg-type]
tf.reduce_sum(x, axis=1.5)  # type: ignore[arg-type]
tf.zeros("2x2")  # type: ignore[arg-type]
tf.cast(x, 3.0)  # type: ignore[arg-type]
tf.nn.relu({"x": x})  # type: ignore[arg-type]
x + None  # type: ignore[arg-type]
tf.matmull(x, x)  # type: ignore[attr-defined]
tf.keras.layers.Dence(1)  # type: ignore[attr-defined]


def scaled(value: tf.types.TensorLike, shape: tf.types.ShapeLike) -> tf.Tensor:
    return tf.broadcast_to(value, shape) * 2


model = tf.keras.Sequential([tf.keras.Input([2]), tf.keras.layers.Dense(1, "relu")])
with tf.GradientTape(persistent=True) as tape:
    loss = tf.keras.losses.MeanSquaredError()([1], model(x))
assert_type(loss, tf.Tensor)
assert_type(tape.gradient(loss, v), Gradient)
assert_type(tape.gradient(loss, (v, x)), tuple[Gradient, ...])
assert_type(tape.gradient(loss, {"v": v}), dict[str, Gradient])
assert_type(tape.gradient(loss, tf.Module().trainable_variables), Sequence[Gradient])
gradients = assert_type(tape.gradient(loss, model.trainable_variables), list[Gradient])
tf.optimizers.Adam().apply_gradients(zip(gradients, model.trainable_variables))
tape.gradient(loss, v).nunpy()  # type: ignore[union-attr]
tape.gradient(loss, 3)  # type: ignore[call-overload]


@tf.function
def step(batch: tf.Tensor, times: int) -> tuple[tf.Tensor, int]:
    return batch * times, times


assert_type(step(x, 2), tuple[tf.Tensor, int])
step(x, "twice")  # type: ignore[arg-type]


class Scaler(tf.Module):
    @tf.function(reduce_retracing=True)
    def scale(self, batch: tf.Tensor) -> tf.Tensor:
        return tf.cond(tf.reduce_sum(batch) > 0, lambda: batch, lambda: -batch)


assert_type(Scaler().scale(x), tf.Tensor)
assert_type(Scaler().scale.get_concrete_function(x)(x), tf.Tensor)
assert_type(tf.cond(True, lambda: x, lambda: -x), tf.Tensor)
assert_type(tf.map_fn(tf.reduce_sum, x), tf.Tensor)
assert_type(tf.TensorArray(tf.float32, 2).write(0, x).stack(), tf.Tensor)
Scaler().scale(x, x)  # type: ignore[call-arg]
tf.cond("yes", lambda: x, lambda: x)  # type: ignore[arg-type]
tf.data.Dataset.range(4).batch(1.5)  # type: ignore[arg-type]
"""
# These take longer to read than all the rest, and no public type comes from them.
SKIPPED = "[mypy-dask.*,distributed.*,fsspec.*,gcsfs.*,aiohttp.*]\nfollow_imports = skip\n"


@pytest.mark.slow
def test_mypy_judges_a_program(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "mypy.ini").write_text("[mypy]\n" + SKIPPED)
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "program.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
