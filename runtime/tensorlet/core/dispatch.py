# SPDX-License-Identifier: Apache-2.0
"""The one point that every op passes: someone executes it, then the recorders hear of it."""

from __future__ import annotations

from collections.abc import Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from tensorlet.core.context import thread
from tensorlet.core.dtypes import OF_VALUE
from tensorlet.core.errors import InvalidArgumentError, OpError, ResourceExhaustedError
from tensorlet.core.quiet import quiet
from tensorlet.core.registry import Differentiable, OpDef
from tensorlet.core.signature import Attrs
from tensorlet.core.spec import Opaque, Spec
from tensorlet.core.tensor import EagerTensor, Tensor

NO_ATTRS: Attrs = MappingProxyType({})
KERNEL_ERRORS = (ValueError, IndexError, TypeError, OverflowError, MemoryError)
_ndarray = np.ndarray
_new = object.__new__  # Skipping `__init__` saves a tenth of a small op's time.


def dispatch(
    op: OpDef, inputs: Sequence[Any], attrs: Attrs = NO_ATTRS, name: str | None = None
) -> Tensor:
    """Applies an op to tensors, given all its attributes. See also `dispatch_many`.

    The graph being traced executes it; failing that the device in scope, the owner of an input,
    or the numpy kernel. This function is most of the cost of a small op, hence its flat shape.
    """
    context = thread.context
    executor = context.graph or context.device
    count = len(inputs)
    if executor is None:
        try:
            if count == 2:
                x, y = inputs[0]._array, inputs[1]._array
                signature = x.dtype
                if signature is not y.dtype:
                    signature = (signature, y.dtype)
            elif count == 1:
                x = inputs[0]._array
                signature = x.dtype
            else:
                signature = tuple([array.dtype for array in _arrays(inputs)])
        except AttributeError:
            executor = _owner_of(inputs)
    if executor is not None:
        result = executor.execute(op, inputs, attrs, name)
    else:
        try:
            if signature not in op.accepted:
                _accept(op, signature, inputs, attrs)
            if count == 2 and attrs is NO_ATTRS:
                value = quiet().run(op.kernel, x, y)
            elif count == 1 and attrs is NO_ATTRS:
                value = quiet().run(op.kernel, x)
            elif count == 2:
                value = quiet().run(op.kernel, x, y, **attrs)
            elif count == 1:
                value = quiet().run(op.kernel, x, **attrs)
            else:
                value = quiet().run(op.kernel, *_arrays(inputs), **attrs)
        except KERNEL_ERRORS as error:
            raise kernel_error(op, _arrays(inputs), attrs, error) from error
        if type(value) is _ndarray:
            result = _new(EagerTensor)
            result._array = value
        else:
            result = _wrap(op, value) if op.outputs else ()
    if context.recorders and op.differentiable:
        for recorder in context.recorders:
            recorder.record(op, inputs, (result,) if op.single_output else result, attrs)
    return result  # type: ignore[no-any-return]


def dispatch_many(
    op: OpDef, inputs: Sequence[Tensor], attrs: Attrs = NO_ATTRS, name: str | None = None
) -> tuple[Tensor, ...]:
    """`dispatch` with the outputs in a tuple, however many the op has."""
    result: Any = dispatch(op, inputs, attrs, name)
    return (result,) if op.single_output else tuple(result)


def record(op: Differentiable, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
    """Tells the recorders of a composite step. Its outputs must be new tensor objects."""
    for recorder in thread.context.recorders:
        recorder.record(op, inputs, outputs, NO_ATTRS)


def is_recorded(tensor: Tensor) -> bool:
    """Whether a gradient with respect to this tensor may be asked for later."""
    return any(recorder.tracks(tensor) for recorder in thread.context.recorders)


def run_kernel(op: OpDef, arrays: Sequence[Any], attrs: Attrs) -> tuple[Any, ...]:
    """Runs an op on arrays with the checks of eager execution, for those who execute ops."""
    try:
        op.check_dtypes([OF_VALUE[array.dtype] for array in arrays], attrs)
        result = quiet().run(op.kernel, *arrays, **attrs)
    except KERNEL_ERRORS as error:
        raise kernel_error(op, arrays, attrs, error) from error
    return tuple(map(as_value, (result,) if op.single_output else result))


def kernel_error(op: OpDef, arrays: Sequence[Any], attrs: Attrs, error: Exception) -> OpError:
    """What users see of a kernel's failure, in the shape function's words if it objects too."""
    specs = [Spec.of(as_value(array)) for array in arrays]
    if op.shape_fn is not None:
        try:
            op.infer(specs, attrs)
        except KERNEL_ERRORS as objection:
            error = objection
    kind = ResourceExhaustedError if isinstance(error, MemoryError) else InvalidArgumentError
    return kind(f"{error} [Op:{op.name}] with inputs ({', '.join(map(str, specs))})")


def as_value(result: Any) -> Any:
    """A kernel's output as tensors hold it: numpy gives scalars where rank 0 is meant."""
    if type(result) is _ndarray or isinstance(result, Opaque):
        return result
    return np.asarray(result, object if isinstance(result, bytes) else None)


def _arrays(inputs: Sequence[Any]) -> list[Any]:
    return [tensor._array for tensor in inputs]


def _wrap(op: OpDef, result: Any) -> Any:
    if op.single_output:
        return EagerTensor(as_value(result))
    return tuple([EagerTensor(x if type(x) is _ndarray else as_value(x)) for x in result])


def _accept(op: OpDef, signature: Any, inputs: Sequence[Tensor], attrs: Attrs) -> None:
    op.check_dtypes([tensor.dtype for tensor in inputs], attrs)
    # Lists have no bound on their signatures, and their lengths may be attributes.
    if not any(each.length for each in op.inputs):
        op.accepted.add(signature)


def _owner_of(inputs: Sequence[Tensor]) -> Any:
    return next(owner for tensor in inputs if (owner := tensor._owner()) is not None)
