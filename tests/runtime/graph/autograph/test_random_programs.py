# SPDX-License-Identifier: Apache-2.0
"""Random programs with control flow, variables, objects and calls agree eagerly and traced."""

import random
import runpy

import numpy as np
import pytest

import tensorlet as tf
from support.graphs import grad
from support.modes import jit

NAMES = ["a", "b", "c"]
UNARY = ["tf.sin({})", "tf.tanh({})", "-{}", "tf.nn.relu({})", "{}[::-1]", "tf.identity({})"]
BINARY = ["({} + {})", "({} - {})", "tf.sin({} * {})", "({} + tf.reduce_mean({}))"]
PLACES = [
    *NAMES * 2,
    "box.value",
    "boxes[1].value",
    "table['rows'][0]",
    "box.pair[1]",
    "table['x']",
]
CHANGES = [
    "box.add({})",
    "[each.add({}) for each in boxes]",
    "for each in boxes: each.value = {}",
    "for row in [table['rows'], box.pair]: row[0] = {}",
    "store(table, 'x', {})",
    "table.update(x={})",
    "setattr(boxes[1], 'value', {})",
    "box.pair.reverse()",
    "box.pair = [{}, a]",
    "box.toggle()",
    "remember({})",
    "a = Box(b).add({})",
    "c = box.add({}) if a[0] > 0.2 else c",
]
LEAVES = [*PLACES, "x", "(state + 0)", "tf.ones_like(x)", "noise(x)"]
SIMPLE = ["set", "set", "change", "change", "state", "jump"]
HEADER = """\
import tensorlet as tf
state = tf.Variable(tf.zeros([3], tf.float64))
noise = lambda x: tf.random.uniform(tf.shape(x), dtype=tf.float64)
helper = tf.function(lambda u, v: tf.cos(u) * v if u[0] > v[0] else u)
class Box:
    def __init__(self, value):
        self.value, self.pair, self.on, self.calls = value, [value, -value], True, 0
    def add(self, amount):
        self.calls += 1
        if self.on:
            self.value = tf.tanh(self.value + amount)
        return self.value
    def toggle(self):
        self.on = self.on is False
def store(container, key, value):
    container[key] = value
def program(x):
    boxes, table = [Box(x), Box(x * x)], {"rows": [x, x], "x": x}
    result = body(x, boxes[0], boxes, table)
    for box in boxes:
        result += box.value + 2 * box.pair[0] + tf.cast(box.calls, tf.float64)
    return result + 3 * table["rows"][0] + 4 * table["x"]
def body(x, box, boxes, table):
    a, b, c = x, x * 0.5, tf.cos(x)
    def remember(value):
        nonlocal c
        c = value
"""


