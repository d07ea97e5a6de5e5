# SPDX-License-Identifier: Apache-2.0
"""Runs a single op on one of XLA's devices."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.dispatch import run_kernel
from tensorlet.core.registry import OpDef
from tensorlet.core.signature import Attrs
from tensorlet.core.spec import Opaque
from tensorlet.core.xla import Unsupported, on_host
from tensorlet.graph.backend.xla import library
from tensorlet.graph.backend.xla.frames import LARGEST_STATIC, to_host
from tensorlet.graph.backend.xla.library import onto
from tensorlet.graph.backend.xla.trace import Handle, Trace
from tensorlet.graph.backend.xla.variables import Lent
from tensorlet.graph.ir.graphdef import Node


def run_op(op: OpDef, inputs: Sequence[Any], attrs: Attrs, device: Any) -> Sequence[Any]:
    """What XLA cannot take, or finds wrong, is left to the op's kernel."""
    results = None
    with library.settings(device):
        if op.lowering not in (None, on_host) and not any(map(_is_for_numpy, inputs)):
            with suppress(Unsupported):
                results = _lowered(op, [_operand(x, device) for x in inputs], attrs, device)
        if results is None:
            results = run_kernel(op, list(map(to_host, inputs)), attrs)
        return [onto(device, result) for result in results]


def _is_for_numpy(value: Any) -> bool:
    return value.dtype is dtypes.variant or (
        not isinstance(value, Opaque) and value.dtype == object
    )


def _operand(value: Any, device: Any) -> Any:
    """A few integers may be a shape, which a lowering must know."""
    if isinstance(value, Opaque):
        return value
    is_shape = value.dtype.kind == "i" and value.size <= LARGEST_STATIC
    return np.asarray(value) if is_shape else onto(device, value)


def _lowered(op: OpDef, inputs: Sequence[Any], attrs: Attrs, device: Any) -> Sequence[Any]:
    with Lent([x for x in inputs if isinstance(x, Opaque)]) as lent:
        lent.move_to(device)
        trace, places = Trace([storage.on_device for storage in lent.storages]), iter(lent.places)
        operands = [Handle(next(places)) if isinstance(x, Opaque) else x for x in inputs]
        with trace.active():
            results = trace.apply(Node(op.name, op, (), attrs, ()), operands)
        trace.raise_for(trace.failure)
        for storage, value in zip(lent.storages, trace.variables):
            if value is not storage.on_device:
                storage.hold_on_device(onto(device, value))
    return results
