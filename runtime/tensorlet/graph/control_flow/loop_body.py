# SPDX-License-Identifier: Apache-2.0
"""Traces a loop's body until each variable leaves it with the type that it entered with."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from tensorlet.core.convert import as_tensor
from tensorlet.core.shapes import Dims, TensorShape, compatible
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Operand, Tensor
from tensorlet.graph.control_flow.merging import MismatchError, common_dtype, same_constant
from tensorlet.graph.control_flow.python_values import is_python, mark_chosen
from tensorlet.graph.control_flow.structures import (
    NUMBERS,
    TENSOR_LIKE,
    common_shape,
    describe,
    flatten,
    pack,
    same_structure,
)
from tensorlet.graph.ir.origin import user_line
from tensorlet.graph.tracing.function_graph import FunctionGraph
from tensorlet.graph.tracing.symbolic import SymbolicTensor
from tensorlet.ops.basic import convert_to_tensor, ensure_shape
from tensorlet.ops.variable import Variable

Body = Callable[[list[Any]], Sequence[Any]]

_FIXED_UNTIL_CHANGED = (str, bytes, Variable)


@dataclass
class _Leaf:
    """One leaf of a loop variable. Without a `spec` it is a Python object that must not change."""

    label: str
    value: Any
    spec: Spec | None = None
    declared: bool = False
    untouched: bool = False
    is_python: bool = False
    """Whether an eager run would hold a Python scalar here after any number of iterations."""


class LoopBody:
    """A traced body. `invariants` gives the shapes of the leaves that may change theirs."""

    graph: FunctionGraph

    def __init__(
        self,
        name: str,
        variables: Sequence[tuple[str, Any]],
        invariants: Sequence[TensorShape | None],
    ) -> None:
        self._name = name
        self._labels = [label for label, _ in variables]
        self._before = self._after = [value for _, value in variables]
        self._leaves = [_Leaf(label, leaf) for label, value in variables for leaf in flatten(value)]
        self.results: list[Tensor] = []
        for leaf, invariant in zip(self._leaves, invariants):
            is_lazy = isinstance(leaf.value, _FIXED_UNTIL_CHANGED) and invariant is None
            if isinstance(leaf.value, TENSOR_LIKE) and not is_lazy:
                _make_variable(leaf, invariant)

    @property
    def initial(self) -> list[Tensor]:
        return [convert_to_tensor(x.value, x.spec.dtype) for x in self._leaves if x.spec]

    def trace(self, body: Body) -> None:
        """Traces the body, and again if a variable must take another dtype or shape."""
        probed = not any(type(leaf.value) in NUMBERS for leaf in self._leaves)
        while True:
            try:
                if self._trace_once(body):
                    return
            except (TypeError, ValueError):
                if probed or not self._learn_dtypes(body):
                    raise
                probed = True

    def variables(self, tensors: Sequence[Tensor], *, after: bool = False) -> list[Any]:
        """Returns the loop variables that hold these tensors, before or `after` an iteration."""
        remaining = iter(tensors)
        leaves = [
            mark_chosen(next(remaining), leaf.is_python) if leaf.spec else leaf.value
            for leaf in self._leaves
        ]
        if after:  # What the body passes on untouched stays what it was, such as a Python number.
            leaves = [x.value if x.untouched else new for x, new in zip(self._leaves, leaves)]
        packed: list[Any] = pack([self._before, self._after] if after else [self._before], leaves)
        return packed

    def _trace_once(self, body: Body) -> bool:
        self.graph = FunctionGraph(f"{self._name}_body")
        with self.graph.tracing():
            parameters = [self.graph.add_parameter(x.spec) for x in self._leaves if x.spec]
            self._after = self._checked(body(self.variables(parameters)))
            variables = [pair for pair in zip(self._leaves, flatten(self._after)) if pair[0].spec]
            for (leaf, new), parameter in zip(variables, parameters):
                leaf.untouched = new is parameter
            settled = list(map(self._settle, self._leaves, flatten(self._after)))
            for (leaf, new), parameter in zip(variables, parameters):
                if leaf.is_python and not is_python(new):
                    leaf.is_python = False
                    settled.append(not _relied_on(parameter))
            if not all(settled):
                return False
            self.results = [_conformed(new, leaf.spec) for leaf, new in variables if leaf.spec]
        return True

    def _checked(self, after: Sequence[Any]) -> list[Any]:
        for label, old, new in zip(self._labels, self._before, after):
            if not same_structure(old, new, check_types=False):
                raise _changed(label, old, new, "To collect values, use a tf.TensorArray.")
        return list(after)

    def _settle(self, leaf: _Leaf, new: Any) -> bool:
        """Whether `new` fits the leaf as it is. If not, the leaf is widened or the loop refused."""
        if leaf.spec is None:
            if same_constant(leaf.value, new):
                return True
            if not isinstance(leaf.value, _FIXED_UNTIL_CHANGED):
                raise _changed(leaf.label, leaf.value, new, "Only tensors can change in a loop.")
            _make_variable(leaf, None)
            return False
        try:
            dims = _converted(new, leaf.spec)._dims
        except (TypeError, ValueError):
            raise _changed(leaf.label, leaf.value, new, "Its dtype must stay the same.") from None
        if not compatible(dims, leaf.spec.shape):
            advice = (
                "To let it vary, give shape_invariants to tf.while_loop or to "
                "tf.autograph.experimental.set_loop_options."
            )
            raise _changed(leaf.label, leaf.value, new, advice)
        widened = common_shape(dims, leaf.spec.shape)
        if leaf.declared or widened == leaf.spec.shape:
            return True
        leaf.spec = Spec(leaf.spec.dtype, widened)
        return False

    def _learn_dtypes(self, body: Body) -> bool:
        """Runs the body on the Python numbers themselves, to see what each of them becomes."""
        graph = FunctionGraph("probe")
        try:
            with graph.tracing():
                values = [
                    x.value if type(x.value) in NUMBERS else graph.add_parameter(x.spec)
                    for x in self._leaves
                    if x.spec
                ]
                after = flatten(self._checked(body(self.variables(values))))
        except Exception:  # The first error is the one to show.
            return False
        learned = False
        for leaf, new in zip(self._leaves, after):
            if leaf.spec and type(leaf.value) in NUMBERS and isinstance(new, (Operand, *NUMBERS)):
                dtype = common_dtype(leaf.value, new)
                if dtype is not leaf.spec.dtype and _fits(leaf.value, dtype):
                    leaf.spec, learned = leaf.spec._replace(dtype=dtype), True
        return learned


def _make_variable(leaf: _Leaf, invariant: TensorShape | None) -> None:
    value = leaf.value if isinstance(leaf.value, Operand) else as_tensor(leaf.value)
    dims: Dims = value._dims if invariant is None else invariant._dims
    if common_shape(dims, value._dims) != dims:
        raise ValueError(
            f"The loop variable {leaf.label} has shape {value.shape}, which its shape invariant "
            f"{invariant} does not allow\n  at {user_line()}"
        )
    leaf.spec, leaf.declared = Spec(value.dtype, dims), invariant is not None
    leaf.is_python = is_python(leaf.value)


def _relied_on(parameter: SymbolicTensor) -> bool:
    """Whether the trace would differ if the parameter were known to be an ordinary tensor."""
    return parameter._used_as_python and not parameter.dtype.is_floating


def _fits(number: Any, dtype: Any) -> bool:
    try:
        as_tensor(number, dtype)
    except (TypeError, ValueError):
        return False
    return True


def _converted(value: Any, spec: Spec) -> Operand:
    operand = value if isinstance(value, Operand) else as_tensor(value, spec.dtype)
    if operand.dtype is not spec.dtype:
        raise TypeError("the dtypes differ")
    return operand


def _conformed(value: Any, spec: Spec) -> Tensor:
    tensor = as_tensor(value, spec.dtype)
    is_sure = common_shape(tensor._dims, spec.shape) == spec.shape
    return tensor if is_sure else ensure_shape(tensor, spec.shape)


def _changed(label: str, old: Any, new: Any, advice: str) -> MismatchError:
    return MismatchError(
        f"The loop variable {label} is {describe(old)} before the loop, but {describe(new)} "
        f"after one iteration. {advice}\n  at {user_line()}"
    )
