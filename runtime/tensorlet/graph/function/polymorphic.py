# SPDX-License-Identifier: Apache-2.0
"""`function`: traces a Python function once for each kind of call."""

from __future__ import annotations

import functools
import sys
import warnings
import weakref
from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any, overload

from tensorlet.core import nest
from tensorlet.core.context import variable_creator_scope
from tensorlet.graph.autograph.conversion import to_graph
from tensorlet.graph.function.arguments import TraceKey, conform, key_of, substituted
from tensorlet.graph.function.concrete import ConcreteFunction, refuse_specs, trace
from tensorlet.graph.function.parameters import Arguments, Parameters
from tensorlet.graph.function.traces import Traces
from tensorlet.graph.ir.origin import user_line
from tensorlet.graph.tracing.function_graph import FunctionGraph
from tensorlet.graph.tracing.tensor_spec import TensorSpec
from tensorlet.graph.tracing.variable_creation import VariableCreator

_RETRACES, _WITHIN_CALLS = 5, 10

_run_eagerly = False


class RetracingWarning(UserWarning):
    """Most recent calls of a function had to trace it again."""


def run_functions_eagerly(run_eagerly: bool) -> None:
    """Makes every `function` call its Python function instead of a graph, for debugging."""
    global _run_eagerly
    _run_eagerly = bool(run_eagerly)


def functions_run_eagerly() -> bool:
    return _run_eagerly


