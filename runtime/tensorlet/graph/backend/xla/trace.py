# SPDX-License-Identifier: Apache-2.0
"""Applies each node's lowering to jax's values, keeping track of variables and failed checks.

A value that is known while compiling stays a numpy array, so that it can serve as a shape.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.dispatch import run_kernel
from tensorlet.core.errors import InvalidArgumentError, OpError
from tensorlet.core.shapes import size_of
from tensorlet.core.spec import Opaque, Spec
from tensorlet.core.xla import CHECKS, Describe, Unsupported, jax, jnp, on_host
from tensorlet.graph.backend.constants import is_pure
from tensorlet.graph.backend.inlining import prepare
from tensorlet.graph.backend.xla.frames import LARGEST_STATIC
from tensorlet.graph.ir.graphdef import FunctionDef, GraphDef, Keep, Node, Output, assigns
from tensorlet.graph.ir.origin import extend_message
from tensorlet.graph.ir.slots import Slots
from tensorlet.ops.basic import CONST


class Handle(Opaque):
    """Stands for a variable's storage, by its place in `Trace.variables`."""

    __slots__ = ("index",)
    dtype = dtypes.resource

    def __init__(self, index: int) -> None:
        self.index = index


class Failure(NamedTuple):
    """The number of the first check that failed, or 0, and the value that it objected to."""

    check: Any = np.int32(0)
    value: Any = np.int64(0)


class HostStep(NamedTuple):
    """A node that numpy runs before each call. An integer input numbers an earlier step."""

    node: Node
    inputs: Sequence[Any]


