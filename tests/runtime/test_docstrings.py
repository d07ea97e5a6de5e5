# SPDX-License-Identifier: Apache-2.0
"""Every example in a docstring runs, and the names that programs use most have one."""

import doctest
import functools
import importlib
import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import tensorlet as tf

PACKAGE = Path(tf.__file__).parent
MOST_USED = [
    "GradientTape",
    "GradientTape.gradient",
    "Module",
    "TensorArray",
    "TensorSpec",
    "Variable",
    "Variable.assign",
    "abs",
    "add",
    "argmax",
    "argmin",
    "boolean_mask",
    "cast",
    "clip_by_global_norm",
    "clip_by_value",
    "concat",
    "cond",
    "constant",
    "convert_to_tensor",
    "custom_gradient",
    "einsum",
    "equal",
    "exp",
    "expand_dims",
    "fill",
    "function",
    "gather",
    "linspace",
    "map_fn",
    "matmul",
    "maximum",
    "minimum",
    "multiply",
    "norm",
    "one_hot",
    "ones",
    "ones_like",
    "pad",
    "pow",
    "print",
    "py_function",
    "range",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_sum",
    "reshape",
    "shape",
    "sigmoid",
    "split",
    "sqrt",
    "square",
    "squeeze",
    "stack",
    "stop_gradient",
    "subtract",
    "tanh",
    "tile",
    "transpose",
    "unstack",
    "where",
    "while_loop",
    "zeros",
    "zeros_like",
    "data.Dataset.batch",
    "data.Dataset.from_tensor_slices",
    "data.Dataset.map",
    "data.Dataset.shuffle",
    "math.log",
    "math.top_k",
    "nn.conv2d",
    "nn.dropout",
    "nn.embedding_lookup",
    "nn.max_pool",
    "nn.relu",
    "nn.sigmoid_cross_entropy_with_logits",
    "nn.softmax",
    "nn.softmax_cross_entropy_with_logits",
    "nn.sparse_softmax_cross_entropy_with_logits",
    "random.normal",
    "random.set_seed",
    "random.uniform",
    "keras.Layer",
    "keras.Sequential",
    "keras.layers.Conv2D",
    "keras.layers.Dense",
    "keras.layers.Dropout",
    "keras.layers.Embedding",
    "keras.layers.LayerNormalization",
    "optimizers.Adam",
    "optimizers.SGD",
    "optimizers.SGD.apply_gradients",
    "train.Checkpoint",
    "train.CheckpointManager",
]


def named(path):
    return functools.reduce(getattr, path.split("."), tf)


def examples():
    """Those in the source, and those of the functions that a factory makes."""
    finder, found = doctest.DocTestFinder(), {}
    for path in sorted(PACKAGE.rglob("*.py")):
        if ">>> " in path.read_text("utf-8"):
            parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
            module = importlib.import_module(".".join(parts).removesuffix(".__init__"))
            found.update((test.docstring, test) for test in finder.find(module, globs={}))
    for name in MOST_USED:
        text = named(name).__doc__
        found.setdefault(text, doctest.DocTestParser().get_doctest(text, {}, name, name, 0))
    return [test for test in found.values() if test.examples]


@pytest.mark.usefixtures("seeded")
@pytest.mark.parametrize("example", examples(), ids=lambda example: example.name)
def test_the_example_runs(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example.globs = {"tf": tf, "np": np, "__name__": "example"}
    assert doctest.DocTestRunner(verbose=False).run(example).failed == 0


@pytest.mark.parametrize("name", MOST_USED)
def test_a_much_used_name_has_its_arguments_and_an_example(name):
    text = inspect.getdoc(named(name))
    described = set(re.findall(r"^    \**(\w+):", text, re.MULTILINE))
    function = named(name).__init__ if isinstance(named(name), type) else named(name)
    parameters = set(inspect.signature(function).parameters) - {"self", "name", "others"}
    assert described - {"name"} == parameters
    assert ">>> " in text
