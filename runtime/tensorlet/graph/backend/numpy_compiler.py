# SPDX-License-Identifier: Apache-2.0
"""Compiles a graph to a Python function that calls numpy once for each node.

The source is made of numbered names and punctuation only; kernels, attributes and constants
reach it through its globals. Buffers are reused within a call and never between calls.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.dispatch import KERNEL_ERRORS, as_value, kernel_error
from tensorlet.core.errors import OpError
from tensorlet.core.registry import OpDef
from tensorlet.core.shapes import size_of
from tensorlet.core.signature import Attrs
from tensorlet.core.spec import Spec
from tensorlet.graph.backend.fusion import fuse, spared
from tensorlet.graph.backend.numpy_code import Code, code_for, is_identity
from tensorlet.graph.backend.protocol import Runner
from tensorlet.graph.ir.graphdef import GraphDef, Node, Output
from tensorlet.graph.ir.origin import extend_message
from tensorlet.graph.ir.slots import EMPTY, Frame
from tensorlet.ops.basic import CONST
from tensorlet.ops.tiles import is_worth_tiling, map_tiles

_SMALL = 1024  # Elements. Such an array may linger until its variable is assigned again.
_HEADER_LINES = 2
_FEWEST_SPARED = 3  # So many arrays kept out of memory pay for copying a chain's results.

# glibc gives freed memory back to the system, and each call would then fault its pages in again,
# until a block of that size has been freed once. This one, near the most that counts, is never
# touched.
np.empty(31 << 20, np.uint8)


@dataclass
class _Value:
    spec: Spec
    name: str = ""
    uses: int = 0
    constant: Any = None
    private: bool = False
    """Whether the array is this call's own, and nothing else refers to its memory."""


class NumpyBackend:
    """The back end that needs nothing but numpy."""

    def compile(self, graph: GraphDef, slots: Sequence[int] | None) -> Runner:
        graph = fuse(graph, _as_tiled_op)
        if slots is None:
            return _compile(graph, also_return=[EMPTY])
        run, count = _compile(graph), len(graph.fetches) - len(slots)
        positions = {slot: position for position, slot in enumerate(slots)}

        def run_with_frame(*inputs: Any) -> Sequence[Any]:
            values = run(*inputs)
            return (*values[:count], Frame(positions, values[count:]))

        return run_with_frame


def _as_tiled_op(chain: GraphDef) -> tuple[OpDef, Attrs] | None:
    if spared(chain) < _FEWEST_SPARED:
        return None
    specs = chain.specs()
    unsized = [i for i, feed in enumerate(chain.feeds) if size_of(specs[feed].shape) is None]
    return _TILED, {"run": _compile(chain), "unsized": unsized}


def _run_tiled(*arrays: Any, run: Runner, unsized: Sequence[int]) -> Sequence[Any]:
    """`unsized` numbers the inputs whose shapes were not known, and so may turn out to differ."""
    if unsized:
        first = arrays[unsized[0]]
        if not is_worth_tiling(first.size, first.itemsize):
            return run(*arrays)
        shape = np.broadcast_shapes(*[array.shape for array in arrays])
        if any(arrays[index].shape != shape for index in unsized):
            return run(*arrays)
    return map_tiles(run, *arrays)


_TILED = OpDef("Tiled", ["inputs: N * any"], _run_tiled, outputs=["output*"])


def _compile(graph: GraphDef, also_return: Sequence[Any] = ()) -> Runner:
    writer = _SourceWriter(graph)
    source = writer.source(also_return)
    exec(compile(source, "<tensorlet graph>", "exec"), writer.namespace)
    function: Runner = writer.namespace.pop("run")
    return function


NUMPY = NumpyBackend()


def generated_source(graph: GraphDef) -> str:
    """Returns the Python source that the numpy back end makes of a graph."""
    return _SourceWriter(graph).source(())