class Function:
    """A Python function and its traces. As a method, it has separate traces for each instance."""

    def __init__(
        self,
        python_function: Callable[..., Any],
        input_signature: Sequence[Any] | None = None,
        autograph: bool = True,
        reduce_retracing: bool = False,
    ) -> None:
        if not callable(python_function):
            raise TypeError(f"tf.function needs something to call, not {python_function!r}")
        _check_input_signature(input_signature)
        functools.update_wrapper(self, python_function, updated=())
        self.python_function = python_function
        self.input_signature = None if input_signature is None else tuple(input_signature)
        self._name = getattr(python_function, "__name__", type(python_function).__name__)
        self._autograph, self._reduce_retracing = autograph, reduce_retracing
        self._parameters = Parameters(python_function)
        self._traces = Traces()
        self._methods: dict[int, tuple[Parameters, Traces]] = {}

    def __get__(self, instance: object, owner: type | None = None) -> Function:
        if instance is None:
            return self
        method = object.__new__(Function)
        vars(method).update(vars(self), python_function=MethodType(self.python_function, instance))
        if id(instance) not in self._methods:
            self._methods.setdefault(id(instance), (Parameters(method.python_function), Traces()))
            try:
                weakref.finalize(instance, self._methods.pop, id(instance), None)
            except TypeError:  # Its id must stay its own for as long as its traces do.
                self._methods[id(instance)][1].owner = instance
        method._parameters, method._traces = self._methods[id(instance)]
        return method

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if _run_eagerly and self.input_signature is None:
            return self.python_function(*args, **kwargs)
        call = self._parameters.bind(args, kwargs)
        tensors: list[Any] = []
        if self.input_signature is None:
            key, shaped = key_of(call if call[1] else call[0], tensors), tensors
        else:
            call, key, shaped = self._under_signature(call, tensors)
            if _run_eagerly:
                args, kwargs = substituted(call, iter(tensors))
                return self.python_function(*args, **kwargs)
        shapes = tuple([tensor._dims for tensor in shaped])
        traces = self._traces
        traces.calls += 1
        concrete = traces.known.get((key, shapes)) or self._find(call, key, shaped, tensors)
        return concrete.call_flat(tensors)

    def get_concrete_function(self, /, *args: Any, **kwargs: Any) -> ConcreteFunction:
        """The trace for these arguments, in which a `TensorSpec` may stand for a tensor."""
        tensors: list[Any] = []
        if self.input_signature is None:
            call = self._parameters.bind(args, kwargs)
            key, shaped = key_of(call if call[1] else call[0], tensors), tensors
        else:
            given = (args, kwargs) if args or kwargs else (self.input_signature, {})
            call, key, shaped = self._under_signature(self._parameters.bind(*given), tensors)
        specs = list(map(_spec_of, shaped))
        with self._traces.lock:
            return self._traces.exactly(key, specs) or self._trace(call, key, specs, tensors)

    def experimental_get_tracing_count(self) -> int:
        """How many times the Python function has been traced."""
        return self._traces.count

    def pretty_printed_concrete_signatures(self, verbose: bool = True) -> str:
        return "\n\n".join(each.pretty_printed_signature() for each in self._traces.all())

    def _under_signature(
        self, call: Arguments, tensors: list[Any]
    ) -> tuple[Arguments, TraceKey, list[Any]]:
        """The call with specs as its leading arguments, its key, and all in it that has a shape."""
        signature = self.input_signature or ()
        args, kwargs = call
        if len(args) < len(signature):
            raise TypeError(
                f"The input_signature of {self._name} has {len(signature)} entries, but it was "
                f"given {len(args)} positional arguments"
            )
        for spec, (name, value) in zip(signature, self._parameters.named(args, {}).items()):
            conform(spec, value, tensors, f"In {self._name}, the argument {name}")
        call = (*signature, *args[len(signature) :]), kwargs
        shaped: list[Any] = []
        key = key_of(call, shaped)
        tensors += shaped[len(tensors) :]
        return call, key, shaped

    def _find(
        self, call: Arguments, key: TraceKey, shaped: Sequence[Any], tensors: Sequence[Any]
    ) -> ConcreteFunction:
        refuse_specs(tensors)
        traces, specs = self._traces, list(map(_spec_of, shaped))
        with traces.lock:
            concrete = traces.accepting(key, specs)
            if concrete is None:
                wanted = traces.relaxed(key, specs) if self._reduce_retracing else specs
                concrete = self._trace(call, key, wanted, tensors)
                self._warn_of_retracing()
        return concrete

    def _trace(
        self, call: Arguments, key: TraceKey, specs: Sequence[TensorSpec], tensors: Sequence[Any]
    ) -> ConcreteFunction:
        function = to_graph(self.python_function) if self._autograph else self.python_function
        while True:  # A trace that made variables is done again, without its one-time work.
            creator = VariableCreator(self._name, allowed=not self._traces.count)
            with variable_creator_scope(creator):
                graph = FunctionGraph(self._name, tensors)
                concrete = trace(graph, function, self._parameters, call, specs)
            self._traces.count += 1
            if not creator.created:
                self._traces.add(key, specs, concrete)
                return concrete

    def _warn_of_retracing(self) -> None:
        traces = self._traces
        recent = [call for call in traces.traced_at if call > traces.calls - _WITHIN_CALLS]
        traces.traced_at = [*recent, traces.calls]
        if len(traces.traced_at) >= _RETRACES and not traces.warned:
            traces.warned = True
            message = (
                f"{len(traces.traced_at)} of the last {min(traces.calls, _WITHIN_CALLS)} calls to "
                f"{self._name} triggered tf.function retracing, which is slow. Pass tensors rather "
                "than Python values; for changing shapes, give an input_signature or "
                "reduce_retracing=True."
            )
            warnings.warn_explicit(message, RetracingWarning, *user_line())

    def __reduce__(self) -> Any:
        """A copy starts with no traces, which would have captured the original's variables."""
        module = sys.modules.get(self.__module__) if self.__module__ != "__main__" else None
        if getattr(module, self._name, None) is self:
            return self._name
        options = self.input_signature, self._autograph, self._reduce_retracing
        return Function, (self.python_function, *options)

    def __repr__(self) -> str:
        return f"<tf.function {self._name}>"


def _spec_of(tensor: Any) -> TensorSpec:
    return tensor if isinstance(tensor, TensorSpec) else TensorSpec.from_tensor(tensor)


def _check_input_signature(signature: Any) -> None:
    is_valid = isinstance(signature, (list, tuple)) and all(
        isinstance(leaf, TensorSpec) for leaf in nest.flatten(signature)
    )
    if signature is not None and not is_valid:
        raise TypeError(
            f"input_signature must be a list or tuple of TensorSpecs, not {signature!r}"
        )


@overload
def function(func: Callable[..., Any], input_signature: Any = None, **options: Any) -> Function: ...
@overload
def function(
    func: None = None, input_signature: Any = None, **options: Any
) -> Callable[[Callable[..., Any]], Function]: ...
def function(func: Any = None, input_signature: Any = None, **options: Any) -> Any:
    """Makes a Python function run as a compiled graph. A decorator, with or without options.

    The options are `autograph`, `reduce_retracing` and `jit_compile`, which has no effect.
    """
    options.pop("jit_compile", None)
    if func is None:
        return functools.partial(function, input_signature=input_signature, **options)
    return Function(func, input_signature, **options)
