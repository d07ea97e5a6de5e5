# SPDX-License-Identifier: Apache-2.0
"""Compiles a graph once for each set of shapes, and calls it. Failing that, numpy runs it."""

from __future__ import annotations

import functools
import itertools
import operator
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

from tensorlet.core import dtypes
from tensorlet.core.dispatch import run_kernel
from tensorlet.core.xla import Unsupported, jax
from tensorlet.graph.backend.fusion import fuse
from tensorlet.graph.backend.numpy_compiler import NUMPY
from tensorlet.graph.backend.protocol import Runner
from tensorlet.graph.backend.xla import library
from tensorlet.graph.backend.xla.control_flow import with_frame
from tensorlet.graph.backend.xla.frames import to_host
from tensorlet.graph.backend.xla.lists import register_pytrees, settled
from tensorlet.graph.backend.xla.tiles import as_tiled_op
from tensorlet.graph.backend.xla.trace import Handle, Trace
from tensorlet.graph.backend.xla.variables import Lent
from tensorlet.graph.ir.graphdef import GraphDef
from tensorlet.graph.ir.origin import user_line
from tensorlet.graph.ir.slots import EMPTY, Frame

_OPTIONS = {
    "xla_allow_excess_precision": False,  # Or it may skip the rounding of a cast to float16.
    "xla_cpu_prefer_vector_width": 512,  # Where the processor has it.
}
_WIDE = ("float64", "int64", "uint64", "complex128")
_shape_of = operator.attrgetter("shape")
_said: set[tuple[str, str]] = set()


class JitFallbackWarning(UserWarning):
    """A function that was to be compiled with XLA runs on numpy."""


def say_once(name: str, reason: Unsupported) -> None:
    if (name, str(reason)) not in _said:
        _said.add((name, str(reason)))
        message = f"{name} runs on numpy, not XLA: {reason}"
        warnings.warn_explicit(message, JitFallbackWarning, *user_line())


class XlaBackend(NamedTuple):
    """With a `device`, results stay there. Without, XLA runs on this CPU and gives numpy arrays."""

    name: str
    """What messages call the function."""
    device: Any = None

    def compile(self, graph: GraphDef, slots: Sequence[int] | None) -> Runner:
        try:
            device = self.device or library.cpu()
        except Unsupported as reason:
            say_once(self.name, reason)
            return NUMPY.compile(graph, slots)
        register_pytrees()
        return _Function(self, device, graph, slots)


class _Function:
    """A graph, and its program for each set of shapes."""

    def __init__(
        self, backend: XlaBackend, device: Any, graph: GraphDef, slots: Sequence[int] | None
    ) -> None:
        self._backend, self.device, self._whole, self.slots = backend, device, graph, slots
        self.graph = fuse(graph, as_tiled_op) if self.device.platform == "cpu" else graph
        specs = graph.specs()
        kinds = [specs[feed].dtype for feed in graph.feeds]
        self.is_handle = [kind is dtypes.resource for kind in kinds]
        self._is_argument = [not each for each in self.is_handle]
        self._has_handles, self._has_variants = dtypes.resource in kinds, dtypes.variant in kinds
        self._programs: dict[object, _Program | None] = {}
        self._on_numpy: Runner | None = None
        self._no_frame = [EMPTY] if slots is None else []

    def __call__(self, *inputs: Any) -> Sequence[Any]:
        try:
            if self._has_handles:
                arguments = list(itertools.compress(inputs, self._is_argument))
                with Lent(list(itertools.compress(inputs, self.is_handle))) as lent:
                    results = self._on_xla(arguments, lent)
            else:
                results = self._on_xla(inputs, None)
        except Unsupported as reason:
            say_once(self._backend.name, reason)
            results = None
        if results is None:
            self._on_numpy = self._on_numpy or NUMPY.compile(self._whole, self.slots)
            return self._on_numpy(*(map(to_host, inputs) if self._backend.device else inputs))
        return [*(results if self._backend.device else map(to_host, results)), *self._no_frame]

    def _on_xla(self, arguments: Sequence[Any], lent: Lent | None) -> Sequence[Any] | None:
        """Returns `None` if numpy must do it, for a reason that has been said."""
        leaves, tree = arguments, None
        if self._has_variants:
            leaves, tree = jax.tree.flatten(list(arguments))
            if any(isinstance(leaf, Frame) for leaf in leaves):
                return None  # This is the gradient of a function that ran on numpy.
        key = lent and (lent.places, *lent.move_to(self.device)), tree, *map(_shape_of, leaves)
        program = self._programs.get(key)
        if program is None:
            if key in self._programs:
                return None
            try:
                program = self._programs[key] = _Program(self, arguments, lent)
            except Unsupported:
                self._programs[key] = None
                raise
        return program.run(arguments, lent)


