# SPDX-License-Identifier: Apache-2.0
"""What built-in functions do when converted code gives them a tensor."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

from tensorlet.core import dtypes
from tensorlet.core.convert import as_tensor, as_tensors
from tensorlet.graph.autograph.operators import if_exp, is_, is_not, truth
from tensorlet.graph.autograph.rows import Rows, has_rows, rows_of
from tensorlet.graph.autograph.state import is_staged, is_stale
from tensorlet.graph.autograph.writes import Target, advancing
from tensorlet.graph.control_flow.merging import Absent
from tensorlet.graph.control_flow.python_values import (
    PythonScalar,
    exact_integer,
    is_python,
    mark_chosen,
)
from tensorlet.graph.control_flow.stream import Stream
from tensorlet.ops.arithmetic import maximum, minimum
from tensorlet.ops.basic import cast, identity, reshape, shape
from tensorlet.ops.creation import range_
from tensorlet.ops.logic import logical_and, select


def _range(*bounds: Any) -> Any:
    start, limit, delta = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    first, last, step = as_tensors([start, limit, delta])
    if not first.dtype.is_integer:
        raise TypeError(f"range() needs integers, not a {first.dtype.name} tensor")
    # Where tf.range refuses bounds in the wrong order, Python's range is empty.
    last = select(step > 0, maximum(first, last), minimum(first, last))
    return mark_chosen(range_(first, last, step), False)


def _len(tensor: Any) -> Any:
    if _has_unknown_length(tensor):
        return mark_chosen(shape(tensor)[0], True)
    return len(as_tensor(tensor))


def _number(dtype: dtypes.DType, kind: str) -> Callable[[Any], Any]:
    def convert(tensor: Any) -> Any:
        scalar = reshape(tensor, ())
        if scalar.dtype.is_floating and dtype.is_integer:
            scalar = exact_integer("int", dtype, scalar)
        return mark_chosen(scalar if getattr(scalar.dtype, kind) else cast(scalar, dtype), True)

    return convert


def _extreme(builtin: Callable[..., Any], beats: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def better(best: Any, other: Any) -> Any:
        return if_exp(beats(other, best), lambda: other, lambda: best)

    def extreme(*values: Any, **options: Any) -> Any:
        if options:
            return builtin(*values, **options)
        return functools.reduce(better, values[0] if len(values) == 1 else values)

    return extreme


def _has_unknown_length(items: Any) -> bool:
    return isinstance(items, (Rows, Stream)) or (
        is_staged(items) and items._dims != () and items.shape[0] is None
    )


def _enumerate(items: Any, start: Any = 0) -> Any:
    if not _has_unknown_length(items):
        return enumerate(items, start)
    rows = rows_of(items)
    return Rows(
        rows.has, lambda index: (mark_chosen(index + start, is_python(start)), rows.at(index))
    )


def _zip(*sequences: Any, **options: Any) -> Any:
    all_staged = all(map(has_rows, sequences))
    if options or not all_staged or not any(map(_has_unknown_length, sequences)):
        return zip(*sequences, **options)
    columns = list(map(rows_of, sequences))
    return Rows(
        lambda index: functools.reduce(logical_and, [rows.has(index) for rows in columns]),
        lambda index: tuple([rows.at(index) for rows in columns]),
    )


def _isinstance(value: Any, kinds: Any) -> bool:
    if type(value) is PythonScalar:
        return issubclass(value.python_type(), kinds)
    return isinstance(value, kinds)


def _type(value: Any, *definition: Any, **options: Any) -> type:
    if type(value) is PythonScalar:
        return value.python_type()
    return type(value, *definition, **options)


def _hasattr(owner: Any, name: str) -> bool:
    value: Any = getattr(owner, name, Absent.UNDEFINED)
    if is_stale(value):  # It may have been assigned on only one path.
        raise value.out_of_scope()
    return value is not Absent.UNDEFINED


def _overload(builtin: Callable[..., Any], on_tensors: Callable[..., Any]) -> Callable[..., Any]:
    def either(*arguments: Any, **options: Any) -> Any:
        has_tensor = any(map(has_rows if builtin in (enumerate, zip) else is_staged, arguments))
        return (on_tensors if has_tensor else builtin)(*map(advancing, arguments), **options)

    return either


_ON_TENSORS: dict[Callable[..., Any], Callable[..., Any]] = {
    bool: lambda tensor: mark_chosen(identity(truth(tensor)), True),
    enumerate: _enumerate,
    float: _number(dtypes.float32, "is_floating"),
    int: _number(dtypes.int32, "is_integer"),
    len: _len,
    max: _extreme(max, lambda one, other: one > other),
    min: _extreme(min, lambda one, other: one < other),
    range: _range,
    reversed: lambda tensor: tensor[::-1],
    zip: _zip,
}
_ON_ANYTHING: dict[Callable[..., Any], Callable[..., Any]] = {
    **{builtin: _overload(builtin, on_tensors) for builtin, on_tensors in _ON_TENSORS.items()},
    delattr: lambda owner, name: delattr(Target(owner, type(owner).__name__), name),
    hasattr: _hasattr,
    isinstance: _isinstance,
    type: _type,
    operator.is_: is_,
    operator.is_not: is_not,
    setattr: lambda owner, name, value: setattr(Target(owner, type(owner).__name__), name, value),
}
OVERLOADS = {id(builtin): overload for builtin, overload in _ON_ANYTHING.items()}
