# SPDX-License-Identifier: Apache-2.0
"""`function`: traces a Python function once for each kind of call."""

from __future__ import annotations

import functools
import sys
import warnings
import weakref
from collections.abc import Callable, Sequence
from types import MethodType
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

from tensorlet.core import nest
from tensorlet.core.context import thread
from tensorlet.graph.autograph.writes import is_python_iterator
from tensorlet.graph.function.arguments import (
    TraceKey,
    conform,
    exact_key,
    key_of,
    other_leaves,
    substituted,
)
from tensorlet.graph.function.concrete import ConcreteFunction, refuse_specs
from tensorlet.graph.function.parameters import Arguments, Parameters
from tensorlet.graph.function.tracer import CallTracer, NewTrace
from tensorlet.graph.function.traces import Traces
from tensorlet.graph.ir.origin import user_line
from tensorlet.graph.tracing.tensor_spec import TensorSpec

if TYPE_CHECKING:
    from typing_extensions import Concatenate, ParamSpec
elif sys.version_info >= (3, 10):
    from typing import ParamSpec
else:
    ParamSpec = TypeVar  # Only type checkers need it, and tensorlet depends on numpy alone.

_P = ParamSpec("_P")
_Rest = ParamSpec("_Rest")
_R = TypeVar("_R")
_R_co = TypeVar("_R_co", covariant=True)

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


class Function(Generic[_P, _R_co]):
    """What `tf.function` returns: a Python function and its traces.

    As a method, it has separate traces for each instance.
    """

    _owns_arguments = False

    def __init__(
        self,
        python_function: Callable[_P, _R_co],
        input_signature: Sequence[Any] | None = None,
        autograph: bool = True,
        reduce_retracing: bool = False,
        jit_compile: bool = False,
    ) -> None:
        if not callable(python_function):
            raise TypeError(f"tf.function needs something to call, not {python_function!r}")
        _check_input_signature(input_signature)
        functools.update_wrapper(self, python_function, updated=())
        self.python_function = python_function
        self.input_signature = None if input_signature is None else tuple(input_signature)
        self._name = getattr(python_function, "__name__", type(python_function).__name__)
        self._autograph, self._reduce_retracing = autograph, reduce_retracing
        self._jit_compile = jit_compile
        self._parameters = Parameters(python_function)
        self._traces = Traces()
        self._methods: dict[int, tuple[Parameters, Traces]] = {}

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Function[_P, _R_co]: ...
    @overload
    def __get__(
        self: Function[Concatenate[Any, _Rest], _R], instance: object, owner: type | None = None
    ) -> Function[_Rest, _R]: ...
    def __get__(self, instance: object, owner: type | None = None) -> Any:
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

    def __call__(self, /, *args: _P.args, **kwargs: _P.kwargs) -> _R_co:
        if _run_eagerly and self.input_signature is None:
            return self.python_function(*args, **kwargs)
        call = self._parameters.bind(args, kwargs)
        tensors: list[Any] = []
        if self.input_signature is None:
            key, shaped = key_of(call if call[1] else call[0], tensors), tensors
        else:
            call, key, shaped = self._under_signature(call, tensors)
            if _run_eagerly:
                converted = substituted(call, iter(tensors))
                return self.python_function(*converted[0], **converted[1])
        if thread.context.training is not None:
            key = _in_context(key)
        shapes = tuple([tensor._dims for tensor in shaped])
        traces = self._traces
        traces.calls += 1
        concrete = traces.known.get((key, shapes)) or self._find(call, key, shaped, tensors)
        result: _R_co = concrete.call_flat(tensors)
        return result

    def get_concrete_function(self, /, *args: Any, **kwargs: Any) -> ConcreteFunction[_R_co]:
        """Returns the trace for these arguments, in which a `TensorSpec` may stand for a tensor."""
        tensors: list[Any] = []
        if self.input_signature is None:
            call = self._parameters.bind(args, kwargs)
            key, shaped = key_of(call if call[1] else call[0], tensors), tensors
        else:
            given = (args, kwargs) if args or kwargs else (self.input_signature, {})
            call, key, shaped = self._under_signature(self._parameters.bind(*given), tensors)
        key, specs = _in_context(key), list(map(_spec_of, shaped))
        with self._traces.lock:
            concrete = self._traces.exactly(key, specs)
            if concrete is None:
                concrete = self._trace(call, specs, tensors).for_any_call()
                self._traces.add(key, specs, concrete)
        return concrete

    def experimental_get_tracing_count(self) -> int:
        """Returns how many times the Python function has been traced."""
        return self._traces.count

    def pretty_printed_concrete_signatures(self, verbose: bool = True) -> str:
        return "\n\n".join(each.pretty_printed_signature() for each in self._traces.all())

    def _under_signature(
        self, call: Arguments, tensors: list[Any]
    ) -> tuple[Arguments, TraceKey, list[Any]]:
        """Returns the call with the signature's specs in it, its key, and its specs and tensors."""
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
    ) -> ConcreteFunction[_R_co]:
        refuse_specs(tensors)
        traces, specs = self._traces, list(map(_spec_of, shaped))
        with traces.lock:
            concrete = traces.accepting(key, specs)
            if concrete is None:
                wanted = traces.relaxed(key, specs) if self._reduce_retracing else specs
                new = self._trace(call, wanted, tensors)
                concrete = new.for_this_call()
                # The body may have advanced a Python iterator, which no graph can do again.
                if not any(map(is_python_iterator, other_leaves(call))):
                    traces.add(key, wanted, new.usual)
                self._warn_of_retracing()
        return concrete

    def _trace(
        self, call: Arguments, specs: Sequence[TensorSpec], tensors: Sequence[Any]
    ) -> NewTrace:
        tracer = CallTracer(
            self.python_function,
            self._name,
            self._parameters,
            call,
            specs,
            tensors,
            self._autograph,
            self._jit_compile,
            self._owns_arguments,
        )
        new = tracer.trace(may_create_variables=not self._traces.count)
        self._traces.count += 2 if new.first else 1
        return new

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
        """Pickles without the traces, which have captured the original's variables."""
        module = sys.modules.get(self.__module__) if self.__module__ != "__main__" else None
        if getattr(module, self._name, None) is self:
            return self._name
        options = self.input_signature, self._autograph, self._reduce_retracing, self._jit_compile
        return Function, (self.python_function, *options)

    def __repr__(self) -> str:
        return f"<tf.function {self._name}>"


