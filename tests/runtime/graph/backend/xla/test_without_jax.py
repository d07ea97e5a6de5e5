# SPDX-License-Identifier: Apache-2.0
"""Without the extra, a program that asks for XLA or a GPU runs on numpy."""

import subprocess
import sys

PROGRAM = """
import sys
sys.modules["jax"] = None
import tensorlet as tf

def cube(x):
    return x * x * x

cube = tf.function(cube, jit_compile=True, autograph=False)
for x in (tf.Variable(2.0), tf.Variable([2.0])):
    with tf.GradientTape() as tape, tf.device("GPU:0"):
        y = cube(x)
    assert (float(y), float(tape.gradient(y, x))) == (8, 12)
assert tf.config.list_physical_devices("GPU") == []
"""


def test_it_says_once_what_to_install():
    result = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("JitFallbackWarning") == 1
    assert "cube runs on numpy, not XLA: XLA needs the 'xla' extra" in result.stderr
