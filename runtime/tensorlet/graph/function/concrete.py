# SPDX-License-Identifier: Apache-2.0
"""`ConcreteFunction`: one trace of a Python function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from tensorlet.core import nest
from tensorlet.core.context import thread
from tensorlet.core.dispatch import as_value
from tensorlet.core.quiet import quiet
from tensorlet.core.shapes import TensorShape
from tensorlet.core.tensor import EagerTensor, Tensor
from tensorlet.graph.backend.compilation import compiled
from tensorlet.graph.control_flow.structures import TENSOR_LIKE, flatten, pack
from tensorlet.graph.function.arguments import (
    Identity,
    conform,
    exact_key,
    key_of,
    other_leaves,
    substituted,
)
from tensorlet.graph.function.parameters import Arguments, Parameters
from tensorlet.graph.ir.graphdef import FunctionDef, Keep
from tensorlet.graph.ir.origin import user_line
from tensorlet.graph.tracing.backward_graph import spread
from tensorlet.graph.tracing.calls import call_graph
from tensorlet.graph.tracing.function_graph import FunctionGraph
from tensorlet.graph.tracing.symbolic import Operation, SymbolicTensor
from tensorlet.graph.tracing.tensor_spec import TensorSpec
from tensorlet.ops.basic import convert_to_tensor
from tensorlet.ops.variable import Variable

_R_co = TypeVar("_R_co", covariant=True)


class ConcreteFunction(Generic[_R_co]):
    """A graph, with the structure of the arguments and results that go with it."""

    def __init__(self, graph: FunctionGraph, parameters: Parameters, call: Arguments, outputs: Any):
        self.graph = graph
        self.structured_input_signature = call
        """The traced `(args, kwargs)`, with a `TensorSpec` for each tensor."""
        self.structured_outputs = outputs
        self._parameters = parameters
        self._is_result = [leaf is not None for leaf in flatten(outputs)]
        captures: list[Any] = graph.external_captures
        is_local = not graph.definition.is_placed and all(type(x) is EagerTensor for x in captures)
        self._captured = [tensor._array for tensor in captures] if is_local else None

    @property
    def name(self) -> str:
        return self.graph.definition.name

    @property
    def function_def(self) -> FunctionDef:
        return self.graph.definition

    @property
    def inputs(self) -> list[SymbolicTensor]:
        return self.graph.inputs

    @property
    def outputs(self) -> list[SymbolicTensor]:
        return self.graph.outputs

    @property
    def captured_inputs(self) -> list[Tensor]:
        return self.graph.external_captures

    @property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(self.graph.variables)

    @property
    def trainable_variables(self) -> tuple[Variable, ...]:
        return tuple([variable for variable in self.variables if variable.trainable])

    @property
    def output_shapes(self) -> Any:
        return nest.map_structure(lambda x: getattr(x, "shape", None), self.structured_outputs)

    @property
    def output_dtypes(self) -> Any:
        return nest.map_structure(lambda x: getattr(x, "dtype", None), self.structured_outputs)

    def __call__(self, /, *args: Any, **kwargs: Any) -> _R_co:
        """Runs the graph. Arguments that held no tensor when it was traced may be left out."""
        expected = self._parameters.named(*self.structured_input_signature)
        given = self._parameters.named(args, {})
        unexpected = [name for name in (*given, *kwargs) if name not in expected]
        unexpected += given.keys() & kwargs.keys()
        if unexpected:
            raise TypeError(f"{self!r} got an unexpected or repeated {unexpected[0]!r}")
        given.update(kwargs)
        tensors: list[Tensor] = []
        for name, traced in expected.items():
            if name in given:
                conform(traced, given[name], tensors, f"The argument {name}")
            elif _tensors_in(traced):
                raise TypeError(f"{self!r} is missing the argument {name!r}")
        result: _R_co = self.call_flat(tensors)
        return result

    def call_flat(self, tensors: Sequence[Any]) -> Any:
        """Runs the graph on tensors that are known to fit its parameters."""
        context = thread.context
        if self._captured is None or context.graph or context.device or context.recorders:
            return self._dispatched(tensors)
        try:
            arrays = [tensor._array for tensor in tensors]
        except AttributeError:
            return self._dispatched(tensors)
        run = compiled(self.graph.definition, Keep.NOTHING)
        *values, _ = quiet().run(run, *arrays, *self._captured)
        return self._structured([EagerTensor(as_value(value)) for value in values])

    def _dispatched(self, tensors: Sequence[Any]) -> Any:
        refuse_specs(tensors)
        return self._structured(call_graph(self.graph, tensors))

    def _structured(self, results: Sequence[Tensor]) -> Any:
        outputs = self.structured_outputs
        if outputs is None or isinstance(outputs, SymbolicTensor):
            return results[0] if results else None
        return pack([outputs], spread(self._is_result, results))

    @property
    def function_type(self) -> str:
        """The traced arguments and the results, as text."""
        named = self._parameters.named(*self.structured_input_signature)
        arguments = ", ".join(f"{name}: {value!r}" for name, value in named.items())
        return f"({arguments}) -> {nest.map_structure(_spec_of, self.structured_outputs)!r}"

    def pretty_printed_signature(self, verbose: bool = True) -> str:
        return f"{self.graph.name}{self.function_type}"

    def __repr__(self) -> str:
        return f"<ConcreteFunction {self.pretty_printed_signature()}>"


def trace(
    graph: FunctionGraph,
    function: Callable[..., Any],
    parameters: Parameters,
    call: Arguments,
    specs: Sequence[TensorSpec],
) -> ConcreteFunction[Any]:
    """Calls `function` with a placeholder of each spec in place of the tensors of `call`."""
    names = [name for name, value in parameters.named(*call).items() for _ in _tensors_in(value)]
    specs = [TensorSpec.from_spec(spec, spec.name or name) for spec, name in zip(specs, names)]
    graph.is_call = True
    graph.history.borrowed |= {id(x) for x in other_leaves(call) if isinstance(x, Variable)}
    with graph.tracing():
        placeholders = [graph.add_parameter(spec._spec, str(spec.name)) for spec in specs]
        args, kwargs = substituted(call, iter(placeholders))
        returned = function(*args, **kwargs)
        leaves = list(map(_as_result, flatten(returned)))
    graph.finish(leaf for leaf in leaves if leaf is not None)
    outputs = pack([returned], spread([leaf is not None for leaf in leaves], graph.outputs))
    return ConcreteFunction(graph, parameters, substituted(call, iter(specs), _weakly), outputs)


def refuse_specs(tensors: Sequence[Any]) -> None:
    if any(isinstance(tensor, TensorSpec) for tensor in tensors):
        raise TypeError("A TensorSpec has no value to call with: give it to get_concrete_function")


def _as_result(leaf: Any) -> Tensor | None:
    if leaf is None or isinstance(leaf, Operation):
        return None
    if not isinstance(leaf, (*TENSOR_LIKE, TensorShape, range)):
        raise TypeError(
            "A function must return tensors, values that convert to them, or None, in any "
            f"nesting of lists, tuples and dicts; not {leaf!r}\n  at {user_line()}"
        )
    return convert_to_tensor(leaf)


def _weakly(value: Any) -> Any:
    """Returns a weak stand-in for an object, which a trace made for it must not keep alive."""
    key = exact_key(value)
    return key if isinstance(key, Identity) else value


def _tensors_in(value: Any) -> list[Any]:
    tensors: list[Any] = []
    key_of(value, tensors)
    return tensors


def _spec_of(leaf: Any) -> Any:
    return TensorSpec.from_tensor(leaf) if isinstance(leaf, Tensor) else leaf
