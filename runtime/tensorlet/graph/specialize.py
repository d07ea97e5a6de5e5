# SPDX-License-Identifier: Apache-2.0
"""The quickest call that does a node's work, given what is known of its inputs."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tensorlet.core.shapes import size_of
from tensorlet.core.spec import Spec
from tensorlet.graph.graphdef import Node

# On numpy scalars an operator is ten times quicker than its ufunc, and gives the same result.
SCALAR_OPERATORS: dict[Any, str] = {
    np.add: "{} + {}",
    np.subtract: "{} - {}",
    np.multiply: "{} * {}",
    np.divide: "{} / {}",
    np.less: "{} < {}",
    np.less_equal: "{} <= {}",
    np.greater: "{} > {}",
    np.greater_equal: "{} >= {}",
    np.equal: "{} == {}",
    np.not_equal: "{} != {}",
}


class Call(NamedTuple):
    """`function(*the chosen inputs, *constants)`."""

    function: Callable[..., Any]
    inputs: Sequence[int]
    constants: Sequence[Any] = ()


def is_identity(node: Node, inputs: Sequence[Spec]) -> bool:
    if node.type in ("Identity", "StopGradient"):
        return True
    if node.type in ("Reshape", "BroadcastTo", "SumToShape", "EnsureShape"):
        return _is_static(inputs[0]) and inputs[0].shape == node.specs[0].shape
    return False


def specialized(node: Node, inputs: Sequence[Spec]) -> Call:
    kernel = node.op.kernel
    bound = functools.partial(kernel, **node.attrs) if node.attrs else kernel
    return Call(bound, range(len(inputs)))


def _is_static(spec: Spec) -> bool:
    return size_of(spec.shape) is not None