class Trace:
    """One pass over a function, and over those that it calls."""

    def __init__(self, variables: Sequence[Any]) -> None:
        self.variables = list(variables)
        self.failure = Failure()
        self.depth = 0
        """How many branches and loop bodies the present node is inside."""
        self.longest_list = 0
        self.graphs: dict[tuple[FunctionDef, Keep], tuple[GraphDef, list[int]]] = {}
        self.constants: dict[int, Any] = {}
        """For the id of each large constant, that array, or the argument that takes its place."""
        self.host_steps: list[HostStep] = []
        self.from_host: list[Any] = []
        """The arguments that hold those steps' results. A first pass makes them up."""
        self._checks: list[tuple[Node, Describe]] = []
        self._node: Node

    @contextmanager
    def active(self) -> Iterator[None]:
        token = CHECKS.set(self)
        try:
            yield
        finally:
            CHECKS.reset(token)

    @property
    def failed(self) -> Any:
        return self.failure.check != 0

    @property
    def has_checks(self) -> bool:
        return bool(self._checks)

    def add(self, bad: Any, describe: Describe, values: Any) -> None:
        if not np.size(bad) or (is_known(bad) and not np.any(bad)):
            return
        self._checks.append((self._node, describe))
        bad, values = (x.ravel() for x in jnp.broadcast_arrays(bad, jnp.asarray(values, np.int64)))
        is_first = jnp.any(bad) & ~self.failed
        new = np.int32(len(self._checks)), values[jnp.argmax(bad)]
        self.failure = Failure(*[jnp.where(is_first, *pair) for pair in zip(new, self.failure)])

    def raise_for(self, failure: Failure) -> None:
        """Raises the error that numpy would have, if a run of this trace had a failure."""
        if check := np.asarray(failure.check).item():
            node, describe = self._checks[check - 1]
            error = describe(np.asarray(failure.value).item())
            if not isinstance(error, OpError):
                error = InvalidArgumentError(f"{error} [Op:{node.type}]")
            if node.origin:
                extend_message(error, f"in node {node.name!r}, made at {node.origin}")
            raise error

    def note_list(self, size: int | None) -> None:
        self.longest_list = max(self.longest_list, size or 0)

    def graph_of(self, function: FunctionDef, keep: Keep) -> tuple[GraphDef, list[int]]:
        if (function, keep) not in self.graphs:
            self.graphs[function, keep] = prepare(function, keep)
        return self.graphs[function, keep]

    def run(self, graph: GraphDef, inputs: Sequence[Any]) -> list[Any]:
        values: dict[Output, Any] = dict(zip(graph.feeds, inputs))
        fed = {feed.node for feed in graph.feeds}
        for node in graph.nodes:
            if node.name not in fed:
                values.update(zip(node.outputs, self.apply(node, [values[i] for i in node.inputs])))
        return [values[fetch] for fetch in graph.fetches]

    def apply(self, node: Node, inputs: Sequence[Any]) -> Sequence[Any]:
        """Returns a node's outputs, or raises `Unsupported` with the reason."""
        self._node = node
        try:
            return self._apply(node, inputs)
        except Unsupported as error:
            error.place = error.place or _place_of(node)
            raise
        except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
            reason = "a shape depends on values that are not known while compiling"
            raise Unsupported(reason, _place_of(node)) from error
        except Exception as error:  # numpy will either compute it, or say what is wrong.
            raise Unsupported(str(error).partition("\n")[0], _place_of(node)) from error

    def _apply(self, node: Node, inputs: Sequence[Any]) -> Sequence[Any]:
        op = node.op
        if op is CONST:
            return [self._constant(node.attrs["value"])]
        specs = op.infer(list(map(_spec_of, inputs)), node.attrs)
        on_lists = any(x.dtype is dtypes.variant for x in (*inputs, *specs))
        if not on_lists and is_pure(node) and all(map(is_known, inputs)):
            is_small = all((size_of(spec.shape) or 0) <= LARGEST_STATIC for spec in specs)
            if is_small or op.lowering in (None, on_host):
                return run_kernel(op, inputs, node.attrs)
        if op.lowering is None or any(spec.dtype is dtypes.string for spec in specs):
            raise Unsupported("XLA has no such op")
        if op.lowering is on_host:
            return [self._on_host(node, inputs, specs[0])]
        if on_lists:
            results = op.lowering(*inputs, **node.attrs)
            return [results] if op.single_output else results
        return self._on_arrays(node, inputs, specs)

    def _on_arrays(self, node: Node, inputs: Sequence[Any], specs: Sequence[Spec]) -> Sequence[Any]:
        arrays = [self.variables[x.index] if isinstance(x, Handle) else x for x in inputs]
        wide = [x.astype(np.float32) if x.dtype == np.float16 else x for x in arrays]
        assert node.op.lowering is not None
        results = node.op.lowering(*wide, **node.attrs)
        if assigns(node):
            self.variables[inputs[0].index] = _conformed(results, _spec_of(arrays[0]))
            return ()
        return list(map(_conformed, [results] if node.op.single_output else results, specs))

    def _constant(self, value: Any) -> Any:
        """XLA compiles a large literal slowly, so such a constant is passed as an argument."""
        if isinstance(value, Slots):
            self.note_list(value.size)
        if isinstance(value, Opaque) or value.size <= LARGEST_STATIC or value.dtype.kind == "O":
            return value
        first = value.flat[0]
        if value.tobytes() == first.tobytes() * value.size:
            return jnp.full(value.shape, first)
        return jnp.asarray(self.constants.setdefault(id(value), value))

    def _on_host(self, node: Node, inputs: Sequence[Any], spec: Spec) -> Any:
        earlier = {id(value): index for index, value in enumerate(self.from_host)}
        if self.depth or not all(is_known(x) or id(x) in earlier for x in inputs):
            raise Unsupported(
                "random numbers are drawn before the call, so neither their seed nor whether they "
                "are drawn can depend on its values"
            )
        self.host_steps.append(HostStep(node, [earlier.get(id(x), x) for x in inputs]))
        if len(self.from_host) < len(self.host_steps):
            self.from_host.append(jnp.zeros(spec.shape, spec.dtype._numpy))
        return self.from_host[len(self.host_steps) - 1]


def current() -> Trace:
    trace = CHECKS.get()
    assert isinstance(trace, Trace)
    return trace


def is_known(value: Any) -> bool:
    return isinstance(value, (np.ndarray, np.generic, bool, int))


def _spec_of(value: Any) -> Spec:
    return Spec(dtypes.OF_VALUE[value.dtype], value.shape, value if is_known(value) else None)


def _conformed(value: Any, spec: Spec) -> Any:
    if spec.shape is not None and None not in spec.shape and value.shape != spec.shape:
        raise Unsupported(f"XLA gives shape {value.shape}, not {spec.shape}")
    if is_known(value):
        return np.asarray(value, spec.dtype._numpy)
    is_exact = value.dtype == spec.dtype._numpy and not value.weak_type
    return value if is_exact else value.astype(spec.dtype._numpy)


def _place_of(node: Node) -> str:
    return f"op {node.type}" + (f", made at {node.origin}" if node.origin else "")
