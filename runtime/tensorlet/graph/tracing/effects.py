# SPDX-License-Identifier: Apache-2.0
"""Ops that act each time a graph runs: `print` and `Assert`."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tensorlet.core import nest
from tensorlet.core.convert import as_tensor
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import Array
from tensorlet.core.errors import InvalidArgumentError
from tensorlet.core.registry import OpDef, define
from tensorlet.core.tensor import Operand, Tensor
from tensorlet.core.types import NumericLike
from tensorlet.core.xla import refuse
from tensorlet.graph.tracing.graph import current_graph
from tensorlet.graph.tracing.symbolic import Operation

_MESSAGE = {"parts": "list(string)", "summarize": "int"}
_EFFECT: dict[str, Any] = {"outputs": (), "stateful": True, "differentiable": False}
_FILE = "file://"
_NOT_KEPT = "<a tensor in XLA>"


@define(
    "PrintV2",
    ["inputs: N * any"],
    lambda *_inputs, **_attrs: (),
    attrs={**_MESSAGE, "output_stream": "any"},
    **_EFFECT,
)
def PRINT(*values: Array, parts: Sequence[str], summarize: int, output_stream: Any) -> tuple[()]:
    text = _filled(parts, values, summarize)
    if isinstance(output_stream, str) and output_stream.startswith(_FILE):
        with open(output_stream.removeprefix(_FILE), "a", encoding="utf-8") as file:
            file.write(text)
    else:
        stream = getattr(sys, output_stream) if isinstance(output_stream, str) else output_stream
        stream.write(text)
        stream.flush()
    return ()


@define(
    "Assert",
    ["condition: bool", "data: N * any"],
    lambda *_, **_attrs: (),
    attrs=_MESSAGE,
    **_EFFECT,
)
def ASSERT(condition: Array, *values: Array, parts: Sequence[str], summarize: int) -> tuple[()]:
    if not condition:
        raise InvalidArgumentError(f"assertion failed: {_filled(parts, values, summarize)}")
    return ()


@ASSERT.set_lowering
def _assert_lowering(
    condition: Any, *values: Any, parts: Sequence[str], summarize: int
) -> tuple[()]:
    shown = [x if isinstance(x, np.ndarray) else np.array(_NOT_KEPT, object) for x in values]
    message = f"assertion failed: {_filled(parts, shown, summarize)}"
    refuse(~condition.reshape(()), lambda _: InvalidArgumentError(message))
    return ()


def print_(
    *inputs: Any,
    output_stream: Any = None,
    summarize: int = 3,
    sep: str = " ",
    end: str = "\n",
    name: str | None = None,
) -> Operation | None:
    """Prints tensors and other values each time the graph runs, unlike Python's `print`.

    Args:
        *inputs: Tensors, strings, and lists, tuples or dicts of them.
        output_stream: An open text file, or `"file://PATH"`. The default is standard error.
        summarize: Each dimension shows its first and last so many elements; -1 shows all.
        sep: What goes between the inputs.
        end: What goes after the last.
        name: A name for the node.

    >>> import sys
    >>> tf.print("total:", tf.constant([1, 2]), output_stream=sys.stdout)
    total: [1 2]
    """
    attrs = {"summarize": summarize, "output_stream": _stream(output_stream)}
    return _with_message(PRINT, [], _joined(inputs, sep, end), attrs, name)


def Assert(
    condition: NumericLike,
    data: Sequence[Any],
    summarize: int | None = None,
    name: str | None = None,
) -> Operation | None:
    """Raises `InvalidArgumentError`, showing `data`, if `condition` is false when it runs."""
    attrs = {"summarize": 3 if summarize is None else summarize}
    return _with_message(ASSERT, [as_tensor(condition)], _joined(data, " ", ""), attrs, name)


def _stream(stream: Any) -> Any:
    """Checks a stream. The standard ones go by name, so that a later redirection takes effect."""
    if stream is None or stream is sys.stderr:
        return "stderr"
    if stream is sys.stdout:
        return "stdout"
    if not (str(stream).startswith(_FILE) or hasattr(stream, "write")):
        raise ValueError(
            f"output_stream must be an open text file or 'file://PATH', not {stream!r}"
        )
    return stream


def _with_message(
    op: OpDef, inputs: list[Tensor], pieces: Iterator[Any], attrs: dict[str, Any], name: str | None
) -> Operation | None:
    parts = [""]
    for piece in pieces:
        if isinstance(piece, Operand):
            inputs.append(as_tensor(piece))
            parts.append("")
        else:
            parts[-1] += piece
    dispatch(op, inputs, {"parts": tuple(parts), **attrs}, name)
    graph = current_graph()
    return None if graph is None else graph.last_operation()


def _joined(values: Sequence[Any], sep: str, end: str) -> Iterator[Any]:
    """Yields the pieces of a message: strings, and the tensors whose values go between them."""
    for index, value in enumerate(values):
        yield sep if index else ""
        yield from [value] if isinstance(value, str) else _pieces(value)
    yield end


def _pieces(value: Any) -> Iterator[Any]:
    if isinstance(value, Operand):
        yield value
    elif isinstance(value, dict):
        yield "{"
        for index, (key, item) in enumerate(nest.children(value)):
            yield f"{', ' if index else ''}{key!r}: "
            yield from _pieces(item)
        yield "}"
    elif isinstance(value, (list, tuple)):
        yield "[" if isinstance(value, list) else "("
        for index, item in enumerate(value):
            yield ", " if index else ""
            yield from _pieces(item)
        yield "]" if isinstance(value, list) else ",)" if len(value) == 1 else ")"
    else:
        yield repr(value.item() if isinstance(value, np.generic) else value)


def _filled(parts: Sequence[str], values: Sequence[Array], summarize: int) -> str:
    is_alone = len(values) == 1 and not "".join(parts).strip()
    shown = [_show(np.asarray(value), summarize, quoted=not is_alone) for value in values]
    return "".join(part + text for part, text in zip(parts, [*shown, ""]))


def _show(array: Array, edge: int, depth: int = 0, quoted: bool = True) -> str:
    if not array.ndim:
        return _show_element(array, quoted)
    indices = list(range(len(array))) if edge < 0 or len(array) <= 2 * edge else None
    chosen = [*range(edge), None, *range(-edge, 0)] if indices is None else indices
    rows = ["..." if i is None else _show(array[i, ...], edge, depth + 1) for i in chosen]
    gap = " " if array.ndim == 1 else "\n" * (array.ndim - 1) + " " * (depth + 1)
    return f"[{gap.join(rows)}]"


def _show_element(array: Array, quoted: bool) -> str:
    value = array.item()
    if isinstance(value, bytes):
        text = value.decode(errors="backslashreplace")
        return f'"{text}"' if quoted else text
    if isinstance(value, float):  # Few digits if they identify the number, as TensorFlow does.
        few, enough = (15, 17) if array.dtype == np.float64 else (6, 9)
        short = f"{value:.{few}g}"
        return short if array.dtype.type(short) == array else f"{value:.{enough}g}"
    return str(int(value) if isinstance(value, bool) else value)