class _SourceWriter:
    def __init__(self, graph: GraphDef) -> None:
        self._graph = graph
        self._failures = _Failures()
        self.namespace: dict[str, Any] = {"errors": KERNEL_ERRORS, "explain": self._failures}
        self._bound: dict[int, str] = {}
        self._values: dict[Output, _Value] = {}
        self._free: list[str] = []
        self._variables = 0
        self._lines: list[str] = []

    def source(self, also_return: Sequence[Any]) -> str:
        steps = self._count_uses()
        for feed in self._graph.feeds:
            self._values[feed].name = self._new_variable()
        parameters = ", ".join(self._values[feed].name for feed in self._graph.feeds)
        for node in steps:
            self._write(node)
        results = [self._values[fetch].name for fetch in self._graph.fetches]
        results += map(self._bind, also_return)
        body = [*self._lines, f"return {_tuple(results)}"]
        return "\n".join(
            [
                f"def run({parameters}):",
                "    try:",
                *[f"        {line}" for line in body],
                "    except errors as error:",
                "        raise explain(error, locals()) from error",
            ]
        )

    def _count_uses(self) -> list[Node]:
        """Gives each output its value, and returns the nodes that have work to do."""
        values, steps = self._values, []
        fed = {feed.node for feed in self._graph.feeds}
        for node in self._graph.nodes:
            inputs = [values[source] for source in node.inputs]
            if is_identity(node, [value.spec for value in inputs]):
                values[Output(node.name)] = inputs[0]
            elif node.op is CONST:
                array = node.attrs["value"]
                values[Output(node.name)] = _Value(node.specs[0], self._bind(array), constant=array)
            else:
                values.update(zip(node.outputs, map(_Value, node.specs)))
                for value in inputs:
                    value.uses += 1
                if node.name not in fed:
                    steps.append(node)
        for fetch in self._graph.fetches:
            values[fetch].uses += 1
        return steps

    def _write(self, node: Node) -> None:
        inputs = [self._values[source] for source in node.inputs]
        outputs = [self._values[output] for output in node.outputs]
        code = code_for(node, [value.spec for value in inputs])
        for value in inputs:
            value.uses -= 1
        candidates = [inputs[index] for index in code.overwrites]
        spare = next((value for value in candidates if value.private and not value.uses), None)
        is_fresh = node.op.fresh or bool(code.in_place)
        for value in inputs:
            value.private &= is_fresh
        for value in outputs:
            value.name = spare.name if spare else self._new_variable()
            value.private = is_fresh and node.op.single_output

        line = self._expression(code, inputs, spare)
        if outputs and not spare:
            targets = [value.name for value in outputs]
            line = f"{targets[0] if node.op.single_output else _tuple(targets)} = {line}"
        self._lines.append(line)
        self._failures.sites[_HEADER_LINES + len(self._lines)] = node, [x.name for x in inputs]
        for value in outputs:
            if value.spec.dtype is dtypes.string:  # At rank 0, numpy gives bare bytes.
                self._lines.append(f"{value.name} = {self._bind(as_value)}({value.name})")
        for value in {value.name: value for value in [*inputs, *outputs]}.values():
            if not value.uses and value.constant is None:
                self._release(value)

    def _expression(self, code: Code, inputs: list[_Value], spare: _Value | None) -> str:
        operands = [
            self._bind(x.constant[()]) if code.on_scalars and x.constant is not None else x.name
            for x in inputs
        ]
        things = {word: self._bind(thing) for word, thing in code.things.items()}
        if spare:
            return code.in_place.format(*operands, out=spare.name, **things)
        return code.template.format(*operands, **things)

    def _bind(self, thing: Any) -> str:
        if id(thing) not in self._bound:
            self._bound[id(thing)] = f"g{len(self._bound)}"
            self.namespace[self._bound[id(thing)]] = thing
        return self._bound[id(thing)]

    def _new_variable(self) -> str:
        if self._free:
            return self._free.pop()
        self._variables += 1
        return f"v{self._variables}"

    def _release(self, value: _Value) -> None:
        size = size_of(value.spec.shape)
        if size is None or size > _SMALL or value.spec.dtype is dtypes.variant:
            self._lines.append(f"del {value.name}")
        self._free.append(value.name)


def _tuple(names: Sequence[str]) -> str:
    return f"({''.join(f'{name}, ' for name in names).rstrip()})"


class _Failures:
    """Finds the node that raised by the line of the generated source."""

    def __init__(self) -> None:
        self.sites: dict[int, tuple[Node, list[str]]] = {}

    def __call__(self, error: Exception, variables: dict[str, Any]) -> OpError:
        assert error.__traceback__ is not None
        node, names = self.sites[error.__traceback__.tb_lineno]
        scope = {**error.__traceback__.tb_frame.f_globals, **variables}
        explained = kernel_error(node.op, [scope[name] for name in names], node.attrs, error)
        extend_message(explained, f"in node {node.name!r}, made at {node.origin}")
        return explained