def _in_context(key: TraceKey) -> TraceKey:
    """Layers inside the function inherit `training` from a layer that calls it."""
    training = thread.context.training
    return key if training is None else ("training", exact_key(training), key)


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
def function(
    func: Callable[_P, _R],
    input_signature: Sequence[Any] | None = None,
    autograph: bool = True,
    jit_compile: bool | None = None,
    reduce_retracing: bool = False,
) -> Function[_P, _R]: ...
@overload
def function(
    func: None = None,
    input_signature: Sequence[Any] | None = None,
    autograph: bool = True,
    jit_compile: bool | None = None,
    reduce_retracing: bool = False,
) -> Callable[[Callable[_P, _R]], Function[_P, _R]]: ...
def function(
    func: Any = None,
    input_signature: Sequence[Any] | None = None,
    autograph: bool = True,
    jit_compile: bool | None = None,
    reduce_retracing: bool = False,
) -> Any:
    """Makes a Python function run as a compiled graph. Use it as a decorator, or call it.

    The function's body runs only while it is traced, which is once for each combination of
    dtypes, shapes and Python values among its arguments. Later calls run the graph.

    Args:
        func: The function to trace. Without it, the result is a decorator.
        input_signature: A `TensorSpec`, or a nest of them, for each leading argument. One trace
            then serves every call that fits, and other calls are refused.
        autograph: Whether `if`, `while` and `for` on tensors become control flow in the graph.
        jit_compile: Whether XLA compiles the graph, which needs the `xla` extra. If it cannot,
            numpy runs the function, and a warning says why.
        reduce_retracing: Whether a new shape gets a trace that also serves other shapes.

    >>> @tf.function
    ... def mean_square(x):
    ...     return tf.reduce_mean(x * x)
    >>> float(mean_square(tf.constant([1.0, 3.0])))
    5.0
    """

    def decorate(func: Callable[_P, _R]) -> Function[_P, _R]:
        return Function(func, input_signature, autograph, reduce_retracing, bool(jit_compile))

    return decorate if func is None else decorate(func)
