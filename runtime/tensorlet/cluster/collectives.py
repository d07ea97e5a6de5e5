# SPDX-License-Identifier: Apache-2.0
"""Collectives over one tensor per device. Being made of ops, they have gradients."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

from tensorlet.core import errors
from tensorlet.core.context import scoped
from tensorlet.core.convert import as_tensor, as_tensors
from tensorlet.core.tensor import Tensor
from tensorlet.devices.scope import DeviceName, device
from tensorlet.ops.arithmetic import add_n, maximum, minimum, multiply
from tensorlet.ops.basic import identity
from tensorlet.ops.joining import concat

_REDUCTIONS: dict[str, Callable[[list[Tensor]], Tensor]] = {
    "sum": add_n,
    "mean": lambda parts: add_n(parts) / len(parts),
    "prod": lambda parts: functools.reduce(multiply, parts),
    "min": lambda parts: functools.reduce(minimum, parts),
    "max": lambda parts: functools.reduce(maximum, parts),
}


def broadcast(tensor: Any, devices: Iterable[DeviceName]) -> list[Tensor]:
    """Returns a copy of `tensor` on each device."""
    value = as_tensor(tensor)
    return [_on(name, identity, value) for name in devices]


def all_reduce(tensors: Iterable[Any], op: str = "sum") -> list[Tensor]:
    """Returns the `sum`, `mean`, `prod`, `min` or `max` of the tensors, on the device of each.

    It is computed once, on the first of them, so that all get the very same bits.
    """
    if op.lower() not in _REDUCTIONS:
        raise ValueError(f"op must be one of {', '.join(_REDUCTIONS)}, not {op!r}")
    parts = _parts(tensors)
    if not all(part.shape.is_compatible_with(parts[0].shape) for part in parts):
        shapes = ", ".join(str(part.shape) for part in parts)
        raise errors.InvalidArgumentError(f"all_reduce needs tensors of one shape, not {shapes}")
    return _combine(_REDUCTIONS[op.lower()], parts)


def all_gather(tensors: Iterable[Any], axis: int = 0) -> list[Tensor]:
    """Returns the tensors joined along `axis`, on the device of each."""
    return _combine(lambda parts: concat(parts, axis), _parts(tensors))


def _parts(tensors: Iterable[Any]) -> list[Tensor]:
    with scoped(device=None):
        parts = as_tensors(tensors)
    if not parts:
        raise ValueError("A collective needs at least one tensor")
    return parts


def _combine(combine: Callable[[list[Tensor]], Tensor], parts: list[Tensor]) -> list[Tensor]:
    result = _on(parts[0].device, combine, parts)
    return [result, *broadcast(result, [part.device for part in parts[1:]])]


def _on(name: DeviceName, function: Callable[[Any], Tensor], argument: Any) -> Tensor:
    with device(None), device(name):
        return function(argument)
