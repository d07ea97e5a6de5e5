# SPDX-License-Identifier: Apache-2.0
"""Compiles a graph to a Python function that calls numpy once for each node.

The source is made of numbered names and punctuation only; kernels, attributes and constants
reach it through its globals. Buffers are reused within a call and never between calls.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from tensorlet.core import dtypes
from tensorlet.core.dispatch import KERNEL_ERRORS, as_value, kernel_error
from tensorlet.core.errors import OpError
from tensorlet.core.shapes import size_of
from tensorlet.core.spec import Spec
from tensorlet.graph.graphdef import GraphDef, Node, Output
from tensorlet.graph.origin import extend_message
from tensorlet.graph.specialize import SCALAR_OPERATORS, is_identity, specialized
from tensorlet.ops.basic import CONST

_SMALL = 1024  # Elements. Such an array may linger until its variable is assigned again.
_HEADER_LINES = 2


@dataclass
class _Value:
    spec: Spec
    name: str = ""
    uses: int = 0
    constant: Any = None
    private: bool = False
    """Whether the array is this call's own, and nothing else refers to its memory."""


def compile_graph(graph: GraphDef, also_return: Sequence[Any] = ()) -> Callable[..., Sequence[Any]]:
    """A function from the feeds' values to the fetches'. Call it with numpy's warnings off."""
    writer = _Writer(graph)
    source = writer.source(also_return)
    exec(compile(source, "<tensorlet graph>", "exec"), writer.namespace)
    function: Callable[..., Sequence[Any]] = writer.namespace.pop("run")
    return function


def generated_source(graph: GraphDef) -> str:
    """The Python that `compile_graph` would run."""
    return _Writer(graph).source(())


class _Writer:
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
        body = [*self._lines, f"return ({''.join(f'{name}, ' for name in results)})"]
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
        for value in inputs:
            value.uses -= 1
            value.private &= node.op.fresh
        spare = _overwritable(node, inputs)
        expression = self._expression(node, inputs, spare)
        names = [value.name for value in inputs]
        self._failures.sites[len(self._lines) + _HEADER_LINES + 1] = node, names
        for value in outputs:
            value.name = spare.name if spare else self._new_variable()
            value.private = node.op.fresh and node.op.single_output
        targets = "".join(value.name + ("" if node.op.single_output else ", ") for value in outputs)
        self._lines.append(expression if spare or not targets else f"{targets} = {expression}")
        for value in {id(value): value for value in [*inputs, *outputs]}.values():
            if value.spec.dtype is dtypes.string and value.uses and value.constant is None:
                self._lines.append(f"{value.name} = {self._bind(as_value)}({value.name})")
            if not value.uses and value.constant is None and value is not spare:
                self._release(value)

    def _expression(self, node: Node, inputs: list[_Value], spare: _Value | None) -> str:
        specs = [value.spec for value in inputs]
        on_scalars = all(spec.shape == () and spec.dtype in dtypes.REALS for spec in specs)
        if on_scalars and node.op.ufunc in SCALAR_OPERATORS:
            operands = [
                v.name if v.constant is None else self._bind(v.constant[()]) for v in inputs
            ]
            return SCALAR_OPERATORS[node.op.ufunc].format(*operands)
        call = specialized(node, specs)
        arguments = [inputs[index].name for index in call.inputs]
        arguments += map(self._bind, call.constants)
        if spare:
            arguments.append(f"out={spare.name}")
        return f"{self._bind(call.function)}({', '.join(arguments)})"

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


def _overwritable(node: Node, inputs: list[_Value]) -> _Value | None:
    """An input of an element-wise node that is no longer needed and is sure to fit the result."""
    if node.op.ufunc is None or node.op.ufunc.signature or not node.op.single_output:
        return None
    result = node.specs[0]
    size = size_of(result.shape)
    if not result.shape or size == 1:
        return None
    for value in inputs:
        others = [other.spec.shape for other in inputs if other is not value]
        cannot_grow = size is not None or all(shape == () for shape in others)
        if value.private and not value.uses and value.spec[:2] == result[:2] and cannot_grow:
            return value
    return None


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