class _Program:
    """A function compiled for one set of shapes."""

    def __init__(self, function: _Function, arguments: Sequence[Any], lent: Lent | None) -> None:
        self._function, self._places = function, lent.places if lent else ()
        variables = [storage.on_device for storage in lent.storages] if lent else []
        self._assigned: list[int] = []
        self._trace = Trace(())
        try:
            with library.settings(function.device):
                self._compile(variables, list(arguments))
        except Unsupported:
            raise
        except Exception as error:
            raise Unsupported(str(error).partition("\n")[0]) from error

    def _compile(self, variables: list[Any], arguments: list[Any]) -> None:
        if any(leaf.dtype == object for leaf in jax.tree.leaves(arguments)):
            raise Unsupported("XLA has no strings")
        # A first pass finds the variables that are assigned, and what else must be passed in.
        jax.eval_shape(
            functools.partial(self._traced, {}), dict(enumerate(variables)), {}, [], *arguments
        )
        first, device = self._trace, self._function.device
        self._constants = jax.device_put(first.constants, device)
        self._read = [i for i in range(len(variables)) if i not in self._assigned]
        drawn = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in first.from_host]
        given: list[Any] = [
            {i: variables[i] for i in each} for each in (self._assigned, self._read)
        ]
        given += [self._constants, drawn, *arguments]
        there = jax.sharding.SingleDeviceSharding(device)
        options = {"in_shardings": there, "out_shardings": there, "donate_argnums": 0}
        self._call = jax.jit(self._traced, **options).lower(*given).compile(_OPTIONS)
        self._is_wide = any(x.dtype.name in _WIDE for x in jax.tree.leaves(given))

    def _traced(
        self, assigned: Any, read: Any, constants: Any, drawn: Any, *arguments: Any
    ) -> tuple[Any, Any, Any]:
        function, values = self._function, {**assigned, **read}
        start = [values[index] for index in range(len(values))]
        earlier, trace = self._trace, Trace(start)
        trace.graphs, trace.constants, trace.from_host = earlier.graphs, constants, drawn
        handles, others = map(Handle, self._places), iter(arguments)
        inputs = [next(handles if is_handle else others) for is_handle in function.is_handle]
        with trace.active():
            fetched = trace.run(function.graph, inputs)
            *results, frame = with_frame(fetched, function.slots, trace.longest_list)
            results = settled(results) + [frame] * (function.slots is not None)
        changed = {i: value for i, value in enumerate(trace.variables) if value is not start[i]}
        self._trace, self._assigned = trace, list(changed)
        return results, changed, trace.failure if trace.has_checks else None

    def run(self, arguments: Sequence[Any], lent: Lent | None) -> Sequence[Any]:
        if not self._is_wide:
            return self._run(arguments, lent)
        with jax.enable_x64(True):  # Otherwise jax cuts 64-bit arguments down to 32.
            return self._run(arguments, lent)

    def _run(self, arguments: Sequence[Any], lent: Lent | None) -> Sequence[Any]:
        drawn: list[Any] = []
        for node, sources in self._trace.host_steps:
            inputs = [drawn[x] if type(x) is int else x for x in sources]
            drawn += run_kernel(node.op, inputs, node.attrs)
        if lent is None:
            results, _, failure = self._call({}, {}, self._constants, drawn, *arguments)
        else:
            results, _, failure = self._call_with(lent, drawn, arguments)
        if failure is not None:
            self._trace.raise_for(failure)
        return results  # type: ignore[no-any-return]

    def _call_with(self, lent: Lent, drawn: list[Any], arguments: Sequence[Any]) -> Any:
        assigned = {index: lent.to_overwrite(index) for index in self._assigned}
        read = {index: lent.storages[index].on_device for index in self._read}
        done: list[Any] = []
        try:
            # The call uses up the old values, and Ctrl-C cannot stop `extend` from keeping the new.
            given = (assigned, read, self._constants, drawn, *arguments)
            done.extend(itertools.starmap(self._call, [given]))
        finally:
            for index, value in done[0][1].items() if done else ():
                lent.storages[index].hold_on_device(value)
        return done[0]
