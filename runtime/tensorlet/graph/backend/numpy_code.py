# SPDX-License-Identifier: Apache-2.0
"""Chooses the quickest Python for a node's work, given what is known of its inputs.

Each shortcut drops checks that shape inference has already made, and gives exactly the result that
the kernel would.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Optional

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.dtypes import Array
from tensorlet.core.shapes import size_of
from tensorlet.core.spec import Spec
from tensorlet.graph.ir.graphdef import Node
from tensorlet.ops.broadcasting import sum_of_rows
from tensorlet.ops.storage import Storage

# On numpy scalars an operator is ten times quicker than its ufunc.
_SCALAR_OPERATORS: dict[Any, str] = {
    np.add: "+",
    np.subtract: "-",
    np.multiply: "*",
    np.divide: "/",
    np.less: "<",
    np.less_equal: "<=",
    np.greater: ">",
    np.greater_equal: ">=",
    np.equal: "==",
    np.not_equal: "!=",
}


class Code(NamedTuple):
    """A template in which numbers stand for inputs, and words for the `things` of that name."""

    template: str
    things: Mapping[str, Any] = {}
    in_place: str = ""
    """Another template, that stores the result in the input `{out}`."""
    overwrites: Sequence[int] = ()
    """The inputs that are sure to fit the result."""
    on_scalars: bool = False


Shortcut = Callable[[Node, Sequence[Spec]], Optional[Code]]


def is_identity(node: Node, inputs: Sequence[Spec]) -> bool:
    if node.type in ("Reshape", "BroadcastTo", "SumToShape"):
        is_certain = _is_static(inputs[0]) and inputs[1].constant is not None
        return is_certain and inputs[0].shape == node.specs[0].shape
    return node.type in ("Identity", "StopGradient")


def code_for(node: Node, inputs: Sequence[Spec]) -> Code:
    shortcut = _SHORTCUTS.get(node.type)
    code = shortcut(node, inputs) if shortcut else None
    if code is None and node.op.ufunc is not None and node.op.single_output:
        code = _ufunc(node.op.ufunc, node, inputs)
    if code is None:
        kernel = functools.partial(node.op.kernel, **node.attrs) if node.attrs else node.op.kernel
        code = Code(f"{{f}}({_arguments(inputs)})", {"f": kernel})
    return code


def _arguments(inputs: Sequence[Spec]) -> str:
    return ", ".join(f"{{{index}}}" for index in range(len(inputs)))


def _is_static(spec: Spec) -> bool:
    return size_of(spec.shape) is not None


def _fitting(result: Spec, inputs: Sequence[Spec]) -> list[int]:
    """Returns the inputs that have the dtype and shape of an element-wise result."""
    if not result.shape or size_of(result.shape) == 1:  # numpy is slow to write one in place.
        return []
    is_certain = _is_static(result) or sum(spec.shape != () for spec in inputs) == 1
    return [index for index, spec in enumerate(inputs) if is_certain and spec[:2] == result[:2]]


def _ufunc(ufunc: np.ufunc, node: Node, inputs: Sequence[Spec]) -> Code | None:
    if ufunc.signature or node.attrs:
        return None
    if ufunc in _SCALAR_OPERATORS and all(
        x.shape == () and x.dtype in dtypes.REALS for x in inputs
    ):
        return Code(f"{{0}} {_SCALAR_OPERATORS[ufunc]} {{1}}", on_scalars=True)
    call = f"{{f}}({_arguments(inputs)}"
    out = "out={out}" if ufunc in (np.maximum, np.minimum) else "{out}"  # They need the keyword.
    return Code(f"{call})", {"f": ufunc}, f"{call}, {out})", _fitting(node.specs[0], inputs))


def _matmul(node: Node, inputs: Sequence[Spec]) -> Code | None:
    if any(len(spec.shape or ()) != 2 for spec in inputs):
        return None
    a, b = [".T" if node.attrs[flag] else "" for flag in ("transpose_a", "transpose_b")]
    return Code(f"{{0}}{a} @ {{1}}{b}")


def _bias_add(node: Node, inputs: Sequence[Spec]) -> Code | None:
    return _ufunc(np.add, node, inputs) if all(map(_is_static, inputs)) else None


def _relu(node: Node, inputs: Sequence[Spec]) -> Code:
    things = {"f": np.maximum, "zero": np.zeros((), inputs[0].dtype._numpy)}
    in_place = "{f}({0}, {zero}, out={out})"
    return Code("{f}({0}, {zero})", things, in_place, _fitting(node.specs[0], inputs))


def _reshape(node: Node, inputs: Sequence[Spec]) -> Code | None:
    if not (_is_static(inputs[0]) and _is_static(node.specs[0]) and inputs[1].constant is not None):
        return None
    return Code("{0}.reshape({dims})", {"dims": node.specs[0].shape})


def _sum_to_shape(node: Node, inputs: Sequence[Spec]) -> Code | None:
    have, want = inputs[0].shape, node.specs[0].shape
    if have is None or len(have) != 2 or have[1] is None or want != have[1:]:
        return None
    return Code("{f}({0})", {"f": sum_of_rows})


def _accumulation(combine: np.ufunc) -> Shortcut:
    """Returns a shortcut that stores a variable's new value in the array that was added to it."""

    def shortcut(node: Node, inputs: Sequence[Spec]) -> Code:
        kernel = node.op.kernel

        def accumulate(storage: Storage, delta: Array) -> None:
            with storage.lock:
                value = storage.array
                if value.shape == delta.shape and value.dtype == delta.dtype:
                    storage.array, storage.on_device = combine(value, delta, delta), None
                    return
            kernel(storage, delta)

        overwrites = [1] if _fitting(inputs[1], inputs[1:]) else []
        return Code("{f}({0}, {1})", {"f": kernel, "g": accumulate}, "{g}({0}, {1})", overwrites)

    return shortcut


_SHORTCUTS: dict[str, Shortcut] = {
    "AssignAddVariableOp": _accumulation(np.add),
    "AssignSubVariableOp": _accumulation(np.subtract),
    "BiasAdd": _bias_add,
    "MatMul": _matmul,
    "ReadVariableOp": lambda node, inputs: Code("{0}.array"),
    "Relu": _relu,
    "Reshape": _reshape,
    "SumToShape": _sum_to_shape,
}