class Author:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.loops = 0

    def pick(self, *choices):
        return self.random.choice(choices)

    def value(self, depth=2):
        if not depth:
            return self.pick(*LEAVES)
        first, second = self.value(depth - 1), self.value(self.random.randrange(depth))
        rare = self.pick("helper({}, {})", f"({{}} if {self.test(0)} else {{}})", "({0} + {0} * 0)")
        return self.pick(*UNARY, *BINARY, *BINARY, rare, rare).format(first, second)

    def test(self, depth=1):
        if not depth or self.random.random() < 0.6:
            return f"{self.pick(*NAMES)}[{self.pick(0, 1, 2)}] > {self.pick(-0.31, 0.13, 0.47)}"
        template = self.pick("({} and {})", "({} or {})", "(not {})", "(True and {})", "({} and 0)")
        return template.format(self.test(0), self.test(0))

    def block(self, depth, in_loop):
        count = self.random.randint(1, 3)
        return ["    " + line for _ in range(count) for line in self.statement(depth, in_loop)]

    def statement(self, depth, in_loop):
        kind = self.pick(*SIMPLE, *["if", "if", "loop", "loop"] * bool(depth))
        if kind == "change":
            return [self.pick(*CHANGES).format(self.value(1))]
        if kind == "set":
            return [f"{self.pick(*PLACES)} {self.pick('=', '=', '+=')} {self.value()}"]
        if kind == "state":
            return [f"state.{self.pick('assign', 'assign_add', 'assign_sub')}({self.value(1)})"]
        if kind == "jump":
            jump = self.pick(f"return {self.value(1)}", *["break", "continue"] * 2 * in_loop)
            return [
                f"if {self.test()}:",
                f"    {self.pick(*NAMES)} = {self.value(1)}",
                f"    {jump}",
            ]
        lines = self.loop(depth) if kind == "loop" else self.branch(depth, in_loop)
        if self.random.random() < 0.4:
            lines += ["else:", *self.block(depth - 1, in_loop)]
        return lines

    def branch(self, depth, in_loop):
        return [f"if {self.test()}:", *self.block(depth - 1, in_loop)]

    def loop(self, depth):
        self.loops += 1
        i = f"i{self.loops}"
        header = self.pick(
            [f"for {i} in range(2):"],
            [f"for {i} in tf.range({self.pick(0, 2, 3)}):"],
            [f"for {i} in {self.value(0)}:", f"    a = a + {i}"],
            [f"{i} = 0", f"while {i} < 3 and {self.test()}:", f"    {i} += 1"],
            [f"{i} = 0", f"while {i} < 2:", f"    {i} += 1"],
        )
        return [*header, *self.block(depth - 1, in_loop=True)]

    def source(self):
        return HEADER + "\n".join([*self.block(2, in_loop=False), "    return a * b + c\n"])


def observe(function, state, inputs):
    """The results, and the state that each call leaves."""
    tf.random.set_seed(0)
    state.assign([0.1, 0.2, 0.3])
    return np.array([[function(x), state.numpy()] for x in inputs])


def load(seed, path):
    """A program, its state, inputs and their signature, and its eager values and gradients."""
    source = Author(seed).source()
    path.write_text(source)
    module = runpy.run_path(str(path))
    program, state = module["program"], module["state"]
    inputs = tf.unstack(np.random.default_rng(seed).normal(size=(4, 3)))
    signature = [tf.TensorSpec([3] if seed % 2 else [None], tf.float64)]
    tf.config.run_functions_eagerly(True)
    try:
        values, slopes = observe(program, state, inputs), observe(grad(program), state, inputs)
    finally:
        tf.config.run_functions_eagerly(False)
    return source, program, state, inputs, signature, values, slopes


def check_program(seed, path):
    source, program, state, inputs, signature, values, slopes = load(seed, path)
    traced = tf.function(program, signature)
    with tf.graph.using_passes({}):
        np.testing.assert_array_equal(observe(traced, state, inputs), values, source)
    np.testing.assert_array_equal(observe(traced, state, inputs), values, source)
    for derivative in (grad(traced), tf.function(grad(program), signature)):
        np.testing.assert_allclose(
            observe(derivative, state, inputs), slopes, 1e-9, 1e-12, True, source
        )


@pytest.mark.parametrize("seed", range(12))
def test_eager_traced_and_optimized_runs_agree(seed, tmp_path):
    check_program(seed, tmp_path / "program.py")


@pytest.mark.integration
@pytest.mark.filterwarnings("error::tensorlet.graph.JitFallbackWarning")
@pytest.mark.parametrize("seed", [2, 3, 7, 9])  # These draw no random numbers in a branch or loop.
def test_xla_agrees(seed, tmp_path):
    source, program, state, inputs, signature, values, slopes = load(seed, tmp_path / "program.py")
    compiled = jit(program, input_signature=signature)
    for function, expected in [(compiled, values), (grad(compiled), slopes)]:
        np.testing.assert_allclose(
            observe(function, state, inputs), expected, 1e-9, 1e-12, True, source
        )
